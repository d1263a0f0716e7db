#include "schedule/gpu/nest_shape.h"

#include <algorithm>
#include <bit>
#include <ranges>

#include "base/shape_math.h"
#include "graph/reduction_order.h"

namespace frit::gpu {
namespace {

// Folding across threads costs about as much as this many elements in each.
constexpr std::int64_t kMinElementsPerThread = 8;
constexpr double kLoadLatency = 64;
constexpr std::int64_t kMaxNarrowIndex = std::int64_t{1} << 29;

double weighted_cost(const Nest& nest, const loops::Block& block, double load_cost) {
  double cost = 0;
  for (const Id id : block.statements) {
    cost += nest[id].kind == Kind::Load ? load_cost : own_cost(nest[id]);
    if (has_body(nest[id].kind))
      cost += nest.trips(id) * (weighted_cost(nest, nest.body(id), load_cost) + 1);
  }
  return cost;
}

}  // namespace

std::int64_t span_of(const Nest& nest, Id reduce) {
  return nest[reduce].operands.empty() ? nest.reduced_length(reduce) : nest[reduce].number;
}

bool keeps_order(const Nest& nest, Id reduce) {
  const loops::Ids& yields = nest.body(reduce).yields;
  for (std::size_t i = 0; i < yields.size(); ++i) {
    if (is_ordered(nest[reduce].combines[i], nest[yields[i]].dtype)) return true;
  }
  return false;
}

std::int64_t useful_threads(const Nest& nest, Id reduce) {
  const std::int64_t span = power_of_two_above(span_of(nest, reduce));
  const std::int64_t threads = std::max<std::int64_t>(span / kMinElementsPerThread, 1);
  if (nest[reduce].joins_chunks) return threads;
  if (span > 2 * kSectorThreads && threads < kSectorThreads) return kSectorThreads;
  const std::int64_t blocks = divide_rounding_up(span, graph::kBlockLength);
  return keeps_order(nest, reduce) ? std::min(threads, blocks * graph::kPartialCount) : threads;
}

std::int64_t useful_threads(const Nest& nest) {
  std::int64_t threads = 1;
  for (const Id reduce : find_all(nest, Kind::Reduce))
    threads = std::max(threads, useful_threads(nest, reduce));
  return nest.is_ordered ? 1 : threads;
}

std::int64_t row_width(const Nest& nest, const loops::Index& position,
                       std::span<const Id> variables) {
  const std::int64_t width = coefficient(position, variables.back());
  std::int64_t distance = width;
  for (const Id variable : std::views::reverse(variables)) {
    if (coefficient(position, variable) != distance) return 0;
    distance *= nest.extent(variable);
  }
  return width;
}

std::vector<Id> map_variables(const Nest& nest) {
  std::vector<Id> variables = maps_of(nest);
  for (Id& each : variables) each = variable_of(nest, each);
  return variables;
}

std::int64_t fold_bytes(const Nest& nest, int threads) {
  std::size_t results = 0;
  for (const Id reduce : find_all(nest, Kind::Reduce))
    results = std::max(results, std::min(nest.body(reduce).yields.size(), kResultsPerFold));
  return static_cast<std::int64_t>(2 * results * threads * sizeof(Bits));
}

std::int64_t row_bytes(const Nest& nest) {
  std::int64_t bytes = 0;
  for (const Id row : find_all(nest, Kind::Alloc))
    bytes += nest[row].number * item_size(nest[row].dtype);
  return bytes;
}

double cost_of(const Nest& nest, const loops::Block& block) {
  return weighted_cost(nest, block, 1);
}

double block_work(const Nest& nest) { return weighted_cost(nest, nest.blocks[0], kLoadLatency); }

DType index_dtype(std::int64_t bound) {
  return bound <= kMaxNarrowIndex ? DType::Int32 : DType::Int64;
}

std::int64_t power_of_two_above(std::int64_t count) {
  return static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(count)));
}

}  // namespace frit::gpu
