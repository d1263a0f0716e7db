#include "transforms/autodiff/smooth_kinks.h"

#include <algorithm>
#include <array>
#include <numbers>

#include "transforms/autodiff/zeros.h"

namespace frit::transforms {
namespace {

using graph::Instruction;

// The side of a kink is found through this many operations before it.
constexpr int kMostOrientedSteps = 6;

// Each kink leaves its point in the same sense on one branch, and in the other on the next. The
// first two branches follow the first axis of a `hypot`, and the others its second.
constexpr int kLineBranches = 2;
constexpr int kPlaneBranches = 4;

// How a value depends on kinks through rearrangements, sums and elementwise operations.
struct Kink {
  bool has_magnitude = false;
  bool has_sign = false;
  bool has_plane = false;

  bool exists() const { return has_magnitude || has_sign; }
  bool has_both() const { return has_magnitude && has_sign; }
  int branches() const { return has_plane ? kPlaneBranches : kLineBranches; }
};

// That of `abs`, or one of the two of `hypot`.
bool is_slope(const Instruction& instruction) {
  return instruction.computes(ScalarOp::Select) && instruction.operation.mark() == Mark::SlopeOfAbs;
}

// `vmap` puts views between the parts of a slope. Slices are not among them.
ValueId without_views(const Program& program, ValueId value) {
  while (graph::is_view(program[value].primitive()) &&
         program[value].primitive() != Primitive::Slice)
    value = program[value].operands[0];
  return value;
}

// What an instruction is to a kink.
struct Role {
  enum class Kind : std::uint8_t { None, Magnitude, Sign };

  Kind kind = Kind::None;
  /// The operand of `abs`, or the coordinate that a slope of `hypot` is for.
  ValueId x = 0;
  /// The result of `hypot`, if that is the kink.
  ValueId radius = graph::kNoValue;
  int axis = 0;
};

class KinkFinder {
 public:
  KinkFinder(const Program& program, std::span<const Facts> facts)
      : program_(program), facts_(facts), roles_(program.size()), kinks_(program.size()) {
    for (ValueId value = 0; value < program.size(); ++value) {
      if (!facts[value].moves || !is_float(program.type(value).dtype)) continue;
      roles_[value] = find_role(value);
      kinks_[value] = find_kink(value);
    }
  }

  const Role& role(ValueId value) const { return roles_[value]; }
  const Kink& kink(ValueId value) const { return kinks_[value]; }
  bool has_work() const { return std::ranges::any_of(kinks_, &Kink::has_both); }

 private:
  Role find_role(ValueId value) const {
    const Instruction& instruction = program_[value];
    const auto& operands = instruction.operands;
    if (instruction.computes(ScalarOp::Abs)) return {Role::Kind::Magnitude, operands[0]};
    if (instruction.computes(ScalarOp::Hypot)) {
      const bool follows_plane = kinks_[operands[0]].has_plane || kinks_[operands[1]].has_plane;
      if (follows_plane || facts_[value].sign == Sign::Positive) return {};
      return {Role::Kind::Magnitude, operands[0], value};
    }
    if (!is_slope(instruction)) return {};
    const Instruction& quotient = program_[without_views(program_, operands[2])];
    if (quotient.computes(ScalarOp::Divide)) return role_of_direction(quotient);
    const Instruction& test = program_[operands[0]];
    return test.computes(ScalarOp::Less) ? Role{Role::Kind::Sign, test.operands[1]} : Role{};
  }

  Role role_of_direction(const Instruction& quotient) const {
    const ValueId x = quotient.operands[0];
    const ValueId radius = without_views(program_, quotient.operands[1]);
    if (roles_[radius].kind != Role::Kind::Magnitude) return {};
    const bool is_first = without_views(program_, x) == without_views(program_, roles_[radius].x) &&
                          (x == roles_[radius].x || x != program_[radius].operands[1]);
    return {Role::Kind::Sign, x, quotient.operands[1], is_first ? 0 : 1};
  }

