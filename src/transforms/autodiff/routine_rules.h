#pragma once

#include "transforms/autodiff/expression.h"

/// The derivative rules of Library calls. Null stands for zeros; other tangents have their full
/// shape.
namespace frit::transforms {

/// Each list has an entry for each result.
struct RoutineTangents {
  NodeList tangents;
  /// Null, or a further tangent, whose slope is infinite: that of vectors whose values are equal,
  /// or of the logarithm of a determinant of 0.
  NodeList undefined;
};

/// The tangent of each result. At least one operand has a tangent. A rule may apply to tangents
/// only what has a transpose: sums, `scale`, `select`, views, contractions, and the routines that
/// `transpose_routine` knows.
RoutineTangents routine_tangents(const Operation& operation, NodeSpan operands, NodeSpan results,
                                 NodeSpan tangents);

/// For a call that is linear in its null operands, the cotangent of each of those. At least one
/// result has a cotangent.
NodeList transpose_routine(const Operation& operation, NodeSpan operands, NodeSpan cotangents);

}  // namespace frit::transforms
