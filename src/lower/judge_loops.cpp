#include "lower/judge_loops.h"

#include "lower/element_lowering.h"

namespace frit::compiler {
namespace {

using namespace graph;

// The loop alone: its operands are the inputs, in order. Then come the loop and its Results.
Program isolated(const Program& program, ValueId loop) {
  const auto& [operation, type, operands] = program[loop];
  Program alone;
  ValueIds inputs;
  for (const ValueId operand : operands) inputs.push_back(alone.add_input(program.type(operand)));
  const ValueId source = alone.add({operation, type, inputs});
  for (Bits carry = 0; carry < operation.result_types().size(); ++carry) {
    alone.add({result_operation(carry), operation.result_types()[carry], {source}});
  }
  return alone;
}

// Returns which operands are aligned. `verdicts` already holds the layout to try.
std::vector<bool> try_layout(const Program& program, ValueId loop, const LaneLayout& layout,
                             const LaneVerdicts& verdicts) {
  const Program alone = isolated(program, loop);
  Schedule schedule{.group_of = std::vector(alone.size(), kNoGroup),
                    .results = std::vector<ValueIds>(alone.size())};
  ValueIds& results = schedule.results[alone.inputs.size()];
  for (auto result = static_cast<ValueId>(alone.inputs.size()) + 1; result < alone.size();
       ++result) {
    results.push_back(result);
  }
  const LoweringContext context{.program = alone, .schedule = schedule, .verdicts = verdicts};
  Domain domain = Domain::whole(layout.lanes());
  ReduceDomains reduce_domains;
  for (;;) {
    ElementLowering lowering(context, 0, reduce_domains);
    const loops::Index lane = lowering.positions().open_maps(domain);
    try {
      lowering.lane_results(results[layout.mask.value_or(0)], lane);
    } catch (const DomainFactored&) {
      continue;
    } catch (const CutNeeded& cut) {
      throw CannotInline{cut.culprit, "its body treats parts of the state differently"};
    }
    std::vector<bool> is_aligned;
    is_aligned.reserve(alone.inputs.size());
    for (const ValueId input : alone.inputs)
      is_aligned.push_back(alone.type(input).size() == layout.lanes());
    const loops::Id own = lowering.builder().affine(lane);
    for (const loops::Statement& statement : lowering.builder().nest().statements) {
      if (statement.kind != loops::Kind::Load) continue;
      if (statement.operands[0] != own) is_aligned[statement.buffer] = false;
    }
    return is_aligned;
  }
}

void judge(const Program& program, ValueId loop, LaneVerdicts& verdicts) {
  const Operation& operation = program[loop].operation;
  LaneVerdict& verdict = verdicts[loop_key(operation)];
  if (operation.loop_traits().has_independent_steps) return;
  for (LaneLayout& layout : candidate_layouts(operation)) {
    verdict.layout = layout;
    try {
      layout.is_aligned = try_layout(program, loop, layout, verdicts);
      verdict = {.layout = std::move(layout)};
      return;
    } catch (const CannotInline& failure) {
      if (verdict.obstacle.empty()) verdict.obstacle = failure.reason;
    }
  }
  verdict.layout.reset();
  if (verdict.obstacle.empty()) verdict.obstacle = "its carries have different shapes";
}

}  // namespace

void judge_loops(const Program& program, LaneVerdicts& verdicts) {
  for (ValueId value = 0; value < program.size(); ++value) {
    const Operation& operation = program[value].operation;
    if (operation.primitive != Primitive::Loop || verdicts.contains(loop_key(operation))) continue;
    judge_loops(operation.body(), verdicts);
    judge(program, value, verdicts);
  }
}

}  // namespace frit::compiler
