#pragma once

#include "frit/array.h"
#include "ops/special/saddle_point.h"

/// The regularised incomplete gamma and beta functions, as logarithms, so that neither tail
/// underflows. Their cost is bounded whatever the operands, which are floats of one dtype.
namespace frit::special {

struct Tails {
  Array below;  ///< log P(X <= x)
  Array above;  ///< log P(X > x)

  Tails swapped() const { return {above, below}; }
};

/// log(1 - exp(x)), for x <= 0.
Array log_one_minus_exp(const Array& x);

/// Both tails from the one that is accurate: the lower where `is_lower`, and otherwise the upper.
Tails from_one_tail(const Array& is_lower, const Array& log_tail);

Tails gamma_tails(const Array& a, const Array& x, const Array& log_x);
Tails beta_tails(const Array& a, const Array& b, const Share& x);

/// A tail of the beta distribution, less the power that vanishes at its end. The lower tail is
/// x^a exp(log_factor), and the upper (1 - x)^b exp(log_factor).
struct BetaTail {
  Array is_lower;
  Array log_factor;
};

/// The tail that does not hold the mean. One of `a` and `b` must not be large.
BetaTail beta_tail_by_fraction(const Array& a, const Array& b, const Share& x);

}  // namespace frit::special
