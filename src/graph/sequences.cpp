#include "graph/sequences.h"

#include <algorithm>

#include "base/fail.h"
#include "base/shape_math.h"
#include "graph/build.h"
#include "graph/trace.h"

namespace frit::graph {
namespace {

// Where the order is free, blocks of this length advance side by side. It is no power of two, since
// they would then share their cache sets.
constexpr std::int64_t kScanBlockLength = 1000;

NodePtr call_along(Routine routine, const NodePtr& x, int axis, RoutineOptions options,
                   DType dtype) {
  options.axis_from_end = static_cast<std::int8_t>(axis - x->type.rank());
  return library(routine, {x}, {{dtype, x->shape()}}, options)[0];
}

bool is_trivial(const NodePtr& x, int axis) { return x->shape()[axis] == 1 || x->type.size() == 0; }

NodePtr swap_axes(const NodePtr& x, int first, int second) {
  Dims permutation = other_axes(x->type.rank(), {});
  std::swap(permutation[first], permutation[second]);
  return transpose(x, permutation);
}

NodePtr rows_of(const NodePtr& x, std::int64_t start, std::int64_t count) {
  Dims starts(x->shape().size(), 0);
  starts[0] = start;
  return slice(x, starts, Dims(starts.size(), 1),
               concatenated({count}, drop_leading(x->shape(), 1)));
}

NodePtr neutral(Combine combine, DType dtype, Shape shape) {
  return broadcast(constant_bits(dtype, neutral_element(combine, dtype)), std::move(shape));
}

// Accumulates along the first axis, one element after another.
NodePtr scan_in_turn(Combine combine, const NodePtr& x) {
  const std::vector carries = {neutral(combine, x->dtype(), drop_leading(x->shape(), 1)),
                               zeros(x->type)};
  const auto step = [&](const NodePtr& position, std::span<const NodePtr> state) {
    const NodePtr total = elementwise(scalar_op(combine), {state[0], gather(x, {position})});
    return std::vector{total, scatter(Combine::Replace, state[1], total, {position})};
  };
  return loop(constant(DType::Int64, 0), constant(DType::Int64, x->shape()[0]), carries, step)[1];
}

NodePtr scan_in_blocks(Combine combine, const NodePtr& x) {
  const std::int64_t length = x->shape()[0];
  const std::int64_t count = divide_rounding_up(length, kScanBlockLength);
  const Shape rest = drop_leading(x->shape(), 1);
  const auto padding = [&](std::int64_t rows) {
    return neutral(combine, x->dtype(), concatenated({rows}, rest));
  };

  const std::int64_t missing = (count * kScanBlockLength) - length;
  const NodePtr padded = missing == 0 ? x : concatenate({x, padding(missing)}, 0);
  const NodePtr blocks = reshape(padded, concatenated({count, kScanBlockLength}, rest));
  const NodePtr within = scan_in_turn(combine, swap_axes(blocks, 0, 1));
  const NodePtr totals =
      reshape(rows_of(within, kScanBlockLength - 1, 1), concatenated({count}, rest));
  const NodePtr offsets =
      scan_in_turn(combine, concatenate({padding(1), rows_of(totals, 0, count - 1)}, 0));
  const NodePtr running =
      elementwise(scalar_op(combine), {broadcast(offsets, within->shape()), within});
  return rows_of(reshape(swap_axes(running, 0, 1), padded->shape()), 0, length);
}

NodePtr compose(const Operation& call, const NodePtr& x) {
  const int axis = axis_of(call, x->type.rank());
  const Combine combine = combine_of(call);
  const std::int64_t length = x->shape()[axis];
  ensure(length <= kScanRadix || !scans_in_groups(combine, x->dtype()),
         "a long running sum of floats has no composition");
  const auto scan =
      length > kScanBlockLength && !is_ordered(combine, x->dtype()) ? scan_in_blocks : scan_in_turn;
  return swap_axes(scan(combine, swap_axes(x, 0, axis)), 0, axis);
}

}  // namespace

Bits neutral_element(Combine combine, DType dtype) {
  return scans_in_groups(combine, dtype) ? encode(dtype, -0.0) : identity(combine, dtype);
}

NodePtr sort(const NodePtr& x, int axis, bool descending) {
  if (is_trivial(x, axis)) return x;
  return call_along(Routine::Sort, x, axis, {.is_descending = descending}, x->dtype());
}

NodePtr argsort(const NodePtr& x, int axis, bool descending) {
  if (is_trivial(x, axis)) return zeros({DType::Int64, x->shape()});
  return call_along(Routine::ArgSort, x, axis, {.is_descending = descending}, DType::Int64);
}

NodePtr accumulate(Combine combine, const NodePtr& x, int axis) {
  if (is_trivial(x, axis)) return x;
  return call_along(Routine::Accumulate, x, axis, {.combine = combine}, x->dtype());
}

ProgramPtr composition(const Operation& call, const Type& operand) {
  Trace trace;
  const NodePtr result = compose(call, trace.parameter(operand));
  return trace.close({&result, 1}).program;
}

NodePtr positions_along(const Shape& shape, int axis) {
  Shape column(shape.size(), 1);
  column[axis] = shape[axis];
  return broadcast(reshape(iota(shape[axis]), column), shape);
}

NodePtr gather_along(const NodePtr& x, const NodePtr& positions, int axis) {
  Nodes indices;
  for (int each = 0; each < x->type.rank(); ++each) {
    indices.push_back(each == axis ? positions : positions_along(x->shape(), each));
  }
  return gather(x, indices);
}

}  // namespace frit::graph
