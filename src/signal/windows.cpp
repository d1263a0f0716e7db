#include "signal/windows.h"

#include "frit/creation.h"
#include "frit/elementwise.h"
#include "frit/reductions.h"
#include "ops/core/operands.h"
#include "ops/mathematical/taps.h"

namespace frit::signal {

Shape valid_shape(const Shape& array, const Shape& window) {
  Shape shape = array;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) shape[axis] += 1 - window[axis];
  return shape;
}

Array correlate_valid(const Array& x, const Array& weights, bool skips_zeros) {
  const Shape shape = valid_shape(x.shape(), weights.shape());
  const Array flat = ravel(weights);
  const auto add = [&](const ops::Totals& totals, const Array& tap) {
    const Array weight = ops::element_at(flat, tap);
    const Array samples = ops::shifted(x, ops::tap_position(tap, weights.shape()), shape);
    const Array term =
        skips_zeros && is_float(x.dtype())
            ? ops::record("correlate", graph::ScalarOp::Scale, x.dtype(), weight, samples)
            : weight * samples;
    return ops::Totals{totals[0] + term};
  };
  return ops::over_taps(weights.size(), kUnrolledWindow, {zeros(shape, x.dtype())}, add)[0];
}

}  // namespace frit::signal
