#include "integrate/switches.h"

#include <cmath>

#include "frit/sorting.h"
#include "transforms/autodiff/singularities.h"

namespace frit::integrate {
namespace {

using namespace solvers;
using graph::Instruction;
using graph::NodePtr;
using graph::ScalarOp;
using graph::ValueId;
using transforms::compute;
using transforms::Mask;
using transforms::NodeList;

bool is_stepwise(const graph::Program& program, const Instruction& instruction) {
  using enum ScalarOp;
  if (instruction.primitive() != graph::Primitive::Elementwise || instruction.type.size() == 0 ||
      !is_float(program.type(instruction.operands[0]).dtype)) {
    return false;
  }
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

// Finds the comparisons with a number that only choose between branches that meet there, as in
// `where(x > 0, x, 0)`. Watching those would cost time, and change no first derivative.
class Seams {
 public:
  explicit Seams(const graph::Closure& closure)
      : program_(*closure.program), numbers_(program_.size()), is_seam_(program_.size(), true) {
    const auto inputs = std::span(program_.inputs).last(closure.captures.size());
    for (std::size_t i = 0; i < inputs.size(); ++i)
      numbers_[inputs[i]] = transforms::facts_of(closure.captures[i], false).number;
    for (ValueId value = 0; value < program_.size(); ++value) {
      const auto& [operation, type, operands] = program_[value];
      if (operation.primitive == graph::Primitive::Constant)
        numbers_[value] = decode<double>(type.dtype, operation.bits());
      for (std::size_t i = 0; i < operands.size(); ++i)
        is_seam_[operands[i]] = is_seam_[operands[i]] && i == 0 && is_continuous_choice(value);
    }
  }

  bool contains(ValueId value) const {
    return is_seam_[value] && program_.type(value).dtype == DType::Bool;
  }

 private:
  using Number = std::optional<double>;
  static constexpr int kMostDepth = 5;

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

  const graph::Program& program_;
  std::vector<Number> numbers_;
  Mask is_seam_;
};

// Records the program with both sides of each branch, so that the switches inside them can be seen.
// A loop stays under its condition, without which it might not end. Checks are left out, since a
// held switch may lead where the function itself never goes.
NodeList replay_without_branches(const graph::Program& program, const NodeList& arguments) {
  NodeList table = graph::bind_inputs(program, arguments);
  graph::translate<graph::Nodes>(program, table, [&](ValueId value, graph::Nodes operands) {
    const graph::Operation& operation = program[value].operation;
    if (operation.primitive == graph::Primitive::Check) return graph::Nodes{operands[0]};
    if (operation.primitive != graph::Primitive::If || operation.body().loop_depth > 0)
      return graph::record(program[value], std::move(operands));
    NodeList results =
        replay_without_branches(operation.body(), {operands.begin(), operands.end()});
    // Under a mask of a batch's members, the body itself spares the others.
    if (operands[0]->type.rank() > 0) return graph::Nodes(results);
    for (std::size_t i = 0; i < results.size(); ++i)
      results[i] =
          transforms::select(operands[0], results[i], operands[graph::kFirstCarryInput + i]);
    return graph::Nodes(results);
  });
  return transforms::look_up(table, program.outputs);
}

transforms::Traced traced_without_branches(const flat::Function& field, const Arrays& models) {
  const transforms::Traced whole(field, models);
  const auto replayed = [&](ArraySpan at) {
    const NodeList arguments = transforms::joined(transforms::nodes_of(at), whole.closure.captures);
    return transforms::arrays_like(whole.results,
                                   replay_without_branches(*whole.closure.program, arguments));
  };
  return {replayed, models};
}

// One stepwise operation on its operands.
struct Step {
  ScalarOp op;
  Array x;
  Array y;
  Array result;

  Array level() const {
    if (op == ScalarOp::CopySign) return copysign(ones_like(y), y);
    return op == ScalarOp::Remainder ? Array(compute(ScalarOp::FloorDivide, x.node(), y.node()))
                                     : result;
  }

  Array gap() const {
    if (op == ScalarOp::Less || op == ScalarOp::LessEqual) return x - y;
    return op == ScalarOp::FloorDivide || op == ScalarOp::Remainder ? x / y : y;
  }

  Array at_level(const Array& held) const {
    const Array own = where(isnan(held), 0, held).astype(result.dtype());
    if (op == ScalarOp::CopySign) return where(isnan(held), result, abs(x) * own);
    return where(isnan(held), result, op == ScalarOp::Remainder ? x - (own * y) : own);
  }
};

}  // namespace

std::optional<Switches> Switches::of(const flat::Function& field, const Point& model,
                                     bool t_moves) {
  transforms::Traced traced = traced_without_branches(field, {model.t, model.y});
  const auto& [program, captures] = traced.closure;
  Mask is_argument(program->inputs.size() - captures.size(), true);
  Mask moves = is_argument;
  moves[0] = t_moves;
  for (const NodePtr& capture : captures) {
    is_argument.push_back(false);
    moves.push_back(capture->trace != 0 && is_float(capture->dtype()));
  }
  Mask is_switch = transforms::dependents(*program, is_argument);
  const Mask moving = transforms::dependents(*program, moves);
  const Seams seams(traced.closure);
  std::int64_t count = 0;
  bool any_moves = false;
  for (ValueId value = 0; value < program->size(); ++value) {
    const Instruction& instruction = (*program)[value];
    is_switch[value] =
        is_switch[value] && is_stepwise(*program, instruction) && !seams.contains(value);
    if (!is_switch[value]) continue;
    count += instruction.type.size();
    any_moves |= moving[value];
  }
  if (!any_moves) return std::nullopt;
  return Switches(std::move(traced), std::move(is_switch), count);
}

Switches::Reading Switches::read(const Point& at, const std::optional<Array>& held) const {
  const graph::Program& program = *traced_.closure.program;
  NodeList table = graph::bind_inputs(
      program,
      transforms::joined(transforms::nodes_of(Arrays{at.t, at.y}), traced_.closure.captures));
  Arrays levels;
  Arrays gaps;
  std::int64_t start = 0;
  graph::translate<graph::Nodes>(program, table, [&](ValueId value, graph::Nodes operands) {
    const Instruction& instruction = program[value];
    graph::Nodes results = graph::record(instruction, operands);
    if (!is_switch_[value]) return results;
    const Shape& shape = instruction.type.shape;
    const Step step{instruction.operation.scalar, Array(operands[0]), Array(operands.back()),
                    Array(results[0])};
    levels.push_back(ravel(broadcast_to(real_like(at.t, step.level()), shape)));
    gaps.push_back(ravel(broadcast_to(real_like(at.t, step.gap()), shape)));
    const Slice own{.start = start, .stop = start + instruction.type.size()};
    start += instruction.type.size();
    return held ? graph::Nodes{step.at_level(reshape((*held)[own], shape)).node()} : results;
  });
  const Array all = stop_gradient(concatenate(levels));
  return {transforms::arrays_like(traced_.results, transforms::look_up(table, program.outputs))[0],
          where(isnan(all), 0, all), concatenate(gaps)};
}

Array Switches::levels(const Point& at) const { return read(at).levels; }

// The difference between the two branches changes its sign at a bend, and hardly changes at a jump.
Array Switches::jumps_between(const Point& before, const Point& after, const Array& scale) const {
  const Reading first = read(before);
  const Reading last = read(after);
  const Array changes = first.levels != last.levels;
  const Array unit = where(scale == 0, 1, scale);
  const Array early = (first.slope - read(before, where(changes, last.levels, kNan)).slope) / unit;
  const Array late = (read(after, where(changes, first.levels, kNan)).slope - last.slope) / unit;
  const Array is_rounding =
      all(abs(late) <= std::pow(epsilon(before.t), 2.0 / 3) * abs(last.slope / unit));
  return !(is_rounding | (2 * length(early - late) >= length(early + late)));
}

Array Switches::rate_of(Array Reading::* part, const Point& at) const {
  const Point held = stop_gradient(at);
  const auto part_at = [&](ArraySpan moved) {
    return flat::Outputs{{read({moved[0], moved[1]}).*part}};
  };
  const Arrays direction = {ones_like(held.t), read(held).slope};
  return stop_gradient(
      flat::jvp({"solver", part_at, {held.t, held.y}, leaf_name}, direction).tangents[0]);
}

Array Switches::acceleration(const Point& at) const {
  const Array rate = rate_of(&Reading::slope, at);
  return where(isfinite(rate), rate, 0);
}

Array Switches::traps(const Point& before, const Point& after) const {
  const Array old = levels(before);
  return any((read(after, old).levels != old) &
             (sign(rate_of(&Reading::gaps, before)) * rate_of(&Reading::gaps, after) < 0));
}

// The midpoint rule.
Array Switches::drift(const Point& from, const Array& time,
                      const std::optional<Array>& held) const {
  const Array slope = stop_gradient(read(from, held).slope);
  const Array found = read({from.t + (time / 2), from.y + (time / 2 * slope)}, held).slope;
  return time * where(isfinite(slope), found, 0);
}

// If a switch comes late, y follows the old branch for longer, and the new one for less long.
Array Switches::kick(const Point& before, const Point& after) const {
  const Reading first = read(before);
  // A switch that only follows another keeps its level while that one is held.
  const Array reached = read(after, first.levels).levels;
  const Array speed = rate_of(&Reading::gaps, before);
  const Array crosses = (reached != first.levels) & (speed != 0) & isfinite(speed);
  const Array turns = cumsum(crosses.astype(DType::Int64));
  const auto cross = [&](const Array& turn, const Array& total) {
    const Array which = argmax(turns > turn);
    const Array gap = stop_gradient(row_at(first.gaps, which));
    const auto newton_step = [&](const Array& gaps) {
      return (gap - row_at(gaps, which)) / row_at(speed, which);
    };
    const Array rough = newton_step(first.gaps);
    const Array delay =
        rough + newton_step(read({before.t + rough, before.y + drift(before, rough)}).gaps);
    const Array on = total + drift({before.t, before.y + total}, delay,
                                   where(crosses & (turns <= turn), reached, kNan));
    return on + drift({after.t + delay, after.y + on}, -delay,
                      where(crosses & (turns > turn + 1), first.levels, kNan));
  };
  return fori_loop(0, turns[count_ - 1], cross, zeros_like(before.y));
}

}  // namespace frit::integrate
