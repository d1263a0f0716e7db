#pragma once

#include "transforms/autodiff/singularities.h"

namespace frit::transforms {

/// Which elements of a program's values move with the differentiated arguments, as far as the few
/// instructions before them show. Each answer is a Bool node, or null for nowhere.
struct Motion {
  const Program& program;
  std::span<const Facts> facts;
  /// The tables of the values that have been recorded so far.
  const NodeList& values;
  const NodeList& tangents;

  /// Where the value is a zero that does not move, as one from `where` or a mask is.
  NodePtr is_held(ValueId value, int depth = kDepth) const;

  /// Where it moves, even if its tangent is zero, as x ** 3 does at 0. The tangents must be
  /// computable. Terms whose tangents cancel count as moving only if `through_sums`.
  NodePtr moves(ValueId value, bool through_sums, int depth = kDepth) const;

 private:
  /// Deep enough for the formulas that people write, and shallow enough to need no memo.
  static constexpr int kDepth = 5;

  NodePtr is_held_elementwise(ValueId value, int depth) const;
  NodePtr is_held_rearranged(ValueId value, int depth) const;
};

}  // namespace frit::transforms
