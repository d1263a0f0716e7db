#include "frit/folding.h"

#include "base/fail.h"
#include "base/shape_math.h"
#include "frit/creation.h"
#include "frit/indexing.h"
#include "frit/manipulation.h"
#include "graph/trace.h"
#include "ops/core/axes.h"
#include "ops/core/operands.h"

namespace frit {
namespace {

using graph::NodePtr;

// `x` with the axis in front, in the dtype that the function gives.
Array as_rows(std::string_view operation, BinaryFunction function, const Array& x, int axis) {
  const Array rows = moveaxis(x, ops::normalize_axis(operation, axis, x.ndim()), 0);
  return rows.astype(function(rows, rows).dtype());
}

NodePtr join(BinaryFunction function, const NodePtr& total, const Array& rows, const NodePtr& row) {
  return function(Array(total), Array(graph::gather(rows.node(), {row})))
      .astype(rows.dtype())
      .node();
}

std::vector<NodePtr> loop_over(const Array& rows, std::int64_t first,
                               const std::vector<NodePtr>& carries, graph::LoopBody body) {
  return graph::loop(graph::constant(DType::Int64, first),
                     graph::constant(DType::Int64, rows.shape()[0]), carries, body);
}

}  // namespace

Array fold(BinaryFunction function, const Array& x, int axis, const std::optional<Array>& initial) {
  const ops::Composition composition;
  const Array rows = as_rows("reduce", function, x, axis);
  if (!initial && rows.shape()[0] == 0) {
    fail(ErrorKind::Value, "reduce: axis ", axis, " of shape ", x.shape(),
         " is empty. Give an initial value");
  }
  const Array start =
      initial ? full(drop_leading(rows.shape(), 1), *initial, rows.dtype()) : rows[0];
  if (rows.size() == 0) return composition.finish(start);
  const auto step = [&](const NodePtr& row, std::span<const NodePtr> state) {
    return std::vector{join(function, state[0], rows, row)};
  };
  return composition.finish(Array(loop_over(rows, initial ? 0 : 1, {start.node()}, step)[0]));
}

Array running_fold(BinaryFunction function, const Array& x, int axis) {
  const ops::Composition composition;
  Array rows = as_rows("accumulate", function, x, axis);
  const auto step = [&](const NodePtr& row, std::span<const NodePtr> state) {
    const NodePtr total = join(function, state[0], rows, row);
    return std::vector{total, graph::scatter(graph::Combine::Replace, state[1], total, {row})};
  };
  if (rows.size() > 0) rows = Array(loop_over(rows, 1, {rows[0].node(), rows.node()}, step)[1]);
  return composition.finish(moveaxis(rows, 0, axis));
}

}  // namespace frit
