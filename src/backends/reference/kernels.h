#pragma once

#include <span>

#include "backends/reference/value.h"
#include "base/strided_view.h"
#include "graph/operation.h"

/// The primitives that compute or move elements; graph/operation.h gives their meaning. Each fills
/// the view `result` and allocates no large array.
namespace frit::reference {

using Views = std::span<const View* const>;

/// `result` is dense, and may be an operand. Along an axis where it has one element, only the
/// operands' first is read.
void elementwise(graph::ScalarOp op, Views operands, const View& result);

void reduce(graph::Combine combine, const View& x, const Dims& axes, const View& result);

void concatenate(Views parts, std::size_t axis, const View& result);

void gather(const View& x, Views indices, const View& result);

/// `result` is dense, and starts as the array to update.
void scatter(graph::Combine combine, const View& updates, Views indices, const View& result);

/// Routine::Contraction, whose `result` is dense. If `scales`, a zero in x hides whatever y holds.
void contract(const StridedView& x, const StridedView& y, const Shape& shape, bool scales,
              std::byte* result);

/// Any routine. An operand that has no memory is given some.
void run_library(const graph::Operation& operation, std::span<Value> operands,
                 std::span<std::byte* const> results);

}  // namespace frit::reference
