#include "passes/simplify.h"

#include <algorithm>
#include <map>

#include "graph/loop_traits.h"
#include "passes/peephole.h"
#include "passes/program_builder.h"

namespace frit::compiler {
namespace {

using namespace graph;

// A hoisted value has to be stored. It may be this large, or as large as an operand of its loop.
constexpr std::int64_t kAlwaysHoistedSize = 1 << 16;

// A value of the program being rewritten, or of the one around it if this is a loop's body.
struct Placed {
  ValueId value = kNoValue;
  bool is_outside = false;
};

// The carries that the `used` results depend on, those included.
std::vector<bool> needed_carries(const Operation& loop, std::vector<bool> used) {
  const Program& body = loop.body();
  if (loop.stops_early()) used[0] = true;
  for (bool grew = true; grew;) {
    ValueIds outputs;
    for (std::size_t carry = 0; carry < used.size(); ++carry) {
      if (used[carry]) outputs.push_back(body.outputs[carry]);
    }
    const std::vector<bool> needed = live_values(body, outputs);
    grew = false;
    for (std::size_t carry = 0; carry < used.size(); ++carry) {
      if (used[carry] || !needed[body.inputs[kFirstCarryInput + carry]]) continue;
      used[carry] = grew = true;
    }
  }
  return used;
}

bool runs_at_most(const ProgramBuilder& builder, const ValueIds& operands, std::uint64_t steps) {
  const Operation& lower = builder[operands[0]].operation;
  const Operation& upper = builder[operands[1]].operation;
  return lower.primitive == Primitive::Constant && upper.primitive == Primitive::Constant &&
         (from_bits<std::int64_t>(upper.bits) <= from_bits<std::int64_t>(lower.bits) ||
          upper.bits - lower.bits <= steps);
}

ValueIds add_loop(ProgramBuilder& outer, const Operation& loop, const ValueIds& operands,
                  const std::vector<bool>& used);

class Rewriter {
 public:
  explicit Rewriter(ProgramBuilder& builder) : builder_(builder) {}
  Rewriter(ProgramBuilder& body, ProgramBuilder& outer, std::int64_t hoist_limit)
      : builder_(body), outer_(&outer), hoist_limit_(hoist_limit) {}

  /// The outer values that have become inputs, in the order of those inputs.
  const ValueIds& invariants() const { return invariants_; }

  ValueIds rewrite(const Program& program, std::span<const Placed> arguments,
                   std::span<const ValueId> outputs) {
    const std::vector<bool> needed = live_values(program, outputs);
    std::map<ValueId, std::vector<bool>> used_results = find_used_results(program, needed);
    std::map<ValueId, ValueIds> loop_results;
    std::vector<Placed> placed(program.size());
    for (ValueId value = 0; value < program.size(); ++value) {
      if (!needed[value]) continue;
      const auto& [operation, type, operands] = program[value];
      if (operation.primitive == Primitive::Input) {
        placed[value] = arguments[operation.bits];
        continue;
      }
      if (operation.primitive == Primitive::Result && loop_results.contains(operands[0])) {
        placed[value] = {loop_results[operands[0]][operation.bits], placed[operands[0]].is_outside};
        continue;
      }
      const bool is_outside = moves_out(program[value], placed);
      ValueIds moved;
      for (const ValueId operand : operands) {
        moved.push_back(is_outside ? placed[operand].value : inside(placed[operand]));
      }
      ProgramBuilder& home = is_outside ? *outer_ : builder_;
      placed[value].is_outside = is_outside;
      if (operation.primitive == Primitive::Loop) {
        loop_results[value] = add_loop(home, operation, moved, used_results[value]);
      } else {
        placed[value].value = add_simplified(home, {operation, type, std::move(moved)});
      }
    }
    ValueIds results;
    for (const ValueId output : outputs) results.push_back(inside(placed[output]));
    return results;
  }

 private:
  static std::map<ValueId, std::vector<bool>> find_used_results(const Program& program,
                                                                const std::vector<bool>& needed) {
    std::map<ValueId, std::vector<bool>> used;
    for (ValueId value = 0; value < program.size(); ++value) {
      if (!needed[value] || program[value].primitive() != Primitive::Result) continue;
      const ValueId source = program[value].operands[0];
      used[source].resize(program[source].operation.result_types().size());
      used[source][program[value].operation.bits] = true;
    }
    return used;
  }

