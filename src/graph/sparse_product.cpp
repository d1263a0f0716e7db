#include "graph/sparse_product.h"

#include "base/shape_math.h"
#include "graph/build.h"
#include "graph/routine_calls.h"
#include "graph/sequences.h"
#include "graph/trace.h"

namespace frit::graph {
namespace {

// Indices that pick `positions` along the axis that follows the batch.
Nodes within_members(const NodePtr& positions) {
  Nodes indices;
  for (int axis = 0; axis + 1 < positions->type.rank(); ++axis)
    indices.push_back(positions_along(positions->shape(), axis));
  indices.push_back(positions);
  return indices;
}

}  // namespace

NodePtr rows_of_entries(const NodePtr& starts, std::int64_t count) {
  Shape shape = starts->shape();
  const NodePtr ones = broadcast(constant(DType::Int64, 1), shape);
  shape.back() = count;
  if (count == 0) return zeros({DType::Int64, shape});
  const NodePtr marks = scatter(Combine::Add, zeros({DType::Int64, shape}), ones,
                                within_members(convert(starts, DType::Int64)));
  return elementwise(ScalarOp::Subtract, {accumulate(Combine::Add, marks, marks->type.rank() - 1),
                                          constant(DType::Int64, 1)});
}

NodePtr scattered_product(const NodePtr& values, const NodePtr& rows, const NodePtr& columns,
                          const NodePtr& x, std::int64_t row_count) {
  NodePtr sums = zeros({x->dtype(), batched_shape(x, {row_count, graph::columns(x)})});
  if (values->type.size() == 0 || x->type.size() == 0 || row_count == 0) return sums;
  const NodePtr picked = gather(x, within_members(columns));
  const NodePtr factors =
      broadcast(reshape(values, concatenated(values->shape(), {1})), picked->shape());
  return scatter(Combine::Add, sums, elementwise(ScalarOp::Multiply, {factors, picked}),
                 within_members(rows));
}

ProgramPtr sparse_composition(std::span<const Type> operands) {
  Trace trace;
  Nodes given;
  for (const Type& type : operands) given.push_back(trace.parameter(type));
  const NodePtr product =
      scattered_product(given[0], rows_of_entries(given[2], operands[0].shape.back()),
                        convert(given[1], DType::Int64), given[3], operands[2].shape.back() - 1);
  return trace.close({&product, 1}).program;
}

}  // namespace frit::graph
