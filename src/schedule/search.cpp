#include "schedule/search.h"

#include <algorithm>
#include <map>
#include <random>
#include <set>

#include "base/interrupts.h"
#include "base/text.h"
#include "loops/cost/caches.h"
#include "loops/cost/vectors.h"
#include "loops/step_builder.h"
#include "schedule/map_order.h"

namespace frit::schedule {
namespace {

using compiler::Kernel;
using compiler::Plan;

// Costs are estimates, so a change must promise this much less.
constexpr double kWorthwhile = 0.85;
// A pass that gains nothing by itself may prepare the next one's gain.
constexpr double kPromising = 1.15;
constexpr std::size_t kFollowed = 2;
// LLVM takes as long over a statement as half a million instructions, spread over many calls.
constexpr double kStatementCost = 50;
constexpr double kNestCost = 40;
// A kernel with less work than this could not pay for any more code.
constexpr double kLeastWork = 4000;

struct Variant {
  Nests nests;
  double cost = 0;
  /// The passes that made it.
  std::set<std::string_view> passes;
};

class Search {
 public:
  /// `runs` is how often one call runs the kernel.
  Search(const Target& target, double runs, Scratch& scratch, std::minstd_rand& dice)
      : target_(target), runs_(runs), scratch_(scratch), dice_(dice) {}

  // Follows only the best proposals of each pass, and the nest as it is.
  Variant cheapest(Nest nest, std::span<const NamedPass> passes, std::optional<double> known) {
    if (passes.empty()) {
      const double total = known ? *known : cost(nest);
      return {{std::move(nest)}, total};
    }
    const std::string_view name = passes[0].name;
    std::vector<Nests> proposals = passes[0].propose(nest, target_, scratch_);
    passes = passes.subspan(1);
    if (proposals.empty()) return cheapest(std::move(nest), passes, known);
    if (target_.schedule_seed != 0) {
      const std::size_t drawn = dice_() % (proposals.size() + 1);
      return drawn == proposals.size() ? cheapest(std::move(nest), passes, known)
                                       : continued(name, std::move(proposals[drawn]), passes);
    }
    if (!known) known = cost(nest);
    std::vector<Variant> ranked;
    for (Nests& proposal : proposals) {
      Variant& variant = ranked.emplace_back(Variant{std::move(proposal)});
      for (const Nest& each : variant.nests) variant.cost += cost(each);
    }
    std::ranges::stable_sort(ranked, {}, &Variant::cost);
    const double bound = kPromising * std::min(*known, ranked[0].cost);
    Variant best = cheapest(std::move(nest), passes, known);
    double to_beat = kWorthwhile * best.cost;
    for (Variant& variant : std::span(ranked).first(std::min(ranked.size(), kFollowed))) {
      if (variant.cost >= bound) break;
      Variant changed = continued(name, std::move(variant.nests), passes);
      if (changed.cost >= to_beat) continue;
      to_beat = changed.cost;
      best = std::move(changed);
    }
    return best;
  }

 private:
  Variant continued(std::string_view name, Nests nests, std::span<const NamedPass> passes) {
    Variant whole{.passes = {name}};
    for (Nest& nest : nests) {
      Variant part = cheapest(std::move(nest), passes, std::nullopt);
      std::ranges::move(part.nests, std::back_inserter(whole.nests));
      whole.cost += part.cost;
      whole.passes.merge(part.passes);
    }
    return whole;
  }

  double cost(const Nest& nest) const {
    const auto [lanes, instructions] = cheapest_vectorization(nest, target_);
    const double waiting = target_.vector_bytes > 0 ? cache_cost(nest, lanes) : 0;
    double code = 0;
    for (const loops::Statement& statement : nest.statements) code += own_cost(statement);
    return (runs_ * (kNestCost + instructions + waiting)) + (kStatementCost * code);
  }

