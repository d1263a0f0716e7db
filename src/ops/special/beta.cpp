#include <array>

#include "frit/elementwise.h"
#include "frit/special.h"
#include "ops/core/operands.h"
#include "ops/special/shared.h"

namespace frit::special {

using ops::constant;

Array stirling_remainder(const Array& x) {
  constexpr std::array kCoefficients = {-691.0 / 360360, 1.0 / 1188, -1.0 / 1680,
                                        1.0 / 1260,      -1.0 / 360, 1.0 / 12};
  const Array inverse = reciprocal(x);
  const Array inverse_square = square(inverse);
  Array series = constant(1.0 / 156);
  for (const double coefficient : kCoefficients)
    series = (series * inverse_square) + constant(coefficient);
  return series * inverse;
}

Array log_gamma_ratio(const Array& a, const Array& b) {
  const Array total = a + b;
  const Array asymptotic = ((a - constant(0.5)) * log1p(b / a)) + (b * (log(total) - constant(1))) +
                           (stirling_remainder(total) - stirling_remainder(a));
  return where(minimum(a, total) < constant(kStirlingFrom), gammaln(total) - gammaln(a),
               asymptotic);
}

Array poles_cancel(const Array& a, const Array& b) {
  const Array total = a + b;
  return (a == rint(a)) & (b == rint(b)) & (maximum(a, b) > constant(0)) & (total <= constant(0)) &
         isfinite(total);
}

Array betaln(const Array& a, const Array& b) {
  const ops::Composition composition;
  const auto [first, second] = as_real("betaln", a, b);
  const Array is_first = first < second;
  const Array lesser = where(is_first, first, second);
  const Array greater = where(is_first, second, first);
  const Array vanishes = (greater == constant(kInfinity)) & (lesser > constant(0));
  const Array is_pole = (lesser <= constant(0)) & (lesser == rint(lesser));
  const Array cancels = poles_cancel(first, second);
  const Array mirrored = constant(1) - (lesser + greater);
  const Array low = where(cancels, where(mirrored < greater, mirrored, greater), lesser);
  const Array high = where(cancels, where(mirrored < greater, greater, mirrored), greater);
  const Array value = gammaln(low) - log_gamma_ratio(high, low);
  const Array is_infinite = (is_pole & !cancels & !isnan(greater)) |
                            ((greater == constant(kInfinity)) & (lesser < constant(0)));
  return composition.finish(where(vanishes, constant(-kInfinity),
                                  where(is_infinite & isnan(value), constant(kInfinity), value)));
}

}  // namespace frit::special