  bool moves_out(const Instruction& instruction, const std::vector<Placed>& placed) const {
    const Primitive primitive = instruction.primitive();
    const bool is_free = is_view(primitive) || instruction.operands.empty();
    return outer_ != nullptr &&
           (is_free || primitive == Primitive::Result || instruction.type.size() <= hoist_limit_) &&
           std::ranges::all_of(instruction.operands,
                               [&](ValueId operand) { return placed[operand].is_outside; });
  }

  // Views of an outer value are rebuilt inside, over an input for the value itself.
  ValueId inside(Placed placed) {
    if (!placed.is_outside) return placed.value;
    ValueIds views;
    ValueId source = placed.value;
    for (; is_view((*outer_)[source].primitive()); source = (*outer_)[source].operands[0]) {
      views.push_back(source);
    }
    ValueId value = import_source(source);
    for (; !views.empty(); views.pop_back()) {
      const Instruction& view = (*outer_)[views.back()];
      value = builder_.add({view.operation, view.type, {value}});
    }
    return value;
  }

  ValueId import_source(ValueId source) {
    const Instruction& instruction = (*outer_)[source];
    if (instruction.primitive() == Primitive::Constant ||
        instruction.primitive() == Primitive::Iota) {
      return builder_.add(instruction);
    }
    const auto [entry, is_new] = imported_.try_emplace(source);
    if (is_new) {
      entry->second = builder_.input(instruction.type);
      invariants_.push_back(source);
    }
    return entry->second;
  }

  ProgramBuilder& builder_;
  ProgramBuilder* outer_ = nullptr;
  std::int64_t hoist_limit_ = 0;
  std::map<ValueId, ValueId> imported_;
  ValueIds invariants_;
};

// Returns the loop's results; those that are not `used` are meaningless.
ValueIds add_loop(ProgramBuilder& outer, const Operation& loop, const ValueIds& operands,
                  const std::vector<bool>& used) {
  const Program& body = loop.body();
  const auto* first_carry = operands.begin() + kFirstCarryOperand;
  ValueIds results(first_carry, first_carry + body.outputs.size());
  if (runs_at_most(outer, operands, 0)) return results;
  if (runs_at_most(outer, operands, 1) && !loop.stops_early()) {
    std::vector<Placed> arguments = {{operands[0]}};
    for (const ValueId each : std::span(first_carry, operands.end())) arguments.push_back({each});
    return Rewriter(outer).rewrite(body, arguments, body.outputs);
  }

  std::int64_t hoist_limit = kAlwaysHoistedSize;
  for (const ValueId each : operands) hoist_limit = std::max(hoist_limit, outer.type(each).size());
  ProgramBuilder builder;
  Rewriter inner(builder, outer, hoist_limit);
  std::vector<Placed> arguments = {{builder.input({.dtype = DType::Int64})}};
  for (const ValueId each : std::span(first_carry, operands.end()))
    arguments.push_back({each, true});

  const std::vector<bool> needed = needed_carries(loop, used);
  std::vector<std::size_t> kept;
  ValueIds new_operands = {operands[0], operands[1]};
  ValueIds outputs;
  for (std::size_t carry = 0; carry < needed.size(); ++carry) {
    const Type& type = loop.result_types()[carry];
    const bool changes = body.outputs[carry] != body.inputs[kFirstCarryInput + carry];
    const bool is_flag = carry == 0 && loop.stops_early();
    if (!is_flag && (!needed[carry] || !changes || type.size() == 0)) continue;
    arguments[kFirstCarryInput + carry] = {builder.input(type)};
    kept.push_back(carry);
    new_operands.push_back(results[carry]);
    outputs.push_back(body.outputs[carry]);
  }
  if (kept.empty()) return results;

  const ProgramPtr new_body = builder.finish(inner.rewrite(body, arguments, outputs));
  new_operands.append(inner.invariants().begin(), inner.invariants().end());
  const ValueId source = outer.add({with_body(loop, new_body), {}, new_operands});
  for (std::size_t i = 0; i < kept.size(); ++i) results[kept[i]] = outer.result(source, i);
  return results;
}

}  // namespace

ProgramPtr simplify(const Program& program) {
  ProgramBuilder builder;
  std::vector<Placed> arguments;
  arguments.reserve(program.inputs.size());
  for (const ValueId input : program.inputs) {
    arguments.push_back({builder.input(program.type(input))});
  }
  return builder.finish(Rewriter(builder).rewrite(program, arguments, program.outputs));
}

}  // namespace frit::compiler
