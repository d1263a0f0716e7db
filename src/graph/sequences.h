#pragma once

#include <cstdint>

#include "graph/node.h"
#include "graph/program.h"

/// The routines that work along one axis, and the same work in other primitives.
namespace frit::graph {

/// A running sum of floats is sequential within blocks of this length. To each is joined the last
/// total of the block before, so sums stay monotone. Changing it changes the bits of long sums. It
/// is no power of two, because blocks that advance side by side would share their cache sets.
inline constexpr std::int64_t kScanBlockLength = 1000;

/// Whether blocks define the result. A running product of floats goes from left to right, as the
/// product of a block may overflow where no result does. For the rest, the order does not matter.
constexpr bool scans_in_blocks(Combine combine, DType dtype) {
  return combine == Combine::Add && is_float(dtype);
}

/// `axis` is counted from the front.
NodePtr sort(const NodePtr& x, int axis, bool descending);
NodePtr argsort(const NodePtr& x, int axis, bool descending);
NodePtr accumulate(Combine combine, const NodePtr& x, int axis);

/// The options of such a call, on an operand of `rank` axes.
inline int axis_of(const Operation& call, int rank) { return rank + call.options().axis_from_end; }
inline bool is_descending(const Operation& call) { return call.options().is_descending; }
inline Combine combine_of(const Operation& call) { return call.options().combine; }

/// A program with no Library call that gives the bits of `call`. A device can run it as it runs any
/// other, and it has derivatives.
ProgramPtr composition(const Operation& call, const Type& operand);

/// Each element's position along `axis`.
NodePtr positions_along(const Shape& shape, int axis);

/// x at `positions` along `axis`. They have the shape of x.
NodePtr gather_along(const NodePtr& x, const NodePtr& positions, int axis);

}  // namespace frit::graph
