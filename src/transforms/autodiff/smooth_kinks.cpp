#include "transforms/autodiff/smooth_kinks.h"

#include <algorithm>

#include "transforms/autodiff/zeros.h"

namespace frit::transforms {
namespace {

using graph::Instruction;

// How a value depends on one x through views and elementwise operations. A value that depends on
// several follows one of them, so the program grows by a constant factor.
struct Kink {
  ValueId x = 0;
  bool has_magnitude = false;
  bool has_sign = false;

  bool exists() const { return has_magnitude || has_sign; }
  bool has_both() const { return has_magnitude && has_sign; }
};

bool is_slope_of_abs(const Instruction& instruction) {
  return instruction.computes(ScalarOp::Select) && instruction.operation.mark() == Mark::SlopeOfAbs;
}

bool starts_kink(const Instruction& instruction) {
  return instruction.computes(ScalarOp::Abs) || is_slope_of_abs(instruction);
}

Kink derive_kink(const Program& program, const Instruction& instruction,
                 std::span<const Kink> kinks) {
  const auto& [operation, type, operands] = instruction;
  if (graph::is_view(operation.primitive)) return kinks[operands[0]];
  if (operation.primitive != Primitive::Elementwise || !is_float(type.dtype)) return {};
  if (operation.scalar == ScalarOp::Abs) return {.x = operands[0], .has_magnitude = true};
  if (is_slope_of_abs(instruction))
    return {.x = program[operands[0]].operands[1], .has_sign = true};
  Kink result;
  // A factor that has both already is a tangent or a cotangent, on its way to the next kink.
  for (const ValueId operand : operands) {
    const Kink& own = kinks[operand];
    if (own.exists() && (!result.exists() || (result.has_both() && !own.has_both()))) result = own;
  }
  for (const ValueId operand : operands) {
    if (kinks[operand].x != result.x) continue;
    result.has_magnitude |= kinks[operand].has_magnitude;
    result.has_sign |= kinks[operand].has_sign;
  }
  return result;
}

class KinkRewriter {
 public:
  KinkRewriter(const Program& source, std::span<const Facts> facts, std::vector<Kink> kinks)
      : source_(source), facts_(facts), kinks_(std::move(kinks)), versions_(source.size()) {}

  graph::ProgramPtr run() && {
    for (const ValueId input : source_.inputs)
      versions_[input].plain = target_.input(source_.type(input));
    const auto rule = [&](ValueId value, const VersionsList&) {
      VersionsList results;
      for (const ValueId plain : target_.add_results(copied(value, &Versions::plain)))
        results.push_back({.plain = plain});
      if (!kinks_[value].exists()) return results;
      versions_[value] = results[0];
      results[0].right = branch(value, &Versions::right, 1);
      results[0].left = branch(value, &Versions::left, -1);
      return results;
    };
    graph::translate<VersionsList>(source_, versions_, rule);
    graph::ValueIds outputs;
    for (const ValueId output : source_.outputs) outputs.push_back(smooth(output));
    return target_.finish(outputs);
  }

 private:
  struct Versions {
    ValueId plain = 0;
    /// With x in place of |x| where that is 0, and with -x.
    ValueId right = 0;
    ValueId left = 0;
    std::optional<ValueId> smooth;
  };
  using VersionsList = SmallVector<Versions, 3>;

  ValueId add(ScalarOp op, const graph::ValueIds& operands, std::optional<DType> dtype = {}) {
    return target_.elementwise(op, operands, dtype);
  }

  ValueId is_zero(ValueId x) { return add(ScalarOp::Equal, {x, target_.number(x, 0)}); }

  Instruction copied(ValueId value, ValueId Versions::* version) {
    Instruction instruction = source_[value];
    const Kink& kink = kinks_[value];
    for (ValueId& operand : instruction.operands) {
      const bool continues =
          kink.exists() && kinks_[operand].exists() && kinks_[operand].x == kink.x;
      operand = continues ? versions_[operand].*version : smooth(operand);
    }
    return instruction;
  }

  ValueId branch(ValueId value, ValueId Versions::* version, double sign) {
    const Instruction& instruction = source_[value];
    if (singularity_of(instruction, 0, facts_) > Singularity::Pole) {
      // At 0 the branches of a root may be infinitely steep where their mean is not.
      return add(ScalarOp::Select, {is_zero(versions_[instruction.operands[0]].plain),
                                    versions_[value].plain, target_.add(copied(value, version))});
    }
    if (!starts_kink(instruction)) return target_.add(copied(value, version));
    const ValueId x = smooth(kinks_[value].x);
    const ValueId slope = target_.number(x, sign);
    return add(ScalarOp::Select,
               {is_zero(x), kinks_[value].has_sign ? slope : add(ScalarOp::Multiply, {slope, x}),
                versions_[value].plain});
  }

  ValueId without_derivative(ValueId value) {
    const DType dtype = target_.type(value).dtype;
    const DType bits = integer_dtype(item_size(dtype), false);
    return add(ScalarOp::Bitcast, {add(ScalarOp::Bitcast, {value}, bits)}, dtype);
  }

  ValueId smooth(ValueId value) {
    using enum ScalarOp;
    Versions& own = versions_[value];
    if (!kinks_[value].has_both()) return own.plain;
    if (own.smooth) return *own.smooth;
    const ValueId mean =
        add(Multiply, {add(Add, {own.right, own.left}), target_.number(own.plain, 0.5)});
    // This is 0 if the mean is finite, and has its derivatives with the other sign.
    const ValueId change = add(Subtract, {without_derivative(mean), mean});
    own.smooth = add(Select, {is_zero(change),
                              add(Subtract, {without_derivative(own.plain), change}), own.plain});
    return *own.smooth;
  }

  const Program& source_;
  std::span<const Facts> facts_;
  std::vector<Kink> kinks_;
  std::vector<Versions> versions_;
  graph::ProgramBuilder target_{graph::Sharing::None};
};

}  // namespace

graph::ProgramPtr with_smooth_kinks(const Program& program, std::span<const Facts> facts) {
  if (std::ranges::none_of(program.instructions, is_slope_of_abs)) return nullptr;
  std::vector<Kink> kinks(program.size());
  for (ValueId value = 0; value < program.size(); ++value) {
    if (facts[value].moves) kinks[value] = derive_kink(program, program[value], kinks);
  }
  if (std::ranges::none_of(kinks, &Kink::has_both)) return nullptr;
  return KinkRewriter(program, facts, std::move(kinks)).run();
}

}  // namespace frit::transforms
