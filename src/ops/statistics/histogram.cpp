#include "frit/histogram.h"

#include <algorithm>
#include <limits>

#include "base/fail.h"
#include "base/shape_math.h"
#include "frit/creation.h"
#include "frit/elementwise.h"
#include "frit/manipulation.h"
#include "frit/reductions.h"
#include "ops/core/beside.h"
#include "ops/core/operands.h"
#include "ops/indexing/selection.h"
#include "ops/mathematical/accumulate.h"
#include "ops/statistics/binning.h"

namespace frit {
namespace {

using ops::Binning;
using ops::constant;

void check_weights(std::string_view operation, const Array& x,
                   const std::optional<Array>& weights) {
  if (weights && weights->shape() != x.shape()) {
    fail(ErrorKind::Value, operation, ": weights of shape ", weights->shape(),
         " must match the samples' shape ", x.shape());
  }
}

// Adds each weight, or 1, to its bin. Bins out of range are dropped.
Array tally(const Array& bins, std::int64_t count, const std::optional<Array>& weights) {
  // Narrow counters keep more bins in the cache.
  const Array amounts =
      weights ? ravel(*weights) : ones(bins.shape(), ops::counting_dtype(bins.size()));
  return Array(graph::scatter(graph::Combine::Add, graph::zeros({amounts.dtype(), {count}}),
                              amounts.node(), {bins.astype(DType::Int64).node()}));
}

Array drop_outside(const Array& bins, const Binning& binning) {
  return binning.inside ? where(*binning.inside, bins, constant(-1)) : bins;
}

std::optional<Array> converted(const std::optional<Array>& weights, DType dtype) {
  return weights ? std::optional(weights->astype(dtype)) : std::nullopt;
}

// The number of bins that `x` needs, which is read from it.
std::int64_t needed_length(const Array& x) {
  if (x.size() == 0) return 0;
  if (x.node()->abstract) {
    fail(ErrorKind::Tracer, "bincount: the result's shape depends on the values of a traced ",
         x.type(), ". Give the number of bins as length");
  }
  const Array least = min(x);
  const Array greatest = max(x);
  eval({least, greatest});
  if (least.item<std::int64_t>() < 0) {
    fail(ErrorKind::Value, "bincount: the elements must not be negative, and one is ",
         least.item<std::int64_t>());
  }
  return std::min(greatest.item<std::int64_t>(), std::numeric_limits<std::int64_t>::max() - 1) + 1;
}

}  // namespace

Histogram histogram(const Array& x, const Bins& bins, bool density,
                    const std::optional<Array>& weights) {
  check_weights("histogram", x, weights);
  const ops::Composition composition;
  const Binning binning =
      ops::bin_samples("histogram", {ravel(x)}, {bins}, ops::EdgeRule::Vector)[0];
  const DType dtype = weights ? weights->dtype() : DType::Int64;
  const DType wide = is_float(dtype) ? DType::Float64 : ops::accumulator_dtype(dtype);
  Array counts =
      tally(drop_outside(binning.bins, binning), binning.count(), converted(weights, wide))
          .astype(dtype);
  if (density) counts = counts / diff(binning.edges).astype(DType::Float64) / sum(counts);
  return {composition.finish(counts), composition.finish(ops::beside(counts, binning.edges))};
}

Histogram2d histogram2d(const Array& x, const Array& y, const Bins& x_bins, const Bins& y_bins,
                        bool density, const std::optional<Array>& weights) {
  if (x.ndim() != 1 || x.shape() != y.shape()) {
    fail(ErrorKind::Value, "histogram2d: x and y must be vectors of one length, and have shapes ",
         x.shape(), " and ", y.shape());
  }
  check_weights("histogram2d", x, weights);
  const ops::Composition composition;
  const DType dtype = promote_types(x.dtype(), y.dtype());
  const auto binnings = ops::bin_samples("histogram2d", {x.astype(dtype), y.astype(dtype)},
                                         {x_bins, y_bins}, ops::EdgeRule::Grid);
  const Binning& rows = binnings[0];
  const Binning& columns = binnings[1];
  const Type type{DType::Float64, {rows.count(), columns.count()}};
  check_representable(type);

  const Array cells =
      (rows.bins.astype(ops::counting_dtype(std::max(type.size(), columns.count()))) *
       constant(columns.count())) +
      columns.bins;
  const Array flat = tally(drop_outside(drop_outside(cells, rows), columns), type.size(),
                           converted(weights, type.dtype));
  Array counts = reshape(flat.astype(type.dtype), type.shape);
  if (density)
    counts = counts / expand_dims(diff(rows.edges), 1) / diff(columns.edges) / sum(counts);
  return {composition.finish(counts), composition.finish(ops::beside(counts, rows.edges)),
          composition.finish(ops::beside(counts, columns.edges))};
}

Array bincount(const Array& x, const std::optional<Array>& weights, std::int64_t minlength,
               std::optional<std::int64_t> length) {
  if (x.ndim() != 1) fail(ErrorKind::Value, "bincount: needs a vector, and got shape ", x.shape());
  if (x.size() > 0 && x.dtype() != DType::Bool)
    ops::require_integers("bincount", "the elements", x);
  if (minlength < 0 || length.value_or(0) < 0)
    fail(ErrorKind::Value, "bincount: the number of bins must not be negative");
  check_weights("bincount", x, weights);
  const ops::Composition composition;
  Array bins = ops::as_positions(x);
  if (length) {
    bins = ops::checked(
        bins, bins < constant(0),
        {ErrorKind::Value, "bincount: the elements must not be negative, and one is {}"}, bins);
  }
  const std::int64_t count = length ? *length : std::max(minlength, needed_length(bins));
  return composition.finish(tally(bins, count, converted(weights, DType::Float64))
                                .astype(weights ? DType::Float64 : DType::Int64));
}

}  // namespace frit
