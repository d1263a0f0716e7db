#include "passes/follow_nans.h"

#include <algorithm>

#include "base/shape_math.h"
#include "base/text.h"
#include "graph/origin.h"
#include "graph/rewriter.h"

// Each float gets a blame: an Int64 that is kNoFault unless the float is a NaN. Otherwise it is
// minus the time at which that was made, above a description. So the greatest is the earliest.
namespace frit::compiler {
namespace {

using namespace graph;

// A description is a text's number, and then one bit for whether the NaN was given.
constexpr int kDescriptionBits = 22;
constexpr std::int64_t kTick = std::int64_t{1} << kDescriptionBits;

Type blame_type(const Type& type) { return {.dtype = DType::Int64, .shape = type.shape}; }

// A value of the new program, and its blame if it can have one.
struct Blamed {
  ValueId value = kNoValue;
  ValueId blame = kNoValue;
};
using BlamedList = std::vector<Blamed>;

class Follower {
 public:
  ProgramPtr checked(const Program& program) {
    BlamedList arguments;
    for (const ValueId input : builder_.inputs_like(program)) arguments.push_back({input});
    clock_ = builder_.index(0);
    const BlamedList results = follow(program, arguments);
    ++ticks_;
    ValueIds outputs;
    for (const Blamed& result : results)
      outputs.push_back(check(result, program[program.outputs[outputs.size()]].operation));
    return builder_.finish(outputs);
  }

 private:
  static ValueIds arranged(std::span<const Blamed> all, std::size_t split, ValueId clock) {
    ValueIds list;
    const auto append = [&](std::span<const Blamed> part) {
      for (const Blamed& each : part) list.push_back(each.value);
      for (const Blamed& each : part) {
        if (each.blame != kNoValue) list.push_back(each.blame);
      }
    };
    append(all.first(split));
    list.push_back(clock);
    append(all.subspan(split));
    return list;
  }

  BlamedList follow(const Program& program, const BlamedList& arguments) {
    return translate_call(program, arguments, [&](ValueId value, const BlamedList& operands) {
      const Operation& operation = program[value].operation;
      const Type& type = program.type(value);
      ++ticks_;
      if (operation.primitive == Primitive::Call) return follow(operation.body(), operands);
      if (operation.primitive == Primitive::Library) return add_library(operation, operands);
      if (has_body(operation.primitive)) return add_control(operation, operands);
      Blamed result{copy(operation, type, operands)};
      if (is_float(type.dtype) || operation.scalar == ScalarOp::Bitcast)
        result.blame = blame_of(operation, result.value, operands);
      return BlamedList{result};
    });
  }

  ValueId copy(Operation operation, const Type& type, const BlamedList& operands) {
    operation.origin = 0;
    ValueIds values;
    for (const Blamed& operand : operands) values.push_back(operand.value);
    return builder_.add({std::move(operation), type, std::move(values)});
  }

  ValueId none() { return builder_.index(kNoFault); }
  ValueId is_nan(ValueId x) { return builder_.elementwise(ScalarOp::NotEqual, {x, x}); }
  bool holds_floats(const Blamed& x) const { return is_float(builder_.type(x.value).dtype); }

  ValueId in_full(const Blamed& x) {
    if (x.blame != kNoValue) return x.blame;
    return builder_.filled(blame_type(builder_.type(x.value)), to_bits(kNoFault));
  }

  ValueId now(std::int64_t description) {
    const ValueId offset = builder_.index(description - (ticks_ * kTick));
    return builder_.elementwise(ScalarOp::Add, {clock_, offset});
  }

  // Blames `operation` for the NaNs in `x.value` that have no blame yet.
  ValueId settled(const Blamed& x, const Operation& operation, bool was_given) {
    const std::string place =
        operation.origin != 0 ? origin_text(operation.origin) : "before the debugging began";
    const Origin text = origin_of(concat(display_name(operation), " ", place));
    ValueId blame = now((2 * std::int64_t{text}) + (was_given ? 1 : 0));
    if (x.blame != kNoValue) blame = builder_.elementwise(ScalarOp::Maximum, {x.blame, blame});
    return builder_.elementwise(ScalarOp::Select, {is_nan(x.value), blame, none()});
  }

  // The operation on the blames of its floats.
  ValueId on_blames(Operation operation, ValueId result, BlamedList operands) {
    for (Blamed& operand : operands) {
      if (holds_floats(operand)) operand.value = settled(operand, operation, true);
    }
    if (operation.combine != Combine::Replace) operation.combine = Combine::Maximum;
    return copy(operation, blame_type(builder_.type(result)), operands);
  }

  ValueId earliest_of(const Operation& operation, const BlamedList& operands, bool as_scalar) {
    ValueId earliest = none();
    for (const Blamed& operand : operands) {
      if (!holds_floats(operand)) continue;
      ValueId blame = settled(operand, operation, true);
      if (as_scalar) blame = builder_.reduce_all(Combine::Maximum, blame);
      earliest = builder_.elementwise(ScalarOp::Maximum, {earliest, blame});
    }
    return earliest;
  }

