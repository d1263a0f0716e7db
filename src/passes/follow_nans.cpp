#include "passes/follow_nans.h"

#include <algorithm>
#include <map>

#include "base/shape_math.h"
#include "base/text.h"
#include "graph/origin.h"
#include "passes/program_builder.h"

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
  explicit Follower(const Program& program) : program_(program), values_(program.size()) {}

  ProgramPtr checked() {
    for (const ValueId input : program_.inputs) add_input(input, false);
    clock_ = builder_.index(0);
    add_instructions();
    ++ticks_;
    ValueIds outputs;
    for (const ValueId output : program_.outputs) outputs.push_back(check(output));
    return builder_.finish(outputs);
  }

  // Its further inputs are the blames that `has_blame` marks and the clock. All the carries' come
  // after the old carries, and the invariants' come last.
  ProgramPtr as_body(const std::vector<bool>& has_blame) {
    const std::size_t first_invariant = kFirstCarryInput + program_.outputs.size();
    for (std::size_t i = 0; i < has_blame.size(); ++i) add_input(program_.inputs[i], has_blame[i]);
    clock_ = builder_.input({.dtype = DType::Int64});
    const ValueIds inputs = arranged(look_up(program_.inputs), first_invariant, clock_);
    add_instructions();
    BlamedList outputs = look_up(program_.outputs);
    for (std::size_t i = 0; i < outputs.size(); ++i)
      outputs[i].blame = has_blame[kFirstCarryInput + i] ? in_full(outputs[i]) : kNoValue;
    return builder_.finish(inputs, arranged(outputs, outputs.size(), now(0)));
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

  BlamedList look_up(std::span<const ValueId> old_values) const {
    BlamedList found;
    for (const ValueId value : old_values) found.push_back(values_[value]);
    return found;
  }

  void add_input(ValueId input, bool has_blame) {
    values_[input].value = builder_.input(program_.type(input));
    if (has_blame) values_[input].blame = builder_.input(blame_type(program_.type(input)));
  }

  void add_instructions() {
    std::map<ValueId, BlamedList> results;
    for (ValueId value = 0; value < program_.size(); ++value) {
      const auto& [operation, type, old_operands] = program_[value];
      const BlamedList operands = look_up(old_operands);
      ++ticks_;
      if (operation.primitive == Primitive::Result) {
        values_[value] = results[old_operands[0]][operation.bits];
      } else if (operation.primitive == Primitive::Loop) {
        results[value] = add_loop(operation, operands);
      } else if (operation.primitive == Primitive::Library) {
        results[value] = add_library(operation, operands);
      } else if (operation.primitive != Primitive::Input) {
        values_[value].value = copy(operation, type, operands);
        if (is_float(type.dtype) || operation.scalar == ScalarOp::Bitcast)
          values_[value].blame = blame_of(operation, values_[value].value, operands);
      }
    }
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

  BlamedList add_loop(const Operation& loop, BlamedList operands) {
    const std::size_t count = loop.result_types().size();
    const std::size_t first_invariant = kFirstCarryOperand + count;
    std::vector<bool> has_blame = {false};
    for (std::size_t i = 0; i < operands.size(); ++i) {
      Blamed& operand = operands[i];
      if (!holds_floats(operand)) {
        operand.blame = kNoValue;
      } else if (i < first_invariant) {
        operand.blame = in_full(operand);
      }
      if (i >= kFirstCarryOperand) has_blame.push_back(operand.blame != kNoValue);
    }
    const ValueId call =
        builder_.add({loop_operation(Follower(loop.body()).as_body(has_blame), loop.stops_early()),
                      {},
                      arranged(operands, first_invariant, now(0))});
    BlamedList results;
    std::size_t further = count;
    for (std::size_t i = 0; i < count; ++i) {
      const ValueId blame =
          has_blame[kFirstCarryInput + i] ? builder_.result(call, further++) : kNoValue;
      results.push_back({builder_.result(call, i), blame});
    }
    clock_ = builder_.result(call, further);
    return results;
  }

  ValueId check(ValueId output) {
    const Blamed& x = values_[output];
    if (!holds_floats(x) || program_[output].operation.origin == 0) return x.value;
    const ValueId faults = settled(x, program_[output].operation, true);
    auto details =
        std::make_shared<const Details>(Details{.failure = {.kind = ErrorKind::NotANumber}});
    return builder_.add({{.primitive = Primitive::Check, .details = std::move(details)},
                         program_.type(output),
                         {x.value, faults}});
  }

  const Program& program_;
  ProgramBuilder builder_;
  BlamedList values_;
  /// Minus the time is `clock_`, less `ticks_` ticks.
  ValueId clock_ = kNoValue;
  std::int64_t ticks_ = 0;
};

}  // namespace

ProgramPtr follow_nans(const ProgramPtr& program) {
  const auto has_origin = [](const Instruction& each) { return each.operation.origin != 0; };
  if (std::ranges::none_of(program->instructions, has_origin)) return program;
  return Follower(*program).checked();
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
