#include "lower/fuse/fuse.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "graph/callbacks.h"
#include "lower/fuse/early_readers.h"
#include "lower/fuse/operand_use.h"
#include "lower/fuse/recompute_cost.h"
#include "lower/views.h"

namespace frit::compiler {
namespace {

using namespace graph;

// LLVM's time grows faster than a kernel's length, and a pass slows down with too many streams.
constexpr double kMaxGroupWeight = 1200;
constexpr std::size_t kMaxGroupMembers = 16;
// Each way in which a value is used is another copy of its code.
constexpr std::size_t kMaxUses = 48;
// A reduction inside another pass is parallel only over its results, so it needs this many.
constexpr std::int64_t kMinNestedResults = 64;
// Loops nested in a kernel count as this much code, which also bounds their depth.
constexpr double kLoopWeight = 60;
constexpr std::int64_t kLargeBytes = 1 << 20;

struct Use {
  int group;
  Path path;
  double demand;
  UnrolledAxis unrolled;
};
using Uses = std::vector<Use>;

void add_use(Uses& uses, const Use& use) {
  const auto is_same = [&](const Use& known) {
    return known.group == use.group && known.path == use.path;
  };
  if (std::ranges::none_of(uses, is_same)) uses.push_back(use);
}

struct Staged {
  Fusion fusion;
  /// For each value, the last stage that computes it.
  std::vector<int> stages;
};

// Works from the outputs back, so that every use of a value is known when it is placed. Stages
// count back from the end, too: each value goes into the latest one that its uses allow.
class Fuser {
 public:
  Fuser(const Program& program, const LaneVerdicts& verdicts, const Constraints& constraints,
        std::vector<double> costs, std::vector<int> deadlines = {})
      : program_(program),
        verdicts_(verdicts),
        constraints_(constraints),
        costs_(std::move(costs)),
        deadlines_(std::move(deadlines)),
        stages_(program.size()),
        uses_(program.size()),
        update_stage_(program.size(), -1),
        fusion_{.group_of = std::vector(program.size(), kNoGroup),
                .is_stored = std::vector<bool>(program.size()),
                .results = std::vector<ValueIds>(program.size())} {}

  Staged run() && {
    for (const ValueId output : program_.outputs) fusion_.is_stored[source(output)] = true;
    for (ValueId value = program_.size(); value-- > 0;) place(value);
    for (ValueId value = 0; value < program_.size(); ++value) {
      const int group = fusion_.group_of[value];
      if (group != kNoGroup) stages_[value] = states_[group].stage;
    }
    put_groups_in_order();
    return {.fusion = std::move(fusion_), .stages = std::move(stages_)};
  }

 private:
  struct GroupState {
    int stage = 0;
    bool is_closed = false;
    double weight = 0;
    std::map<Path, ValueId> reductions;
  };

  ValueId source(ValueId value) const { return unreshaped(program_, value); }
  double size(ValueId value) const { return static_cast<double>(program_.type(value).size()); }

  void place(ValueId value) {
    const Primitive primitive = program_[value].primitive();
    if (primitive == Primitive::Input || primitive == Primitive::Reshape) return;
    if (primitive == Primitive::Result) {
      fusion_.results[program_[value].operands[0]].push_back(value);
    } else if (has_several_results(primitive)) {
      place_with_results(value);
    } else if (uses_[value].empty() && !fusion_.is_stored[value]) {
      return;
    } else if (primitive == Primitive::Scatter ||
               (primitive == Primitive::UpdateSlice && !is_piecewise(program_, value))) {
      place_update(value);
    } else {
      if (needs_group(value)) join_group(value, program_.type(value).shape);
      stages_[value] = lowest_stage(uses_[value]);
      pass_uses_on(value);
    }
  }

  bool is_long_reduce(ValueId value) const {
    return program_[value].primitive() == Primitive::Reduce &&
           reduced_length(program_, value) > kUnrolledSize;
  }

  bool needs_group(ValueId value) const {
    const Uses& uses = uses_[value];
    if (fusion_.is_stored[value] || constraints_.alone.contains(value)) return true;
    if (latest_allowed_stage(value) > lowest_stage(uses)) return true;
    if (is_view(program_[value].primitive()) || program_[value].operands.empty()) return false;
    if (is_long_reduce(value)) {
      return uses.size() > 1 || uses[0].path == kSamePosition || uses[0].demand > size(value) ||
             size(value) < kMinNestedResults || is_full(uses[0].group);
    }
    double demand = 0;
    for (const Use& use : uses) {
      if (costs_[value] > 1 && is_full(use.group)) return true;
      demand += use.demand;
    }
    return uses.size() > kMaxUses || is_cheaper_stored(program_.type(value), costs_[value], demand);
  }

  bool is_full(int group) const { return states_[group].weight > kMaxGroupWeight; }

