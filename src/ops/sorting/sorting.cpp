#include "frit/sorting.h"

#include "base/fail.h"
#include "frit/elementwise.h"
#include "frit/indexing.h"
#include "graph/sequences.h"
#include "ops/core/axes.h"
#include "ops/core/operands.h"

namespace frit {
namespace {

using graph::NodePtr;

// Each pass is stable, so it keeps the order that those before it made among its equals.
NodePtr order_by(const std::vector<Array>& keys, int axis, bool descending) {
  NodePtr order;
  const auto refine = [&](const Array& key) {
    const NodePtr seen = order ? graph::gather_along(key.node(), order, axis) : key.node();
    const NodePtr moves = graph::argsort(seen, axis, descending);
    order = order ? graph::gather_along(order, moves, axis) : moves;
  };
  for (const Array& key : keys) {
    const std::vector passes =
        is_complex(key.dtype())
            ? std::vector{imag(key), real(key), descending ? !isnan(key) : isnan(key)}
            : std::vector{key};
    for (const Array& pass : passes) refine(pass);
  }
  return order;
}

void check_ranks(std::string_view operation, const Array& x, const Dims& kth,
                 std::optional<int> axis) {
  const std::int64_t length = ops::along_axis(operation, x, axis).length();
  for (const std::int64_t rank : kth) {
    if (x.size() > 0 && (rank < -length || rank >= length)) {
      fail(ErrorKind::Value, operation, ": kth ", rank, " is out of bounds for length ", length);
    }
  }
}

}  // namespace

Array sort(const Array& x, std::optional<int> axis, bool descending) {
  if (axis) ops::normalize_axis("sort", *axis, x.ndim());
  const auto [values, along] = ops::along_axis("sort", x, axis);
  if (!is_complex(x.dtype())) return Array(graph::sort(values.node(), along, descending));
  const ops::Composition composition;
  return composition.finish(
      Array(graph::gather_along(values.node(), order_by({values}, along, descending), along)));
}

Array argsort(const Array& x, std::optional<int> axis, bool descending) {
  const ops::Composition composition;
  const auto [values, along] = ops::along_axis("argsort", x, axis);
  return composition.finish(Array(order_by({values}, along, descending)));
}

Array lexsort(const std::vector<Array>& keys, int axis) {
  if (keys.empty()) fail(ErrorKind::Type, "lexsort: give at least one key");
  for (const Array& key : keys) {
    if (key.shape() != keys[0].shape()) {
      fail(ErrorKind::Value, "lexsort: the keys have shapes ", keys[0].shape(), " and ",
           key.shape(), ", which must be equal");
    }
  }
  if (keys[0].ndim() == 0) return Array(graph::zeros({.dtype = DType::Int64}));
  const ops::Composition composition;
  return composition.finish(
      Array(order_by(keys, ops::normalize_axis("lexsort", axis, keys[0].ndim()), false)));
}

std::vector<Array> top_k(const Array& x, std::int64_t k, int axis) {
  const int along = ops::normalize_axis("top_k", axis, x.ndim());
  if (k < 0 || k > x.shape()[along])
    fail(ErrorKind::Value, "top_k: k is ", k, ", and the axis has ", x.shape()[along], " elements");
  const ops::Composition composition;
  const Array positions = ops::slice_axis(argsort(x, along, true), along, 0, k);
  return {composition.finish(take_along_axis(x, positions, along)), composition.finish(positions)};
}

Array partition(const Array& x, const Dims& kth, std::optional<int> axis) {
  check_ranks("partition", x, kth, axis);
  return sort(x, axis);
}

Array argpartition(const Array& x, const Dims& kth, std::optional<int> axis) {
  check_ranks("argpartition", x, kth, axis);
  return argsort(x, axis);
}

}  // namespace frit
