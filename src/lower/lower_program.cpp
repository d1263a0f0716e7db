#include "lower/lower_program.h"

#include <algorithm>

#include "base/fail.h"
#include "base/interrupts.h"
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

}  // namespace

LoweredProgram lower_program(const Program& program, const LaneVerdicts& verdicts,
                             const Target& target,
                             const std::map<ValueId, loops::Range>& input_ranges) {
  for (Constraints constraints;;) {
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
    if (!has_failed) return lowered;
    ensure(has_tightened, "a value cannot be lowered even in a kernel of its own");
  }
}

}  // namespace frit::compiler