  ValueId blame_of(const Operation& operation, ValueId result, BlamedList operands) {
    const Primitive primitive = operation.primitive;
    if (operands.empty()) return kNoValue;
    // `stop_gradient` is a round trip through an integer.
    if (primitive == Primitive::Check || operation.scalar == ScalarOp::Bitcast)
      return operands[0].blame;
    if (is_view(primitive)) {
      if (operands[0].blame == kNoValue) return kNoValue;
      return copy(operation, blame_type(builder_.type(result)), {{operands[0].blame}});
    }
    const bool mixes = primitive == Primitive::Elementwise && operation.scalar != ScalarOp::Select;
    const ValueId inherited = mixes ? earliest_of(operation, operands, false)
                                    : on_blames(operation, result, std::move(operands));
    const bool computes = mixes || operation.combine != Combine::Replace;
    return computes ? settled({result, inherited}, operation, false) : inherited;
  }

  BlamedList add_library(const Operation& operation, const BlamedList& operands) {
    const ValueId call = copy(operation, {}, operands);
    const ValueId inherited = earliest_of(operation, operands, true);
    BlamedList results;
    for (std::size_t i = 0; i < operation.result_types().size(); ++i) {
      Blamed& result = results.emplace_back(Blamed{builder_.result(call, i)});
      if (holds_floats(result)) result.blame = settled({result.value, inherited}, operation, false);
    }
    return results;
  }

  // Its further inputs are the blames and the clock. All the carries' come after the old carries,
  // and the invariants' come last. With `has_mask`, the last operand stands for the condition.
  ProgramPtr follow_body(const Program& body, std::span<const Blamed> operands, bool has_mask) {
    Follower inner;
    BlamedList inputs;
    for (const auto& [value, blame] : operands) {
      const Type& type = builder_.type(value);
      Blamed& input = inputs.emplace_back(Blamed{inner.builder_.input(type)});
      if (blame != kNoValue) input.blame = inner.builder_.input(blame_type(type));
    }
    inner.clock_ = inner.builder_.input({.dtype = DType::Int64});
    const std::size_t count = body.outputs.size();
    const ValueIds parameters = arranged(inputs, kFirstCarryInput + count, inner.clock_);
    if (has_mask) inputs[0] = inputs.back();
    inputs.resize(body.inputs.size());
    BlamedList outputs = inner.follow(body, inputs);
    for (Blamed& output : outputs)
      output.blame = inner.holds_floats(output) ? inner.in_full(output) : kNoValue;
    return inner.builder_.finish(parameters, arranged(outputs, count, inner.now(0)));
  }

  // The members of a batch share the clock, so the new Loop or If is not masked.
  BlamedList add_control(const Operation& control, BlamedList operands) {
    const BodyLayout layout(control);
    const std::size_t first_invariant = layout.first_operand + layout.carry_count;
    for (std::size_t i = 0; i < operands.size(); ++i) {
      Blamed& operand = operands[i];
      if (!holds_floats(operand)) {
        operand.blame = kNoValue;
      } else if (i < first_invariant) {
        operand.blame = in_full(operand);
      }
    }
    const bool has_mask = builder_.type(operands[0].value).rank() > 0;
    if (has_mask) {
      operands.push_back({operands[0].value});
      operands[0].value = builder_.reduce_all(Combine::Maximum, operands[0].value);
    }
    const ProgramPtr body =
        follow_body(control.body(), std::span(operands).subspan(layout.operand_of(0)), has_mask);
    const Operation operation = control.primitive == Primitive::If
                                    ? if_operation(body)
                                    : loop_operation(body, {.stops_early = control.stops_early()});
    const ValueIds all =
        builder_.add_results({operation, {}, arranged(operands, first_invariant, now(0))});
    BlamedList results;
    std::size_t further = layout.carry_count;
    for (std::size_t i = 0; i < layout.carry_count; ++i)
      results.push_back({all[i], holds_floats({all[i]}) ? all[further++] : kNoValue});
    clock_ = all[further];
    return results;
  }

  ValueId check(const Blamed& output, const Operation& source) {
    if (!holds_floats(output) || source.origin == 0) return output.value;
    const ValueId faults = settled(output, source, true);
    return builder_.add({check_operation({.kind = ErrorKind::NotANumber}),
                         builder_.type(output.value),
                         {output.value, faults}});
  }

  ProgramBuilder builder_;
  /// Minus the time is `clock_`, less `ticks_` ticks.
  ValueId clock_ = kNoValue;
  std::int64_t ticks_ = 0;
};

}  // namespace

ProgramPtr follow_nans(const ProgramPtr& program) {
  const auto has_origin = [](const Instruction& each) { return each.operation.origin != 0; };
  if (std::ranges::none_of(program->instructions, has_origin)) return program;
  return Follower().checked(*program);
}

bool was_given_nan(std::int64_t fault) { return (fault & 1) != 0; }

Error nan_error(std::int64_t fault) {
  const std::string text = origin_text(static_cast<Origin>((fault & (kTick - 1)) / 2));
  return {ErrorKind::NotANumber,
          concat(was_given_nan(fault) ? "debug_nans: a NaN was already in the data given to "
                                      : "debug_nans: the first NaN was made by ",
                 text)};
}

}  // namespace frit::compiler
