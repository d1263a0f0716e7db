#include "transforms/autodiff/transpose.h"

#include "base/fail.h"
#include "base/interrupts.h"
#include "base/shape_math.h"
#include "graph/contraction.h"
#include "graph/origin.h"
#include "transforms/autodiff/contraction_rules.h"
#include "transforms/autodiff/custom_call.h"
#include "transforms/autodiff/reversed_branch.h"
#include "transforms/autodiff/reversed_loop.h"
#include "transforms/autodiff/routine_rules.h"
#include "transforms/autodiff/scattered_places.h"
#include "transforms/autodiff/zeros.h"
#include "transforms/control_flow/flatten_loops.h"

namespace frit::transforms {
namespace {

using graph::Instruction;

// Padding a slice's cotangent with zeros fuses best, but a loop over many small slices would then
// pass over the whole array for each.
constexpr std::int64_t kSmallSliceRatio = 64;

// Flattening makes each step of a nest several times slower, which a few copies do not justify.
constexpr double kMostCopies = 1 << 16;

bool is_scalar(const NodePtr& node) { return node->type.rank() == 0; }

// Undoes a broadcast from `shape` to `wide`.
NodePtr sum_to(const NodePtr& cotangent, const Shape& wide, const Shape& shape) {
  if (wide == shape) return cotangent;
  if (is_scalar(cotangent)) {
    const std::int64_t copies = element_count(wide) / element_count(shape);
    return scale(cotangent, graph::constant(cotangent->dtype(), copies));
  }
  const std::size_t added = wide.size() - shape.size();
  Dims axes;
  for (std::size_t axis = 0; axis < wide.size(); ++axis) {
    if (axis < added || shape[axis - added] != wide[axis]) {
      axes.push_back(static_cast<std::int64_t>(axis));
    }
  }
  return graph::reshape(graph::reduce(Combine::Add, cotangent, axes), shape);
}

Dims inverse(const Dims& permutation) {
  Dims order = permutation;
  for (std::int64_t axis = 0; axis < std::ssize(order); ++axis) order[permutation[axis]] = axis;
  return order;
}

}  // namespace

// A cotangent here may be a scalar that stands for every element. An operand in a linear place
// that is not itself linear holds zeros, and gets no cotangent.
class Transposition::BackwardPass {
 public:
  BackwardPass(const Transposition& forward, NodeSpan sums)
      : forward_(forward), program_(*forward.program_), sums_(bind_inputs(program_, sums)) {}

  NodeList run(NodeSpan cotangents) {
    for (std::size_t i = 0; i < cotangents.size(); ++i) add(program_.outputs[i], cotangents[i]);
    for (ValueId value = program_.size(); value-- > 0;) {
      if (sums_[value] || result_sums_.contains(value)) transpose(value);
    }
    NodeList results;
    for (const ValueId input : program_.inputs) {
      results.push_back(sums_[input] ? take_sum(input) : nullptr);
    }
    return results;
  }

 private:
  // What the marks on a Scale have said. See zeros.h.
  struct Notes {
    NodePtr is_reached;
    NodePtr is_flat;
    Mark absorbs = Mark::None;
  };

  bool is_linear(ValueId value) const { return forward_.linear_[value]; }

  const NodePtr& known(ValueId value) const {
    ensure(!is_linear(value), "an operation to transpose is not linear");
    return forward_.values_[value];
  }

  graph::Nodes indices_of(const Instruction& instruction, std::size_t first) const {
    const std::span<const ValueId> operands = instruction.operands;
    return graph::Nodes(look_up(forward_.values_, operands.subspan(first)));
  }

  void add(ValueId value, const NodePtr& cotangent) {
    if (is_linear(value) && program_.type(value).size() > 0) {
      sums_[value] = add_tangents(sums_[value], cotangent);
    }
  }

  NodePtr take_sum(ValueId value) {
    return in_full(std::exchange(sums_[value], nullptr), program_.type(value));
  }

