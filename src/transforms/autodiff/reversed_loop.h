#pragma once

#include <optional>
#include <vector>

#include "transforms/autodiff/residuals.h"
#include "transforms/control_flow/loop_parts.h"
#include "transforms/dataflow.h"

namespace frit::transforms {

/// The transpose of a loop that carries both ordinary values, its state, and linear ones.
///
/// A backward step recomputes the body from the state that the step had. Where the steps are few
/// enough and their number has a known bound, the forward loop stores what each backward step
/// reads. Otherwise the backward loop recomputes the state from checkpoints. The bits are the same.
class ReversedLoop {
 public:
  /// The linear operands are the null ones.
  ReversedLoop(const Operation& loop, NodeSpan operands, bool is_in_loop);

  /// How many elements the loop and those in it copy only because checkpoints begin.
  double copies() const { return own_copies_ + inner_copies_; }
  double inner_copies() const { return inner_copies_; }

  /// Records the forward loop. Returns its results, with null for the linear ones.
  const NodeList& run_forward();

  /// Records the backward loop. Returns the cotangents of the initial carries, then the sums for
  /// the invariants, with their cotangents added.
  NodeList pull_back(NodeSpan cotangents, NodeSpan invariant_sums) const;

 private:
  void trace_step(bool is_in_loop);
  void plan_storage();
  /// The arguments of `step_`, of which any may be null if it is not needed.
  NodeList step_table(const NodePtr& counter, NodeSpan state, NodeSpan sums) const;
  NodeList empty_stacks(std::int64_t length) const;
  /// One forward step: the carries that `kept` marks, then any stacks, with the step's residuals in
  /// row `position`.
  NodeList step_and_record(const Mask& kept, NodeSpan carries, const NodePtr& counter,
                           const NodePtr& position) const;
  NodeList as_state(const Mask& kept, NodeSpan carries) const;
  NodeList step_back_from(NodeSpan stacks, const NodePtr& position, const NodePtr& counter,
                          NodeSpan sums) const;
  /// The carries of a backward loop that starts from this state.
  NodeList with_undone(NodeSpan sums, NodeSpan state) const;
  NodeList reverse_from_stacks(NodeSpan sums) const;
  NodeList reverse_from_checkpoints(NodeSpan sums) const;
  NodeList reverse(NodeSpan sums) const;
  NodeList reverse_for_next_order(NodeSpan sums) const;

  Operation loop_;
  LoopOperands operands_;
  /// Which carries are state.
  Mask is_state_;
  /// Which of the carries and the invariants are linear. The backward loop carries a sum for each.
  Mask is_linear_;
  /// One step: (counter, state..., sums...) to the sums before it, then the state after it.
  TransposedStep step_;
  /// The values of `step_` that come from the forward loop.
  std::vector<ValueId> residuals_;
  /// The length of the stacks of residuals, unless there are checkpoints instead.
  std::optional<std::int64_t> stack_length_;
  /// With checkpoints: how many steps are reversed together, from stacks of that length.
  std::int64_t block_length_ = 1;
  double own_copies_ = 0;
  double inner_copies_ = 0;
  NodeList stacks_;
  /// The counter after the last step.
  NodePtr end_;
  NodeList results_;
};

}  // namespace frit::transforms
