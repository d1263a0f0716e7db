#pragma once

#include <utility>

#include "transforms/autodiff/forward.h"
#include "transforms/autodiff/motion.h"

namespace frit::transforms {

/// Differentiates one elementwise instruction, and decides what each product of a tangent and a
/// slope gives where a zero meets an infinity. See zeros.h.
class ElementwiseTerms {
 public:
  /// The instruction's result is in the tables of `motion` already.
  ElementwiseTerms(const Motion& motion, ValueId value, Singularity ahead, Purpose purpose);

  /// The result's tangent and its reach, given the operands' values, tangents and reaches.
  std::pair<NodePtr, NodePtr> run(NodeSpan values, NodeSpan tangents, NodeSpan reaches);

 private:
  NodePtr term(std::size_t operand, const NodePtr& tangent, const NodePtr& slope);
  NodePtr computed_term(std::size_t operand, const NodePtr& tangent, const NodePtr& slope) const;
  NodePtr term_to_transpose(std::size_t operand, const NodePtr& tangent, const NodePtr& slope);
  bool is_hidden_by_tangent(std::size_t operand) const;
  NodePtr is_masked(std::size_t operand) const;
  NodePtr is_at_minimum(std::size_t operand) const;
  const Facts& facts(std::size_t operand) const;

  Motion motion_;
  const graph::Instruction& instruction_;
  ScalarOp op_;
  NodePtr result_;
  Singularity ahead_;
  Purpose purpose_;
  /// The reach that starts here.
  NodePtr started_;
};

}  // namespace frit::transforms