  void transpose(ValueId value) {
    const Instruction& instruction = program_[value];
    const auto& [operation, type, operands] = instruction;
    const NodePtr cotangent = sums_[value];
    const graph::OriginScope origin(operation, graph::OriginScope::Role::Derivative);
    switch (operation.primitive) {
      case Primitive::Input:
      case Primitive::Constant:
      case Primitive::Iota: return;
      case Primitive::Elementwise:
        return operation.mark() == Mark::None ? transpose_elementwise(value, cotangent)
                                              : transpose_mark(instruction, cotangent);
      case Primitive::Broadcast:
      case Primitive::Reshape:
      case Primitive::Transpose:
      case Primitive::Reduce: return add(operands[0], undo_layout(instruction, cotangent));
      case Primitive::Slice: return transpose_slice(instruction, take_sum(value));
      case Primitive::Concatenate: return transpose_concatenate(instruction, take_sum(value));
      case Primitive::UpdateSlice: return transpose_update(instruction, take_sum(value));
      case Primitive::Gather: return transpose_gather(instruction, take_sum(value));
      case Primitive::Scatter: return transpose_scatter(instruction, take_sum(value));
      case Primitive::Check:
        return add(operands[0], graph::check(cotangent, known(operands[1]), operation.failure()));
      case Primitive::Loop:
      case Primitive::If:
      case Primitive::Call:
      case Primitive::Library:
        return is_transparent(operation) ? transpose_body(value) : transpose_call(value);
      case Primitive::Result: return pass_to_call(value);
    }
  }

  void transpose_mark(const Instruction& instruction, const NodePtr& cotangent) {
    const auto& [operation, type, operands] = instruction;
    const Mark mark = operation.mark();
    if (mark == Mark::ReachStarts) {
      notes_[operands[0]].is_reached = compute(ScalarOp::NotEqual, cotangent, 0);
    } else if (mark == Mark::ReachEnds) {
      add(operands[0], graph::convert(compute(ScalarOp::NotEqual, cotangent, 0), type.dtype));
    } else {
      notes_[operands[1]].absorbs = mark;
      notes_[operands[1]].is_flat = known(operands[0]);
      add(operands[1], cotangent);
    }
  }

  // The cotangent of the first operand of a Scale, before it is summed.
  NodePtr times_slope(ValueId term, const NodePtr& cotangent) const {
    const NodePtr& slope = known(program_[term].operands[1]);
    const auto found = notes_.find(term);
    if (found == notes_.end()) return scale(cotangent, slope);
    const auto& [is_reached, is_flat, absorbs] = found->second;
    const NodePtr product =
        is_reached ? strict_scale(is_reached, cotangent, slope) : scale(cotangent, slope);
    return is_flat ? absorbing_scale(absorbs, is_flat, cotangent, slope, product) : product;
  }

  void transpose_elementwise(ValueId value, const NodePtr& cotangent) {
    const Instruction& instruction = program_[value];
    const auto& operands = instruction.operands;
    const Shape& shape = instruction.type.shape;
    const auto give = [&](std::size_t i, const NodePtr& part) {
      if (!is_linear(operands[i])) return;
      add(operands[i], sum_to(part, shape, program_.type(operands[i]).shape));
    };
    switch (instruction.operation.scalar) {
      case ScalarOp::Convert:
        return give(0, graph::convert(cotangent, program_.type(operands[0]).dtype));
      case ScalarOp::Select:
        give(1, keep_where(known(operands[0]), cotangent));
        return give(2, drop_where(known(operands[0]), cotangent));
      case ScalarOp::Add: give(0, cotangent); return give(1, cotangent);
      case ScalarOp::Subtract: give(0, cotangent); return give(1, -cotangent);
      case ScalarOp::Negate: return give(0, -cotangent);
      case ScalarOp::Divide: return give(0, cotangent / known(operands[1]));
      case ScalarOp::Multiply:
        if (is_linear(operands[0])) return give(0, scale(cotangent, known(operands[1])));
        return give(1, scale(cotangent, known(operands[0])));
      case ScalarOp::Scale:
        if (!is_linear(operands[0])) return give(1, scale(cotangent, known(operands[0])));
        if (!is_scalar(cotangent) || program_.type(operands[0]).rank() > 0 ||
            notes_.contains(value)) {
          return give(0, times_slope(value, cotangent));
        }
        return add(operands[0], scale(cotangent, sum_to(known(operands[1]), shape, {})));
      default: internal_error("an elementwise operation to transpose is not linear");
    }
  }