  const Target& target_;
  double runs_;
  Scratch& scratch_;
  std::minstd_rand& dice_;
};

// Scratch is dead between kernels, so they all share the same few buffers.
class ScratchBuffers {
 public:
  explicit ScratchBuffers(Plan& plan) : plan_(plan) {}

  void assign(const Scratch& scratch, Nests& nests) {
    std::map<loops::BufferId, loops::BufferId> assigned;
    for (Nest& nest : nests) {
      for (loops::Statement& statement : nest.statements) {
        if (statement.buffer < scratch.first) continue;
        const auto [entry, is_new] = assigned.try_emplace(statement.buffer);
        if (is_new)
          entry->second =
              take(assigned.size() - 1, scratch.types[statement.buffer - scratch.first]);
        statement.buffer = entry->second;
      }
    }
  }

  std::span<const loops::BufferId> all() const { return slots_; }

 private:
  loops::BufferId take(std::size_t slot, const Type& type) {
    if (slot == slots_.size()) {
      slots_.push_back(static_cast<loops::BufferId>(plan_.buffers.size()));
      // A small buffer could hold only one array.
      plan_.buffers.push_back({.bytes = 2 * compiler::kSmallBufferBytes, .dtype = type.dtype});
    }
    std::int64_t& bytes = plan_.buffers[slots_[slot]].bytes;
    bytes = std::max(bytes, type.bytes());
    return slots_[slot];
  }

  Plan& plan_;
  std::vector<loops::BufferId> slots_;
};

// Where a kernel stands in its plan.
struct Place {
  double runs = 1;
  /// The Map between kernels that is around it.
  Id map = loops::kNoId;
};

void find_places(const Plan& plan, compiler::Steps steps, Place place, std::map<Id, Place>& found) {
  for (const Id step : steps) {
    if (plan.kind(step) == Kind::Kernel) found[step] = place;
    if (!has_body(plan.kind(step))) continue;
    const Id map = plan.kind(step) == Kind::Map ? step : place.map;
    find_places(plan, plan.body(step), {place.runs * plan.control.trips(step), map}, found);
  }
}

void allocate_in(Plan& plan, Id map, std::span<const loops::BufferId> buffers) {
  compiler::StepBuilder body(plan);
  for (const loops::BufferId buffer : buffers) body.add({.kind = Kind::Alloc, .buffer = buffer});
  for (const Id step : plan.body(map)) body.keep(step);
  plan.control.blocks[plan.control[map].body].statements = body.take();
}

}  // namespace

void schedule_kernels(Plan& plan, const Target& target, std::span<const NamedPass> passes) {
  std::map<Id, Place> places;
  find_places(plan, plan.steps(), {}, places);
  std::map<Id, ScratchBuffers> buffers;
  std::minstd_rand dice(target.schedule_seed);
  replace_kernels(plan, [&](Id step, Kernel kernel) -> std::vector<Kernel> {
    const auto [runs, map] = places.at(step);
    if (!can_be_reordered(kernel.nest) || kernel.copies ||
        (target.schedule_seed == 0 && runs * estimate_work(kernel.nest) < kLeastWork)) {
      return {std::move(kernel)};
    }
    raise_if_interrupted();
    Scratch scratch{.first = static_cast<loops::BufferId>(plan.buffers.size())};
    const Target local = map == loops::kNoId ? target : within_map(target);
    auto [nests, cost, applied] =
        Search(local, runs, scratch, dice).cheapest(std::move(kernel.nest), passes, {});
    buffers.try_emplace(map, plan).first->second.assign(scratch, nests);
    std::vector<Kernel> parts;
    for (Nest& nest : nests) {
      parts.push_back({.nest = std::move(nest),
                       .continues_launch = kernel.continues_launch || !parts.empty(),
                       .description = kernel.description,
                       .passes = join(applied, ", ")});
    }
    return parts;
  });
  for (const auto& [map, scratch] : buffers) {
    if (map != loops::kNoId) allocate_in(plan, map, scratch.all());
  }
}

}  // namespace frit::schedule
