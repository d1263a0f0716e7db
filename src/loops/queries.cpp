#include "loops/queries.h"

#include <algorithm>

namespace frit::loops {

void visit_statements(const Nest& nest, std::span<const Id> statements,
                      FunctionRef<void(Id)> visit) {
  for (const Id id : statements) {
    visit(id);
    if (has_body(nest[id].kind)) visit_statements(nest, nest.body(id).statements, visit);
  }
}

std::vector<Id> find_all(const Nest& nest, const Block& block, Kind kind) {
  std::vector<Id> found;
  visit_statements(nest, block.statements, [&](Id id) {
    if (nest[id].kind == kind) found.push_back(id);
  });
  return found;
}

BlockId innermost_block(const Nest& nest) {
  const std::vector<Id> maps = maps_of(nest);
  return maps.empty() ? 0 : nest[maps.back()].body;
}

std::int64_t runs_of(const Nest& nest) {
  std::int64_t runs = 1;
  for (const Id map : maps_of(nest)) runs *= nest.extent(variable_of(nest, map));
  return runs;
}

Index index_of(const Nest& nest, Id value) {
  const Statement& sum = nest[value];
  if (sum.kind == Kind::Constant) return {.constant = from_bits<std::int64_t>(sum.bits)};
  if (sum.kind != Kind::Affine) return Index::of(value);
  Index index{.constant = sum.number};
  for (std::size_t i = 0; i < sum.operands.size(); ++i)
    index.terms.push_back({sum.operands[i], sum.coefficients[i]});
  return index;
}

std::int64_t coefficient(const Index& position, Id variable) {
  const auto* term = std::ranges::find(position.terms, variable, &Index::Term::value);
  return term == position.terms.end() ? 0 : term->coefficient;
}

Range counter_range(const Range& lower, const Range& upper) {
  // Beyond this, positions computed from a counter could overflow.
  constexpr std::int64_t kBound = std::int64_t{1} << 40;
  if (std::abs(static_cast<double>(lower.low)) > kBound || upper.high > kBound) return {};
  return {lower.low, std::max(upper.high, lower.low + 1) - 1};
}

double most_trips(const Nest& nest, Id owner) {
  if (nest[owner].kind != Kind::Loop) return nest.trips(owner);
  const auto lowest = static_cast<double>(nest[nest[owner].operands[0]].range.low);
  const auto highest = static_cast<double>(nest[nest[owner].operands[1]].range.high);
  constexpr double kBeyondAnyRun = 1e18;
  return highest - lowest > kBeyondAnyRun ? std::numeric_limits<double>::infinity()
                                          : std::max(highest - lowest, 0.0);
}

std::optional<std::int64_t> known_trips(const Nest& nest, Id owner) {
  const Statement& statement = nest[owner];
  if (statement.kind == Kind::If) return std::nullopt;
  if (statement.kind != Kind::Loop) return static_cast<std::int64_t>(nest.trips(owner));
  const Statement& lower = nest[statement.operands[0]];
  const Statement& upper = nest[statement.operands[1]];
  std::int64_t trips = 0;
  if (statement.number == 1 || lower.kind != Kind::Constant || upper.kind != Kind::Constant ||
      __builtin_sub_overflow(upper.range.low, lower.range.low, &trips)) {
    return std::nullopt;
  }
  return std::max<std::int64_t>(trips, 0);
}

}  // namespace frit::loops
