#include "frit/elementwise.h"
#include "frit/special.h"
#include "ops/core/operands.h"
#include "ops/special/shared.h"

namespace frit::special {
namespace {

using ops::constant;

Array times_logarithm(std::string_view operation, const Array& x, const Array& y,
                      Array (*logarithm)(const Array&)) {
  ops::broadcast_shapes(operation, x.shape(), y.shape());
  const ops::Composition composition;
  const DType dtype = wide_dtype(ops::float_dtype(ops::promote(x, y)));
  const Array factor = logarithm(y.astype(dtype));
  // A finite factor stays, since it is the derivative in x.
  const Array is_dropped = (x == constant(0)) & ~isfinite(factor) & ~isnan(y);
  return composition.finish(x.astype(dtype) * where(is_dropped, constant(0), factor));
}

}  // namespace

Array xlogy(const Array& x, const Array& y) { return times_logarithm("xlogy", x, y, log); }

Array xlog1py(const Array& x, const Array& y) { return times_logarithm("xlog1py", x, y, log1p); }

Array entr(const Array& x) {
  const ops::Composition composition;
  const Array value = as_real("entr", x);
  return composition.finish(
      where(value < constant(0), constant(-kInfinity), constant(0) - xlogy(value, value)));
}

Array rel_entr(const Array& x, const Array& y) {
  const ops::Composition composition;
  const auto [p, q] = as_real("rel_entr", x, y);
  // Within these bounds, the ratio is far from overflow and from the subnormal numbers.
  constexpr double kModerate = 1e30;
  const Array ratio = p / q;
  const Array is_near_one = (ratio > constant(0.5)) & (ratio < constant(2));
  const Array is_moderate = (ratio > constant(1 / kModerate)) & (ratio < constant(kModerate));
  const Array logarithm =
      where(is_near_one, log1p((p - q) / q), where(is_moderate, log(ratio), log(p) - log(q)));
  const Array is_regular = ((p > constant(0)) & (q > constant(0))) | isnan(p) | isnan(q);
  const Array vanishes = (p == constant(0)) & (q >= constant(0));
  return composition.finish(
      where(vanishes, constant(0), where(is_regular, p * logarithm, constant(kInfinity))));
}

}  // namespace frit::special
