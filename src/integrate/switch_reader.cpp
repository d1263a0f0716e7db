#include "integrate/switch_reader.h"

#include "base/shape_math.h"
#include "frit/sorting.h"
#include "graph/build.h"
#include "solvers/parts.h"
#include "transforms/control_flow/loop_parts.h"

namespace frit::integrate {
namespace {

using namespace solvers;
using graph::Instruction;
using graph::NodePtr;
using graph::Operation;
using graph::Primitive;
using graph::ScalarOp;
using graph::ValueId;
using transforms::compute;
using transforms::NodeList;
using transforms::NodeSpan;

// One elementwise operation that chooses, on its operands.
struct Choice {
  ScalarOp op;
  Array x;
  Array y;
  Array result;

  Array level() const {
    using enum ScalarOp;
    switch (op) {
      case CopySign: return copysign(ones_like(y), y);
      case Remainder: return Array(compute(FloorDivide, x.node(), y.node()));
      case Abs: return x < 0;
      case Minimum:
      case Maximum: return x < y;
      default: return result;
    }
  }

  Array gap() const {
    using enum ScalarOp;
    if (op == Less || op == LessEqual || op == Minimum || op == Maximum) return x - y;
    return op == FloorDivide || op == Remainder ? x / y : y;
  }

  Array at_level(const Array& level) const {
    using enum ScalarOp;
    switch (op) {
      case CopySign: return abs(x) * level;
      case Remainder: return x - (level * y);
      case Abs: return where(level != 0, -x, x);
      case Minimum: return where(level != 0, x, y);
      case Maximum: return where(level != 0, y, x);
      default: return level;
    }
  }

  // At a tie, the operation's own derivative would mix those of both levels.
  Array one_sided() const {
    using enum ScalarOp;
    return op == Abs || op == Minimum || op == Maximum ? at_level(level()) : result;
  }
};

class Reader {
 public:
  Reader(DType dtype, std::optional<Array> held) : dtype_(dtype), held_(std::move(held)) {}

  /// `is_taken` says whether the function comes to this program, or is null if it always does.
  NodeList replay(const graph::Program& program, const SwitchMap& map, const NodeList& arguments,
                  const NodePtr& is_taken) {
    auto body = map.bodies.begin();
    const auto rule = [&](ValueId value, const NodeList& operands) -> NodeList {
      const Instruction& instruction = program[value];
      const Operation& operation = instruction.operation;
      if (operation.primitive == Primitive::Check) return {operands[0]};
      if (map.steps[value] == 0) {
        return map.counts[value] == 0 ? unwatched(instruction, operands, is_taken)
                                      : NodeList{watched(instruction, operands).node()};
      }
      const SwitchMap& own = *body++;
      if (operation.primitive == Primitive::Loop)
        return loop(operation, own, map.steps[value], operands, is_taken);
      if (operation.primitive == Primitive::If) return branch(operation, own, operands, is_taken);
      return replay(operation.body(), own, operands, is_taken);
    };
    return graph::translate_call(program, arguments, rule);
  }

  Array levels() const { return concatenate(levels_); }
  Array gaps() const { return concatenate(gaps_); }

 private:
  static NodeList recorded(const Instruction& instruction, const NodeList& operands) {
    const graph::Nodes results = graph::record(instruction, graph::Nodes(operands));
    return {results.begin(), results.end()};
  }

  // A loop stays under its condition, without which it might not end. It might not with it either,
  // if a held switch decides that.
  static NodeList unwatched(const Instruction& instruction, NodeList operands,
                            const NodePtr& is_taken) {
    constexpr std::int64_t kMostSteps = 1 << 22;
    const Operation& operation = instruction.operation;
    const bool is_loop = operation.primitive == Primitive::Loop;
    if (!is_taken || !graph::has_body(operation.primitive) ||
        (!is_loop && operation.body().loop_depth == 0)) {
      return recorded(instruction, operands);
    }
    if (operation.stops_early() &&
        transforms::step_limit({operands[0], operands[1]}) == transforms::kUnbounded) {
      operands[1] = transforms::index_constant(kMostSteps);
    }
    NodeList nothing;
    for (const Type& type : operation.result_types()) nothing.push_back(graph::zeros(type));
    return transforms::make_if(is_taken, nothing, [&](const NodePtr&, NodeSpan) {
      return recorded(instruction, operands);
    });
  }

  // The next switches, with the levels that they are held at.
  std::optional<Array> next_held(const Shape& shape) {
    const std::int64_t start = std::exchange(start_, start_ + element_count(shape));
    if (!held_) return std::nullopt;
    return reshape((*held_)[Slice{.start = start, .stop = start_}], shape);
  }

  Array watched(const Choice& choice) {
    const Shape& shape = choice.result.shape();
    levels_.push_back(ravel(broadcast_to(choice.level().astype(dtype_), shape)));
    gaps_.push_back(ravel(broadcast_to(choice.gap().astype(dtype_), shape)));
    const std::optional<Array> held = next_held(shape);
    if (!held) return choice.one_sided();
    const Array level = where(isnan(*held), 0, *held).astype(choice.result.dtype());
    return where(isnan(*held), choice.one_sided(), choice.at_level(level));
  }

