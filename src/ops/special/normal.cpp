#include <numbers>

#include "frit/elementwise.h"
#include "frit/special.h"
#include "ops/core/operands.h"
#include "ops/special/shared.h"

namespace frit::special {
namespace {

using ops::constant;
using std::numbers::sqrt2;

Array log_density(const Array& x) { return (constant(-0.5) * x * x) - constant(kLogRootTwoPi); }

// log(ndtr(x)) for x <= 0, given ndtr(x).
Array log_lower_tail(const Array& x, const Array& tail) {
  constexpr int kTerms = 10;
  // Beyond this, the asymptotic series is exact. Before it, erfc does not underflow.
  const double far = x.dtype() == DType::Float32 ? -10 : -20;
  const Array inverse_square = square(reciprocal(x));
  Array series = constant(1);
  for (int k = kTerms; k >= 1; --k)
    series = constant(1) - (constant((2 * k) - 1) * inverse_square * series);
  return where(x < constant(far), log_density(x) + log(series / -x), log(tail));
}

Array by_erfinv(const Array& p) { return constant(sqrt2) * erfinv((p + p) - constant(1)); }

// For a small p, 2p - 1 has lost its digits, and Newton's method on the logarithm restores them.
Array lower_quantile(const Array& p) {
  // Below this, the first guess comes from the tail's leading term. It is then within 0.03.
  constexpr double kFarTail = 1e-4;
  constexpr int kSteps = 3;
  const Array target = log(p);
  const Array twice = constant(-2) * target;
  Array x = where(p < constant(kFarTail), -sqrt(twice - log(twice) - constant(2 * kLogRootTwoPi)),
                  by_erfinv(p));
  for (int step = 0; step < kSteps; ++step) {
    const Array reached = log_lower_tail(x, ndtr(x));
    x = x - ((reached - target) * exp(reached - log_density(x)));
  }
  // At 0 the logarithm has the value, and the infinite slope.
  return where(p == constant(0), target, x);
}

}  // namespace

Array ndtr(const Array& x) {
  const ops::Composition composition;
  return composition.finish(constant(0.5) * erfc(as_real("ndtr", x) * constant(-sqrt2 / 2)));
}

Array log_ndtr(const Array& x) {
  const ops::Composition composition;
  const Array value = as_real("log_ndtr", x);
  const Array is_upper = value > constant(0);
  const Array leftward = where(is_upper, -value, value);
  const Array tail = ndtr(leftward);
  return composition.finish(where(is_upper, log1p(-tail), log_lower_tail(leftward, tail)));
}

Array ndtri(const Array& p) {
  const ops::Composition composition;
  const Array value = as_real("ndtri", p);
  // From a quarter on, 2p - 1 is exact.
  return composition.finish(where(value < constant(0.25), lower_quantile(value), by_erfinv(value)));
}

}  // namespace frit::special
