#include "transforms/dataflow.h"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "base/fail.h"
#include "base/interrupts.h"
#include "transforms/control_flow/loop_parts.h"

namespace frit::transforms {
namespace {

using graph::Instruction;
using graph::kFirstCarryInput;

// For each Loop, the results that are used.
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

std::vector<ValueId> marked_outputs(const Program& program, const Mask& mask) {
  std::vector<ValueId> outputs;
  for (std::size_t i = 0; i < mask.size(); ++i) {
    if (mask[i]) outputs.push_back(program.outputs[i]);
  }
  return outputs;
}

void mark_loop_operands(const Instruction& loop, Mask& kept, Mask& needed) {
  const Program& body = loop.operation.body();
  if (loop.operation.stops_early()) kept[0] = true;
  kept = needed_carries(body, std::move(kept));
  const Mask in_body = needed_values(body, marked_outputs(body, kept));
  needed[loop.operands[0]] = true;
  needed[loop.operands[1]] = true;
  for (std::size_t i = 0; kFirstCarryInput + i < body.inputs.size(); ++i) {
    if (i < kept.size() ? kept[i] : in_body[body.inputs[kFirstCarryInput + i]]) {
      needed[loop.operands[graph::kFirstCarryOperand + i]] = true;
    }
  }
}

Mask find_needed(const Program& program, std::span<const ValueId> wanted, const Mask& known,
                 UsedResults& used) {
  Mask needed(program.size());
  for (const ValueId value : wanted) needed[value] = true;
  for (ValueId value = program.size(); value-- > 0;) {
    if (!needed[value] || (!known.empty() && known[value])) continue;
    const Instruction& instruction = program[value];
    if (is_plain_loop(instruction.operation)) {
      mark_loop_operands(instruction, used[value], needed);
      continue;
    }
    for (const ValueId operand : instruction.operands) needed[operand] = true;
    if (instruction.primitive() == Primitive::Result) {
      Mask& results = used[instruction.operands[0]];
      results.resize(program[instruction.operands[0]].operation.result_types().size());
      results[instruction.operation.bits] = true;
    }
  }
  return needed;
}

NodeList replay_loop(const Operation& loop, const Mask& kept, NodeSpan operands) {
  const LoopOperands parts = split_operands(loop, operands);
  const auto step = [&](const NodePtr& counter, NodeSpan carries) {
    return step_carries(loop.body(), kept, counter, carries, parts.invariants);
  };
  const NodeList results =
      loop_like(loop, parts.lower, parts.upper, gather_marked(parts.carries, kept), step);
  return replace_marked(NodeList(kept.size()), kept, results);
}

}  // namespace

bool any(const Mask& mask) { return std::ranges::find(mask, true) != mask.end(); }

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
  NodeList nodes;
  nodes.reserve(values.size());
  for (const ValueId value : values) nodes.push_back(table[value]);
  return nodes;
}

NodeList bind_inputs(const Program& program, NodeSpan arguments) {
  NodeList table(program.size());
  for (std::size_t i = 0; i < arguments.size(); ++i) table[program.inputs[i]] = arguments[i];
  return table;
}

Mask dependents(const Program& program, const Mask& inputs) {
  Mask marked(program.size());
  std::map<ValueId, Mask> body_inputs;
  for (ValueId value = 0; value < program.size(); ++value) {
    const auto& [operation, type, operands] = program[value];
    Mask marked_operands;
    for (const ValueId operand : operands) marked_operands.push_back(marked[operand]);
    marked[value] = any(marked_operands);
    if (operation.primitive == Primitive::Input) {
      marked[value] = operation.bits < inputs.size() && inputs[operation.bits];
    } else if (is_plain_loop(operation) && marked[value]) {
      body_inputs[value] = dependent_body_inputs(operation, marked_operands);
    } else if (operation.primitive == Primitive::Result && body_inputs.contains(operands[0])) {
      marked[value] = body_inputs[operands[0]][kFirstCarryInput + operation.bits];
    }
  }
  return marked;
}

Mask dependent_body_inputs(const Operation& loop, const Mask& operands) {
  thread_local Answers answers;
  const Program& body = loop.body();
  Mask question = operands;
  question.push_back(loop.stops_early());
  return answers.find(digest_of(body, question), [&] {
    Mask inputs(operands.begin() + 1, operands.end());
    inputs[0] = operands[0];
    for (Mask before; before != inputs;) {
      before = inputs;
      const bool count_depends =
          operands[0] || operands[1] || (loop.stops_early() && inputs[kFirstCarryInput]);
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
  const Mask needed = find_needed(program, wanted, present(table), used);
  std::map<ValueId, NodeList> results;
  for (ValueId value = 0; value < program.size(); ++value) {
    if (!needed[value] || table[value]) continue;
    const auto& [operation, type, operand_values] = program[value];
    const NodeList operands = look_up(table, operand_values);
    if (operation.primitive == Primitive::Result) {
      table[value] = results[operand_values[0]][operation.bits];
    } else if (is_plain_loop(operation)) {
      results[value] = replay_loop(operation, used[value], operands);
    } else if (graph::has_several_results(operation.primitive)) {
      results[value] = graph::make_results(operation, graph::Nodes(operands));
    } else {
      ensure(operation.primitive != Primitive::Input, "a needed input was not given");
      table[value] = graph::make_node(operation, type, graph::Nodes(operands));
    }
  }
  return look_up(table, wanted);
}

NodeList step_carries(const Program& body, const Mask& kept, const NodePtr& counter,
                      NodeSpan carries, NodeSpan invariants) {
  const NodeList all = replace_marked(NodeList(kept.size()), kept, carries);
  return replay_needed(body, marked_outputs(body, kept),
                       bind_inputs(body, body_arguments(counter, all, invariants)));
}

graph::Closure close_pruned(const graph::Trace& trace, NodeSpan outputs) {
  graph::Closure closure = trace.close(outputs);
  const Program& program = *closure.program;
  const auto is_loop = [](const Instruction& each) { return each.primitive() == Primitive::Loop; };
  if (std::ranges::none_of(program.instructions, is_loop)) return closure;
  graph::Trace again;
  NodeList parameters;
  for (const ValueId input : program.inputs) {
    parameters.push_back(again.parameter(program.type(input)));
  }
  const NodeList kept = replay_needed(program, program.outputs, bind_inputs(program, parameters));
  closure.program = again.close(kept).program;
  return closure;
}

}  // namespace frit::transforms
