#include "transforms/control_flow/promote_elements.h"

#include <algorithm>
#include <map>

#include "graph/complex.h"
#include "graph/likeness.h"
#include "transforms/dataflow.h"

namespace frit::transforms {
namespace {

using graph::kFirstCarryInput;

std::span<const ValueId> indices_of(const graph::Instruction& access) {
  return std::span(access.operands).subspan(access.primitive() == Primitive::Gather ? 1 : 2);
}

// The body's arithmetic on scalars that is the same in every step, recorded before the loop. It is
// null for the other values. The checks stay in the body, which may never run.
NodeList fixed_scalars(const graph::Closure& body) {
  const Program& program = *body.program;
  NodeList table = bind_inputs(
      program, joined(NodeList(program.inputs.size() - body.captures.size()), body.captures));
  for (ValueId value = 0; value < program.size(); ++value) {
    const auto& [operation, type, operands] = program[value];
    const Primitive primitive = operation.primitive;
    const NodeList nodes = look_up(table, operands);
    const bool is_arithmetic = primitive == Primitive::Elementwise ||
                               primitive == Primitive::Constant || primitive == Primitive::Gather;
    if (primitive == Primitive::Check) {
      table[value] = nodes[0];
    } else if (is_arithmetic && type.rank() == 0 && !any(flipped(present(nodes)))) {
      table[value] = graph::record(program[value], graph::Nodes(nodes))[0];
    }
  }
  return table;
}

// The Gathers and the Scatters of a carry, if nothing else uses it and each has scalar indices.
std::vector<ValueId> accesses_of(const Program& program, std::size_t carry) {
  ValueId version = program.inputs[kFirstCarryInput + carry];
  std::vector<ValueId> accesses;
  Mask is_version(program.size());
  is_version[version] = true;
  for (ValueId value = 0; value < program.size(); ++value) {
    const auto& [operation, type, operands] = program[value];
    const auto uses = std::ranges::count_if(operands, [&](ValueId x) { return is_version[x]; });
    if (uses == 0) continue;
    const bool replaces =
        operation.primitive == Primitive::Scatter && operation.combine == Combine::Replace;
    const bool is_check = operation.primitive == Primitive::Check;
    if (uses > 1 || operands[0] != version ||
        (!replaces && !is_check && operation.primitive != Primitive::Gather))
      return {};
    if (!is_check && program.type(operands.back()).rank() > 0) return {};
    if (!is_check) accesses.push_back(value);
    if (replaces || is_check) is_version[version = value] = true;
  }
  const auto is_output = [&](ValueId x) { return is_version[x]; };
  const bool is_carried =
      program.outputs[carry] == version && std::ranges::count_if(program.outputs, is_output) == 1;
  return is_carried ? accesses : std::vector<ValueId>();
}

// The one place that they all have, or nothing.
NodeList place_of(const Program& program, std::span<const ValueId> accesses,
                  const NodeList& fixed) {
  const NodeList place = look_up(fixed, indices_of(program[accesses[0]]));
  const auto is_same = [](const NodePtr& x, const NodePtr& y) {
    return x && y && graph::is_alike(*x, *y);
  };
  const auto is_there = [&](ValueId each) {
    return std::ranges::equal(look_up(fixed, indices_of(program[each])), place, is_same);
  };
  return std::ranges::all_of(accesses, is_there) ? place : NodeList();
}

graph::Closure on_elements(const graph::Closure& body, NodeSpan carries, const Mask& is_promoted) {
  const Program& program = *body.program;
  graph::Trace trace;
  NodeList arguments = {trace.parameter({.dtype = DType::Int64})};
  arguments = joined(joined(std::move(arguments), parameters_like(trace, carries)), body.captures);
  const auto record = [&](ValueId value, graph::Nodes operands) -> graph::Nodes {
    if (!is_promoted[value]) return graph::record(program[value], std::move(operands));
    const Primitive primitive = program[value].primitive();
    if (primitive == Primitive::Check)
      return {graph::check(operands[0], operands[1], program[value].operation.failure())};
    // The trace keeps the checks of the indices.
    return {operands[primitive == Primitive::Gather ? 0 : 1]};
  };
  return trace.close(graph::translate_call(program, graph::Nodes(arguments), record));
}

}  // namespace

std::optional<NodeList> loop_over_elements(NodeSpan carries, const graph::Closure& body,
                                           LoopMaker make) {
  const Program& program = *body.program;
  if (!program.contains(Primitive::Scatter)) return std::nullopt;
  const NodeList whole = joined({}, graph::split_complex(carries));
  NodeList initial = whole;
  NodeList fixed;
  std::map<std::size_t, graph::Nodes> places;
  Mask is_promoted(program.size());
  for (std::size_t carry = 0; carry < whole.size(); ++carry) {
    const std::vector<ValueId> accesses = accesses_of(program, carry);
    if (accesses.empty()) continue;
    if (fixed.empty()) fixed = fixed_scalars(body);
    const graph::Nodes place(place_of(program, accesses, fixed));
    if (place.empty()) continue;
    places[carry] = place;
    initial[carry] = graph::gather(whole[carry], place);
    for (const ValueId access : accesses) is_promoted[access] = true;
    for (ValueId x = program.outputs[carry]; !program[x].operands.empty();
         x = program[x].operands[0])
      is_promoted[x] = true;
  }
  if (places.empty()) return std::nullopt;
  NodeList parts = make(initial, on_elements(body, initial, is_promoted));
  for (const auto& [carry, place] : places)
    parts[carry] = graph::scatter(Combine::Replace, whole[carry], parts[carry], place);
  NodeSpan rest = parts;
  NodeList results;
  for (const NodePtr& carry : carries) results.push_back(graph::take_joined(carry->dtype(), rest));
  return results;
}

}  // namespace frit::transforms
