#include "transforms/vmap/batch_loop.h"

#include "transforms/autodiff/custom_call.h"
#include "transforms/control_flow/loop_parts.h"
#include "transforms/vmap/masks.h"

namespace frit::transforms {
namespace {

using graph::kFirstCarryInput;
using graph::kFirstCarryOperand;

using BatchedBody = FunctionRef<BatchedList(const NodePtr& counter, BatchedSpan carries)>;

// Each carry takes the batch axis that the body gives it, which takes a few traces to find. An
// axis moves only once, in case the body moves it at every step.
BatchedList settle_loop(LoopTraits traits, const Batch& batch, const NodePtr& lower,
                        const NodePtr& upper, BatchedSpan initial, BatchedBody body) {
  BatchedList carries(initial.begin(), initial.end());
  Mask is_settled(initial.size());
  while (true) {
    NodeList first;
    for (std::size_t i = 0; i < carries.size(); ++i)
      first.push_back(batch.in_layout(initial[i], carries[i].axis));
    graph::Trace trace;
    const NodePtr counter = trace.parameter({.dtype = DType::Int64});
    for (std::size_t i = 0; i < carries.size(); ++i)
      carries[i].node = trace.parameter(first[i]->type);
    const BatchedList results = body(counter, carries);
    NodeList next;
    for (std::size_t i = 0; i < carries.size(); ++i) {
      if (results[i].varies() && results[i].axis != carries[i].axis && !is_settled[i]) {
        carries[i].axis = results[i].axis;
        is_settled[i] = true;
      } else {
        next.push_back(batch.in_layout(results[i], carries[i].axis));
      }
    }
    if (next.size() < carries.size()) continue;
    const NodeList last = make_loop(traits, lower, upper, first, trace.close(next));
    for (std::size_t i = 0; i < carries.size(); ++i) carries[i].node = last[i];
    return carries;
  }
}

class LoopBatcher {
 public:
  LoopBatcher(const Operation& loop, const Batch& batch, BatchedSpan operands)
      : loop_(loop),
        batch_(batch),
        lower_(operands[0]),
        upper_(operands[1]),
        initial_(operands.subspan(kFirstCarryOperand, loop.result_types().size())),
        invariants_(operands.subspan(kFirstCarryOperand + initial_.size())) {}

  BatchedList in_step(bool is_guarded) const {
    const Mask guarded = is_guarded ? UpdatedCarries(loop_.body()).updates : Mask();
    const auto body = [&](const NodePtr& counter, BatchedSpan carries) {
      return step(batch_, {counter}, carries, guarded);
    };
    return settle_loop(loop_.loop_traits(), batch_, lower_.node, upper_.node, initial_, body);
  }

  // The new loop's carries are whether any member is active, which ones are, and the old carries.
  BatchedList masked() const {
    const bool has_bounds = !lower_.varies() && !upper_.varies();
    const auto goes_on = [&](NodePtr active, const NodePtr& counter, const Batched& flag) {
      if (!has_bounds) active = both(active, compute(ScalarOp::Less, counter, upper_.node));
      return loop_.stops_early() ? both(active, batch_.along(flag, 0)) : active;
    };
    const UpdatedCarries updated(loop_.body());
    const auto body = [&](const NodePtr& position, BatchedSpan carries) {
      const NodePtr& active = carries[1].node;
      const Batched counter{lower_.varies() ? lower_.node + position : position, lower_.axis};
      const BatchedList results =
          step(batch_.masked_by(active), counter, carries.subspan(2), updated.updates);
      BatchedList next = mask_carries(goes_on(active, counter.node + 1, results[0]));
      for (std::size_t i = 0; i < results.size(); ++i) {
        next.push_back(updated.carries[i]
                           ? results[i]
                           : select_members(batch_, active, results[i], carries[next.size()]));
      }
      return next;
    };
    BatchedList initial = mask_carries(goes_on(batch_.active, lower_.node, initial_[0]));
    for (const Batched& carry : initial_) initial.push_back(stacked(batch_, carry));
    LoopTraits traits = loop_.loop_traits();
    traits.stops_early = traits.is_masked = true;
    const BatchedList last =
        settle_loop(traits, batch_, lower_.varies() ? index_constant(0) : lower_.node,
                    has_bounds ? upper_.node : index_constant(kUnbounded), initial, body);
    return {last.begin() + 2, last.end()};
  }

  // A loop that is masked already gets a mask with one more axis, and so stays lane-wise.
  BatchedList masked_again() const {
    const auto body = [&](const NodePtr& counter, BatchedSpan carries) {
      const NodePtr members = members_in(batch_.along(carries[1], 0));
      BatchedList next = step(batch_.masked_by(members), {counter}, carries);
      next[1] = {batch_.along(next[1], 0), 0};
      next[0] = {any_of(next[1].node)};
      return next;
    };
    BatchedList initial = mask_carries(batched_mask(batch_, initial_[1]));
    for (const Batched& carry : initial_.subspan(2)) initial.push_back(stacked(batch_, carry));
    return settle_loop(loop_.loop_traits(), batch_, lower_.node, upper_.node, initial, body);
  }

 private:
  BatchedList step(const Batch& batch, const Batched& counter, BatchedSpan carries,
                   const Mask& guarded = {}) const {
    BatchedList arguments = {counter};
    arguments.insert(arguments.end(), carries.begin(), carries.end());
    arguments.insert(arguments.end(), invariants_.begin(), invariants_.end());
    return run_batched(loop_.body(), batch, arguments, guarded);
  }

  static BatchedList mask_carries(const NodePtr& active) { return {{any_of(active)}, {active, 0}}; }

  const Operation& loop_;
  const Batch& batch_;
  Batched lower_;
  Batched upper_;
  BatchedSpan initial_;
  BatchedSpan invariants_;
};

}  // namespace

BatchedList batch_loop(const Operation& loop, const Batch& batch, BatchedSpan operands,
                       bool is_guarded) {
  if (loop.result_types().empty()) return {};
  const LoopBatcher batcher(loop, batch, operands);
  Mask varies;
  for (const Batched& operand : operands) varies.push_back(operand.varies());
  if (varies[0] || varies[1]) return batcher.masked();
  // Guards make what they write vary, and the flag may depend on that.
  for (std::size_t i = kFirstCarryOperand; is_guarded && i < varies.size(); ++i)
    varies[i] = varies[i] || operands[i].member().size() > kRegisterElements;
  const bool stops_together =
      !loop.stops_early() || (!dependent_body_inputs(loop, varies)[kFirstCarryInput] &&
                              !needs_own_rules(loop, batch, operands));
  if (stops_together) return batcher.in_step(is_guarded);
  return loop.loop_traits().is_masked ? batcher.masked_again() : batcher.masked();
}

}  // namespace frit::transforms
