#pragma once

#include <vector>

#include "transforms/autodiff/residuals.h"
#include "transforms/control_flow/loop_parts.h"
#include "transforms/dataflow.h"

namespace frit::transforms {

/// The transpose of an If or a Call that has both known operands and linear ones.
///
/// The backward branch recomputes the body from the known operands. Where an If reads only a little
/// of a large one, the forward If gives out what was read, so that the array need not be kept.
class ReversedBranch {
 public:
  /// The linear operands are the null ones.
  ReversedBranch(const Operation& branch, NodeSpan operands, bool is_in_loop);

  /// See `ReversedLoop::copies`.
  double copies() const { return copies_; }

  /// Records the forward branch. Returns its results, with null for the linear ones.
  const NodeList& run_forward();

  /// Records the backward branch. Returns the cotangents of the carries, then the sums for the
  /// invariants, with their cotangents added.
  NodeList pull_back(NodeSpan cotangents, NodeSpan invariant_sums) const;

 private:
  bool is_if() const { return branch_.primitive == Primitive::If; }
  void trace_step(bool is_in_loop);
  /// The arguments of `step_`. The `linear` ones may be left out.
  NodeList step_table(NodeSpan operands, NodeSpan linear) const;

  Operation branch_;
  NodeList operands_;
  Mask is_linear_result_;
  /// Which of the carries and the invariants the backward branch has a sum for.
  Mask has_sum_;
  /// (known operands..., the linear results' cotangents..., the invariants' sums...) to the sums,
  /// then the known results.
  TransposedStep step_;
  /// The values of `step_` that the forward If gives out, and its results for them.
  std::vector<ValueId> reads_;
  double copies_ = 0;
  NodeList stored_reads_;
  NodeList results_;
};

}  // namespace frit::transforms
