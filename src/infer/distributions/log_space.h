#pragma once

#include "frit/special.h"
#include "ops/special/incomplete.h"
#include "ops/special/shared.h"

/// Formulas on logarithms that stay accurate, and differentiable, in the far tails. Operands are
/// floats of one dtype.
namespace frit::distributions {

using special::kInfinity;
using special::kLogRootTwoPi;
using special::log_gamma_ratio;
using special::log_one_minus_exp;
using special::Share;
using special::softplus;

inline constexpr double kLogPi = 1.1447298858494001741;

/// `value` as a scalar with the dtype of `model`.
Array scalar_like(const Array& model, double value);

/// weight * x, but 0 wherever the weight is 0, even if x is infinite.
Array weighted(const Array& weight, const Array& x);

/// The sum over the last `rank` axes.
Array sum_last(const Array& x, int rank = 1);

/// log(1 + x^2), also where the square overflows.
Array log_one_plus_square(const Array& x);

}  // namespace frit::distributions
