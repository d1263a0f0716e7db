#include "ops/mathematical/taps.h"

#include <algorithm>

#include "base/shape_math.h"
#include "frit/elementwise.h"
#include "frit/manipulation.h"
#include "graph/trace.h"
#include "ops/core/axes.h"
#include "ops/core/operands.h"

namespace frit::ops {

using graph::NodePtr;

Totals repeat(std::int64_t steps, const Totals& initial,
              FunctionRef<Totals(const Array&, const Totals&)> step) {
  const auto nodes_of = [](const Totals& totals) {
    std::vector<NodePtr> nodes;
    for (const Array& total : totals) nodes.push_back(total.node());
    return nodes;
  };
  const auto body = [&](const NodePtr& counter, std::span<const NodePtr> carries) {
    return nodes_of(step(Array(counter), Totals(carries.begin(), carries.end())));
  };
  const std::vector<NodePtr> results =
      graph::loop(graph::constant(DType::Int64, 0), graph::constant(DType::Int64, steps),
                  nodes_of(initial), body);
  return {results.begin(), results.end()};
}

Array shifted(const Array& x, const std::vector<Array>& starts, const Shape& shape,
              const Dims& steps) {
  const Dims strides = steps.empty() ? Dims(shape.size(), 1) : steps;
  if (std::ranges::all_of(starts, is_known)) {
    Dims known;
    for (const Array& start : starts) known.push_back(known_value<std::int64_t>(start));
    return Array(graph::slice(x.node(), known, strides, shape));
  }
  graph::Nodes indices;
  for (int axis = 0; axis < x.ndim(); ++axis) {
    const Array line = positions(shape[axis], x.ndim() - 1 - axis);
    indices.push_back(
        broadcast_to((strides[axis] == 1 ? line : line * constant(strides[axis])) + starts[axis],
                     shape)
            .node());
  }
  return Array(graph::gather(x.node(), indices));
}

std::vector<Array> tap_position(const Array& tap, const Shape& window) {
  const Dims strides = row_major_strides(window);
  std::vector<Array> position;
  for (std::size_t axis = 0; axis < window.size(); ++axis) {
    if (is_known(tap) || window[axis] == 1) {
      position.push_back(constant(
          is_known(tap) ? known_value<std::int64_t>(tap) / strides[axis] % window[axis] : 0));
    } else {
      position.push_back(window[axis] == element_count(window)
                             ? tap
                             : floor_divide(tap, constant(strides[axis])) % constant(window[axis]));
    }
  }
  return position;
}

Array element_at(const Array& vector, const Array& position) {
  if (is_known(position)) return reshape(shifted(vector, {position}, {1}), {});
  return Array(graph::gather(vector.node(), {position.node()}));
}

Totals over_taps(std::int64_t count, std::int64_t most_unrolled, Totals totals,
                 FunctionRef<Totals(const Totals&, const Array& tap)> add) {
  if (count > most_unrolled)
    return repeat(count, totals,
                  [&](const Array& tap, const Totals& before) { return add(before, tap); });
  for (std::int64_t tap = 0; tap < count; ++tap) totals = add(totals, constant(tap));
  return totals;
}

}  // namespace frit::ops
