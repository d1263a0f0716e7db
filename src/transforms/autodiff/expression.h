#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "graph/build.h"

/// Short spellings for the formulas in derivative and batching rules. Nothing here promotes or
/// broadcasts, and a plain number takes the dtype of the node beside it.
namespace frit::transforms {

using graph::Combine;
using graph::NodePtr;
using graph::Operation;
using graph::Primitive;
using graph::ScalarOp;

/// In a list of tangents or cotangents, null stands for zeros.
using NodeList = std::vector<NodePtr>;
using NodeSpan = std::span<const NodePtr>;

NodePtr number_like(const NodePtr& node, double value);
NodePtr index_constant(std::int64_t value);

NodePtr compute(ScalarOp op, const NodePtr& x);
NodePtr compute(ScalarOp op, const NodePtr& x, const NodePtr& y);
NodePtr compute(ScalarOp op, const NodePtr& x, double y);
NodePtr select(const NodePtr& condition, const NodePtr& if_true, const NodePtr& if_false);

NodePtr is_zero(const NodePtr& x);
NodePtr is_finite(const NodePtr& x);
NodePtr is_infinite(const NodePtr& x);

NodePtr operator-(const NodePtr& x);
NodePtr operator+(const NodePtr& x, const NodePtr& y);
NodePtr operator-(const NodePtr& x, const NodePtr& y);
NodePtr operator*(const NodePtr& x, const NodePtr& y);
NodePtr operator/(const NodePtr& x, const NodePtr& y);
NodePtr operator+(const NodePtr& x, double y);
NodePtr operator-(const NodePtr& x, double y);
NodePtr operator*(const NodePtr& x, double y);
NodePtr operator-(double x, const NodePtr& y);
NodePtr operator/(double x, const NodePtr& y);

// These take null for zeros, and give null where they can.
NodePtr add_tangents(const NodePtr& first, const NodePtr& second);
NodePtr scale(const NodePtr& tangent, const NodePtr& derivative);
NodePtr keep_where(const NodePtr& condition, const NodePtr& tangent);
NodePtr drop_where(const NodePtr& condition, const NodePtr& tangent);

/// A tangent as an array of `type`. It may be null, or a scalar that stands for every element.
NodePtr in_full(const NodePtr& tangent, const Type& type);

/// `reduced` repeated along the `axes` of `shape`, which it lacks.
NodePtr repeat_along(const NodePtr& reduced, const Dims& axes, const Shape& shape);

/// The part [start, start + length) of one axis.
NodePtr slice_along(const NodePtr& x, int axis, std::int64_t start, std::int64_t length);

NodeList joined(NodeList first, NodeSpan second);

}  // namespace frit::transforms