  NodePtr undo_layout(const Instruction& instruction, const NodePtr& cotangent) const {
    const Shape& shape = program_.type(instruction.operands[0]).shape;
    const Primitive primitive = instruction.primitive();
    if (primitive == Primitive::Broadcast) return sum_to(cotangent, instruction.type.shape, shape);
    if (is_scalar(cotangent)) return cotangent;
    if (primitive == Primitive::Reshape) return graph::reshape(cotangent, shape);
    const Dims& axes = instruction.operation.axes();
    if (primitive == Primitive::Transpose) return graph::transpose(cotangent, inverse(axes));
    return repeat_along(cotangent, axes, shape);
  }

  void transpose_slice(const Instruction& instruction, const NodePtr& cotangent) {
    const ValueId x = instruction.operands[0];
    const Dims starts = instruction.operation.window().starts();
    const Dims steps = instruction.operation.window().steps();
    if (!sums_[x] || program_.type(x).size() / kSmallSliceRatio < instruction.type.size()) {
      add(x, graph::update_slice(graph::zeros(program_.type(x)), cotangent, starts, steps));
      return;
    }
    const NodePtr sum = take_sum(x);
    const NodePtr part = graph::slice(sum, starts, steps, instruction.type.shape);
    add(x, graph::update_slice(sum, part + cotangent, starts, steps));
  }

  void transpose_concatenate(const Instruction& instruction, const NodePtr& cotangent) {
    const auto axis = instruction.operation.axis();
    std::int64_t start = 0;
    for (const ValueId part : instruction.operands) {
      const std::int64_t length = program_.type(part).shape[axis];
      add(part, slice_along(cotangent, axis, start, length));
      start += length;
    }
  }

  void transpose_update(const Instruction& instruction, const NodePtr& cotangent) {
    const Dims starts = instruction.operation.window().starts();
    const Dims steps = instruction.operation.window().steps();
    const Type& update = program_.type(instruction.operands[1]);
    add(instruction.operands[1], graph::slice(cotangent, starts, steps, update.shape));
    add(instruction.operands[0],
        graph::update_slice(cotangent, graph::zeros(update), starts, steps));
  }

  void transpose_gather(const Instruction& instruction, const NodePtr& cotangent) {
    const ValueId x = instruction.operands[0];
    const graph::Nodes indices = clamped(indices_of(instruction, 1), program_.type(x).shape);
    std::vector<ValueId> views;
    ValueId source = x;
    for (; graph::is_view(program_[source].primitive()); source = program_[source].operands[0])
      views.push_back(source);
    const Type& whole = program_.type(source);
    if (views.empty() || whole.size() / kSmallSliceRatio < instruction.type.size()) {
      add(x, graph::scatter(Combine::Add, take_sum(x), cotangent, indices));
      return;
    }
    // A few elements of a view go straight to their places in the array behind it.
    NodePtr places = graph::reshape(graph::iota(whole.size()), whole.shape);
    for (; !views.empty(); views.pop_back()) {
      const Instruction& view = program_[views.back()];
      places = graph::make_node(view.operation, {DType::Int64, view.type.shape}, {places});
    }
    const NodePtr flat = graph::reshape(take_sum(source), {whole.size()});
    add(source, graph::reshape(
                    graph::scatter(Combine::Add, flat, cotangent, {graph::gather(places, indices)}),
                    whole.shape));
  }

  void transpose_scatter(const Instruction& instruction, const NodePtr& cotangent) {
    const Combine combine = instruction.operation.combine;
    const Type& updates = program_.type(instruction.operands[1]);
    const graph::Nodes indices = indices_of(instruction, 2);
    NodePtr counts = takes_effect(combine, indices, instruction.type.shape);
    if (!is_scalar(counts)) {
      const Dims row_axes = drop_leading(other_axes(updates.rank(), {}), counts->shape().size());
      counts = repeat_along(counts, row_axes, updates.shape);
    }
    add(instruction.operands[1], keep_where(counts, graph::gather(cotangent, indices)));
    add(instruction.operands[0],
        combine == Combine::Add
            ? cotangent
            : graph::scatter(combine, cotangent, graph::zeros(updates), indices));
  }

  void pass_to_call(ValueId result) {
    const ValueId call = program_[result].operands[0];
    NodeList& sums = result_sums_[call];
    sums.resize(program_[call].operation.result_types().size());
    NodePtr& sum = sums[program_[result].operation.position()];
    sum = add_tangents(sum, take_sum(result));
  }