  Kink find_kink(ValueId value) const {
    const auto& [operation, type, operands] = program_[value];
    if (graph::is_view(operation.primitive) || operation.primitive == Primitive::Gather)
      return kinks_[operands[0]];
    if (operation.primitive == Primitive::Reduce && operation.combine == Combine::Add)
      return kinks_[operands[0]].has_plane ? Kink{} : kinks_[operands[0]];
    const bool joins = operation.primitive == Primitive::Concatenate ||
                       operation.primitive == Primitive::UpdateSlice;
    if (operation.primitive != Primitive::Elementwise && !joins) return {};
    const Role& role = roles_[value];
    const bool is_plane = role.radius != graph::kNoValue;
    // The sign of a square is 1 on both sides, which the plain derivative does not see either.
    const bool is_one_sided =
        role.kind == Role::Kind::Sign && !is_plane && facts_[role.x].sign != Sign::Any;
    Kink result{role.kind == Role::Kind::Magnitude || is_one_sided, role.kind == Role::Kind::Sign,
                is_plane};
    for (const ValueId operand : operands) {
      result.has_magnitude |= kinks_[operand].has_magnitude;
      result.has_sign |= kinks_[operand].has_sign;
      result.has_plane |= kinks_[operand].has_plane;
    }
    return result;
  }

  const Program& program_;
  std::span<const Facts> facts_;
  std::vector<Role> roles_;
  std::vector<Kink> kinks_;
};

class KinkRewriter {
 public:
  KinkRewriter(const Program& source, std::span<const Facts> facts, KinkFinder found)
      : source_(source), facts_(facts), found_(std::move(found)), versions_(source.size()) {}

