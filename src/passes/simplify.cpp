#include "passes/simplify.h"

#include <algorithm>
#include <map>
#include <set>

#include "graph/callbacks.h"
#include "graph/liveness.h"
#include "graph/rewriter.h"
#include "passes/peephole.h"

namespace frit::compiler {
namespace {

using namespace graph;

// A hoisted value has to be stored. It may be this large, or as large as an operand of its loop.
constexpr std::int64_t kAlwaysHoistedSize = 1 << 16;

struct Scope;

// A value of the new program, or of one of its bodies.
struct Placed {
  Scope* scope = nullptr;
  ValueId value = kNoValue;
};
using PlacedList = SmallVector<Placed, 4>;

// The new program, or a body that is being built inside it.
struct Scope {
  Scope* outer = nullptr;
  /// Whether it is a body that may run more than once.
  bool repeats = false;
  std::int64_t hoist_limit = 0;
  ProgramBuilder builder;
  /// The outer values that have become inputs, in the order of those inputs.
  ValueIds invariants;
  std::map<ValueId, ValueId> inputs;
  /// The arrays that a store or a loop has made a new version of.
  std::set<ValueId> overwritten;

  Placed input(const Type& type) { return {this, builder.input(type)}; }

  ValueId unreshaped(ValueId value) const {
    while (builder[value].primitive() == Primitive::Reshape) value = builder[value].operands[0];
    return value;
  }

  // A body that kept the whole old version alive would stop the update from being in place.
  bool is_part_of_overwritten(ValueId view) const {
    ValueId source = builder[view].operands[0];
    if (2 * builder.type(view).size() > builder.type(source).size()) return false;
    while (is_view(builder[source].primitive())) source = builder[source].operands[0];
    return overwritten.contains(source);
  }

  // Views of an outer value are rebuilt here, over an input for the value itself.
  ValueId bring_in(Placed placed) {
    if (placed.scope == this) return placed.value;
    const ProgramBuilder& around = outer->builder;
    ValueIds views;
    ValueId source = outer->bring_in(placed);
    for (; is_view(around[source].primitive()) && !outer->is_part_of_overwritten(source);
         source = around[source].operands[0])
      views.push_back(source);
    ValueId value = input_for(source);
    for (; !views.empty(); views.pop_back()) {
      const Instruction& view = around[views.back()];
      value = builder.add({view.operation, view.type, {value}});
    }
    return value;
  }

  ValueIds bring_all_in(std::span<const Placed> list) {
    ValueIds values;
    for (const Placed each : list) values.push_back(bring_in(each));
    return values;
  }

