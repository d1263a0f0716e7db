#include "loops/cost/caches.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <span>

namespace frit::loops {
namespace {

constexpr double kLineBytes = 64;
// Lines that lie a multiple of this apart compete for the same sets of a cache.
constexpr std::int64_t kPageBytes = 4096;
// The stride of a position that comes from data: odd, and beyond any line.
constexpr double kIrregular = 1'000'001;

struct Cache {
  /// Three quarters of the smallest that is common.
  double bytes;
  double line_cost;
  /// A processor foresees the lines of a run, but not where the next one starts.
  double run_cost;
};
constexpr std::array<Cache, 2> kCaches = {{{24 << 10, 4, 0}, {384 << 10, 16, 32}}};

// How a loop moves an access.
struct Step {
  double bytes = 0;
  double trips = 1;

  auto operator<=>(const Step&) const = default;
};

struct Level {
  Id variable;
  double trips;
  double lanes;
  /// For each statement, by how much it moves with the variable.
  std::vector<double> strides;
};

struct Access {
  const Statement* statement;
  const Statement* position;
  /// The variables of the loops around it, outermost first, and what each does to it.
  Ids variables;
  std::vector<Step> steps;
  Step lanes;
};
using Accesses = std::span<const Access>;

struct Footprint {
  double lines = 0;
  double runs = 0;
  /// The bytes of a cache that it takes up, counting the sets that it cannot use.
  double room = 0;
};

std::vector<double> strides_along(const Nest& nest, Id variable) {
  std::vector<double> strides(nest.statements.size());
  strides[variable] = 1;
  for (Id id = variable + 1; id < std::ssize(strides); ++id) {
    const Statement& statement = nest[id];
    double& stride = strides[id];
    for (std::size_t i = 0; i < statement.operands.size(); ++i) {
      const double part = strides[statement.operands[i]];
      stride = statement.kind == Kind::Affine
                   ? stride + (part * static_cast<double>(statement.coefficients[i]))
                   : std::max(stride, std::fabs(part));
    }
    if (statement.kind == Kind::Quotient) stride /= static_cast<double>(statement.number);
    if (statement.kind == Kind::Load && stride != 0) stride = kIrregular;
  }
  return strides;
}

void collect(const Nest& nest, const Block& block, const std::map<Id, int>& lanes,
             std::vector<Level>& levels, std::vector<Access>& accesses) {
  for (const Id id : block.statements) {
    const Statement& statement = nest[id];
    if (statement.kind == Kind::Load || statement.kind == Kind::Store) {
      Access& access = accesses.emplace_back(Access{&statement, &nest[statement.operands[0]]});
      for (const Level& level : levels) {
        const double bytes =
            std::fabs(level.strides[statement.operands[0]]) * item_size(statement.dtype);
        access.variables.push_back(level.variable);
        access.steps.push_back({bytes * level.lanes, level.trips / level.lanes});
        if (level.lanes > 1) access.lanes = {bytes, level.lanes};
      }
    }
    if (!has_body(statement.kind)) continue;
    const std::size_t depth = levels.size();
    for (const Id variable : nest.body(id).variables) {
      const bool counts = statement.kind == Kind::Loop || nest.body(id).variables.size() == 1;
      const double trips = counts ? nest.trips(id) : static_cast<double>(nest.extent(variable));
      levels.push_back({variable, std::max(trips, 1.0), 1, strides_along(nest, variable)});
      if (statement.kind == Kind::Loop) break;
    }
    if (lanes.contains(id))
      levels.back().lanes = std::min<double>(lanes.at(id), levels.back().trips);
    collect(nest, nest.body(id), lanes, levels, accesses);
    levels.resize(depth);
  }
}

// Accesses that move alike, from offsets that differ.
struct Family {
  double item_bytes = 0;
  double reach = 0;
  std::vector<double> offsets;
};

// `steps` are in rising order.
Footprint footprint_of(const std::vector<Step>& steps, Family family) {
  double run = family.item_bytes;
  double repeats = 1;
  std::int64_t pitch = kPageBytes;
  for (const auto& [bytes, trips] : steps) {
    if (bytes <= std::max(run, kLineBytes)) {
      run += bytes * (trips - 1);
    } else {
      repeats *= trips;
      pitch = std::gcd(pitch, static_cast<std::int64_t>(std::fmod(bytes, kPageBytes)));
    }
  }
  std::ranges::sort(family.offsets);
  double bytes = std::max(run, kLineBytes);
  double runs = 1;
  for (std::size_t i = 1; i < family.offsets.size(); ++i) {
    const double gap = family.offsets[i] - family.offsets[i - 1];
    const bool is_apart = gap > std::max(run, kLineBytes);
    bytes += is_apart ? std::max(run, kLineBytes) : gap;
    runs += is_apart ? 1 : 0;
  }
  const double crowding =
      repeats > 1 ? std::max(static_cast<double>(pitch) * runs / bytes, 1.0) : 1;
  const double reach = family.reach + family.offsets.back() - family.offsets.front();
  const double total = std::min(bytes * repeats, std::max(reach, kLineBytes));
  return {total / kLineBytes, std::min(runs * repeats, total / kLineBytes), total * crowding};
}

// Of one run of the loops from `depth` inwards.
Footprint footprint_from(Accesses accesses, std::size_t depth) {
  std::map<std::pair<BufferId, std::vector<Step>>, Family> families;
  for (const Access& access : accesses) {
    std::vector<Step> steps(access.steps.begin() + static_cast<std::ptrdiff_t>(depth),
                            access.steps.end());
    steps.push_back(access.lanes);
    std::erase_if(steps, [](const Step& step) { return step.bytes == 0 || step.trips <= 1; });
    std::ranges::sort(steps);
    Family& family = families[{access.statement->buffer, std::move(steps)}];
    const auto [low, high] = access.position->range;
    family.item_bytes = item_size(access.statement->dtype);
    family.reach = (static_cast<double>(high) - static_cast<double>(low) + 1) * family.item_bytes;
    family.offsets.push_back(static_cast<double>(low) * family.item_bytes);
  }
  Footprint total;
  for (auto& [key, family] : families) {
    const Footprint part = footprint_of(key.second, std::move(family));
    total = {total.lines + part.lines, total.runs + part.runs, total.room + part.room};
  }
  return total;
}

double price(const Footprint& footprint, const Cache& cache) {
  return (footprint.lines * cache.line_cost) + (footprint.runs * cache.run_cost);
}

// Of one run of a body, which `depth` loops surround. A loop whose step fits in the cache fetches
// each line once, and any other starts afresh at each step.
double body_cost(Accesses accesses, std::size_t depth, const Cache& cache) {
  const auto loop_of = [&](const Access& access) {
    return depth < access.variables.size() ? access.variables[depth] : kNoId;
  };
  double cost = 0;
  while (!accesses.empty()) {
    const Id loop = loop_of(accesses[0]);
    const Accesses part(accesses.begin(), std::ranges::find_if(accesses, [&](const Access& each) {
                          return loop_of(each) != loop;
                        }));
    accesses = accesses.subspan(part.size());
    if (loop == kNoId || footprint_from(part, depth + 1).room <= cache.bytes) {
      cost += price(footprint_from(part, depth), cache);
    } else {
      cost += part[0].steps[depth].trips * body_cost(part, depth + 1, cache);
    }
  }
  return cost;
}

}  // namespace

double cache_cost(const Nest& nest, const std::map<Id, int>& lanes) {
  std::vector<Level> levels;
  std::vector<Access> accesses;
  collect(nest, nest.blocks[0], lanes, levels, accesses);
  const double room = footprint_from(accesses, 0).room;
  double cost = 0;
  for (const Cache& cache : kCaches) cost += room > cache.bytes ? body_cost(accesses, 0, cache) : 0;
  return cost;
}

}  // namespace frit::loops
