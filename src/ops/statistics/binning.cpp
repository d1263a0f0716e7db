#include "ops/statistics/binning.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/fail.h"
#include "frit/creation.h"
#include "frit/elementwise.h"
#include "frit/reductions.h"
#include "graph/trace.h"
#include "ops/core/axes.h"
#include "ops/core/operands.h"
#include "ops/creation/spacing.h"
#include "ops/sorting/bisect.h"

namespace frit::ops {
namespace {

using Range = std::pair<Array, Array>;

// Rounding moves an edge and a sample's estimated position by under 9 epsilons of the larger bound
// together. In bins of this many epsilons, that is less than half a bin.
constexpr double kWideBinEpsilons = 32;

bool is_tracing() { return graph::Trace::current() != nullptr; }

// Raises the failure at once, or inside a trace when `x` is read.
Array require(const Array& x, const Array& failed, std::string message) {
  if (is_tracing()) return checked(x, failed, {ErrorKind::Value, std::move(message)});
  if (any(failed).item<bool>()) fail(ErrorKind::Value, message);
  return x;
}

Array lower_edges(const Array& edges) { return slice_axis(edges, 0, 0, edges.size() - 1); }
Array upper_edges(const Array& edges) { return slice_axis(edges, 0, 1, edges.size() - 1); }

Binning bin_between_edges(std::string_view operation, const Array& samples, const Array& given) {
  if (given.ndim() != 1 || given.size() == 0) {
    fail(ErrorKind::Value, operation,
         ": bins must be a count or a vector of edges, and have shape ", given.shape());
  }
  const Array edges =
      require(given.with_weak(false), lower_edges(given) > upper_edges(given),
              concat(operation, ": the edges of the bins must increase monotonically"));
  const auto edge = [&](const Array& position) {
    return Array(graph::gather(edges.node(), {position.astype(DType::Int64).node()}));
  };
  const std::int64_t count = edges.size() - 1;
  const auto reaches = [&](const Array& bin) { return samples >= edge(bin); };
  return {edges,
          bisect(std::max<std::int64_t>(count - 1, 0), {counting_dtype(count), samples.shape()},
                 reaches),
          (samples >= edge(constant(0))) & (samples <= edge(constant(count)))};
}

std::int64_t read_count(std::string_view operation, const Array& bins) {
  require_integers(operation, "the number of bins", bins);
  const auto count = bins.item<std::int64_t>();
  if (count < 1 || count == std::numeric_limits<std::int64_t>::max()) {
    fail(ErrorKind::Value, operation, ": the number of bins must be positive, and is ", count);
  }
  return count;
}

Range find_range(std::string_view operation, const Array& samples, const Bins& bins) {
  if (!bins.range) return samples.size() == 0 ? Range{0, 1} : Range{min(samples), max(samples)};
  if (bins.range->first.ndim() != 0 || bins.range->second.ndim() != 0) {
    fail(ErrorKind::Value, operation, ": the range must be two scalars");
  }
  return *bins.range;
}

DType float_or_default(DType dtype) { return is_float(dtype) ? dtype : DType::Float64; }

// Equal bins between two bounds.
class EqualBins {
 public:
  EqualBins(std::string_view operation, const Range& range, std::int64_t count)
      : count_(count),
        first_(range.first.astype(float_or_default(promote(range.first, range.second)))),
        last_(range.second.astype(first_.dtype())) {
    if (!is_tracing() || (is_known(range.first) && is_known(range.second))) {
      settle_known_bounds(operation);
      return;
    }
    const Array is_valid = isfinite(first_) & isfinite(last_) & (first_ <= last_);
    const Array margin =
        require(where(first_ == last_, constant(0.5), zeros_like(first_)), ~is_valid,
                concat(operation, ": the range must be finite and ascending"));
    first_ = first_ - margin;
    last_ = last_ + margin;
  }

  DType dtype() const { return first_.dtype(); }
  Array edges(DType edge_dtype) const {
    return linspace(first_, last_, count_ + 1, true, edge_dtype);
  }

  // Whether the bounds are known, and far enough apart for `correct_estimate`.
  bool is_wide(DType edge_dtype) const {
    if (!known_) return false;
    const bool is_single = dtype() == DType::Float32 || edge_dtype == DType::Float32;
    return is_single ? is_wide_in<float>() : is_wide_in<double>();
  }

  Array holds(const Array& samples, DType edge_dtype) const {
    return (samples >= first_.astype(edge_dtype)) & (samples <= last_.astype(edge_dtype));
  }