  ValueId input_for(ValueId source) {
    const Instruction& instruction = outer->builder[source];
    if (instruction.primitive() == Primitive::Constant ||
        instruction.primitive() == Primitive::Iota) {
      return builder.add(instruction);
    }
    const auto [entry, is_new] = inputs.try_emplace(source);
    if (is_new) {
      entry->second = builder.input(instruction.type);
      invariants.push_back(source);
    }
    return entry->second;
  }
};

const Instruction& source_of(Placed placed) { return placed.scope->builder[placed.value]; }

// Work leaves the loops that do not change it. It leaves a branch only on the way out of a loop,
// and never if it has a loop itself, which might not end where the branch is not taken.
Scope& home_of(const Instruction& instruction, const PlacedList& operands, Scope& scope) {
  if (scope.outer == nullptr || calls_back(instruction.operation)) return scope;
  const Primitive primitive = instruction.primitive();
  const bool is_free = is_view(primitive) || operands.empty();
  const bool has_loop =
      primitive == Primitive::Loop ||
      (has_body(primitive) && instruction.operation.body().contains(Primitive::Loop));
  Scope* home = &scope;
  for (Scope* left = &scope; left->outer != nullptr; left = left->outer) {
    if (std::ranges::find(operands, left, &Placed::scope) != operands.end()) break;
    if (!is_free && (left->repeats ? instruction.type.size() > left->hoist_limit : has_loop)) break;
    if (is_free || left->repeats) home = left->outer;
  }
  return *home;
}

// How often the body runs, if the operands say so. A loop that stops early may take fewer steps.
std::optional<std::uint64_t> known_runs(const Operation& operation, const PlacedList& operands) {
  if (operation.primitive == Primitive::Call) return 1;
  const Instruction& first = source_of(operands[0]);
  if (first.type.size() == 0) return 0;
  if (first.primitive() != Primitive::Constant) return std::nullopt;
  const Bits start = first.operation.bits();
  if (operation.primitive == Primitive::If) return start != 0 ? 1 : 0;
  const Operation& upper = source_of(operands[1]).operation;
  if (upper.primitive != Primitive::Constant) return std::nullopt;
  const bool runs = from_bits<std::int64_t>(start) < from_bits<std::int64_t>(upper.bits());
  return runs ? upper.bits() - start : 0;
}

PlacedList add_program(Scope& scope, const Program& program, const PlacedList& arguments,
                       std::span<const ValueId> outputs);

// A Loop or an If, with only the carries that change and that the `used` results need.
PlacedList add_control(Scope& home, const Operation& operation, const PlacedList& operands,
                       const std::vector<bool>& used, bool repeats) {
  const Program& body = operation.body();
  const BodyLayout layout(operation);
  Scope inner{.outer = &home, .repeats = repeats, .hoist_limit = kAlwaysHoistedSize};
  for (const Placed each : operands)
    inner.hoist_limit = std::max(inner.hoist_limit, source_of(each).type.size());
  PlacedList arguments = {inner.input(body.type(body.inputs[0]))};
  arguments.append(operands.begin() + layout.first_operand, operands.end());
  PlacedList results(std::span{operands}.subspan(layout.first_operand, layout.carry_count));

  const std::vector<bool> needed = computed_results(operation, used);
  std::vector<std::size_t> kept;
  ValueIds new_operands = home.bring_all_in(std::span(operands).first(layout.first_operand));
  ValueIds outputs;
  for (std::size_t carry = 0; carry < needed.size(); ++carry) {
    const Type& type = operation.result_types()[carry];
    const bool changes = body.outputs[carry] != body.inputs[kFirstCarryInput + carry];
    const bool is_flag = carry == 0 && operation.stops_early();
    if (!is_flag && (!needed[carry] || !changes || type.size() == 0)) continue;
    arguments[kFirstCarryInput + carry] = inner.input(type);
    kept.push_back(carry);
    new_operands.push_back(home.bring_in(results[carry]));
    home.overwritten.insert(home.unreshaped(new_operands.back()));
    outputs.push_back(body.outputs[carry]);
  }
  if (kept.empty()) return results;

  const ValueIds next = inner.bring_all_in(add_program(inner, body, arguments, outputs));
  new_operands.append(inner.invariants.begin(), inner.invariants.end());
  const ValueIds added = home.builder.add_results(
      {with_body(operation, inner.builder.finish(next)), {}, new_operands});
  for (std::size_t i = 0; i < kept.size(); ++i) results[kept[i]] = {&home, added[i]};
  return results;
}

// The results that are not `used` are meaningless.
PlacedList add_with_body(Scope& scope, const Instruction& instruction, const PlacedList& operands,
                         const std::vector<bool>& used) {
  const Operation& operation = instruction.operation;
  const BodyLayout layout(operation);
  const std::optional<std::uint64_t> runs = known_runs(operation, operands);
  if (runs == 0U)
    return PlacedList(std::span(operands).subspan(layout.first_operand, layout.carry_count));
  if (runs == 1U && !operation.stops_early()) {
    PlacedList arguments = operands;
    if (operation.primitive == Primitive::Loop) arguments.erase(arguments.begin() + 1);
    return add_program(scope, operation.body(), arguments, operation.body().outputs);
  }
  const bool repeats = operation.primitive == Primitive::Loop && runs != 1U;
  return add_control(home_of(instruction, operands, scope), operation, operands, used, repeats);
}

PlacedList add_plain(Scope& home, const Instruction& instruction, const PlacedList& operands) {
  const Operation& operation = instruction.operation;
  const ValueIds values = home.bring_all_in(operands);
  if (operation.primitive == Primitive::Scatter || operation.primitive == Primitive::UpdateSlice)
    home.overwritten.insert(home.unreshaped(values[0]));
  const ValueId added = add_simplified(home.builder, {operation, instruction.type, values});
  if (!has_several_results(operation.primitive)) return {Placed{&home, added}};
  PlacedList results;
  for (const Type& type : operation.result_types()) {
    results.push_back(
        {&home, add_simplified(home.builder, {result_operation(results.size()), type, {added}})});
  }
  return results;
}

PlacedList add_program(Scope& scope, const Program& program, const PlacedList& arguments,
                       std::span<const ValueId> outputs) {
  const std::vector<bool> live = live_values(program, outputs);
  std::map<ValueId, std::vector<bool>> used_results;
  for (ValueId value = 0; value < program.size(); ++value) {
    if (!live[value] || program[value].primitive() != Primitive::Result) continue;
    const ValueId source = program[value].operands[0];
    used_results[source].resize(program[source].operation.result_types().size());
    used_results[source][program[value].operation.position()] = true;
  }
  const auto add = [&](ValueId value, const PlacedList& operands) {
    const Instruction& instruction = program[value];
    return has_body(instruction.primitive())
               ? add_with_body(scope, instruction, operands, used_results[value])
               : add_plain(home_of(instruction, operands, scope), instruction, operands);
  };
  std::vector<Placed> table = bind_inputs(program, arguments);
  translate<PlacedList>(program, table, add, live);
  return look_up<PlacedList>(table, outputs);
}

}  // namespace

ProgramPtr simplify(const Program& program) {
  Scope top;
  PlacedList arguments;
  for (const ValueId input : program.inputs) arguments.push_back(top.input(program.type(input)));
  return top.builder.finish(
      top.bring_all_in(add_program(top, program, arguments, program.outputs)));
}

}  // namespace frit::compiler
