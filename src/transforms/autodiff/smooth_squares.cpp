#include "transforms/autodiff/smooth_squares.h"

#include <algorithm>

namespace frit::transforms {
namespace {

using graph::Instruction;

// A root is looked for behind this many views, factors and selections.
constexpr int kMostStepsFromRoot = 4;

// Two roots are compared up to this many instructions.
constexpr int kMostComparedInstructions = 48;

bool is_root(const Instruction& instruction) {
  return instruction.computes(ScalarOp::Abs) || instruction.computes(ScalarOp::Sqrt) ||
         instruction.computes(ScalarOp::Hypot);
}

// Whether the result is the operand, or a smooth multiple of it, wherever it depends on it.
bool passes_root_on(const Instruction& instruction, std::size_t operand) {
  using enum ScalarOp;
  const Primitive primitive = instruction.primitive();
  if (graph::is_view(primitive) || primitive == Primitive::Gather) return operand == 0;
  if (primitive != Primitive::Elementwise) return false;
  const ScalarOp op = instruction.operation.scalar;
  return op == Negate || op == Convert || op == Minimum || op == Select || op == Multiply ||
         (op == Divide && operand == 0);
}

// The way from a value back to a root that it is a multiple of.
struct Trail {
  /// Beyond kMostStepsFromRoot if there is no such root.
  int steps = kMostStepsFromRoot + 1;
  std::size_t operand = 0;

  bool exists() const { return steps <= kMostStepsFromRoot; }
};

std::vector<Trail> find_trails(const Program& program, std::span<const Facts> facts) {
  std::vector<Trail> trails(program.size());
  for (ValueId value = 0; value < program.size(); ++value) {
    const Instruction& instruction = program[value];
    if (!facts[value].moves || facts[value].sign == Sign::Positive) continue;
    if (is_root(instruction)) trails[value].steps = 0;
    for (std::size_t i = 0; i < instruction.operands.size(); ++i) {
      const int steps = trails[instruction.operands[i]].steps + 1;
      if (steps < trails[value].steps && passes_root_on(instruction, i)) trails[value] = {steps, i};
    }
  }
  return trails;
}

class SquareRewriter {
 public:
  SquareRewriter(const Program& source, std::span<const Facts> facts, std::vector<Trail> trails)
      : source_(source), facts_(facts), trails_(std::move(trails)) {}

  bool is_candidate(ValueId value) const {
    const Instruction& instruction = source_[value];
    const auto& operands = instruction.operands;
    if (instruction.computes(ScalarOp::Power)) {
      const Facts& exponent = facts_[operands[1]];
      return trails_[operands[0]].exists() && exponent.number.value_or(2) >= 2;
    }
    if (!instruction.computes(ScalarOp::Multiply) || !trails_[operands[0]].exists() ||
        !trails_[operands[1]].exists()) {
      return false;
    }
    int budget = kMostComparedInstructions;
    return are_equal(source_, root_of(operands[0]), root_of(operands[1]), budget);
  }

  graph::ProgramPtr run() && {
    moved_ = bind_inputs(source_, target_.inputs_like(source_));
    graph::translate<graph::ValueIds>(
        source_, moved_, [&](ValueId value, graph::ValueIds operands) {
          graph::ValueIds results = target_.add_results(
              {source_[value].operation, source_.type(value), std::move(operands)});
          if (!is_candidate(value)) return results;
          moved_[value] = results[0];
          return graph::ValueIds{rewrite(value)};
        });
    return target_.finish(graph::translated(source_.outputs, moved_));
  }

 private:
  // Where `applies` holds, a value is `factor` times `root`, which is 0 and has the square
  // `square`.
  struct Multiple {
    ValueId root;
    ValueId square;
    ValueId applies;
    ValueId factor;
  };

  // Where it was written makes no difference.
  static Digest signature(Operation operation, const Type& type) {
    Hasher hasher;
    operation.origin = 0;
    hash_operation(hasher, operation, type);
    return hasher.finish();
  }

  template <class Instructions>
  static bool are_equal(const Instructions& program, ValueId first, ValueId second, int& budget) {
    if (first == second) return true;
    const Instruction& x = program[first];
    const Instruction& y = program[second];
    if (--budget < 0 || graph::has_body(x.primitive()) ||
        signature(x.operation, x.type) != signature(y.operation, y.type)) {
      return false;
    }
    return std::ranges::equal(x.operands, y.operands, [&](ValueId p, ValueId q) {
      return are_equal(program, p, q, budget);
    });
  }

  ValueId root_of(ValueId value) const {
    while (trails_[value].steps > 0) value = source_[value].operands[trails_[value].operand];
    return value;
  }

  ValueId add(ScalarOp op, const graph::ValueIds& operands, std::optional<DType> dtype = {}) {
    return target_.elementwise(op, operands, dtype);
  }

