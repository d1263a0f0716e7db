#pragma once

#include "transforms/autodiff/expression.h"

/// The derivative rules of reductions and scatters. Tangents have their full shape.
namespace frit::transforms {

NodePtr reduce_tangent(const Operation& operation, const NodePtr& x, const NodePtr& result,
                       const NodePtr& tangent);

/// `operands` are those of the Scatter: the array, the updates, the indices.
NodePtr scatter_tangent(Combine combine, NodeSpan operands, const NodePtr& result,
                        const NodePtr& array_tangent, const NodePtr& update_tangent);

}  // namespace frit::transforms
