#include "integrate/switch_map.h"

#include <algorithm>

#include "transforms/autodiff/singularities.h"
#include "transforms/control_flow/loop_parts.h"

namespace frit::integrate {
namespace {

using graph::Combine;
using graph::Instruction;
using graph::Primitive;
using graph::Program;
using graph::Routine;
using graph::ScalarOp;
using graph::ValueId;
using transforms::Mask;
using Number = std::optional<double>;

// A loop that breaks out of more steps than this stands for one without a bound.
constexpr double kMostStepsWithBreak = 10'000;
constexpr double kMostSteps = 1e9;
// A sort has a switch for each pair of elements.
constexpr std::int64_t kLongestSort = 1000;

// What is known about the inputs of a program.
struct Inputs {
  Mask depend;
  Mask move;
  std::vector<Number> numbers;
};

bool jumps(const Instruction& instruction) {
  using enum ScalarOp;
  if (instruction.primitive() == Primitive::Library)
    return instruction.operation.routine == Routine::ArgSort;
  if (instruction.primitive() != Primitive::Elementwise) return false;
  switch (instruction.operation.scalar) {
    case Less:
    case LessEqual:
    case Floor:
    case Ceil:
    case Truncate:
    case Round:
    case FloorDivide:
    case Remainder:
    case CopySign: return true;
    case Convert: return is_integer(instruction.type.dtype);
    default: return false;
  }
}

bool bends(const Instruction& instruction) {
  const graph::Operation& operation = instruction.operation;
  if (operation.primitive == Primitive::Library) return operation.routine == Routine::Sort;
  if (operation.primitive == Primitive::Reduce)
    return operation.combine == Combine::Minimum || operation.combine == Combine::Maximum;
  return instruction.computes(ScalarOp::Minimum) || instruction.computes(ScalarOp::Maximum) ||
         instruction.computes(ScalarOp::Abs);
}

class Search {
 public:
  Search(const Program& program, const Inputs& inputs, Watch watch)
      : program_(program),
        watch_(watch),
        depends_(transforms::dependents(program, inputs.depend)),
        moves_(graph::bind_inputs(program, inputs.move)),
        numbers_(graph::bind_inputs(program, inputs.numbers)),
        is_seam_(program.size(), true),
        is_matched_(program.size()) {
    for (ValueId value = 0; value < program.size(); ++value) study(value);
    for (const ValueId output : program.outputs) is_seam_[output] = false;
  }

  SwitchMap map() const {
    SwitchMap found;
    for (ValueId value = 0; value < program_.size(); ++value) {
      const std::int64_t steps = depends_[value] ? steps_of(value) : 0;
      std::int64_t count = 0;
      if (steps > 0) {
        const SwitchMap& body = found.bodies.emplace_back(
            Search(program_[value].operation.body(), body_inputs(value), watch_).map());
        count = steps * body.count;
      } else if (is_watched(value)) {
        count = count_of(value);
      }
      found.counts.push_back(count);
      found.steps.push_back(steps);
      found.count += count;
    }
    return found;
  }

 private:
  static constexpr int kMostDepth = 5;

  bool has_moving_operand(ValueId value) const {
    return std::ranges::any_of(program_[value].operands,
                               [&](ValueId each) { return moves_[each]; });
  }

  void study(ValueId value) {
    const Instruction& instruction = program_[value];
    const auto& [operation, type, operands] = instruction;
    if (operation.primitive == Primitive::Constant)
      numbers_[value] = decode<double>(type.dtype, operation.bits());
    if (!operands.empty()) {
      moves_[value] = has_moving_operand(value) &&
                      (is_float(type.dtype) || graph::has_several_results(operation.primitive));
    }
    for (std::size_t i = 0; i < operands.size(); ++i)
      is_seam_[operands[i]] = is_seam_[operands[i]] && i == 0 && is_continuous_choice(value);
    const bool is_match =
        (instruction.computes(ScalarOp::Equal) || instruction.computes(ScalarOp::NotEqual)) &&
        operands[0] != operands[1];
    if (!is_match) return;
    for (ValueId side : operands) {
      while (graph::is_view(program_[side].primitive())) side = program_[side].operands[0];
      is_matched_[side] = true;
    }
  }

  bool is_watched(ValueId value) const {
    const Instruction& instruction = program_[value];
    if (!depends_[value] || !has_moving_operand(value) ||
        !(jumps(instruction) || bends(instruction)) ||
        !is_float(program_.type(instruction.operands[0]).dtype)) {
      return false;
    }
    if (watch_ == Watch::JumpsAndBends) return true;
    if (bends(instruction)) return is_matched_[value];
    return !is_seam_[value] || instruction.type.dtype != DType::Bool;
  }