  Array watched(ScalarOp op, const Array& x, const Array& y) {
    return watched({op, x, y, Array(compute(op, x.node(), y.node()))});
  }

  Array watched(const Instruction& instruction, const NodeList& operands) {
    const Operation& operation = instruction.operation;
    const Array x(operands[0]);
    if (operation.primitive == Primitive::Library) return sorted(operation, x);
    if (operation.primitive == Primitive::Reduce)
      return reshape(extreme(operation, x, instruction.type.size()), instruction.type.shape);
    return watched(
        {operation.scalar, x, Array(operands.back()), Array(recorded(instruction, operands)[0])});
  }

  // A tournament of pairs.
  Array extreme(const Operation& reduce, const Array& x, std::int64_t result_size) {
    const Dims order = concatenated(reduce.axes(), other_axes(x.ndim(), reduce.axes()));
    Array rows = reshape(Array(graph::transpose(x.node(), order)), {-1, result_size});
    while (const std::int64_t pairs = rows.shape()[0] / 2) {
      const Array winners = watched(graph::scalar_op(reduce.combine), rows[Slice{.stop = pairs}],
                                    rows[Slice{.start = pairs, .stop = 2 * pairs}]);
      rows = concatenate({winners, rows[Slice{.start = 2 * pairs}]});
    }
    return rows;
  }

  // An element's rank is the number of those that go before it.
  Array sorted(const Operation& sort, const Array& x) {
    const int axis = x.ndim() + sort.options().axis_from_end;
    const Array keys =
        moveaxis(where(isnan(x), kInfinity, sort.options().is_descending ? -x : x), axis, -1);
    const std::int64_t length = keys.shape().back();
    const Array own = broadcast_to(expand_dims(keys, -1), concatenated(keys.shape(), {length}));
    const Array is_above = watched(ScalarOp::Less, matrix_transpose(own), own);
    const Array is_later = arange(length) > expand_dims(arange(length), 1);
    const Array is_earlier = matrix_transpose(is_later);
    const Array ranks = sum((is_later & is_above) | (is_earlier & ~matrix_transpose(is_above)), -1);
    const Array order = moveaxis(argsort(ranks), -1, axis);
    return sort.routine == graph::Routine::ArgSort ? order : take_along_axis(x, order, axis);
  }

  // Both sides are computed, so that the switches inside can be seen.
  NodeList branch(const Operation& branch, const SwitchMap& map, const NodeList& operands,
                  const NodePtr& is_taken) {
    const NodePtr own = transforms::any_of(operands[0]);
    NodeList results = replay(branch.body(), map, operands,
                              is_taken ? compute(ScalarOp::And, is_taken, own) : own);
    // Under a mask of a batch's members, the body itself spares the others.
    if (operands[0]->type.rank() > 0) return results;
    for (std::size_t i = 0; i < results.size(); ++i)
      results[i] = transforms::select(own, results[i], operands[graph::kFirstCarryInput + i]);
    return results;
  }

  // Two more carries take a row of levels and of gaps from each step.
  NodeList loop(const Operation& loop, const SwitchMap& map, std::int64_t steps,
                const NodeList& operands, const NodePtr& is_taken) {
    const transforms::LoopOperands parts = transforms::split_operands(loop, operands);
    const std::optional<Array> held = next_held({steps, map.count});
    const auto step = [&](const NodePtr& counter, NodeSpan carries) {
      const Array row(compute(ScalarOp::Subtract, counter, parts.lower));
      Reader inner(dtype_,
                   held && map.count > 0 ? std::optional(row_at(*held, row)) : std::nullopt);
      NodeList next =
          inner.replay(loop.body(), map,
                       transforms::body_arguments(counter, carries.first(parts.carries.size()),
                                                  parts.invariants),
                       is_taken);
      if (map.count == 0) return next;
      return transforms::joined(
          next, NodeList{with_row(Array(carries[next.size()]), row, inner.levels()).node(),
                         with_row(Array(carries.back()), row, inner.gaps()).node()});
    };
    NodeList carries = parts.carries;
    if (map.count > 0) carries.resize(carries.size() + 2, zeros({steps, map.count}, dtype_).node());
    graph::LoopTraits traits = loop.loop_traits();
    traits.has_independent_steps = false;
    NodeList results = transforms::make_loop(traits, parts.lower, parts.upper, carries, step);
    if (map.count > 0) {
      levels_.push_back(ravel(Array(results[parts.carries.size()])));
      gaps_.push_back(ravel(Array(results.back())));
    }
    results.resize(parts.carries.size());
    return results;
  }

  DType dtype_;
  std::optional<Array> held_;
  std::int64_t start_ = 0;
  Arrays levels_;
  Arrays gaps_;
};

}  // namespace

SwitchReading read_switches(const graph::Program& program, const SwitchMap& map,
                            const NodeList& arguments, DType dtype,
                            const std::optional<Array>& held) {
  Reader reader(dtype, held);
  NodeList outputs = reader.replay(program, map, arguments, nullptr);
  const Array levels = stop_gradient(reader.levels());
  return {std::move(outputs), where(isnan(levels), 0, levels), reader.gaps()};
}

}  // namespace frit::integrate
