#include "graph/complex_routines.h"

#include "graph/build.h"
#include "graph/complex.h"
#include "graph/routine_calls.h"

namespace frit::graph {
namespace {

// Row 2i of the result is row i of `even`, and the next is that of `odd`.
NodePtr interleave_rows(const NodePtr& even, const NodePtr& odd) {
  const Shape spaced = batched_shape(even, {rows(even), 1, columns(even)});
  return reshape(concatenate({reshape(even, spaced), reshape(odd, spaced)}, even->type.rank() - 1),
                 batched_shape(even, {2 * rows(even), columns(even)}));
}

NodePtr interleave_columns(const NodePtr& even, const NodePtr& odd) {
  const Shape spaced = batched_shape(even, {rows(even), columns(even), 1});
  return reshape(concatenate({reshape(even, spaced), reshape(odd, spaced)}, even->type.rank()),
                 batched_shape(even, {rows(even), 2 * columns(even)}));
}

// Every other row, for an axis of -2, or column, for -1.
NodePtr every_other(const NodePtr& matrix, int axis, std::int64_t first) {
  const int rank = matrix->type.rank();
  Shape shape = matrix->shape();
  Dims starts(rank, 0);
  Dims steps(rank, 1);
  shape[rank + axis] /= 2;
  starts[rank + axis] = first;
  steps[rank + axis] = 2;
  return slice(matrix, starts, steps, std::move(shape));
}

}  // namespace

NodePtr as_blocks(const NodePtr& matrix) {
  const auto [real, imag] = parts(matrix);
  return interleave_rows(interleave_columns(real, elementwise(ScalarOp::Negate, {imag})),
                         interleave_columns(imag, real));
}

NodePtr as_column_pairs(const NodePtr& matrix) {
  const auto [real, imag] = parts(matrix);
  return interleave_rows(real, imag);
}

NodePtr from_column_pairs(const NodePtr& pairs) {
  return pair(every_other(pairs, -2, 0), every_other(pairs, -2, 1));
}

NodePtr from_blocks(const NodePtr& blocks) { return from_column_pairs(every_other(blocks, -1, 0)); }

NodePtr with_real_diagonal(const NodePtr& square) {
  const auto [real, imag] = parts(square);
  const NodePtr positions = iota(rows(square));
  const NodePtr is_diagonal = elementwise(
      ScalarOp::Equal, {broadcast(positions, square->shape()),
                        broadcast(reshape(positions, {rows(square), 1}), square->shape())});
  return pair(real, elementwise(ScalarOp::Select, {is_diagonal, constant(imag->dtype(), 0), imag}));
}

std::vector<NodePtr> call_with_parts(Routine routine, const NodePtr& operand,
                                     const std::vector<Type>& result_types,
                                     RoutineOptions options) {
  std::vector<Type> part_types;
  for (const auto& [dtype, shape] : result_types) {
    part_types.insert(part_types.end(), is_complex(dtype) ? 2 : 1, {real_dtype(dtype), shape});
  }
  const std::vector<NodePtr> outputs =
      library(routine, Nodes(split_complex({&operand, 1})), std::move(part_types), options);
  std::span<const NodePtr> rest = outputs;
  std::vector<NodePtr> results;
  results.reserve(result_types.size());
  for (const Type& type : result_types) results.push_back(take_joined(type.dtype, rest));
  return results;
}

}  // namespace frit::graph
