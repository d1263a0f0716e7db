#include "ops/special/saddle_point.h"

#include "frit/elementwise.h"
#include "frit/special.h"
#include "ops/core/operands.h"
#include "ops/special/shared.h"

namespace frit::special {
namespace {

using ops::constant;

// Up to here a plain formula loses at most seven bits, and continued fractions converge quickly.
constexpr double kLarge = 32;

}  // namespace

std::optional<Array> all_large(std::initializer_list<Array> sizes) {
  std::optional<Array> is_large;
  for (const Array& size : sizes) {
    if (ops::is_known(size) && ops::known_value<double>(size) <= kLarge) return std::nullopt;
    const Array own = size > constant(kLarge);
    is_large = is_large ? *is_large & own : own;
  }
  return is_large;
}

// Near the mean, log(k / mean) is 2 atanh(v) for v = (k - mean) / (k + mean). The first term of
// that series cancels against the excess, and is left out.
Array deviance(const Array& k, const Array& excess, const Array& log_ratio) {
  constexpr double kNear = 0.25;
  const Array half = constant(0.5) * excess;
  const Array is_near = abs(half) < constant(kNear) * (k - half);
  const Array v = half / (k - half);
  const Array w = square(v);
  Array series = constant(0);
  for (int j = k.dtype() == DType::Float32 ? 6 : 13; j > 0; --j)
    series = (series + constant(2.0 / ((2 * j) + 1))) * w;
  const Array far = (k * where(k == constant(0), constant(0), log_ratio)) - excess;
  return where(is_near, v * (excess + (k * series)),
               where(excess == constant(-kInfinity), constant(kInfinity), far));
}

Array log_gamma_peak(const Array& a) {
  const Array log_a = log(a);
  return where(a < constant(kStirlingFrom), (a * log_a) - a - gammaln(a),
               (constant(0.5) * log_a) - constant(kLogRootTwoPi) - stirling_remainder(a));
}

Array log_gamma_kernel(const Array& a, const Array& x, const Array& log_x) {
  return log_gamma_peak(a) - deviance(a, a - x, log(a) - log_x);
}

Array log_beta_kernel(const Array& a, const Array& b, const Share& x) {
  const Array total = a + b;
  const Array excess = (a * x.complement) - (b * x.value);
  return (log_gamma_peak(a) + log_gamma_peak(b) - log_gamma_peak(total)) -
         deviance(a, excess, log(a / total) - x.log) -
         deviance(b, -excess, log(b / total) - x.log_complement);
}

}  // namespace frit::special
