#include "backends/gpu/kernels/nest_shape.h"

#include <algorithm>
#include <bit>

namespace frit::gpu {
namespace {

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

std::vector<Id> maps_of(const Nest& nest) { return find_all(nest, Kind::Map); }

loops::BlockId innermost_block(const Nest& nest) {
  const std::vector<Id> maps = maps_of(nest);
  return maps.empty() ? 0 : nest[maps.back()].body;
}

std::int64_t runs_of(const Nest& nest) {
  std::int64_t runs = 1;
  for (const Id map : maps_of(nest)) runs *= nest.extent(variable_of(nest, map));
  return runs;
}

void visit_statements(const Nest& nest, const loops::Block& block, FunctionRef<void(Id)> visit) {
  for (const Id id : block.statements) {
    visit(id);
    if (has_body(nest[id].kind)) visit_statements(nest, nest.body(id), visit);
  }
}

std::vector<Id> find_all(const Nest& nest, const loops::Block& block, Kind kind) {
  std::vector<Id> found;
  visit_statements(nest, block, [&](Id id) {
    if (nest[id].kind == kind) found.push_back(id);
  });
  return found;
}

loops::Index index_of(const Nest& nest, Id id) {
  const loops::Statement& position = nest[id];
  if (position.kind == Kind::Constant) return {.constant = from_bits<std::int64_t>(position.bits)};
  if (position.kind != Kind::Affine) return loops::Index::of(id);
  loops::Index index{.constant = position.number};
  for (std::size_t i = 0; i < position.operands.size(); ++i)
    index.terms.push_back({position.operands[i], position.coefficients[i]});
  return index;
}

std::int64_t coefficient(const loops::Index& position, Id variable) {
  const auto* term = std::ranges::find(position.terms, variable, &loops::Index::Term::value);
  return term == position.terms.end() ? 0 : term->coefficient;
}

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
