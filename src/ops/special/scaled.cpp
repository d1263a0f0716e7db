// Functions that grow or fall exponentially, with that factor taken out.

#include <numbers>

#include "frit/elementwise.h"
#include "frit/special.h"
#include "ops/core/operands.h"
#include "ops/special/shared.h"

namespace frit::special {
namespace {

using ops::constant;

bool is_single(const Array& x) { return x.dtype() == DType::Float32; }

// 1 + r(1) t (1 + r(2) t (...)), with `count` ratios.
template <class Ratio>
Array series(const Array& t, int count, const Ratio& ratio) {
  Array total = constant(1);
  for (int k = count; k > 0; --k)
    total = constant(1) + (total * (t * constant(ratio(static_cast<double>(k)))));
  return total;
}

// The power series has only positive terms. Beyond it, the asymptotic series is exact to the last
// bit.
Array bessel(std::string_view operation, const Array& given, int order, bool is_scaled) {
  const ops::Composition composition;
  const Array x = as_real(operation, given);
  const Array size = abs(x);
  const Array is_near = size < constant(is_single(x) ? 9 : 19);
  Array near =
      series(square(x), is_single(x) ? 17 : 35, [&](double k) { return 0.25 / (k * (k + order)); });
  if (order == 1) near *= constant(0.5) * x;
  const auto ratio = [&](double k) {
    return ((((2 * k) - 1) * ((2 * k) - 1)) - (4 * order)) / (8 * k);
  };
  Array far = series(reciprocal(size), is_single(x) ? 12 : 30, ratio) *
              constant(std::numbers::inv_sqrtpi / std::numbers::sqrt2) / sqrt(size);
  if (order == 1) far = where(x < constant(0), -far, far);
  if (is_scaled) return composition.finish(where(is_near, near * exp(-size), far));
  // In two halves, it overflows only with the result.
  const Array root = exp(constant(0.5) * size);
  return composition.finish(
      where(is_near, near, where(isinf(x), order == 1 ? x : size, root * far * root)));
}

}  // namespace

Array i0(const Array& x) { return bessel("i0", x, 0, false); }
Array i0e(const Array& x) { return bessel("i0e", x, 0, true); }
Array i1(const Array& x) { return bessel("i1", x, 1, false); }
Array i1e(const Array& x) { return bessel("i1e", x, 1, true); }

Array erfcx(const Array& x) {
  const ops::Composition composition;
  const Array y = as_real("erfcx", x);
  const Array rounded = square(y);
  // The exponential would magnify what rounding the square has lost.
  const Array growth = exp(rounded);
  const Array near =
      where(isinf(growth), growth, growth * (constant(1) + fma(y, y, -rounded)) * erfc(y));
  const Array far =
      series(reciprocal(rounded), is_single(y) ? 6 : 20, [](double k) { return 0.5 - k; }) *
      constant(std::numbers::inv_sqrtpi) / y;
  return composition.finish(where(y < constant(8), near, far));
}

}  // namespace frit::special