  bool has_room(int group) const {
    return !states_[group].is_closed && !is_full(group) &&
           fusion_.groups[group].members.size() < kMaxGroupMembers;
  }

  int lowest_stage(const Uses& uses) const {
    int lowest = std::numeric_limits<int>::max();
    for (const Use& use : uses) lowest = std::min(lowest, states_[use.group].stage);
    return lowest;
  }

  // A small read of an array comes before an update of it, so that the update can be in place.
  int latest_allowed_stage(ValueId value) const {
    int stage = deadlines_.empty() ? 0 : deadlines_[value];
    for (ValueId operand : program_[value].operands) {
      // A view that is only picked from then need not be stored.
      while (program_[value].primitive() == Primitive::Gather &&
             is_view(program_[operand].primitive()))
        operand = program_[operand].operands[0];
      const bool is_small = 2 * size(value) <= size(operand) && size(operand) > kUnrolledSize;
      if (is_small) stage = std::max(stage, update_stage_[source(operand)] + 1);
    }
    return stage;
  }

  int stage_before_uses(ValueId value) const {
    int stage = latest_allowed_stage(value);
    for (const Use& use : uses_[value]) stage = std::max(stage, states_[use.group].stage + 1);
    return stage;
  }

  int open_group(Group::Kind kind, int stage, std::int64_t size, bool is_closed) {
    fusion_.groups.push_back({.kind = kind, .size = size});
    states_.push_back({.stage = stage, .is_closed = is_closed});
    return static_cast<int>(states_.size()) - 1;
  }

  // The use in whose pass the value can be computed: the only one in the first stage to need it.
  const Use* host_of(ValueId value) const {
    const int stage = stage_before_uses(value) - 1;
    const Use* host = nullptr;
    for (const Use& use : uses_[value]) {
      if (states_[use.group].stage != stage) continue;
      if (host != nullptr) return nullptr;
      host = &use;
    }
    if (host == nullptr || latest_allowed_stage(value) > stage || !has_room(host->group))
      return nullptr;
    const bool is_byproduct = states_[host->group].reductions.contains(host->path) &&
                              !is_long_reduce(value) &&
                              program_[value].primitive() != Primitive::Loop;
    return host->path == kSamePosition || is_byproduct ? host : nullptr;
  }

  int group_beside_others(int stage, const Shape& shape) {
    Hasher key;
    key.add(stage);
    key.add(squeezed(shape));
    const auto [entry, is_new] = open_groups_.try_emplace(key.finish());
    if (is_new || !has_room(entry->second)) {
      entry->second = open_group(Group::Kind::Map, stage, element_count(shape), false);
    }
    return entry->second;
  }

  void join_group(ValueId value, const Shape& shape) {
    Use home{.path = kSamePosition, .demand = static_cast<double>(element_count(shape))};
    if (constraints_.alone.contains(value)) {
      home.group =
          open_group(Group::Kind::Map, stage_before_uses(value), element_count(shape), true);
    } else if (const Use* host = host_of(value)) {
      home = *host;
    } else {
      home.group = group_beside_others(stage_before_uses(value), shape);
    }
    Group& group = fusion_.groups[home.group];
    if (home.path == kSamePosition) {
      group.members.push_back(value);
    } else {
      group.byproducts.push_back({value, states_[home.group].reductions[home.path]});
    }
    assign(value, home.group);
    uses_[value] = {home};
  }

  void assign(ValueId value, int group) {
    fusion_.group_of[value] = group;
    if (has_several_results(program_[value].primitive())) return;
    const auto is_elsewhere = [&](const Use& use) { return use.group != group; };
    if (std::ranges::any_of(uses_[value], is_elsewhere)) fusion_.is_stored[value] = true;
  }

  int place_alone(ValueId value, Group::Kind kind, std::int64_t size) {
    int stage = stage_before_uses(value);
    // Prints keep their order.
    if (calls_back(program_[value].operation))
      stage = callback_stage_ = std::max(stage, callback_stage_ + 1);
    const int group = open_group(kind, stage, size, true);
    fusion_.groups[group].members = {value};
    fusion_.group_of[value] = group;
    return group;
  }

  void use(ValueId operand, Use use) {
    if (size(operand) == 1) {
      use.demand = 1;
      if (use.path != kSamePosition) use.path = kUnknownPositions;
    }
    add_use(uses_[source(operand)], use);
  }

  void use_stored(ValueId operand, int group) {
    fusion_.is_stored[source(operand)] = true;
    use(operand, {group, kUnknownPositions, size(operand)});
  }

  void note_update(ValueId array, int group) {
    int& stage = update_stage_[source(array)];
    stage = std::max(stage, states_[group].stage);
  }

