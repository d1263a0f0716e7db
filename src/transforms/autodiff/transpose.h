#pragma once

#include <functional>
#include <map>

#include "transforms/dataflow.h"

namespace frit::transforms {

/// The transpose of a program that is linear in some of its inputs. Making one records the part
/// that does not depend on those; calling it records the linear part, backwards.
class Transposition {
 public:
  /// For an operation with a body: from its results' cotangents and the sums for its invariants,
  /// to the cotangents of its carries and the new sums.
  using PullBack = std::function<NodeList(NodeSpan, NodeSpan)>;

  /// The linear inputs are those whose arguments are null.
  Transposition(graph::ProgramPtr program, NodeSpan arguments, bool is_in_loop = false);

  /// The outputs; null for the linear ones.
  NodeList outputs() const { return look_up(values_, program_->outputs); }

  /// See `ReversedLoop::copies`.
  double copies() const { return copies_; }

  /// The inputs' cotangents, given the outputs'. They are added to `sums` where that has an entry,
  /// in place if they touch only a part.
  NodeList operator()(NodeSpan cotangents, NodeSpan sums = {}) const;

 private:
  class BackwardPass;

  template <class Reversed>
  graph::Nodes run_forward(ValueId value, const std::shared_ptr<Reversed>& reversed);
  graph::Nodes run_flattened(ValueId loop, NodeSpan operands);
  void keep_only_residuals();

  graph::ProgramPtr program_;
  Mask linear_;
  NodeList values_;
  double copies_ = 0;
  std::map<ValueId, PullBack> pull_backs_;
};

}  // namespace frit::transforms
