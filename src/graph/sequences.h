#pragma once

#include <cstdint>

#include "graph/node.h"
#include "graph/program.h"

/// The routines that work along one axis, and running totals in other primitives.
namespace frit::graph {

/// The order of a running sum of floats. It depends on an element's position alone.
///
///  1. The elements form groups of kScanRadix, these form groups of kScanRadix groups, and so on.
///  2. In the smallest groups the sum goes from left to right.
///  3. In a larger group, the last result of each member is then added to every result of the next.
///
/// So the sums of elements that are not negative never fall, and a zero changes no sum. Changing
/// the radix changes the bits of long sums.
inline constexpr std::int64_t kScanRadix = 16;

/// Whether groups define the result. A running product of floats goes from left to right, as the
/// product of a group may overflow where no result does. For the rest, the order does not matter.
constexpr bool scans_in_groups(Combine combine, DType dtype) {
  return combine == Combine::Add && is_float(dtype);
}

/// What changes no total. For float sums this is -0, which keeps the sign of a zero.
Bits neutral_element(Combine combine, DType dtype);

/// `axis` is counted from the front.
NodePtr sort(const NodePtr& x, int axis, bool descending);
NodePtr argsort(const NodePtr& x, int axis, bool descending);
NodePtr accumulate(Combine combine, const NodePtr& x, int axis);

/// The options of such a call, on an operand of `rank` axes.
inline int axis_of(const Operation& call, int rank) { return rank + call.options().axis_from_end; }
inline bool is_descending(const Operation& call) { return call.options().is_descending; }
inline Combine combine_of(const Operation& call) { return call.options().combine; }

/// A program with no Library call that gives the bits of an Accumulate. It can be fused, and it has
/// derivatives. A sum of floats may have no more than kScanRadix elements.
ProgramPtr composition(const Operation& call, const Type& operand);

/// Each element's position along `axis`.
NodePtr positions_along(const Shape& shape, int axis);

/// x at `positions` along `axis`. They have the shape of x.
NodePtr gather_along(const NodePtr& x, const NodePtr& positions, int axis);

}  // namespace frit::graph