  // The edge that is nearest by estimate bounds the sample's bin, and one comparison tells on
  // which side.
  Array correct_estimate(const Array& samples, DType edge_dtype) const {
    const DType working = samples.dtype();
    const Array scale = (count_ / (last_ - first_)).astype(working);
    const Array nearest = rint((samples - first_.astype(working)) * scale);
    const Array edge =
        Spacing(first_, last_, count_).stepped(nearest.astype(dtype())).astype(edge_dtype);
    const Array is_below = (samples < edge) | (nearest == constant(count_));
    return where(is_below, nearest - constant(1), nearest).astype(counting_dtype(count_));
  }

  Array search(const Array& samples, DType edge_dtype) const {
    const Spacing spacing(first_, last_, count_);
    const auto reaches = [&](const Array& bin) {
      return samples >= spacing.at(bin.astype(dtype())).astype(edge_dtype);
    };
    return bisect(count_ - 1, {counting_dtype(count_), samples.shape()}, reaches);
  }

 private:
  void settle_known_bounds(std::string_view operation) {
    auto first = first_.item<double>();
    auto last = last_.item<double>();
    if (!std::isfinite(first) || !std::isfinite(last)) {
      fail(ErrorKind::Value, operation, ": the range [", first, ", ", last,
           "] is not finite. Give a finite range, which leaves out NaN and infinite samples");
    }
    if (first > last)
      fail(ErrorKind::Value, operation, ": the range [", first, ", ", last, "] must ascend");
    if (first == last) {
      first -= 0.5;
      last += 0.5;
      first_ = asarray(first, dtype());
      last_ = asarray(last, dtype());
    }
    known_ = {first, last};
  }

  template <class Float>
  bool is_wide_in() const {
    using Limits = std::numeric_limits<Float>;
    const auto [first, last] = known_.value_or(std::pair(0.0, 0.0));
    const double magnitude =
        std::max({std::abs(first), std::abs(last), double{Limits::min()} / Limits::epsilon()});
    const double step = (last - first) / static_cast<double>(count_);
    return step > kWideBinEpsilons * Limits::epsilon() * magnitude &&
           magnitude < Limits::max() * Limits::epsilon();
  }

  std::int64_t count_;
  Array first_;
  Array last_;
  std::optional<std::pair<double, double>> known_;
};

Binning bin_equally(std::string_view operation, const Array& given, const Bins& bins,
                    const Range& range, EdgeRule rule) {
  const std::int64_t count = read_count(operation, bins.count_or_edges);
  const EqualBins equal_bins(operation, range, count);
  const DType edge_dtype =
      rule == EdgeRule::Grid ? equal_bins.dtype()
                             : float_or_default(result_type({{range.first, range.second, given}}));
  const Array samples = given.astype(promote_types(given.dtype(), edge_dtype));
  const Array edges = equal_bins.edges(edge_dtype);
  std::optional<Array> inside;
  if (bins.range) inside = equal_bins.holds(samples, edge_dtype);
  if (equal_bins.is_wide(edge_dtype))
    return {edges, equal_bins.correct_estimate(samples, edge_dtype), inside};

  const Array found = equal_bins.search(samples, edge_dtype);
  if (rule == EdgeRule::Grid) return {edges, found, inside};
  const Array coincide = ~(lower_edges(edges) < upper_edges(edges));
  const std::string message = concat(operation, ": too many bins for the range. ", count,
                                     " bins of finite size do not fit in ", edge_dtype);
  return {require(edges, coincide, message), require(found, coincide, message), inside};
}

}  // namespace

std::vector<Binning> bin_samples(std::string_view operation, const std::vector<Array>& samples,
                                 const std::vector<Bins>& bins, EdgeRule rule) {
  std::vector<Array> bounds;
  for (std::size_t i = 0; i < samples.size(); ++i) {
    const bool is_equal = bins[i].count_or_edges.ndim() == 0;
    const auto [first, last] = is_equal ? find_range(operation, samples[i], bins[i]) : Range{0, 0};
    bounds.insert(bounds.end(), {first, last});
  }
  if (!is_tracing()) eval(bounds);
  std::vector<Binning> binnings;
  for (std::size_t i = 0; i < samples.size(); ++i) {
    const Array& given = bins[i].count_or_edges;
    binnings.push_back(given.ndim() == 0 ? bin_equally(operation, samples[i], bins[i],
                                                       {bounds[2 * i], bounds[(2 * i) + 1]}, rule)
                                         : bin_between_edges(operation, samples[i], given));
  }
  return binnings;
}

}  // namespace frit::ops