  void transpose_call(ValueId call) {
    const auto& [operation, type, operands] = program_[call];
    if (graph::is_contraction(operation)) {
      const ValueId linear = operands[is_linear(operands[0]) ? 0 : 1];
      return add(linear, transpose_contraction(look_up(forward_.values_, operands),
                                               result_sums_[call][0], program_.type(linear).shape));
    }
    const auto rule =
        operation.primitive == Primitive::Library ? transpose_routine : transpose_custom_tangent;
    const NodeList cotangents =
        rule(operation, look_up(forward_.values_, operands), result_sums_[call]);
    for (std::size_t i = 0; i < operands.size(); ++i) add(operands[i], cotangents[i]);
  }

  void transpose_body(ValueId value) {
    const auto& [operation, type, operands] = program_[value];
    const graph::BodyLayout layout(operation);
    NodeList invariant_sums;
    for (std::size_t i = layout.first_operand + layout.carry_count; i < operands.size(); ++i) {
      invariant_sums.push_back(is_linear(operands[i]) ? take_sum(operands[i]) : nullptr);
    }
    const NodeList cotangents = forward_.pull_backs_.at(value)(result_sums_[value], invariant_sums);
    for (std::size_t i = 0; i < cotangents.size(); ++i) {
      add(operands[layout.first_operand + i], cotangents[i]);
    }
  }

  const Transposition& forward_;
  const Program& program_;
  NodeList sums_;
  std::map<ValueId, NodeList> result_sums_;
  std::map<ValueId, Notes> notes_;
};

Transposition::Transposition(graph::ProgramPtr program, NodeSpan arguments, bool is_in_loop)
    : program_(std::move(program)), values_(bind_inputs(*program_, arguments)) {
  raise_if_interrupted();
  linear_ = dependents(*program_, flipped(present(arguments)));
  Mask recorded(program_->size());
  for (ValueId value = 0; value < program_->size(); ++value)
    recorded[value] = !linear_[value] || is_transparent((*program_)[value].operation);
  const auto record = [&](ValueId value, const graph::Nodes& operands) {
    const Instruction& instruction = (*program_)[value];
    if (!linear_[value]) return graph::record(instruction, operands);
    const Operation& operation = instruction.operation;
    if (operation.primitive != Primitive::Loop)
      return run_forward(value, std::make_shared<ReversedBranch>(operation, operands, is_in_loop));
    auto loop = std::make_shared<ReversedLoop>(operation, operands, is_in_loop);
    const bool flattens =
        !is_in_loop && loop->inner_copies() > kMostCopies && !operation.loop_traits().is_masked;
    return flattens ? run_flattened(value, operands) : run_forward(value, loop);
  };
  graph::translate<graph::Nodes>(*program_, values_, record, recorded);
  keep_only_residuals();
}

template <class Reversed>
graph::Nodes Transposition::run_forward(ValueId value, const std::shared_ptr<Reversed>& reversed) {
  copies_ += reversed->copies();
  pull_backs_[value] = [reversed](NodeSpan cotangents, NodeSpan sums) {
    return reversed->pull_back(cotangents, sums);
  };
  return graph::Nodes(reversed->run_forward());
}

graph::Nodes Transposition::run_flattened(ValueId loop, NodeSpan operands) {
  const Instruction& instruction = (*program_)[loop];
  std::vector<Type> types;
  for (const ValueId operand : instruction.operands) types.push_back(program_->type(operand));
  // As part of a loop, it is not flattened again.
  const auto flat = std::make_shared<const Transposition>(
      flatten_loops(instruction.operation, types), operands, true);
  pull_backs_[loop] = [flat, count = operands.size()](NodeSpan cotangents, NodeSpan sums) {
    const NodeList all = (*flat)(cotangents, joined(NodeList(count - sums.size()), sums));
    return NodeList(all.begin() + graph::kFirstCarryOperand, all.end());
  };
  return graph::Nodes(flat->outputs());
}

// The runtime stores the intermediate results that anyone holds. These could be every version of an
// array that a Python loop fills.
void Transposition::keep_only_residuals() {
  NodeList kept(values_.size());
  for (const ValueId output : program_->outputs) kept[output] = values_[output];
  for (ValueId value = 0; value < program_->size(); ++value) {
    if (!linear_[value]) continue;
    for (const ValueId operand : (*program_)[value].operands) kept[operand] = values_[operand];
  }
  values_ = std::move(kept);
}

NodeList Transposition::operator()(NodeSpan cotangents, NodeSpan sums) const {
  return BackwardPass(*this, sums).run(cotangents);
}

}  // namespace frit::transforms