  void place_update(ValueId value) {
    const ValueIds& operands = program_[value].operands;
    const int group = place_alone(value, Group::Kind::Update, program_.type(operands[1]).size());
    fusion_.is_stored[value] = true;
    use_stored(operands[0], group);
    note_update(operands[0], group);
    for (std::size_t i = 1; i < operands.size(); ++i) {
      use(operands[i], {group, mix(1, operands[1]), size(operands[i])});
    }
  }

  void place_with_results(ValueId value) {
    const Instruction& instruction = program_[value];
    const ValueIds& results = fusion_.results[value];
    for (const ValueId result : results) {
      for (const Use& each : uses_[result]) add_use(uses_[value], each);
    }
    if (is_inlined_routine(program_, value)) {
      place_inlined_routine(value);
      return;
    }
    const bool is_loop = instruction.primitive() == Primitive::Loop;
    if (is_loop && !constraints_.repeated.contains(value)) {
      if (const auto& layout = verdicts_.at(loop_key(instruction.operation)).layout) {
        place_lane_wise(value, *layout);
        return;
      }
    }
    const int group = place_alone(value, is_loop ? Group::Kind::Repeat : Group::Kind::Library, 1);
    for (const ValueId result : results) {
      fusion_.group_of[result] = group;
      fusion_.is_stored[result] = true;
    }
    for (std::size_t i = 0; i < instruction.operands.size(); ++i) {
      const ValueId operand = instruction.operands[i];
      const bool is_bound = is_loop && i < kFirstCarryOperand;
      if (is_bound && program_[operand].primitive() == Primitive::Constant) continue;
      use_stored(is_loop ? operand : strided_source(program_, operand).source, group);
      if (is_loop && i < kFirstCarryOperand + instruction.operation.result_types().size())
        note_update(operand, group);
    }
  }

  void place_inlined_routine(ValueId call) {
    for (Use& each : uses_[call]) each.path = kUnknownPositions;
    join_group(call, batch_shape(program_, call));
    const int group = fusion_.group_of[call];
    for (const ValueId result : fusion_.results[call]) assign(result, group);
    states_[group].weight += own_cost(program_, call);
    for (const ValueId operand : program_[call].operands) {
      use(operand, {group, mix(kUnknownPositions, call), size(operand)});
    }
  }

  void place_written_carries(ValueId loop, const LaneLayout& layout) {
    for (const ValueId result : fusion_.results[loop]) {
      const std::size_t carry = program_[result].operation.position();
      if (layout.lanes() > 1 && layout.carries[carry].is_common())
        fusion_.common_results.insert(result);
      if (!layout.carries[carry].is_written) continue;
      fusion_.is_stored[result] = true;
      if (writes_every_row(program_, loop, carry)) continue;
      const ValueId initial = program_[loop].operands[kFirstCarryOperand + carry];
      use_stored(initial, fusion_.group_of[loop]);
      note_update(initial, fusion_.group_of[loop]);
      fusion_.initial_values[result] = source(initial);
    }
  }

  void place_lane_wise(ValueId loop, const LaneLayout& layout) {
    const ValueIds& results = fusion_.results[loop];
    const auto lanes = static_cast<double>(layout.lanes());
    Uses& uses = uses_[loop];
    const bool is_elementwise =
        !layout.writes_rows() && std::ranges::all_of(results, [&](ValueId result) {
          return layout.is_aligned[kFirstCarryOperand + program_[result].operation.position()];
        });
    const bool is_stored =
        std::ranges::any_of(results, [&](ValueId result) { return fusion_.is_stored[result]; });
    if (!is_elementwise) {
      for (Use& each : uses) each.path = kUnknownPositions;
    }
    if (!is_elementwise || is_stored || uses.size() != 1 || uses[0].demand > lanes || lanes == 1 ||
        is_full(uses[0].group) || constraints_.alone.contains(loop)) {
      join_group(loop, layout.shape);
      for (const ValueId result : results) assign(result, fusion_.group_of[loop]);
    }
    place_written_carries(loop, layout);
    const Use home = uses[0];
    states_[home.group].weight += own_cost(program_, loop) + kLoopWeight;
    const ValueIds& operands = program_[loop].operands;
    for (std::size_t i = 0; i < operands.size(); ++i) {
      if (i == kFirstCarryOperand && flag_follows_mask(program_, loop, layout)) continue;
      const bool is_invariant = i >= kFirstCarryOperand + layout.carries.size();
      if (i >= kFirstCarryOperand && !is_invariant &&
          layout.carries[i - kFirstCarryOperand].is_written)
        continue;
      // An invariant that is not aligned may be read at every step, by every lane.
      const double demand =
          std::max(lanes, size(operands[i])) * (is_invariant ? kScalarPenalty : 1);
      use(operands[i],
          layout.is_aligned[i] ? home : Use{home.group, mix(~home.path, loop), demand});
    }
  }

