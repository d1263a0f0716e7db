#include "transforms/dataflow.h"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "base/fail.h"
#include "base/interrupts.h"
#include "graph/liveness.h"
#include "transforms/control_flow/loop_parts.h"

namespace frit::transforms {
namespace {

using graph::Instruction;
using graph::kFirstCarryInput;

// For each operation with several results, those that are used.
using UsedResults = std::map<ValueId, Mask>;

// An analysis repeats itself on a loop's body until nothing changes. Its answers are remembered, or
// each level of nested loops would multiply the work.
class Answers {
 public:
  Mask find(const Digest& question, FunctionRef<Mask()> work_out) {
    if (const auto known = answers_.find(question); known != answers_.end()) return known->second;
    raise_if_interrupted();
    Mask answer = work_out();
    if (answers_.size() >= kMostAnswers) answers_.clear();
    answers_.emplace(question, answer);
    return answer;
  }

 private:
  static constexpr std::size_t kMostAnswers = 1 << 13;

  std::unordered_map<Digest, Mask, DigestHash> answers_;
};

// `kept` marks the used results, and gains those that the body must also compute.
void mark_needed_operands(const Instruction& instruction, Mask& kept, Mask& needed) {
  const auto& [operation, type, operands] = instruction;
  const Program& body = operation.body();
  const graph::BodyLayout layout(operation);
  if (operation.stops_early()) kept[0] = true;
  if (operation.primitive == Primitive::Loop) kept = needed_carries(body, std::move(kept));
  const Mask in_body = needed_values(body, marked_outputs(body, kept));
  for (std::size_t i = 0; i < layout.first_operand; ++i) needed[operands[i]] = true;
  for (std::size_t i = 0; layout.first_input + i < body.inputs.size(); ++i) {
    if ((i < layout.carry_count && kept[i]) || in_body[body.inputs[layout.first_input + i]])
      needed[operands[layout.first_operand + i]] = true;
  }
}

Mask find_needed(const Program& program, std::span<const ValueId> wanted, const Mask& known,
                 UsedResults& used) {
  Mask needed(program.size());
  for (const ValueId value : wanted) needed[value] = true;
  for (ValueId value = program.size(); value-- > 0;) {
    if (!needed[value] || (!known.empty() && known[value])) continue;
    const Instruction& instruction = program[value];
    if (is_transparent(instruction.operation)) {
      mark_needed_operands(instruction, used[value], needed);
      continue;
    }
    for (const ValueId operand : instruction.operands) needed[operand] = true;
    if (instruction.primitive() == Primitive::Result) {
      Mask& results = used[instruction.operands[0]];
      results.resize(program[instruction.operands[0]].operation.result_types().size());
      results[instruction.operation.position()] = true;
    }
  }
  return needed;
}

NodeList replay_loop(const Operation& loop, const Mask& kept, NodeSpan operands) {
  const LoopOperands parts = split_operands(loop, operands);
  const auto step = [&](const NodePtr& counter, NodeSpan carries) {
    return step_carries(loop.body(), kept, counter, carries, parts.invariants);
  };
  const NodeList results = make_loop(loop.loop_traits(), parts.lower, parts.upper,
                                     gather_marked(parts.carries, kept), step);
  return replace_marked(NodeList(kept.size()), kept, results);
}

// A carry of an If that is read but not kept becomes an invariant.
NodeList replay_branch(const Operation& branch, const Mask& kept, NodeSpan operands) {
  const Program& body = branch.body();
  const bool is_if = branch.primitive == Primitive::If;
  const Mask passed = is_if ? kept : Mask();
  const auto run = [&](const NodePtr& condition, NodeSpan carries) {
    NodeList arguments = joined({}, operands);
    if (is_if) {
      arguments =
          joined({condition}, replace_marked(joined({}, operands.subspan(1)), passed, carries));
    }
    return replay_needed(body, marked_outputs(body, kept), bind_inputs(body, arguments));
  };
  const NodeList results =
      is_if ? make_if(operands[0], gather_marked(operands.subspan(1), passed), run)
            : branch_like(branch, nullptr, {}, run);
  return replace_marked(NodeList(kept.size()), kept, results);
}

}  // namespace

bool any(const Mask& mask) { return std::ranges::find(mask, true) != mask.end(); }

Mask flipped(Mask mask) {
  mask.flip();
  return mask;
}

Digest digest_of(const Program& program, const Mask& mask) {
  Hasher hasher;
  hasher.add(program.digest);
  for (const bool is_marked : mask) hasher.add(is_marked ? 1 : 0);
  return hasher.finish();
}

Mask present(NodeSpan nodes) {
  Mask mask;
  for (const NodePtr& node : nodes) mask.push_back(node != nullptr);
  return mask;
}

NodeList gather_marked(NodeSpan nodes, const Mask& mask) {
  NodeList marked;
  for (std::size_t i = 0; i < mask.size(); ++i) {
    if (mask[i]) marked.push_back(nodes[i]);
  }
  return marked;
}

NodeList replace_marked(NodeList nodes, const Mask& mask, NodeSpan marked) {
  auto next = marked.begin();
  for (std::size_t i = 0; i < mask.size(); ++i) {
    if (mask[i]) nodes[i] = *next++;
  }
  return nodes;
}

NodeList look_up(const NodeList& table, std::span<const ValueId> values) {
  return graph::look_up<NodeList>(table, values);
}

Mask dependents(const Program& program, const Mask& inputs) {
  Mask marked(program.size());
  std::map<ValueId, Mask> results;
  for (ValueId value = 0; value < program.size(); ++value) {
    const auto& [operation, type, operands] = program[value];
    marked[value] = std::ranges::any_of(operands, [&](ValueId each) { return marked[each]; });
    if (operation.primitive == Primitive::Input) {
      marked[value] = operation.position() < inputs.size() && inputs[operation.position()];
    } else if (marked[value] && is_transparent(operation)) {
      Mask marked_operands;
      for (const ValueId operand : operands) marked_operands.push_back(marked[operand]);
      results[value] = dependent_results(operation, marked_operands);
    } else if (operation.primitive == Primitive::Result && results.contains(operands[0])) {
      marked[value] = results[operands[0]][operation.position()];
    }
  }
  return marked;
}

Mask dependent_results(const Operation& operation, const Mask& operands) {
  const Program& body = operation.body();
  const Mask inputs = dependent_body_inputs(operation, operands);
  Mask results(body.outputs.size());
  if (has_carries(operation.primitive))
    std::copy_n(inputs.begin() + kFirstCarryInput, results.size(), results.begin());
  if (operation.primitive == Primitive::Loop) return results;
  const bool choice_depends = operation.primitive == Primitive::If && operands[0];
  const Mask marked = dependents(body, inputs);
  for (std::size_t i = 0; i < results.size(); ++i)
    results[i] = results[i] || choice_depends || marked[body.outputs[i]];
  return results;
}

Mask dependent_body_inputs(const Operation& operation, const Mask& operands) {
  if (operation.primitive != Primitive::Loop) return operands;
  thread_local Answers answers;
  const Program& body = operation.body();
  Mask question = operands;
  question.push_back(operation.stops_early());
  return answers.find(digest_of(body, question), [&] {
    Mask inputs(operands.begin() + 1, operands.end());
    inputs[0] = operands[0];
    for (Mask before; before != inputs;) {
      before = inputs;
      const bool count_depends =
          operands[0] || operands[1] || (operation.stops_early() && inputs[kFirstCarryInput]);
      const Mask marked = dependents(body, inputs);
      for (std::size_t i = 0; i < body.outputs.size(); ++i) {
        if (count_depends || marked[body.outputs[i]]) inputs[kFirstCarryInput + i] = true;
      }
    }
    return inputs;
  });
}

Mask needed_values(const Program& program, std::span<const ValueId> wanted, const Mask& known) {
  UsedResults used;
  return find_needed(program, wanted, known, used);
}

Mask needed_carries(const Program& body, Mask carries) {
  thread_local Answers answers;
  return answers.find(digest_of(body, carries), [&] {
    for (Mask before; before != carries;) {
      before = carries;
      const Mask needed = needed_values(body, marked_outputs(body, carries));
      for (std::size_t i = 0; i < carries.size(); ++i) {
        if (needed[body.inputs[kFirstCarryInput + i]]) carries[i] = true;
      }
    }
    return carries;
  });
}

NodeList replay_needed(const Program& program, std::span<const ValueId> wanted, NodeList table) {
  raise_if_interrupted();
  UsedResults used;
  Mask needed = find_needed(program, wanted, present(table), used);
  for (ValueId value = 0; value < program.size(); ++value) {
    if (table[value]) needed[value] = false;
    ensure(!needed[value] || program[value].primitive() != Primitive::Input,
           "a needed input was not given");
  }
  const auto record = [&](ValueId value, graph::Nodes operands) {
    const Operation& operation = program[value].operation;
    if (!is_transparent(operation)) return graph::record(program[value], std::move(operands));
    const auto replay = operation.primitive == Primitive::Loop ? replay_loop : replay_branch;
    return graph::Nodes(replay(operation, used[value], operands));
  };
  graph::translate<graph::Nodes>(program, table, record, needed);
  return look_up(table, wanted);
}

NodeList step_carries(const Program& body, const Mask& kept, const NodePtr& counter,
                      NodeSpan carries, NodeSpan invariants) {
  const NodeList all = replace_marked(NodeList(kept.size()), kept, carries);
  return replay_needed(body, marked_outputs(body, kept),
                       bind_inputs(body, body_arguments(counter, all, invariants)));
}

graph::ProgramPtr pruned(const graph::ProgramPtr& program) {
  if (program->depth == 0) return program;
  graph::Trace trace;
  NodeList parameters;
  for (const ValueId input : program->inputs)
    parameters.push_back(trace.parameter(program->type(input)));
  return trace.close(replay_needed(*program, program->outputs, bind_inputs(*program, parameters)))
      .program;
}

graph::Closure close_pruned(const graph::Trace& trace, NodeSpan outputs) {
  graph::Closure closure = trace.close(outputs);
  closure.program = pruned(closure.program);
  return closure;
}

}  // namespace frit::transforms
