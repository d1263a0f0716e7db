#include "frit/elementwise.h"
#include "frit/manipulation.h"
#include "frit/reductions.h"
#include "frit/special.h"
#include "ops/core/axes.h"
#include "ops/core/operands.h"
#include "ops/core/without_derivative.h"
#include "ops/special/shared.h"

namespace frit::special {
namespace {

using ops::constant;

Array as_inexact(const Array& x) {
  return x.astype(is_inexact(x.dtype()) ? x.dtype() : DType::Float64);
}

// What to subtract from the exponents so that no exponential overflows. The axes are kept.
Array shift_for(const Array& exponents, const Dims& axes) {
  if (exponents.size() == 0) return sum(real(exponents), axes, true);
  const Array peak = max(real(exponents), axes, true);
  // The shift cancels, so it needs no derivative.
  return where(isfinite(peak), ops::without_derivative(peak), constant(0));
}

// sum(weights * exp(x)) is total * exp(shift).
struct ShiftedSum {
  Array total;
  Array shift;
};

ShiftedSum shifted_sum(const Array& x, const Axes& axes, bool keepdims,
                       const std::optional<Array>& weights) {
  Array exponents = as_inexact(weights ? x.astype(ops::promote(x, *weights)) : x);
  if (weights) {
    exponents =
        broadcast_to(exponents, ops::broadcast_shapes("logsumexp", x.shape(), weights->shape()));
  }
  const Dims reduced = ops::normalize_axes("logsumexp", axes, exponents.ndim());
  const Array shift =
      shift_for(weights ? where(*weights, exponents, constant(-kInfinity)) : exponents, reduced);
  Array shifted = exponents - shift;
  if (weights) {
    // A term with no weight is left out if it would overflow. Otherwise it is that weight's slope.
    const double limit = real_dtype(shifted.dtype()) != DType::Float64 ? 88 : 709;
    shifted =
        where(logical_or(*weights, real(shifted) < constant(limit)), shifted, constant(-kInfinity));
  }
  const Array terms = weights ? *weights * exp(shifted) : exp(shifted);
  return {sum(terms, reduced, keepdims), keepdims ? shift : squeeze(shift, reduced)};
}

}  // namespace

Array expit(const Array& x) {
  const ops::Composition composition;
  const Array value = x.astype(ops::float_dtype(x.dtype()));
  // The exponent is never positive, so neither the result nor its derivative overflows.
  const Array is_negative = value < constant(0);
  const Array small = exp(where(is_negative, value, -value));
  return composition.finish(where(is_negative, small, constant(1)) / (small + constant(1)));
}

Array softplus(const Array& x) {
  const ops::Composition composition;
  const Array value = as_real("softplus", x);
  // Selecting, unlike maximum and abs, gives the right derivative at 0.
  const Array is_positive = value > constant(0);
  return composition.finish(where(is_positive, value, constant(0)) +
                            log1p(exp(where(is_positive, -value, value))));
}

Array log_expit(const Array& x) {
  const ops::Composition composition;
  return composition.finish(-softplus(-as_real("log_expit", x)));
}

Array logit(const Array& p) {
  const ops::Composition composition;
  const Array value = as_real("logit", p);
  // From a quarter on, 2p - 1 is exact, and keeps the digits that the odds lose near a half.
  return composition.finish(where(value < constant(0.25), log(value / (constant(1) - value)),
                                  constant(2) * atanh((value + value) - constant(1))));
}

Array logsumexp(const Array& x, const Axes& axes, bool keepdims,
                const std::optional<Array>& weights) {
  const ops::Composition composition;
  const auto [total, shift] = shifted_sum(x, axes, keepdims, weights);
  return composition.finish(log(total) + shift);
}

SignedLogSum signed_logsumexp(const Array& x, const Axes& axes, bool keepdims,
                              const std::optional<Array>& weights) {
  const ops::Composition composition;
  const auto [total, shift] = shifted_sum(x, axes, keepdims, weights);
  return {composition.finish(log(abs(total)) + shift), composition.finish(sign(total))};
}

Array softmax(const Array& x, const Axes& axes) {
  const Dims reduced = ops::normalize_axes("softmax", axes, x.ndim());
  const ops::Composition composition;
  const Array exponents = as_inexact(x);
  const Array terms = exp(exponents - shift_for(exponents, reduced));
  return composition.finish(terms / sum(terms, reduced, true));
}

Array log_softmax(const Array& x, const Axes& axes) {
  const Dims reduced = ops::normalize_axes("log_softmax", axes, x.ndim());
  const ops::Composition composition;
  const Array exponents = as_inexact(x);
  const Array shifted = exponents - shift_for(exponents, reduced);
  return composition.finish(shifted - log(sum(exp(shifted), reduced, true)));
}

}  // namespace frit::special