  std::int64_t count_of(ValueId value) const {
    const auto& [operation, type, operands] = program_[value];
    if (operation.primitive == Primitive::Elementwise) return type.size();
    const Type& source = program_.type(operands[0]);
    if (operation.primitive == Primitive::Reduce)
      return std::max<std::int64_t>(source.size() - type.size(), 0);
    const std::int64_t length = source.shape[source.rank() + operation.options().axis_from_end];
    return length <= kLongestSort ? source.size() * length : 0;
  }

  // A loop that runs until its data suffice is taken for a solver. Its choices are those of an
  // approximation, and say nothing of the function that it approximates.
  std::int64_t steps_of(ValueId value) const {
    const auto& [operation, type, operands] = program_[value];
    if (!transforms::is_transparent(operation)) return 0;
    if (operation.primitive != Primitive::Loop) return 1;
    const graph::LoopTraits traits = operation.loop_traits();
    if (traits.is_masked || depends_[operands[0]] || depends_[operands[1]]) return 0;
    const Number lower = numbers_[operands[0]];
    const Number upper = numbers_[operands[1]];
    const double steps = lower && upper ? std::max(*upper - *lower, 0.0) : traits.most_steps;
    return steps <= (traits.stops_early ? kMostStepsWithBreak : kMostSteps)
               ? static_cast<std::int64_t>(steps)
               : 0;
  }

  Inputs body_inputs(ValueId value) const {
    const auto& [operation, type, operands] = program_[value];
    const auto inside = [&](const Mask& marked) {
      Mask own;
      for (const ValueId operand : program_[value].operands) own.push_back(marked[operand]);
      return transforms::dependent_body_inputs(program_[value].operation, own);
    };
    const graph::BodyLayout layout(operation);
    std::vector<Number> numbers(layout.first_input + layout.carry_count);
    while (numbers.size() < operation.body().inputs.size())
      numbers.push_back(numbers_[operands[layout.operand_of(numbers.size())]]);
    return {inside(depends_), inside(moves_), numbers};
  }

  bool is_continuous_choice(ValueId value) const {
    if (!program_[value].computes(ScalarOp::Select)) return false;
    const Instruction& test = program_[program_[value].operands[0]];
    if (!test.computes(ScalarOp::Less) && !test.computes(ScalarOp::LessEqual)) return false;
    const std::size_t own = numbers_[test.operands[0]] ? 1 : 0;
    const Number border = numbers_[test.operands[1 - own]];
    return border && number_at(value, test.operands[own], *border, kMostDepth);
  }

  // The value where `x` is `border`, if that decides it.
  Number number_at(ValueId value, ValueId x, double border, int depth) const {
    using enum ScalarOp;
    const auto& [operation, type, operands] = program_[value];
    if (value == x) return border;
    if (depth == 0 || operation.primitive != graph::Primitive::Elementwise) return numbers_[value];
    const ScalarOp op = operation.scalar;
    const Number first = number_at(operands[op == Select ? 1 : 0], x, border, depth - 1);
    const Number last = number_at(operands.back(), x, border, depth - 1);
    if (op == Multiply && (first == 0 || last == 0)) return 0;
    if (!first || !last) return std::nullopt;
    switch (op) {
      case Select: return first == last ? first : std::nullopt;
      case Negate: return -*first;
      case Add: return *first + *last;
      case Subtract: return *first - *last;
      case Multiply: return *first * *last;
      case Exp: return first == 0 ? Number(1) : std::nullopt;
      case Expm1: return first == 0 ? first : std::nullopt;
      default: return std::nullopt;
    }
  }

  const Program& program_;
  Watch watch_;
  Mask depends_;
  // The floats that may have a derivative.
  Mask moves_;
  std::vector<Number> numbers_;
  // A comparison with a number only bends if it chooses between branches that meet there, as in
  // `where(x > 0, x, 0)`.
  Mask is_seam_;
  // An extreme jumps if it is tested for equality, as `argmax` does.
  Mask is_matched_;
};

}  // namespace

SwitchMap find_switches(const graph::Closure& closure, Mask moving, Watch watch) {
  const std::size_t count = moving.size();
  Inputs inputs{Mask(count, true), std::move(moving), std::vector<Number>(count)};
  for (const graph::NodePtr& capture : closure.captures) {
    inputs.depend.push_back(false);
    inputs.move.push_back(capture->trace != 0 && is_float(capture->dtype()));
    inputs.numbers.push_back(transforms::facts_of(capture, false).number);
  }
  return Search(*closure.program, inputs, watch).map();
}

}  // namespace frit::integrate
