#include "transforms/control_flow/independent_steps.h"

#include <algorithm>

#include "base/shape_math.h"
#include "graph/complex.h"
#include "graph/contraction.h"
#include "graph/dependence.h"
#include "graph/origin.h"
#include "graph/rewriter.h"
#include "ops/python_numbers/ranges.h"
#include "transforms/control_flow/loop_parts.h"
#include "transforms/dataflow.h"
#include "transforms/vmap/batch.h"

namespace frit::transforms {
namespace {

using graph::Affine;
using graph::DependenceTest;
using graph::Instruction;
using graph::Interval;

// A temporary for all the steps may have this many elements, or this many times the largest array.
constexpr double kSmallTemporary = 1 << 16;
constexpr double kTemporaryShare = 4;
constexpr long double kLargestKnownIndex = 0x1p40L;

constexpr std::string_view kCarries = "each hands a variable to the next";

constinit thread_local std::string_view obstacle;

std::nullopt_t refuse(std::string_view reason) {
  obstacle = reason;
  return std::nullopt;
}

std::map<ValueId, Interval> known_ranges(const graph::Closure& body, Interval counter) {
  const std::vector<ValueId>& inputs = body.program->inputs;
  std::map<ValueId, Interval> ranges = {{inputs[0], counter}};
  for (std::size_t i = 0; i < body.captures.size(); ++i) {
    if (body.captures[i]->type != Type{DType::Int64}) continue;
    const ops::Range range = ops::range_of(Array(body.captures[i], true));
    if (ops::magnitude(range) > kLargestKnownIndex) continue;
    ranges[inputs[inputs.size() - body.captures.size() + i]] = {
        static_cast<std::int64_t>(range.low), static_cast<std::int64_t>(range.high)};
  }
  return ranges;
}

// Whether a batch gives each step its bits, soon, and with temporaries of at most `most` elements.
bool suits_a_batch(const Program& program, const Mask& varies, double most) {
  for (ValueId value = 0; value < program.size(); ++value) {
    const auto& [operation, type, operands] = program[value];
    const Primitive primitive = operation.primitive;
    if (!varies[value] || primitive == Primitive::Input) continue;
    if (primitive == Primitive::Call || static_cast<double>(type.size()) > most) return false;
    // A batch of anything but dot products might go to another routine.
    if (primitive == Primitive::Library &&
        (!is_contraction(operation) || operation.result_types()[0].size() > 1)) {
      return false;
    }
    if (!has_body(primitive)) continue;
    const Program& body = operation.body();
    // Lanes that each take their own number of steps through memory are slower than one by one.
    const bool diverges = primitive == Primitive::Loop &&
                          (varies[operands[0]] || varies[operands[1]] || operation.stops_early());
    if (diverges && (body.contains(Primitive::Gather) || body.contains(Primitive::Scatter)))
      return false;
    Mask inputs;
    for (const ValueId operand : operands) inputs.push_back(varies[operand]);
    if (!suits_a_batch(body, dependents(body, dependent_body_inputs(operation, inputs)), most))
      return false;
  }
  return true;
}

// The places that a Gather or a Scatter picks in all the steps, if they form a strided box.
struct Window {
  Dims starts;
  Dims steps;
  Shape lengths;
  /// The box with the axes of what is picked, of length 1 where no index moves.
  Shape arranged;
  /// For each axis of the box that moves, and then for each whole one, that axis of `arranged`.
  Dims order;
};

class StepBatcher {
 public:
  StepBatcher(const Program& body, const DependenceTest& test, Interval counter)
      : body_(body), test_(test), first_(counter.low), batch_{counter.high - counter.low + 1} {}

  NodeList run(NodeSpan operands, const Mask& is_update) const {
    BatchedList arguments = with_batched({}, operands, kUnbatched);
    arguments.insert(arguments.begin(), {graph::iota(batch_.size) + index_constant(first_), 0});
    const auto rule = [&](ValueId value, BatchedList used) -> BatchedList {
      const Instruction& instruction = body_[value];
      const graph::OriginScope origin(instruction.operation);
      if (is_update[value]) return {{update(instruction, used)}};
      if (instruction.primitive() == Primitive::Gather && !used[0].varies()) {
        if (const NodePtr picked = pick(instruction, used[0].node)) return {{picked, 0}};
      }
      return batch_value(body_, value, batch_, std::move(used));
    };
    NodeList results;
    for (const Batched& result : graph::translate_call(body_, arguments, rule))
      results.push_back(result.node);
    return results;
  }

