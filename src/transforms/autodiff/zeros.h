#pragma once

#include <cstdint>

#include "transforms/autodiff/expression.h"

/// What zero times infinity is in a derivative.
///
/// `scale` lets every zero tangent absorb its slope. That is right for a structural zero: one that
/// comes from `where`, a mask, an unused result or an input that does not move. Where another zero
/// meets an infinite slope, the product must be NaN. Reverse mode tells the two apart with a second
/// linear quantity, the *reach*. It starts at an infinite slope and follows the tangent to the
/// outputs, through the same selections but with every other slope taken as 1. So its cotangent is
/// zero exactly where the tangent's is a structural zero.
///
/// The linear program tells its transposition these things by marks on its nodes.
namespace frit::transforms {

using graph::attribute::Mark;

NodePtr marked_node(Mark mark, ScalarOp op, const Type& type, graph::Nodes operands);

/// The reach that starts at `term`, which `scale` made.
NodePtr start_reach(const NodePtr& term);

/// `tangent`, marked so that its reach has a cotangent wherever its own is not zero.
NodePtr end_reach(const NodePtr& tangent, const NodePtr& reach);

/// `scale(tangent, slope)`, marked so that its transpose is `absorbing_scale`.
NodePtr marked_as_absorbing(Mark mark, const NodePtr& is_flat, const NodePtr& tangent,
                            const NodePtr& slope);

/// `product`, which is `tangent` times `slope`, but 0 where `is_flat` holds and the mark says so.
NodePtr absorbing_scale(Mark mark, const NodePtr& is_flat, const NodePtr& tangent,
                        const NodePtr& slope, const NodePtr& product);

/// `scale`, but where `is_reached` holds, a zero does not absorb an infinite slope.
NodePtr strict_scale(const NodePtr& is_reached, const NodePtr& tangent, const NodePtr& slope);

}  // namespace frit::transforms
