#include "transforms/autodiff/undo.h"

#include <algorithm>
#include <map>

#include "graph/rewriter.h"
#include "transforms/control_flow/guarded.h"

namespace frit::transforms {
namespace {

// A smaller array costs less to keep than to undo.
constexpr std::int64_t kSmallestUndone = 32;

bool is_store(Primitive primitive) {
  return primitive == Primitive::Scatter || primitive == Primitive::UpdateSlice;
}

// The values that an array has in a step, the first one first. It is empty unless each comes from
// the one before by a small change, or by a loop or a branch.
std::vector<ValueId> versions_of(const Program& program, ValueId input, ValueId output) {
  std::vector<ValueId> versions = {output};
  while (versions.back() != input) {
    const auto& [operation, type, operands] = program[versions.back()];
    const Primitive primitive = operation.primitive;
    if (primitive == Primitive::Result && has_carries(program[operands[0]].primitive())) {
      const graph::Instruction& source = program[operands[0]];
      const graph::BodyLayout layout(source.operation);
      versions.push_back(source.operands[layout.first_operand + operation.position()]);
    } else if (primitive == Primitive::Check || primitive == Primitive::Reshape ||
               (is_store(primitive) && is_narrow(program.type(operands[1]), type))) {
      versions.push_back(operands[0]);
    } else {
      return {};
    }
  }
  std::ranges::reverse(versions);
  return versions;
}

// Records the step again. The backward part gets each version of an array by undoing the next.
class Undoer {
 public:
  Undoer(const TransposedStep& step, const Mask& wanted) : step_(step), program_(step.program()) {
    for (std::size_t i = 0; i < wanted.size(); ++i) {
      if (!wanted[i]) continue;
      Array& array = arrays_.emplace_back(i, versions_in(step, i));
      array.restored.resize(array.versions.size());
      for (std::size_t k = 0; k < array.versions.size(); ++k)
        places_[array.versions[k]] = {arrays_.size() - 1, k};
    }
  }

  static std::vector<ValueId> versions_in(const TransposedStep& step, std::size_t state) {
    const Program& program = step.program();
    const auto [input, output] = step.states[state];
    return versions_of(program, program.inputs[input], program.outputs[step.sum_count + output]);
  }

  // Clears the states in `is_undone` that it has failed on.
  graph::ProgramPtr run(Mask& is_undone) {
    // The step has tied its checks to its outputs already.
    const graph::UnkeptChecks unkept;
    graph::Trace trace;
    const std::size_t end_of_sums = step_.first_sum + step_.sum_count;
    NodeList parameters;
    const auto add_parameters = [&](std::size_t end) {
      while (parameters.size() < end)
        parameters.push_back(trace.parameter(program_.type(program_.inputs[parameters.size()])));
    };
    add_parameters(end_of_sums);
    for (Array& array : arrays_)
      array.restored.back() = trace.parameter(program_.type(array.versions.back()));
    add_parameters(program_.inputs.size());
    table_ = bind_inputs(program_, parameters);
    const Mask is_backward = dependents(program_, marked_range(step_.first_sum, step_.sum_count));
    graph::translate<graph::Nodes>(program_, table_, [&](ValueId value, graph::Nodes operands) {
      return is_backward[value] ? record_backward(value, std::move(operands))
                                : record_forward(value, std::move(operands));
    });
    NodeList outputs = look_up(table_, step_.next_sums());
    for (Array& array : arrays_) {
      outputs.push_back(restore(array, 0));
      if (array.has_failed) is_undone[array.state] = false;
    }
    const std::span<const ValueId> states = std::span(program_.outputs).subspan(step_.sum_count);
    return trace.close(joined(std::move(outputs), look_up(table_, states))).program;
  }

 private:
  struct Array {
    std::size_t state;
    std::vector<ValueId> versions;
    NodeList restored;
    bool has_failed = false;
  };
  struct Place {
    std::size_t array;
    std::size_t version;
  };

  graph::Nodes record_forward(ValueId value, graph::Nodes operands) {
    const graph::Instruction& instruction = program_[value];
    if (is_store(instruction.primitive()) && places_.contains(value))
      replaced_[value] = overwritten(instruction.operation, operands);
    return graph::record(instruction, std::move(operands));
  }

