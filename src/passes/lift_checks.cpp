#include "passes/lift_checks.h"

#include <algorithm>
#include <unordered_map>

#include "graph/rewriter.h"

namespace frit::compiler {
namespace {

using namespace graph;

struct Lifted {
  ProgramBuilder builder;
  ValueIds outputs;
  std::vector<LiftedCheck> checks;
  /// The faults of each flag.
  std::vector<ValueId> faults;
  std::unordered_map<ValueId, std::size_t> flags;

  ValueId last_faults() const { return faults.empty() ? kNoValue : std::ranges::max(faults); }

  void add_check(const Failure& failure, ValueId site, ValueId value) {
    const Operation& operation = builder[value].operation;
    if (operation.primitive == Primitive::Constant && operation.bits() == to_bits(kNoFault)) return;
    const auto [entry, is_new] = flags.try_emplace(value, faults.size());
    if (is_new) faults.push_back(value);
    checks.push_back({failure, site, entry->second});
  }
};

Lifted lift(const Program& program, bool is_body = true);

ValueId greatest(ProgramBuilder& builder, ValueId faults) {
  return builder.reduce_all(Combine::Maximum, faults);
}

ValueId has_passed(ProgramBuilder& builder, ValueId faults) {
  return builder.elementwise(ScalarOp::Equal, {faults, builder.index(kNoFault)});
}

bool is_unbounded(const ProgramBuilder& builder, const Operation& loop, const ValueIds& operands) {
  return loop.stops_early() && builder[operands[1]].primitive() == Primitive::Constant &&
         builder[operands[1]].operation.bits() == highest(DType::Int64);
}

// A condition that reads past the end of an array might otherwise stay true for ever. Where the
// flag says whether any element of the second carry is true, each element stops on its own.
void stop_at_fault(Lifted& body, ValueId faults) {
  ProgramBuilder& builder = body.builder;
  const Instruction flag = builder[body.outputs[0]];
  const bool is_masked = flag.primitive() == Primitive::Reduce &&
                         flag.operation.combine == Combine::Maximum && body.outputs.size() > 1 &&
                         flag.operands[0] == body.outputs[1];
  ValueId& goes_on = body.outputs[is_masked ? 1 : 0];
  if (builder.type(faults).shape != builder.type(goes_on).shape) faults = greatest(builder, faults);
  goes_on = builder.elementwise(ScalarOp::And, {goes_on, has_passed(builder, faults)});
  if (is_masked) body.outputs[0] = greatest(builder, goes_on);
}

bool is_at_an_end(const Shape& part, const Shape& whole) {
  return part.size() <= whole.size() &&
         (std::equal(part.begin(), part.end(), whole.begin()) ||
          std::equal(part.begin(), part.end(), whole.end() - part.size()));
}

// Copies the body's scalar arithmetic that is the same at every step out of it. Gives the
// outer value of each inner one up to the last faults, or kNoValue.
std::vector<ValueId> hoist_scalars(ProgramBuilder& outer, const Lifted& body,
                                   const Operation& control, const ValueIds& operands) {
  const std::size_t first_invariant = kFirstCarryInput + control.result_types().size();
  std::vector<ValueId> hoisted;
  const ValueId last = body.last_faults();
  for (ValueId value = 0; value <= last; ++value) {
    const auto& [operation, type, inner_operands] = body.builder[value];
    const ValueIds moved = translated(inner_operands, hoisted);
    const bool is_arithmetic =
        operation.primitive == Primitive::Constant || operation.primitive == Primitive::Elementwise;
    ValueId& copy = hoisted.emplace_back(kNoValue);
    if (type.rank() > 0 || std::ranges::count(moved, kNoValue) > 0) continue;
    if (is_arithmetic) {
      copy = outer.add({operation, type, moved});
    } else if (operation.primitive == Primitive::Input && operation.position() >= first_invariant) {
      copy = operands[BodyLayout(control).operand_of(operation.position())];
    }
  }
  return hoisted;
}

ValueId body_runs(ProgramBuilder& builder, const Operation& control, const ValueIds& operands) {
  if (control.primitive == Primitive::If) return greatest(builder, operands[0]);
  const ValueId has_steps = builder.elementwise(ScalarOp::Less, {operands[0], operands[1]});
  if (!control.stops_early()) return has_steps;
  return builder.elementwise(ScalarOp::And, {has_steps, operands[kFirstCarryOperand]});
}

// The faults of a Loop or an If that vary become carries. They keep their shape if it could be that
// of the lanes, because a reduction in the body would stop it from running lane-wise.
ValueIds lift_control(Lifted& outer, ValueId site, const Operation& control, ValueIds operands) {
  Lifted inner = lift(control.body());
  ProgramBuilder& builder = outer.builder;
  const std::vector<ValueId> hoisted = hoist_scalars(builder, inner, control, operands);
  std::vector<Type> lane_types = control.result_types();
  lane_types.push_back(builder.type(operands[0]));
  ValueIds parameters(inner.builder.inputs());
  std::vector<std::size_t> carries;
  for (ValueId faults : inner.faults) {
    const bool varies = hoisted[faults] == kNoValue;
    const Shape shape = inner.builder.type(faults).shape;
    if (std::ranges::none_of(lane_types,
                             [&](const Type& each) { return is_at_an_end(shape, each.shape); })) {
      faults = greatest(inner.builder, faults);
    }
    if (is_unbounded(builder, control, operands)) stop_at_fault(inner, faults);
    const std::size_t carry = carries.emplace_back(inner.outputs.size());
    if (!varies) continue;
    const Type type = inner.builder.type(faults);
    const ValueId so_far = inner.builder.input(type);
    parameters.insert(parameters.begin() + kFirstCarryInput + carry, so_far);
    operands.insert(operands.begin() + BodyLayout(control).first_operand + carry,
                    builder.filled(type, to_bits(kNoFault)));
    inner.outputs.push_back(inner.builder.elementwise(ScalarOp::Maximum, {so_far, faults}));
  }
  ValueIds results = builder.add_results(
      {with_body(control, inner.builder.finish(parameters, inner.outputs)), {}, operands});
  for (const LiftedCheck& check : inner.checks) {
    const ValueId fixed = hoisted[inner.faults[check.flag]];
    outer.add_check(check.failure, site,
                    fixed == kNoValue ? results[carries[check.flag]]
                                      : builder.elementwise(ScalarOp::Select,
                                                            {body_runs(builder, control, operands),
                                                             fixed, builder.index(kNoFault)}));
  }
  return results;
}

// A loop that only its condition ends does not start on the values that a failed check has left.
// Any fault in a body spoils all its results. Elsewhere only those that the loop depends on count.
void hold_back(Lifted& lifted, const Operation& loop, ValueIds& operands,
               const std::vector<bool>& is_cause) {
  ProgramBuilder& builder = lifted.builder;
  const bool has_mask = loop.loop_traits().is_masked;
  ValueId& flag = operands[kFirstCarryOperand];
  std::vector<bool> is_done(lifted.faults.size());
  for (const LiftedCheck& check : lifted.checks) {
    if (is_done[check.flag] || (!is_cause.empty() && !is_cause[check.site])) continue;
    is_done[check.flag] = true;
    ValueId faults = lifted.faults[check.flag];
    const Shape shape = builder.type(faults).shape;
    const bool is_for_lanes =
        has_mask && shape == builder.type(operands[kFirstCarryOperand + 1]).shape;
    // A reduction would keep the loop around this one from running lane-wise.
    if (!is_for_lanes && (has_mask || !shape.empty()) && is_cause.empty()) continue;
    if (!is_for_lanes) faults = greatest(builder, faults);
    ValueId& goes_on = is_for_lanes ? operands[kFirstCarryOperand + 1] : flag;
    goes_on = builder.elementwise(ScalarOp::And, {goes_on, has_passed(builder, faults)});
    if (is_for_lanes) flag = greatest(builder, goes_on);
  }
}

// The checks of a Call's body have the Call as their site.
ValueIds add_program(Lifted& lifted, const Program& program, const ValueIds& arguments,
                     bool is_body, ValueId call = kNoValue) {
  const auto add = [&](ValueId value, ValueIds operands) -> ValueIds {
    const Operation& operation = program[value].operation;
    if (call == kNoValue && !lifted.checks.empty() &&
        is_unbounded(lifted.builder, operation, operands))
      hold_back(lifted, operation, operands,
                is_body ? std::vector<bool>() : live_values(program, {&value, 1}));
    const ValueId site = call == kNoValue ? value : call;
    if (!has_checks(operation))
      return lifted.builder.add_results({operation, program.type(value), operands});
    if (operation.primitive == Primitive::Call)
      return add_program(lifted, operation.body(), operands, is_body, site);
    if (has_body(operation.primitive)) return lift_control(lifted, site, operation, operands);
    lifted.add_check(operation.failure(), site, operands[1]);
    return {operands[0]};
  };
  return translate_call(program, arguments, add, live_values(program));
}

Lifted lift(const Program& program, bool is_body) {
  Lifted lifted;
  lifted.outputs = add_program(lifted, program, lifted.builder.inputs_like(program), is_body);
  return lifted;
}

// For each value up to the last faults.
std::vector<bool> find_scalar_arithmetic(const Lifted& lifted) {
  std::vector<bool> found;
  const ValueId last = lifted.last_faults();
  for (ValueId value = 0; value <= last; ++value) {
    const auto& [operation, type, operands] = lifted.builder[value];
    found.push_back(type.rank() == 0 &&
                    (operands.empty() || operation.primitive == Primitive::Elementwise) &&
                    std::ranges::all_of(operands, [&](ValueId operand) { return found[operand]; }));
  }
  return found;
}

}  // namespace

CheckedProgram lift_checks(const ProgramPtr& program) {
  if (!program->contains(Primitive::Check)) return {.program = program};
  Lifted lifted = lift(*program, false);
  const std::vector<bool> is_scalar = find_scalar_arithmetic(lifted);
  const auto first_scalar = static_cast<std::size_t>(
      std::ranges::count_if(lifted.faults, [&](ValueId faults) { return !is_scalar[faults]; }));
  ValueIds scalar_flags;
  std::vector<std::size_t> positions;
  for (const ValueId faults : lifted.faults) {
    if (is_scalar[faults]) {
      positions.push_back(first_scalar + scalar_flags.size());
      scalar_flags.push_back(faults);
    } else {
      positions.push_back(lifted.outputs.size() - program->outputs.size());
      lifted.outputs.push_back(greatest(lifted.builder, faults));
    }
  }
  for (LiftedCheck& check : lifted.checks) check.flag = positions[check.flag];
  return {.program = lifted.builder.finish(lifted.outputs),
          .scalar_flags = scalar_flags.empty() ? nullptr : lifted.builder.finish(scalar_flags),
          .checks = std::move(lifted.checks)};
}

}  // namespace frit::compiler
