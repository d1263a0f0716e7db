#include <limits>
#include <numbers>

#include "base/fail.h"
#include "frit/creation.h"
#include "frit/elementwise.h"
#include "frit/manipulation.h"
#include "frit/nn.h"
#include "ops/core/axes.h"
#include "ops/core/operands.h"
#include "ops/special/shared.h"

namespace frit::nn {
namespace {

using ops::constant;

// `formula` works on wide floats, and a float result keeps the dtype of x.
template <class Formula>
Array activation(std::string_view operation, const Array& x, const Formula& formula) {
  const ops::Composition composition;
  const Array y = formula(special::as_real(operation, x));
  return composition.finish(is_float(x.dtype()) ? y.astype(x.dtype()) : y);
}

// x times a share that vanishes at minus infinity, where the product does too.
Array gated(const Array& x, const Array& share) {
  return where(x == constant(-std::numeric_limits<double>::infinity()), constant(0), x * share);
}

}  // namespace

Array relu(const Array& x) {
  const ops::Composition composition;
  return composition.finish(where(x <= constant(0), zeros({}, x.dtype()), x));
}

Array gelu(const Array& x, bool approximate) {
  return activation("gelu", x, [&](const Array& y) {
    if (!approximate) return gated(y, special::ndtr(y));
    constexpr double kSlope = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
    return gated(
        y, special::expit(constant(kSlope) * y * (constant(1) + (constant(0.044715) * y * y))));
  });
}

Array selu(const Array& x) {
  return activation("selu", x, [](const Array& y) {
    return constant(1.0507009873554805) *
           where(y > constant(0), y, constant(1.6732632423543772) * expm1(y));
  });
}

Array silu(const Array& x) {
  return activation("silu", x, [](const Array& y) { return gated(y, special::expit(y)); });
}

Array one_hot(const Array& labels, std::int64_t classes, DType dtype, int axis) {
  ops::require_integers("one_hot", "the labels", labels);
  if (classes < 0)
    fail(ErrorKind::Value, "one_hot: the number of classes is ", classes,
         ", but cannot be negative");
  const ops::Composition composition;
  axis = ops::normalize_axis("one_hot", axis, labels.ndim() + 1);
  return composition.finish(
      (expand_dims(labels, axis) == ops::positions(classes, labels.ndim() - axis)).astype(dtype));
}

}  // namespace frit::nn
