#include "transforms/autodiff/reversed_loop.h"

#include <algorithm>

#include "base/shape_math.h"
#include "transforms/autodiff/checkpoints.h"
#include "transforms/autodiff/derivative_trace.h"
#include "transforms/autodiff/transpose.h"
#include "transforms/autodiff/transposed_loop_rule.h"
#include "transforms/autodiff/undo.h"
#include "transforms/control_flow/flatten_loops.h"

namespace frit::transforms {
namespace {

using graph::kFirstCarryInput;

// Beyond this, a loop's residuals cost more in memory than recomputing them costs in time.
constexpr std::int64_t kStackBytesBudget = std::int64_t{1} << 30;

// A checkpoint costs a copy of the whole state. Where a step reads this many times less, as when a
// loop fills an array, checkpoints come only between blocks of steps, whose reads are stored.
constexpr std::int64_t kShortestBlock = 16;

// Placing a checkpoint costs about as much as storing this much.
constexpr std::int64_t kBlockBytes = 1 << 10;

// Stands for the steps of a loop that has no bound.
constexpr std::int64_t kManySteps = 1 << 12;

std::optional<std::int64_t> most_steps(const Operation& loop, const LoopOperands& operands) {
  const std::optional<std::int64_t> exact = step_limit(operands);
  if (exact) return exact == kUnbounded ? std::nullopt : exact;
  const std::int64_t most = loop.loop_traits().most_steps;
  return most > 0 ? std::optional(most) : std::nullopt;
}

bool wants_checkpoints(const Operation& loop) {
  const auto is_marked = [](const graph::Instruction& each) {
    return each.operation.loop_traits().is_checkpointed ||
           each.operation.call_kind() == CallKind::Checkpoint;
  };
  return loop.loop_traits().is_checkpointed ||
         std::ranges::any_of(loop.body().instructions, is_marked);
}

// The new loops also record residuals, or go backwards, for the members that are not active.
Operation unmasked(const Operation& loop) {
  LoopTraits traits = loop.loop_traits();
  traits.is_masked = false;
  return graph::loop_operation(loop.shared_body(), traits);
}

}  // namespace

ReversedLoop::ReversedLoop(const Operation& loop, NodeSpan operands, bool is_in_loop)
    : loop_(unmasked(loop)), operands_(split_operands(loop, operands)) {
  const Mask inputs = dependent_body_inputs(loop, flipped(present(operands)));
  is_linear_.assign(inputs.begin() + kFirstCarryInput, inputs.end());
  is_state_.assign(is_linear_.begin(), is_linear_.begin() + std::ssize(operands_.carries));
  is_state_.flip();
  trace_step(is_in_loop);
  plan_storage();
}

void ReversedLoop::trace_step(bool is_in_loop) {
  const Program& body = loop_.body();
  const std::size_t count = is_state_.size();
  graph::Trace trace;
  const NodePtr counter = trace.parameter({.dtype = DType::Int64});
  const NodeList state = parameters_like(trace, gather_marked(operands_.carries, is_state_));
  NodeList sums(is_linear_.size());
  for (std::size_t i = 0; i < sums.size(); ++i) {
    if (is_linear_[i]) sums[i] = trace.parameter(body.type(body.inputs[kFirstCarryInput + i]));
  }
  const Transposition transposed(
      loop_.shared_body(),
      body_arguments(counter, replace_marked(NodeList(count), is_state_, state),
                     operands_.invariants),
      true);
  inner_copies_ =
      transposed.copies() * static_cast<double>(most_steps(loop_, operands_).value_or(kManySteps));
  const NodeList cotangents =
      transposed(NodeSpan(sums).first(count),
                 body_arguments(nullptr, NodeList(count), NodeSpan(sums).subspan(count)));
  NodeList next;
  for (std::size_t i = 0; i < sums.size(); ++i) {
    if (sums[i]) next.push_back(in_full(cotangents[kFirstCarryInput + i], sums[i]->type));
  }
  step_ = {.closure = trace.close(joined(next, gather_marked(transposed.outputs(), is_state_))),
           .first_kept = kFirstCarryInput,
           .first_sum = kFirstCarryInput + state.size(),
           .sum_count = next.size()};
  for (std::size_t i = 0; i < state.size(); ++i) step_.states.push_back({kFirstCarryInput + i, i});
  // A loop that has no stacks cannot undo itself for the one around it.
  step_ = with_undo(std::move(step_), is_in_loop && most_steps(loop_, operands_));
}

void ReversedLoop::plan_storage() {
  const auto [values, bytes, saving] = choose_residuals(step_);
  residuals_ = values;
  const std::int64_t step_bytes = std::max<std::int64_t>(bytes, 1);
  block_length_ = wants_checkpoints(loop_) ? saving : std::max(saving, kBlockBytes / step_bytes);
  if (any(step_.is_undone)) block_length_ = std::max(block_length_, kShortestBlock);

  // Stacks for steps that may not happen must cost no more than the checkpoints would.
  const std::optional<std::int64_t> limit = most_steps(loop_, operands_);
  const bool is_exact = step_limit(operands_) && !loop_.stops_early() && !wants_checkpoints(loop_);
  const std::int64_t affordable = kStackBytesBudget / step_bytes;
  const std::int64_t wanted =
      is_exact ? affordable : std::min(affordable, kCheckpointCount * saving);
  if (residuals_.empty()) {
    stack_length_ = 0;
  } else if (limit && *limit <= std::max(wanted, kCheckpointCount)) {
    stack_length_ = std::max<std::int64_t>(*limit, 1);
  } else if (saving >= kShortestBlock && !wants_checkpoints(loop_)) {
    for (const NodePtr& carry : gather_marked(operands_.carries, is_state_)) {
      if (is_worth_flattening_for(carry->type))
        own_copies_ += static_cast<double>(kCheckpointCount * carry->type.size());
    }
  }
}

NodeList ReversedLoop::empty_stacks(std::int64_t length) const {
  NodeList stacks;
  for (const ValueId value : residuals_) {
    const Type& type = step_.program().type(value);
    stacks.push_back(
        graph::zeros({.dtype = type.dtype, .shape = concatenated({length}, type.shape)}));
  }
  return stacks;
}

NodeList ReversedLoop::as_state(const Mask& kept, NodeSpan carries) const {
  return gather_marked(replace_marked(NodeList(kept.size()), kept, carries), is_state_);
}

// One replay gives the state and the residuals, so that an inner loop runs once for both and can
// update an array in place.
NodeList ReversedLoop::step_and_record(const Mask& kept, NodeSpan carries, const NodePtr& counter,
                                       const NodePtr& position) const {
  const Program& step = step_.program();
  std::vector<ValueId> wanted;
  for (std::size_t i = 0, output = step_.sum_count; i < kept.size();
       output += is_state_[i++] ? 1 : 0) {
    if (kept[i]) wanted.push_back(step.outputs[output]);
  }
  const std::size_t count = wanted.size();
  if (carries.size() > count) wanted.insert(wanted.end(), residuals_.begin(), residuals_.end());
  NodeList next = replay_needed(step, wanted, step_table(counter, as_state(kept, carries), {}));
  for (std::size_t i = count; i < next.size(); ++i)
    next[i] = graph::scatter(Combine::Replace, carries[i], next[i], {position});
  return next;
}

NodeList ReversedLoop::step_back_from(NodeSpan stacks, const NodePtr& position,
                                      const NodePtr& counter, NodeSpan sums) const {
  NodeList table = step_table(counter, {}, sums);
  for (std::size_t i = 0; i < stacks.size(); ++i)
    table[residuals_[i]] = graph::gather(stacks[i], {position});
  return replay_needed(step_.program(), step_.next_sums(), std::move(table));
}

const NodeList& ReversedLoop::run_forward() {
  NodeList initial = gather_marked(operands_.carries, is_state_);
  const std::size_t count = initial.size();
  if (stack_length_) initial = joined(std::move(initial), empty_stacks(*stack_length_));
  const std::size_t stack_count = initial.size() - count;
  if (loop_.stops_early()) initial.push_back(operands_.lower);

  const auto body = [&](const NodePtr& counter, NodeSpan carries) {
    NodeList next = step_and_record(is_state_, carries.first(count + stack_count), counter,
                                    counter - operands_.lower);
    if (loop_.stops_early()) next.push_back(counter + 1);
    return next;
  };
  const NodeList last = initial.empty() ? initial
                                        : make_loop(loop_.loop_traits(), operands_.lower,
                                                    operands_.upper, initial, body);
  results_ = replace_marked(NodeList(is_state_.size()), is_state_, last);
  stacks_ = joined({}, NodeSpan(last).subspan(count, stack_count));
  end_ = loop_.stops_early() ? last.back() : operands_.upper;
  return results_;
}

NodeList ReversedLoop::step_table(const NodePtr& counter, NodeSpan state, NodeSpan sums) const {
  const Program& step = step_.program();
  const std::size_t first_capture = step.inputs.size() - step_.closure.captures.size();
  NodeList arguments = joined({counter}, state);
  arguments.resize(first_capture - sums.size());
  return bind_inputs(step, joined(joined(std::move(arguments), sums), step_.closure.captures));
}

NodeList ReversedLoop::pull_back(NodeSpan cotangents, NodeSpan invariant_sums) const {
  const Program& step = step_.program();
  NodeList sums = gather_marked(joined(joined({}, cotangents), invariant_sums), is_linear_);
  for (std::size_t i = 0; i < sums.size(); ++i)
    sums[i] = in_full(sums[i], step.type(step.outputs[i]));
  // The shortcut changes the last bits of later derivatives, so it must not depend on whether the
  // bounds are known. Without it, two orders through checkpoints are affordable and three are not.
  const bool is_while = loop_.stops_early() && !stack_length_;
  const bool takes_shortcut =
      step_limit(operands_) != 1 && DerivativeTrace::depth() >= (is_while ? 1 : 2);
  sums = takes_shortcut ? reverse_for_next_order(sums) : reverse(sums);
  return replace_marked(NodeList(is_linear_.size()), is_linear_, sums);
}

NodeList ReversedLoop::reverse(NodeSpan sums) const {
  // The step has tied its checks to its outputs already.
  const graph::UnkeptChecks unkept;
  if (!stack_length_) return reverse_from_checkpoints(sums);
  NodeList last = reverse_from_stacks(with_undone(sums, gather_marked(results_, is_state_)));
  last.resize(sums.size());
  return last;
}

NodeList ReversedLoop::with_undone(NodeSpan sums, NodeSpan state) const {
  return joined(joined({}, sums), gather_marked(state, step_.is_undone));
}

NodeList ReversedLoop::reverse_for_next_order(NodeSpan sums) const {
  BackwardRule rule = rule_of_transposed_loop(loop_, is_linear_);
  if (!rule) return reverse(sums);
  const NodeList known =
      gather_marked(joined(operands_.carries, operands_.invariants), flipped(is_linear_));
  const NodeList arguments = joined(joined({operands_.lower, operands_.upper}, known), sums);
  const graph::Closure reversal = trace_on(
      types_of(arguments), [&](NodeSpan inputs) { return reverse(inputs.last(sums.size())); });
  return call_with_shortcut(arguments, reversal, std::move(rule));
}

NodeList ReversedLoop::reverse_from_stacks(NodeSpan sums) const {
  const NodePtr& lower = operands_.lower;
  const auto step_back = [&](const NodePtr& counter, NodeSpan carries) {
    const NodePtr position = (end_ - 1) - counter;
    return step_back_from(stacks_, position, lower + position, carries);
  };
  if (!loop_.stops_early()) return make_loop(loop_.loop_traits(), lower, end_, sums, step_back);

  // Keeping the forward loop's bounds tells the next derivative how long its stacks must be.
  const auto step_or_stop = [&](const NodePtr& counter, NodeSpan carries) {
    return joined({compute(ScalarOp::Less, counter + 1, end_)},
                  step_back(counter, carries.subspan(1)));
  };
  const NodeList last =
      make_loop(loop_.loop_traits(), lower, operands_.upper,
                joined({compute(ScalarOp::Less, lower, end_)}, sums), step_or_stop);
  return {last.begin() + 1, last.end()};
}

NodeList ReversedLoop::reverse_from_checkpoints(NodeSpan sums) const {
  const Program& step = step_.program();
  const Mask needed = needed_values(step, step_.next_sums());
  Mask kept(is_state_.size());
  for (std::size_t i = 0, input = kFirstCarryInput; i < kept.size(); ++i) {
    if (!is_state_[i]) continue;
    kept[i] = needed[step.inputs[input]] || step_.is_undone[input - kFirstCarryInput];
    ++input;
  }
  kept = needed_carries(loop_.body(), std::move(kept));
  const auto step_forward = [&](const NodePtr& counter, NodeSpan state) {
    return step_carries(loop_.body(), kept, counter, state, operands_.invariants);
  };
  const NodeList initial = gather_marked(operands_.carries, kept);
  if (block_length_ < kShortestBlock) {
    const auto step_back = [&](const NodePtr& counter, NodeSpan state, NodeSpan carries) {
      return replay_needed(step, step_.next_sums(),
                           step_table(counter, as_state(kept, state), carries));
    };
    return reverse_with_checkpoints(operands_.lower, end_, initial, step_forward, sums, step_back);
  }

  const NodePtr length = index_constant(block_length_);
  const NodePtr steps = compute(ScalarOp::Maximum, end_, operands_.lower) - operands_.lower;
  const auto start_of = [&](const NodePtr& block) {
    return operands_.lower + compute(ScalarOp::Minimum, block * length, steps);
  };
  const auto block_forward = [&](const NodePtr& block, NodeSpan state) {
    return graph::loop(start_of(block), start_of(block + 1), state, step_forward);
  };
  const auto block_back = [&](const NodePtr& block, NodeSpan state, NodeSpan carries) {
    const NodePtr first = start_of(block);
    const NodePtr end = start_of(block + 1);
    const auto record = [&](const NodePtr& counter, NodeSpan both) {
      return step_and_record(kept, both, counter, counter - first);
    };
    const NodeList recorded =
        graph::loop(first, end, joined(joined({}, state), empty_stacks(block_length_)), record);
    const auto step_back = [&](const NodePtr& counter, NodeSpan so_far) {
      const NodePtr position = (end - 1) - counter;
      return step_back_from(NodeSpan(recorded).subspan(state.size()), position, first + position,
                            so_far);
    };
    NodeList last =
        graph::loop(first, end, with_undone(carries, as_state(kept, recorded)), step_back);
    last.resize(carries.size());
    return last;
  };
  const NodePtr blocks = compute(ScalarOp::FloorDivide, steps + (length - 1), length);
  return reverse_with_checkpoints(index_constant(0), blocks, initial, block_forward, sums,
                                  block_back);
}

}  // namespace frit::transforms
