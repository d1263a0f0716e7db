#pragma once

#include <initializer_list>
#include <optional>

#include "frit/array.h"

/// The densities of the gamma and beta families in saddle-point form. Their plain logarithms are
/// sums of terms of the size of the parameters, which cancel. Operands are floats of one dtype.
namespace frit::special {

/// A number from 0 to 1 and 1 less that number, each to full precision, with their logarithms.
struct Share {
  Array value;
  Array complement;
  Array log;
  Array log_complement;

  Share swapped() const { return {complement, value, log_complement, log}; }
};

/// Where all of `sizes` are so large that a plain formula loses digits, or nothing if that is known
/// to be nowhere.
std::optional<Array> all_large(std::initializer_list<Array> sizes);

/// k log(k / mean) + mean - k, given `excess` = k - mean and `log_ratio` = log(k / mean).
Array deviance(const Array& k, const Array& excess, const Array& log_ratio);

/// a log(a) - a - gammaln(a), for a > 0.
Array log_gamma_peak(const Array& a);

/// log(x^a exp(-x) / gamma(a))
Array log_gamma_kernel(const Array& a, const Array& x, const Array& log_x);
/// log(x^a (1 - x)^b / beta(a, b))
Array log_beta_kernel(const Array& a, const Array& b, const Share& x);

}  // namespace frit::special
