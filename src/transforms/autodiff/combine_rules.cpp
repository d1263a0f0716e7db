#include "transforms/autodiff/combine_rules.h"

#include <functional>

#include "base/shape_math.h"

namespace frit::transforms {
namespace {

// Which elements gave an extremum. If it is NaN, the NaNs did.
NodePtr attains(const NodePtr& x, const NodePtr& extremum) {
  return compute(ScalarOp::Or, compute(ScalarOp::Equal, x, extremum),
                 compute(ScalarOp::NotEqual, x, x));
}

NodePtr extremum_tangent(const Dims& axes, const NodePtr& x, const NodePtr& result,
                         const NodePtr& tangent) {
  const NodePtr wins = attains(x, repeat_along(result, axes, x->shape()));
  const NodePtr ties = graph::reduce(Combine::Add, graph::convert(wins, x->dtype()), axes);
  return scale(graph::reduce(Combine::Add, keep_where(wins, tangent), axes), 1 / ties);
}

// The product rule on a tree of pairs. It divides by nothing, so zeros are right to any order.
NodePtr product_tangent(const Dims& axes, NodePtr x, const Shape& result_shape, NodePtr tangent) {
  std::int64_t length = element_count(select_axes(x->shape(), axes));
  if (length == 0) return nullptr;
  const Dims order = concatenated(axes, other_axes(x->type.rank(), axes));
  const Shape rows = concatenated({length}, result_shape);
  x = graph::reshape(graph::transpose(x, order), rows);
  tangent = graph::reshape(graph::transpose(tangent, order), rows);
  while (length > 1) {
    const std::int64_t half = length / 2;
    const auto part = [&](const NodePtr& node, int i) {
      return slice_along(node, 0, i * half, half);
    };
    const auto with_odd_row = [&](const NodePtr& pairs, const NodePtr& node) {
      if (length % 2 == 0) return pairs;
      return graph::concatenate({pairs, slice_along(node, 0, length - 1, 1)}, 0);
    };
    tangent = with_odd_row(
        scale(part(tangent, 0), part(x, 1)) + scale(part(tangent, 1), part(x, 0)), tangent);
    x = with_odd_row(part(x, 0) * part(x, 1), x);
    length -= half;
  }
  return graph::reshape(tangent, result_shape);
}

// A value for each element of a scatter's array, and one for each update.
struct Pair {
  NodePtr array;
  NodePtr updates;
};

NodePtr combined(Combine combine, const Pair& pair, const graph::Nodes& indices) {
  return graph::scatter(combine, pair.array, pair.updates, indices);
}

NodePtr count_of(const Pair& flags, DType dtype, const graph::Nodes& indices) {
  return combined(Combine::Add,
                  {graph::convert(flags.array, dtype), graph::convert(flags.updates, dtype)},
                  indices);
}

NodePtr scatter_extremum_tangent(const Pair& values, const Pair& tangents,
                                 const graph::Nodes& indices, const NodePtr& result) {
  const Pair wins{attains(values.array, result),
                  attains(values.updates, graph::gather(result, indices))};
  const Pair kept{keep_where(wins.array, tangents.array),
                  keep_where(wins.updates, tangents.updates)};
  return scale(combined(Combine::Add, kept, indices), 1 / count_of(wins, result->dtype(), indices));
}

// Each factor's derivative is the product of the others, found with the zeros set aside.
NodePtr scatter_product_tangent(const Pair& values, const Pair& tangents,
                                const graph::Nodes& indices) {
  const DType dtype = values.array->dtype();
  const NodePtr one = graph::constant(dtype, 1);
  const Pair is_zero{compute(ScalarOp::Equal, values.array, 0),
                     compute(ScalarOp::Equal, values.updates, 0)};
  const Pair factors{select(is_zero.array, one, values.array),
                     select(is_zero.updates, one, values.updates)};
  const NodePtr product = combined(Combine::Multiply, factors, indices);
  const NodePtr zeros = count_of(is_zero, dtype, indices);
  // A single zero among the others stays in their product, for the sake of its own derivative.
  const Pair vanishing{keep_where(is_zero.array, values.array),
                       keep_where(is_zero.updates, values.updates)};
  const NodePtr sum_of_zeros = combined(Combine::Add, vanishing, indices);
  const auto others = [&](NodePtr Pair::* side, const auto& at) {
    const NodePtr count = at(zeros) - graph::convert(is_zero.*side, dtype);
    const NodePtr lone =
        keep_where(compute(ScalarOp::Equal, count, 1), at(sum_of_zeros) - vanishing.*side);
    return scale(select(compute(ScalarOp::Equal, count, 0), one, lone),
                 at(product) / factors.*side);
  };
  const Pair terms{scale(tangents.array, others(&Pair::array, std::identity())),
                   scale(tangents.updates, others(&Pair::updates, [&](const NodePtr& x) {
                           return graph::gather(x, indices);
                         }))};
  return combined(Combine::Add, terms, indices);
}

}  // namespace

NodePtr reduce_tangent(const Operation& operation, const NodePtr& x, const NodePtr& result,
                       const NodePtr& tangent) {
  switch (operation.combine) {
    case Combine::Replace:
    case Combine::Add: break;
    case Combine::Multiply: return product_tangent(operation.axes(), x, result->shape(), tangent);
    case Combine::Minimum:
    case Combine::Maximum: return extremum_tangent(operation.axes(), x, result, tangent);
  }
  return graph::reduce(Combine::Add, tangent, operation.axes());
}

NodePtr scatter_tangent(Combine combine, NodeSpan operands, const NodePtr& result,
                        const NodePtr& array_tangent, const NodePtr& update_tangent) {
  const Pair values{operands[0], operands[1]};
  const Pair tangents{array_tangent, update_tangent};
  const graph::Nodes indices(operands.subspan(2));
  switch (combine) {
    case Combine::Replace:
    case Combine::Add: break;
    case Combine::Multiply: return scatter_product_tangent(values, tangents, indices);
    case Combine::Minimum:
    case Combine::Maximum: return scatter_extremum_tangent(values, tangents, indices, result);
  }
  return combined(combine, tangents, indices);
}

}  // namespace frit::transforms
