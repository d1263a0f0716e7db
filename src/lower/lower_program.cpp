#include "lower/lower_program.h"

#include <algorithm>

#include "base/fail.h"
#include "base/interrupts.h"
#include "graph/reduction_order.h"
#include "loops/queries.h"
#include "lower/fuse/recompute_cost.h"
#include "lower/views.h"

namespace frit::compiler {
namespace {

using namespace graph;

std::vector<ValueId> reads_of(const Program& program, const Fusion& fusion, const Group& group,
                              const LoweredGroup& code) {
  std::vector<ValueId> reads;
  for (const loops::Nest& nest : code.nests) {
    for (const loops::Statement& statement : nest.statements) {
      if (statement.kind != loops::Kind::Load) continue;
      if (statement.buffer < program.size()) reads.push_back(statement.buffer);
    }
  }
  for (const ValueId member : group.members) {
    for (const ValueId result : fusion.results[member]) {
      const auto initial = fusion.initial_values.find(result);
      if (initial != fusion.initial_values.end()) reads.push_back(initial->second);
    }
  }
  if (group.kind != Group::Kind::Map) {
    for (const ValueId operand : program[group.members[0]].operands) {
      const ValueId source = group.kind == Group::Kind::Library
                                 ? strided_source(program, operand).source
                                 : unreshaped(program, operand);
      if (fusion.is_stored[source]) reads.push_back(source);
      if (group.kind == Group::Kind::Update) break;
    }
  }
  std::ranges::sort(reads);
  reads.erase(std::ranges::unique(reads).begin(), reads.end());
  return reads;
}

// Later kernels then need no test of an index that was in range when it was stored.
void note_ranges(LoweringContext& context, const LoweredGroup& code) {
  for (const loops::Nest& nest : code.nests) {
    for (const loops::Statement& store : nest.statements) {
      if (store.kind != loops::Kind::Store || store.dtype != DType::Int64 ||
          store.buffer >= context.program.size() ||
          context.program[store.buffer].primitive() == Primitive::Result) {
        continue;
      }
      const loops::Range stored = nest[store.operands[1]].range;
      loops::Range& known = context.ranges.try_emplace(store.buffer, stored).first->second;
      known = {std::min(known.low, stored.low), std::max(known.high, stored.high)};
    }
  }
}

// Returns whether the constraints have changed.
bool tighten(Constraints& constraints, const Constraints& tried, const Program& program,
             const CannotInline& failure) {
  if (!tried.alone.contains(failure.value)) {
    constraints.alone.insert(failure.value);
    return true;
  }
  return program[failure.value].primitive() == Primitive::Loop &&
         constraints.repeated.emplace(failure.value, failure.reason).second;
}

// The order of a sum leaves one thread for every 64 elements. If that leaves most of a GPU idle,
// costly elements get a launch of their own, with a thread for each.
Constraints spread_costly_terms(const Program& program, const Target& target) {
  // A thread does 64 times this many operations in the time of a launch.
  constexpr double kCostlyTerm = 24;
  // One block sums fewer elements than this sooner than two more launches would start.
  constexpr std::int64_t kFewestTerms = 8 * kBlockLength;
  Constraints constraints;
  if (!target.gpu) return constraints;
  const std::vector<double> costs = recompute_costs(program, std::vector<bool>(program.size()));
  for (ValueId value = 0; value < program.size(); ++value) {
    const auto& [operation, type, operands] = program[value];
    if (operation.primitive != Primitive::Reduce || !is_ordered(operation.combine, type.dtype))
      continue;
    const ValueId terms = unreshaped(program, operands[0]);
    const std::int64_t count = program.type(terms).size();
    if (type.size() == 1 && count >= kFewestTerms &&
        count < target.gpu->compute_units * kBlockLength &&
        program[terms].primitive() == Primitive::Elementwise && costs[terms] >= kCostlyTerm) {
      constraints.alone.insert(terms);
    }
  }
  return constraints;
}

double most_steps(const loops::Nest& nest, const loops::Block& block) {
  double steps = 0;
  for (const loops::Id id : block.statements) {
    if (nest[id].kind == loops::Kind::Loop)
      steps += std::max(most_trips(nest, id), 1.0) * (1 + most_steps(nest, nest.body(id)));
  }
  return steps;
}

// A GPU's kernel cannot pause for Ctrl-C within a reduction, so long loops stay out of those.
// Returns whether the constraints have changed.
bool separate_long_loops(Constraints& constraints, const Program& program,
                         const LoweredProgram& lowered, const GpuLimits& limits) {
  // A thread reduces some 64 elements, with 16 operations or more in each of their steps.
  constexpr double kWorkPerStep = 1024;
  const auto reduces_long_loop = [&](const loops::Nest& nest) {
    return std::ranges::any_of(find_all(nest, loops::Kind::Reduce), [&](loops::Id reduce) {
      return kWorkPerStep * most_steps(nest, nest.body(reduce)) > limits.strip_work;
    });
  };
  const auto has_one = [&](const LoweredGroup& code) {
    return std::ranges::any_of(code.nests, reduces_long_loop);
  };
  if (std::ranges::none_of(lowered.code, has_one)) return false;
  const std::size_t before = constraints.alone.size();
  for (ValueId value = 0; value < program.size(); ++value) {
    if (program[value].primitive() == Primitive::Loop && lowered.fusion.group_of[value] == kNoGroup)
      constraints.alone.insert(value);
  }
  return constraints.alone.size() > before;
}

}  // namespace

LoweredProgram lower_program(const Program& program, const LaneVerdicts& verdicts,
                             const Target& target,
                             const std::map<ValueId, loops::Range>& input_ranges) {
  for (Constraints constraints = spread_costly_terms(program, target);;) {
    LoweredProgram lowered{.fusion = fuse(program, verdicts, constraints),
                           .constraints = constraints};
    LoweringContext context{program, lowered.fusion, verdicts, input_ranges};
    bool has_failed = false;
    bool has_tightened = false;
    for (const Group& group : lowered.fusion.groups) {
      raise_if_interrupted();
      const int number = static_cast<int>(lowered.code.size());
      LoweredGroup& code = lowered.code.emplace_back();
      try {
        if (group.kind == Group::Kind::Map || group.kind == Group::Kind::Update) {
          code = lower_group(context, number, target);
          if (group.kind == Group::Kind::Map) note_ranges(context, code);
        }
      } catch (const CannotInline& failure) {
        has_failed = true;
        has_tightened |= tighten(constraints, lowered.constraints, program, failure);
      }
      lowered.reads.push_back(reads_of(program, lowered.fusion, group, code));
    }
    lowered.ranges = std::move(context.ranges);
    if (!has_failed && target.gpu &&
        separate_long_loops(constraints, program, lowered, *target.gpu)) {
      continue;
    }
    if (!has_failed) return lowered;
    ensure(has_tightened, "a value cannot be lowered even in a kernel of its own");
  }
}

}  // namespace frit::compiler