  graph::Nodes record_backward(ValueId value, graph::Nodes operands) {
    const auto& [operation, type, sources] = program_[value];
    for (std::size_t i = 0; i < sources.size(); ++i) operands[i] = restored_view(sources[i]);
    graph::Nodes results = graph::record(program_[value], std::move(operands));
    if (!has_carries(operation.primitive)) return results;
    // A backward loop or branch carries a version only in order to undo the forward one.
    for (std::size_t i = 0; i < results.size(); ++i) {
      const auto place = places_.find(sources[graph::BodyLayout(operation).first_operand + i]);
      if (place != places_.end() && program_[place->first].primitive() == Primitive::Result)
        arrays_[place->second.array].restored[place->second.version - 1] = results[i];
    }
    return results;
  }

  NodePtr restored_view(ValueId value) {
    if (const auto place = places_.find(value); place != places_.end())
      return restore(arrays_[place->second.array], place->second.version);
    const auto& [operation, type, operands] = program_[value];
    if (!graph::is_view(operation.primitive) || is_narrow(type, program_.type(operands[0])))
      return table_[value];
    const NodePtr source = restored_view(operands[0]);
    return source == table_[operands[0]] ? table_[value]
                                         : graph::make_node(operation, type, {source});
  }

  NodePtr restore(Array& array, std::size_t version) {
    std::size_t known = version;
    while (!array.restored[known]) ++known;
    for (; known > version; --known) {
      const ValueId value = array.versions[known];
      const auto& [operation, type, operands] = program_[value];
      const NodePtr& after = array.restored[known];
      NodePtr& before = array.restored[known - 1];
      if (operation.primitive == Primitive::Scatter) {
        const NodeList indices = look_up(table_, std::span(operands).subspan(2));
        before =
            graph::scatter(Combine::Replace, after, replaced_.at(value), graph::Nodes(indices));
      } else if (operation.primitive == Primitive::UpdateSlice) {
        before = graph::make_node(operation, type, {after, replaced_.at(value)});
      } else {
        array.has_failed |= operation.primitive == Primitive::Result;
        before = graph::reshape(after, program_.type(array.versions[known - 1]).shape);
      }
    }
    return array.restored[version];
  }

  const TransposedStep& step_;
  const Program& program_;
  std::vector<Array> arrays_;
  std::map<ValueId, Place> places_;
  NodeList table_;
  /// For each store, the elements that were there.
  std::map<ValueId, NodePtr> replaced_;
};

Mask states_needed_whole(const TransposedStep& step) {
  const std::vector<ValueId> residuals = choose_residuals(step).values;
  Mask needed;
  for (const TransposedStep::State& state : step.states)
    needed.push_back(std::ranges::count(residuals, step.program().inputs[state.input]) > 0);
  return needed;
}

}  // namespace

TransposedStep with_undo(TransposedStep step, bool is_in_loop) {
  Mask wanted = is_in_loop ? Mask(step.states.size(), true) : states_needed_whole(step);
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    const Type& type = step.program().type(step.program().inputs[step.states[i].input]);
    wanted[i] =
        wanted[i] && type.size() >= kSmallestUndone && !Undoer::versions_in(step, i).empty();
  }
  step.is_undone.assign(wanted.size(), false);
  while (any(wanted)) {
    TransposedStep undoing = step;
    undoing.is_undone = wanted;
    undoing.closure.program = Undoer(step, wanted).run(undoing.is_undone);
    undoing.sum_count += std::ranges::count(wanted, true);
    if (undoing.is_undone == wanted) {
      const Mask is_kept_anyway = states_needed_whole(undoing);
      for (std::size_t i = 0; i < wanted.size(); ++i)
        undoing.is_undone[i] = wanted[i] && !is_kept_anyway[i];
    }
    if (std::exchange(wanted, undoing.is_undone) != undoing.is_undone) continue;
    step = std::move(undoing);
    break;
  }
  step.closure.program = pruned(step.closure.program);
  return step;
}

}  // namespace frit::transforms