  ValueId number(ValueId like, double value) { return target_.number(like, value); }

  Multiple of_root(ValueId value) {
    using enum ScalarOp;
    const ValueId root = moved_[value];
    return {root, square_of(value), add(Equal, {root, number(root, 0)}), number(root, 1)};
  }

  // A distance in three dimensions is often written as two calls of `hypot`.
  ValueId square_of(ValueId value, int depth = kMostStepsFromRoot) {
    using enum ScalarOp;
    const Instruction& root = source_[value];
    if (depth == 0 || !is_root(root)) return add(Multiply, {moved_[value], moved_[value]});
    if (root.computes(Sqrt)) return moved_[root.operands[0]];
    const ValueId first = square_of(root.operands[0], root.computes(Hypot) ? depth - 1 : 0);
    return root.computes(Hypot) ? add(Add, {first, square_of(root.operands[1], depth - 1)}) : first;
  }

  ValueId rearranged(const Instruction& view, ValueId value) {
    const Type type = target_.type(value);
    if (type.rank() == 0) return value;
    Instruction copy{view.operation, {type.dtype, view.type.shape}, {value}};
    for (const ValueId index : std::span(view.operands).subspan(1))
      copy.operands.push_back(moved_[index]);
    return target_.add(std::move(copy));
  }

  Multiple as_multiple(ValueId value) {
    using enum ScalarOp;
    if (trails_[value].steps == 0) return of_root(value);
    const Instruction& instruction = source_[value];
    const auto& [operation, type, operands] = instruction;
    const std::size_t own = trails_[value].operand;
    Multiple part = as_multiple(operands[own]);
    if (operation.primitive != Primitive::Elementwise) {
      for (ValueId* each : {&part.root, &part.square, &part.applies, &part.factor})
        *each = rearranged(instruction, *each);
    } else if (operation.scalar == Convert) {
      part.square = add(Convert, {part.square}, type.dtype);
      part.factor = add(Convert, {part.factor}, type.dtype);
    } else if (operation.scalar == Negate) {
      part.factor = add(Negate, {part.factor});
    } else if (operation.scalar == Select) {
      const ValueId condition = moved_[operands[0]];
      part.applies = add(And, {part.applies, own == 1 ? condition : add(Not, {condition})});
    } else if (const ValueId other = moved_[operands[1 - own]]; operation.scalar == Minimum) {
      part.applies = add(And, {part.applies, add(Less, {number(other, 0), other})});
    } else {
      part.factor = add(operation.scalar, {part.factor, other});
    }
    return part;
  }

  ValueId rewrite(ValueId value) {
    using enum ScalarOp;
    const auto& [operation, type, operands] = source_[value];
    // These have the same bits everywhere.
    if (operation.scalar == Multiply && std::ranges::all_of(operands, [&](ValueId operand) {
          return source_[operand].computes(Abs);
        })) {
      return of_root(operands[0]).square;
    }
    const Multiple first = as_multiple(operands[0]);
    if (operation.scalar == Power) return rewrite_power(value, first);
    const Multiple second = operands[0] == operands[1] ? first : as_multiple(operands[1]);
    int budget = kMostComparedInstructions;
    if (!are_equal(target_, first.root, second.root, budget)) return moved_[value];
    const ValueId smooth =
        add(Multiply, {add(Multiply, {first.square, first.factor}), second.factor});
    return add(Select, {add(And, {first.applies, second.applies}), smooth, moved_[value]});
  }

  // The chain rule is right for the other powers of `abs`, as far as they have derivatives.
  ValueId rewrite_power(ValueId value, const Multiple& base) {
    using enum ScalarOp;
    const auto& operands = source_[value].operands;
    const ValueId half = add(Multiply, {moved_[operands[1]], number(base.square, 0.5)});
    ValueId applies = add(And, {base.applies, add(LessEqual, {number(half, 1), half})});
    if (source_[root_of(operands[0])].computes(Abs))
      applies = add(And, {applies, add(Equal, {half, add(Floor, {half})})});
    const ValueId square = add(Multiply, {add(Multiply, {base.square, base.factor}), base.factor});
    return add(Select, {applies, add(Power, {square, half}), moved_[value]});
  }

  const Program& source_;
  std::span<const Facts> facts_;
  std::vector<Trail> trails_;
  std::vector<ValueId> moved_;
  graph::ProgramBuilder target_{graph::Sharing::None};
};

}  // namespace

graph::ProgramPtr with_smooth_squares(const Program& program, std::span<const Facts> facts) {
  if (std::ranges::none_of(program.instructions, is_root)) return nullptr;
  SquareRewriter rewriter(program, facts, find_trails(program, facts));
  for (ValueId value = 0; value < program.size(); ++value) {
    if (rewriter.is_candidate(value)) return std::move(rewriter).run();
  }
  return nullptr;
}

}  // namespace frit::transforms