 private:
  std::optional<Window> window_of(const Shape& shape, std::span<const ValueId> indices) const {
    const Shape picks = batch_.shape_with(body_.type(indices[0]).shape, 0);
    Window window{
        .starts = Dims(shape.size(), 0),
        .steps = Dims(shape.size(), 1),
        .lengths = shape,
        .arranged = concatenated(Shape(picks.size(), 1), drop_leading(shape, indices.size()))};
    for (std::size_t i = 0; i < indices.size(); ++i) {
      std::optional<Affine> form = test_.affine(indices[i]);
      if (!form) return std::nullopt;
      const Dims speeds = concatenated({form->scalars[body_.inputs[0]]}, form->axes);
      if (form->scalars.size() > 1) return std::nullopt;
      window.starts[i] = form->constant + (speeds[0] * first_);
      window.lengths[i] = 1;
      for (std::int64_t axis = 0; axis < std::ssize(speeds); ++axis) {
        if (speeds[axis] == 0 || picks[axis] == 1) continue;
        if (window.lengths[i] > 1 || window.arranged[axis] > 1) return std::nullopt;
        window.steps[i] = speeds[axis];
        window.lengths[i] = window.arranged[axis] = picks[axis];
        window.order.push_back(axis);
      }
      const std::int64_t last = window.starts[i] + (window.steps[i] * (window.lengths[i] - 1));
      if (std::min(window.starts[i], last) < 0 || std::max(window.starts[i], last) >= shape[i])
        return std::nullopt;
    }
    for (std::size_t axis = picks.size(); axis < window.arranged.size(); ++axis)
      window.order.push_back(static_cast<std::int64_t>(axis));
    window.order = concatenated(window.order,
                                other_axes(static_cast<int>(window.arranged.size()), window.order));
    return window;
  }

  NodePtr pick(const Instruction& gather, const NodePtr& x) const {
    const auto window = window_of(x->shape(), std::span(gather.operands).subspan(1));
    if (!window || window->arranged[0] == 1) return nullptr;
    Dims back = window->order;
    for (std::int64_t i = 0; i < std::ssize(back); ++i) back[window->order[i]] = i;
    const NodePtr box =
        graph::reshape(graph::slice(x, window->starts, window->steps, window->lengths),
                       select_axes(window->arranged, window->order));
    return graph::broadcast(graph::transpose(box, back), batch_.shape_with(gather.type.shape, 0));
  }

  // All the steps update the one array, in their order.
  NodePtr update(const Instruction& scatter, BatchedSpan operands) const {
    const graph::Combine combine = scatter.operation.combine;
    const NodePtr& x = operands[0].node;
    const NodePtr values = batch_.along(operands[1], 0);
    const auto window = window_of(x->shape(), std::span(scatter.operands).subspan(2));
    if (!window || window->arranged != values->shape() || combine != graph::Combine::Replace) {
      graph::Nodes indices;
      for (const Batched& index : operands.subspan(2)) indices.push_back(batch_.along(index, 0));
      return graph::scatter(combine, x, values, indices);
    }
    const NodePtr box = graph::reshape(graph::transpose(values, window->order), window->lengths);
    return graph::update_slice(x, box, window->starts, window->steps);
  }

  const Program& body_;
  const DependenceTest& test_;
  std::int64_t first_;
  Batch batch_;
};

}  // namespace

std::string_view last_obstacle() { return obstacle; }

std::optional<NodeList> run_steps_at_once(const NodePtr& lower, const NodePtr& upper,
                                          NodeSpan carries, const graph::Closure& body) {
  const Program& program = *body.program;
  const std::int64_t steps = step_limit({lower, upper}).value_or(0);
  if (steps < 2) return refuse("their number is traced");
  if (!program.contains(Primitive::Scatter)) return refuse(kCarries);
  const auto first = from_bits<std::int64_t>(lower->operation.bits());
  const Interval counter{first, first + (steps - 1)};
  const DependenceTest test(program, known_ranges(body, counter));
  Mask is_update(program.size());
  for (std::size_t carry = 0; carry < program.outputs.size(); ++carry) {
    const std::optional<graph::ValueIds> updates = test.independent_updates(carry);
    if (!updates) {
      const bool is_array = program.type(program.outputs[carry]).rank() > 0;
      return refuse(is_array ? "one may touch an element that another writes" : kCarries);
    }
    for (const ValueId update : *updates) is_update[update] = true;
  }
  // The versions of a carry are shared by the steps, and so are their views.
  Mask varies(program.size());
  for (ValueId value = 0; value < program.size(); ++value) {
    const Instruction& instruction = program[value];
    const auto moves = [&](ValueId operand) -> bool { return varies[operand]; };
    if (instruction.primitive() == Primitive::Check) {
      varies[value] = moves(instruction.operands[0]);
    } else if (!is_update[value]) {
      varies[value] =
          value == program.inputs[0] || std::ranges::any_of(instruction.operands, moves);
    }
  }
  const NodeList operands = joined(graph::split_complex(carries), body.captures);
  double largest = kSmallTemporary;
  for (const NodePtr& operand : operands)
    largest = std::max(largest, kTemporaryShare * static_cast<double>(operand->type.size()));
  const double most = largest / static_cast<double>(steps);
  for (ValueId value = 0; value < program.size(); ++value) {
    if (is_update[value] &&
        static_cast<double>(program.type(program[value].operands[1]).size()) > most)
      return refuse("each writes much of an array");
  }
  if (!suits_a_batch(program, varies, most))
    return refuse("their temporaries, library calls or uneven inner loops suit no batch");
  const NodeList parts = StepBatcher(program, test, counter).run(operands, is_update);
  NodeSpan rest = parts;
  NodeList results;
  for (const NodePtr& carry : carries) results.push_back(graph::take_joined(carry->dtype(), rest));
  return results;
}

}  // namespace frit::transforms
