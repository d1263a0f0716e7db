#include "graph/contraction.h"

#include "graph/build.h"
#include "graph/complex.h"

namespace frit::graph {

NodePtr contraction(const NodePtr& x, const NodePtr& y, const Shape& result, TangentSide side) {
  if (is_complex(y->dtype())) {
    const auto [real, imag] = parts(y);
    const NodePtr by_real = contraction(x, real, result);
    const NodePtr by_imag = contraction(x, imag, result);
    if (!is_complex(x->dtype())) return pair(by_real, by_imag);
    const Parts plain = parts(by_real);
    const Parts turned = parts(by_imag);
    return pair(elementwise(ScalarOp::Subtract, {plain.real, turned.imag}),
                elementwise(ScalarOp::Add, {plain.imag, turned.real}));
  }
  return map_parts(x, [&](const NodePtr& part) {
    return library(Routine::Contraction, {part, y}, {{y->dtype(), result}},
                   {.tangent_side = side})[0];
  });
}

Dims summed_axes(const Shape& operand, const Shape& result) {
  Dims axes;
  for (std::int64_t axis = 0; axis < std::ssize(result); ++axis) {
    if (result[axis] == 1 && operand[axis] != 1) axes.push_back(axis);
  }
  return axes;
}

Shape terms_shape(const Shape& operand, const Shape& result) {
  Shape shape = result;
  for (const std::int64_t axis : summed_axes(operand, result)) shape[axis] = operand[axis];
  return shape;
}

double term_count(const Shape& operand, const Shape& result) {
  double count = 1;
  for (const std::int64_t length : terms_shape(operand, result))
    count *= static_cast<double>(length);
  return count;
}

}  // namespace frit::graph
