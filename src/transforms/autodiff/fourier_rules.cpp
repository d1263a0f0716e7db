#include "transforms/autodiff/fourier_rules.h"

#include "graph/fourier.h"
#include "graph/sequences.h"

namespace frit::transforms {
namespace {

// The terms of a real transform, with `factor` on those that also stand for their mirror images.
graph::Parts with_mirrored_scaled(const graph::Parts& terms, int axis, std::int64_t length,
                                  double factor) {
  const NodePtr position = graph::positions_along(terms.real->shape(), axis);
  const NodePtr is_alone =
      compute(ScalarOp::Or, is_zero(position),
              compute(ScalarOp::Equal, position + position, index_constant(length)));
  const NodePtr weights =
      select(is_alone, number_like(terms.real, 1), number_like(terms.real, factor));
  return {scale(terms.real, weights), scale(terms.imag, weights)};
}

}  // namespace

NodeList fourier_tangents(const Operation& call, NodeSpan operands, NodeSpan tangents) {
  graph::Nodes full;
  for (std::size_t i = 0; i < operands.size(); ++i)
    full.push_back(in_full(tangents[i], operands[i]->type));
  return graph::make_results(call, std::move(full));
}

NodeList transpose_fourier(const Operation& call, NodeSpan cotangents) {
  const Type& type = call.result_types()[0];
  const int axis = axis_of(call, type.rank());
  graph::Parts parts{in_full(cotangents.front(), type), in_full(cotangents.back(), type)};
  if (call.routine == graph::Routine::RealFourier) {
    const std::int64_t length =
        (2 * (type.shape[axis] - 1)) + (call.options().has_odd_length ? 1 : 0);
    return {inverse_real_fourier(with_mirrored_scaled(parts, axis, length, 0.5), axis, length)};
  }
  parts = call.routine == graph::Routine::Fourier
              ? fourier(parts, axis, /*is_inverse=*/true)
              : with_mirrored_scaled(real_fourier(parts.real, axis), axis, type.shape[axis], 2);
  return {parts.real, parts.imag};
}

NodePtr fourier_reach(const Operation& call, NodeSpan reaches) {
  const Shape& shape = call.result_types()[0].shape;
  const Dims axes = {axis_of(call, static_cast<int>(shape.size()))};
  NodePtr total;
  for (const NodePtr& reach : reaches) total = add_tangents(total, reach);
  return repeat_along(graph::reduce(Combine::Add, total, axes), axes, shape);
}

}  // namespace frit::transforms