  graph::ProgramPtr run() && {
    for (const ValueId input : source_.inputs)
      versions_[input].plain = target_.input(source_.type(input));
    const auto rule = [&](ValueId value, const VersionsList&) {
      VersionsList results;
      for (const ValueId plain : target_.add_results(copied(value, std::nullopt)))
        results.push_back({.plain = plain});
      if (!found_.kink(value).exists()) return results;
      versions_[value] = results[0];
      for (int i = 0; i < found_.kink(value).branches(); ++i)
        results[0].branches[i] = make_branch(value, i);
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
    /// With x or -x in place of |x| where that is 0.
    std::array<ValueId, kPlaneBranches> branches = {};
    std::optional<ValueId> smooth;
  };
  using VersionsList = SmallVector<Versions, 3>;

  ValueId add(ScalarOp op, const graph::ValueIds& operands, std::optional<DType> dtype = {}) {
    return target_.elementwise(op, operands, dtype);
  }

  ValueId is_zero(ValueId x) { return add(ScalarOp::Equal, {x, target_.number(x, 0)}); }

  ValueId on_branch(ValueId value, int branch) const {
    const Kink& kink = found_.kink(value);
    return kink.exists() ? versions_[value].branches[branch % kink.branches()]
                         : versions_[value].plain;
  }

  Instruction copied(ValueId value, std::optional<int> branch) {
    Instruction instruction = source_[value];
    for (ValueId& operand : instruction.operands) {
      if (!found_.kink(value).exists())
        operand = smooth(operand);
      else
        operand = branch ? on_branch(operand, *branch) : versions_[operand].plain;
    }
    return instruction;
  }

  // `sense`, times a number with the sign of the value's slope in what it is a function of. So the
  // kinks of x and of -2 x take their sides together.
  ValueId oriented(ValueId value, ValueId sense, int depth = kMostOrientedSteps) {
    using enum ScalarOp;
    const auto& [operation, type, operands] = source_[value];
    if (depth == 0 || operation.primitive != Primitive::Elementwise) return sense;
    const ScalarOp op = operation.scalar;
    if (op == Negate) return oriented(operands[0], add(Negate, {sense}), depth - 1);
    const bool is_arithmetic = op == Add || op == Subtract || op == Multiply || op == Divide;
    if (!is_arithmetic) return oriented_through_function(value, sense, depth);
    if (facts_[operands[0]].moves && facts_[operands[1]].moves) return sense;
    const std::size_t own = facts_[operands[0]].moves ? 0 : 1;
    if (own == 1 && (op == Subtract || op == Divide)) sense = add(Negate, {sense});
    if (op == Multiply || op == Divide) sense = turned(sense, versions_[operands[1 - own]].plain);
    return oriented(operands[own], sense, depth - 1);
  }

  ValueId oriented_through_function(ValueId value, ValueId sense, int depth) {
    using enum ScalarOp;
    constexpr std::array kRising = {Sin,   Tan, Asin,  Atan, Sinh,  Tanh, Asinh,
                                    Atanh, Exp, Expm1, Log,  Log1p, Erf};
    const Instruction& instruction = source_[value];
    const bool rises = std::ranges::count(kRising, instruction.operation.scalar) > 0;
    return rises ? oriented(instruction.operands[0], sense, depth - 1) : sense;
  }

  ValueId turned(ValueId sense, ValueId factor) {
    using enum ScalarOp;
    return add(Select,
               {add(Less, {factor, target_.number(factor, 0)}), add(Negate, {sense}), sense});
  }

  // The slope of the magnitude in x. With sqrt(2) on each axis, the mean over both has the second
  // derivatives of a function of the squared radius.
  ValueId slope_on_branch(ValueId x, bool is_plane, int branch) {
    const ValueId like = versions_[x].plain;
    if (!is_plane && facts_[x].sign != Sign::Any) return target_.number(like, 1);
    const double size = is_plane ? std::numbers::sqrt2 : 1;
    return oriented(x, target_.number(like, branch % 2 == 0 ? size : -size));
  }

  ValueId make_branch(ValueId value, int branch) {
    using enum ScalarOp;
    const Instruction& instruction = source_[value];
    const ValueId copy = target_.add(copied(value, branch));
    if (singularity_of(instruction, 0, facts_) > Singularity::Pole) {
      // At 0 the branches of a root may be infinitely steep where their mean is not.
      return add(Select,
                 {is_zero(versions_[instruction.operands[0]].plain), versions_[value].plain, copy});
    }
    const Role& role = found_.role(value);
    if (role.kind == Role::Kind::None) return copy;
    const bool is_plane = role.radius != graph::kNoValue;
    const int axis = is_plane ? branch / kLineBranches : 0;
    if (role.kind == Role::Kind::Magnitude) {
      const ValueId x = instruction.operands[axis];
      const ValueId line =
          add(Multiply, {slope_on_branch(x, is_plane, branch), on_branch(x, branch)});
      return add(Select, {is_zero(copy), line, copy});
    }
    const ValueId slope =
        axis == role.axis ? slope_on_branch(role.x, is_plane, branch) : target_.number(copy, 0);
    return add(Select, {is_zero(on_branch(is_plane ? role.radius : role.x, branch)), slope, copy});
  }

  ValueId without_derivative(ValueId value) {
    const DType dtype = target_.type(value).dtype;
    const DType bits = integer_dtype(item_size(dtype), false);
    return add(ScalarOp::Bitcast, {add(ScalarOp::Bitcast, {value}, bits)}, dtype);
  }

  ValueId smooth(ValueId value) {
    using enum ScalarOp;
    Versions& own = versions_[value];
    const Kink& kink = found_.kink(value);
    if (!kink.has_both()) return own.plain;
    if (own.smooth) return *own.smooth;
    ValueId sum = add(Add, {own.branches[0], own.branches[1]});
    if (kink.has_plane) sum = add(Add, {sum, add(Add, {own.branches[2], own.branches[3]})});
    const ValueId mean = add(Multiply, {sum, target_.number(sum, 1.0 / kink.branches())});
    // This is 0 if the mean is finite, and has its derivatives with the other sign.
    const ValueId change = add(Subtract, {without_derivative(mean), mean});
    own.smooth = add(Select, {is_zero(change),
                              add(Subtract, {without_derivative(own.plain), change}), own.plain});
    return *own.smooth;
  }

  const Program& source_;
  std::span<const Facts> facts_;
  KinkFinder found_;
  std::vector<Versions> versions_;
  graph::ProgramBuilder target_{graph::Sharing::None};
};

}  // namespace

graph::ProgramPtr with_smooth_kinks(const Program& program, std::span<const Facts> facts) {
  if (std::ranges::none_of(program.instructions, is_slope)) return nullptr;
  KinkFinder found(program, facts);
  return found.has_work() ? KinkRewriter(program, facts, std::move(found)).run() : nullptr;
}

}  // namespace frit::transforms
