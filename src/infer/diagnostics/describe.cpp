#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <limits>

#include "base/fail.h"
#include "base/interrupts.h"
#include "base/shape_math.h"
#include "base/thread_pool.h"
#include "frit/creation.h"
#include "frit/diagnostics.h"
#include "frit/elementwise.h"
#include "frit/manipulation.h"
#include "frit/runtime.h"
#include "frit/special.h"
#include "infer/diagnostics/mixing.h"
#include "runtime/blocking.h"

namespace frit::infer {
namespace {

using Numbers = std::vector<double>;

constexpr std::array kColumns = {"mean",      "sd",       "q5",       "median", "q95",
                                 "mcse_mean", "ess_bulk", "ess_tail", "r_hat"};
using Row = std::array<double, kColumns.size()>;

double quantile(const Numbers& sorted, double share) {
  const double position = share * static_cast<double>(sorted.size() - 1);
  const auto below = static_cast<std::size_t>(position);
  const double beyond = position - static_cast<double>(below);
  if (beyond == 0 || sorted[below] == sorted[below + 1]) return sorted[below];
  return sorted[below] + (beyond * (sorted[below + 1] - sorted[below]));
}

Numbers sorted_copy(std::span<const double> values) {
  Numbers sorted(values.begin(), values.end());
  std::ranges::sort(sorted);
  return sorted;
}

// Each chain as two, so that a drift within one shows. An odd middle draw is left out.
Numbers halves_of(const Chains& chains) {
  Numbers halves;
  for (std::int64_t i = 0; i < chains.count; ++i) {
    for (const auto half :
         {chains[i].first(chains.length() / 2), chains[i].last(chains.length() / 2)}) {
      halves.insert(halves.end(), half.begin(), half.end());
    }
  }
  return halves;
}

// The normal quantiles of the ranks 1, 1.5, 2, ... `count`, with Blom's offsets.
Numbers normal_scores(std::int64_t count) {
  const Array shares =
      ((arange((2 * count) - 1) / 2) + 0.625) / (static_cast<double>(count) + 0.25);
  return (std::sqrt(2.0) * special::erfinv((2 * shares) - 1)).to_vector<double>();
}

// Equal values share the mean of their ranks.
Numbers rank_normalized(const Numbers& values, const Numbers& scores) {
  std::vector<std::pair<double, std::size_t>> order;
  order.reserve(values.size());
  for (const double value : values) order.emplace_back(value, order.size());
  std::ranges::sort(order, {}, &std::pair<double, std::size_t>::first);
  Numbers normalized(values.size());
  for (std::size_t first = 0, end = 0; first < order.size(); first = end) {
    for (++end; end < order.size() && order[end].first == order[first].first;) ++end;
    for (std::size_t i = first; i < end; ++i) normalized[order[i].second] = scores[first + end - 1];
  }
  return normalized;
}

Row describe_one(const Chains& chains, const Numbers& scores, std::int64_t superchains) {
  Row row{};
  row.fill(std::numeric_limits<double>::quiet_NaN());
  auto& [mean, sd, q5, median, q95, mcse_mean, ess_bulk, ess_tail, r_hat] = row;
  if (std::ranges::any_of(chains.values, [](double x) { return std::isnan(x); })) return row;
  const Numbers sorted = sorted_copy(chains.values);
  mean = mean_of(chains.values);
  sd = std::sqrt(variance_of(chains.values));
  q5 = quantile(sorted, 0.05);
  median = quantile(sorted, 0.5);
  q95 = quantile(sorted, 0.95);
  if (superchains > 0) r_hat = nested_reduction(chains, superchains);
  if (chains.length() < kLeastDraws || !std::isfinite(median)) return row;

  const Numbers halves = halves_of(chains);
  const auto split = [&](const Numbers& values) { return Chains{values, 2 * chains.count}; };
  const auto mapped = [&](const auto& function) {
    Numbers results(halves.size());
    std::ranges::transform(halves, results.begin(), function);
    return results;
  };
  const auto size_below = [&](double bound) {
    return effective_size(split(mapped([&](double x) { return x <= bound ? 1.0 : 0.0; })));
  };
  const Numbers bulk = rank_normalized(halves, scores);
  mcse_mean = sd / std::sqrt(effective_size(split(halves)));
  ess_bulk = effective_size(split(bulk));
  ess_tail = std::min(size_below(q5), size_below(q95));
  if (superchains > 0) return row;

  // Distances from the median show chains that agree in location and differ in scale.
  const double middle =
      halves.size() == sorted.size() ? median : quantile(sorted_copy(halves), 0.5);
  const Numbers tail =
      rank_normalized(mapped([&](double x) { return std::abs(x - middle); }), scores);
  r_hat = std::max(scale_reduction(split(bulk)), scale_reduction(split(tail)));
  return row;
}

}  // namespace

Named describe(const Array& draws, std::int64_t superchains) {
  const Shape& shape = draws.shape();
  if (shape.size() < 2 || shape[0] == 0 || shape[1] == 0) {
    fail(ErrorKind::Value, "describe: expected draws of shape (chains, draws, ...), got ", shape);
  }
  if (superchains != 0 && (superchains < 2 || shape[0] % superchains != 0)) {
    fail(ErrorKind::Value, "describe: superchains must be at least 2 and divide the ", shape[0],
         " chains, got ", superchains);
  }
  const Shape site = drop_leading(shape, 2);
  const std::int64_t count = element_count(site);
  const std::int64_t each = shape[0] * shape[1];
  const auto data = transpose(reshape(draws, {each, count})).astype(DType::Float64).data();
  const Numbers scores =
      shape[1] < kLeastDraws ? Numbers() : normal_scores(shape[0] * (shape[1] / 2) * 2);

  std::vector<Row> rows(count);
  std::atomic<bool> is_out_of_memory = false;
  {
    const runtime::BlockingScope blocking;
    parallel_for(count, num_threads(), [&](std::int64_t element, int /*worker*/) {
      if (should_stop()) return;
      try {
        const std::span values(static_cast<const double*>(data.get()) + (element * each), each);
        rows[element] = describe_one({values, shape[0]}, scores, superchains);
      } catch (const std::bad_alloc&) {
        is_out_of_memory = true;
      }
    });
  }
  raise_if_interrupted();
  if (is_out_of_memory) throw std::bad_alloc();

  Named columns;
  for (std::size_t i = 0; i < kColumns.size(); ++i) {
    Numbers column;
    for (const Row& row : rows) column.push_back(row[i]);
    columns.add(kColumns[i], copy_from(column.data(), {DType::Float64, site}));
  }
  return columns;
}

}  // namespace frit::infer