  void pass_uses_on(ValueId value) {
    const ValueIds& operands = program_[value].operands;
    const bool is_reduce = program_[value].primitive() == Primitive::Reduce;
    const bool is_long = is_long_reduce(value);
    if (program_[value].primitive() == Primitive::Concatenate) {
      // Inside the pieces of a pass, these could not share a loop.
      for (const ValueId part : operands) {
        if (is_long_reduce(source(part))) fusion_.is_stored[source(part)] = true;
      }
    }
    for (const Use& each : std::exchange(uses_[value], {})) {
      GroupState& state = states_[each.group];
      state.weight += own_cost(program_, value) + (is_long ? kLoopWeight : 0);
      if (is_long && reduces_across_transpose(program_, value)) use_stored(operands[0], each.group);
      if (is_reduce && !is_long) {
        state.weight += std::min(costs_[value], kMaxGroupWeight / kUnrolledSize);
      }
      if (is_long && fusion_.group_of[value] != kNoGroup) {
        state.reductions[operand_path(program_, value, 0, each.path)] = value;
      }
      Demand demand{each.demand, each.unrolled};
      if (is_long && each.path == kSamePosition) demand.unrolled = unrolled_axis(program_, value);
      for (std::size_t i = 0; i < operands.size(); ++i) {
        const auto [elements, unrolled] = operand_demand(program_, value, i, demand);
        use(operands[i],
            {each.group, operand_path(program_, value, i, each.path), elements, unrolled});
      }
    }
  }

  // Within a stage, updates and loops come last: by then more arrays are free to be overwritten.
  void put_groups_in_order() {
    std::vector<int> order(states_.size());
    std::iota(order.rbegin(), order.rend(), 0);
    std::ranges::stable_sort(order, {}, [&](int group) {
      const Group::Kind kind = fusion_.groups[group].kind;
      return std::pair(-states_[group].stage,
                       kind == Group::Kind::Update || kind == Group::Kind::Repeat);
    });
    std::vector<int> position(order.size());
    std::vector<Group> groups;
    for (const int group : order) {
      position[group] = static_cast<int>(groups.size());
      groups.push_back(std::move(fusion_.groups[group]));
      std::ranges::reverse(groups.back().members);
    }
    fusion_.groups = std::move(groups);
    for (int& group : fusion_.group_of) {
      if (group != kNoGroup) group = position[group];
    }
  }

  const Program& program_;
  const LaneVerdicts& verdicts_;
  const Constraints& constraints_;
  std::vector<double> costs_;
  std::vector<int> deadlines_;
  std::vector<int> stages_;
  std::vector<Uses> uses_;
  /// For each array, the stage of the first update of it.
  std::vector<int> update_stage_;
  int callback_stage_ = -1;
  Fusion fusion_;
  std::vector<GroupState> states_;
  std::unordered_map<Digest, int, DigestHash> open_groups_;
};

}  // namespace

Fusion fuse(const Program& program, const LaneVerdicts& verdicts, const Constraints& constraints) {
  std::vector<double> costs = recompute_costs(program, std::vector<bool>(program.size()));
  Staged staged = Fuser(program, verdicts, constraints, costs).run();
  // A value is placed before its operands are. Once it is known which of those are stored, what
  // follows from them in a step or two need not be.
  std::vector<bool> is_large_and_stored = staged.fusion.is_stored;
  for (ValueId value = 0; value < program.size(); ++value) {
    if (program.type(value).bytes() < kLargeBytes) is_large_and_stored[value] = false;
  }
  std::vector<double> lower_costs = recompute_costs(program, is_large_and_stored);
  if (lower_costs != costs) staged = Fuser(program, verdicts, constraints, lower_costs).run();
  std::vector<int> deadlines = stages_for_early_readers(program, staged.fusion, staged.stages);
  if (deadlines.empty()) return std::move(staged.fusion);
  return Fuser(program, verdicts, constraints, std::move(lower_costs), std::move(deadlines))
      .run()
      .fusion;
}

std::int64_t reduced_length(const Program& program, ValueId reduce) {
  return program.type(program[reduce].operands[0]).size() / program.type(reduce).size();
}

std::uint64_t reduction_key(const Program& program, ValueId reduce) {
  Hasher hasher;
  hasher.add(program.type(program[reduce].operands[0]).shape);
  hasher.add(program[reduce].operation.axes());
  return hasher.finish().low;
}

bool is_piecewise(const Program& program, ValueId update) {
  const auto& [operation, type, operands] = program[update];
  for (int axis = 0; axis < type.rank(); ++axis) {
    if (operation.step(axis) != 1) return false;
  }
  return 2 * program.type(operands[1]).size() > type.size();
}

}  // namespace frit::compiler
