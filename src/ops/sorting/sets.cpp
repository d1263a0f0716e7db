#include "frit/sets.h"

#include <algorithm>

#include "base/fail.h"
#include "base/shape_math.h"
#include "frit/creation.h"
#include "frit/elementwise.h"
#include "frit/indexing.h"
#include "frit/manipulation.h"
#include "frit/reductions.h"
#include "frit/sorting.h"
#include "ops/core/at_once.h"
#include "ops/core/axes.h"
#include "ops/core/operands.h"

namespace frit {
namespace {

using ops::constant;

// Comparing with this many members is no slower than searching among them.
constexpr std::int64_t kComparedMembers = 32;

// The positions are in range, so they need no check.
Array pick(const Array& x, const Array& positions) {
  return Array(graph::gather(x.node(), {positions.node()}));
}

void require_values(std::string_view operation, const Array& x) {
  if (!x.node()->abstract) return;
  fail(ErrorKind::Tracer, operation, " gives a length that depends on the values of a traced ",
       x.type(), ", but traced shapes are static. Use sort, isin and where, or call it outside ",
       "the traced function");
}

// For each row of `sorted`, whether it differs from the one before it.
Array starts_of_runs(const Array& sorted, bool equal_nan) {
  const std::int64_t length = sorted.shape()[0];
  if (length == 0) return zeros({0}, DType::Bool);
  const Array earlier = ops::slice_axis(sorted, 0, 0, length - 1);
  const Array later = ops::slice_axis(sorted, 0, 1, length - 1);
  Array differs = earlier != later;
  if (equal_nan && is_inexact(sorted.dtype())) differs &= !(isnan(earlier) & isnan(later));
  return concatenate({ones({1}, DType::Bool), any(differs, other_axes(sorted.ndim(), {0}))});
}

Array order_of_rows(const Array& rows) {
  const std::int64_t length = rows.shape()[0];
  if (rows.size() == 0) return ops::positions(length);
  return lexsort(unstack(flip(reshape(rows, {length, -1}), 1), 1));
}

}  // namespace

Unique unique_all(const Array& x, std::optional<int> axis, bool equal_nan) {
  require_values("unique", x);
  const auto [given, along] = ops::along_axis("unique", x, axis);
  const Array rows = moveaxis(given, along, 0);
  const std::int64_t length = rows.shape()[0];
  const bool is_vector = rows.ndim() == 1;
  const Array order = is_vector ? argsort(rows) : order_of_rows(rows);
  const Array sorted = is_vector ? sort(rows) : pick(rows, order);
  const Array is_start = starts_of_runs(sorted, equal_nan && is_vector);
  const Array starts = nonzero(is_start)[0];
  const Array inverse(graph::scatter(graph::Combine::Replace, graph::zeros(order.type()),
                                     (cumsum(is_start) - constant(1)).node(), {order.node()}));
  return {.values = moveaxis(pick(sorted, starts), 0, along),
          .indices = pick(order, starts),
          .inverse_indices = axis ? inverse : reshape(inverse, x.shape()),
          .counts = diff(concatenate({starts, full({1}, length)}))};
}

Array unique(const Array& x, std::optional<int> axis) { return unique_all(x, axis, true).values; }

Array isin(const Array& x, const Array& members, bool invert) {
  const ops::Composition composition;
  const Array sought = x.with_weak(false);
  const Array flat = ravel(members);
  const Array found = [&] {
    if (std::min(flat.size(), sought.size()) <= kComparedMembers) {
      return any(reshape(flat, concatenated({flat.size()}, Shape(x.ndim(), 1))) == sought, 0);
    }
    if (std::optional<Array> seen = ops::look_up_at_once(sought, flat)) return *std::move(seen);
    const Array sorted = sort(flat);
    return pick(sorted, minimum(searchsorted(sorted, sought), constant(flat.size() - 1))) == sought;
  }();
  return composition.finish(invert ? !found : found);
}

Intersection intersect1d(const Array& x, const Array& y) {
  for (const Array& each : {x, y}) require_values("intersect1d", each);
  const Unique left = unique_all(x);
  const Unique right = unique_all(y);
  const Array shared = nonzero(isin(left.values, right.values))[0];
  const Array values = pick(left.values, shared);
  return {.values = values.astype(promote_types(x.dtype(), y.dtype())),
          .x_indices = pick(left.indices, shared),
          .y_indices = pick(right.indices, searchsorted(right.values, values))};
}

Array union1d(const Array& x, const Array& y) {
  for (const Array& each : {x, y}) require_values("union1d", each);
  return unique(concatenate({x, y}, std::nullopt));
}

Array setdiff1d(const Array& x, const Array& y) {
  for (const Array& each : {x, y}) require_values("setdiff1d", each);
  const Array values = unique(x);
  return values[isin(values, y, true)];
}

Array setxor1d(const Array& x, const Array& y) {
  for (const Array& each : {x, y}) require_values("setxor1d", each);
  return sort(concatenate({setdiff1d(x, y), setdiff1d(y, x)}));
}

}  // namespace frit
