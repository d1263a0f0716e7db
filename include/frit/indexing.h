#pragma once

#include <cstdint>
#include <optional>
#include <variant>
#include <vector>

#include "frit/array.h"

/// NumPy's indexing, for reading and for making updated arrays.
///
/// A constant index (a number, or data that is marked weak) out of range is an error at the call,
/// and so is any index of an update outside a trace. Otherwise the error is raised when the result,
/// or anything made from it, is read.
namespace frit {

/// Python's start:stop:step.
struct Slice {
  std::optional<std::int64_t> start = {};
  std::optional<std::int64_t> stop = {};
  std::int64_t step = 1;
};

/// Python's `...` and `None`.
struct Ellipsis {};
struct NewAxis {};
inline constexpr Ellipsis kEllipsis;
inline constexpr NewAxis kNewAxis;

/// One entry between the brackets. An Array holds positions, or is a bool mask.
struct Index : std::variant<std::int64_t, Slice, Ellipsis, NewAxis, Array> {
  using variant::variant;
};
using Indices = std::vector<Index>;

/// x[indices]. A mask is evaluated at once, since it decides the result's shape.
Array index(const Array& x, const Indices& indices);

/// How an update joins the element that is there.
enum class Update : std::uint8_t { Set, Add, Multiply, Min, Max };

/// `x` with `values`, converted and broadcast, at x[indices]. Repeated positions are all applied,
/// in order, so the last one is set. One value can be written under a mask that is being traced.
Array update(const Array& x, const Indices& indices, const Array& values, Update how = Update::Set);

/// What `take` does with a position out of range. Negative ones count from the end, except in Clip.
enum class TakeMode : std::uint8_t { Raise, Clip, Wrap, Fill };

/// Picks along an axis, or from the flat array. The default fill is NaN, the least signed or the
/// greatest unsigned integer, or true.
Array take(const Array& x, const Array& indices, std::optional<int> axis = {},
           TakeMode mode = TakeMode::Raise, const std::optional<Array>& fill_value = {});
Array take_along_axis(const Array& x, const Array& indices, std::optional<int> axis = -1);

/// The positions of the elements that are not zero, one array for each axis. Evaluates at once.
std::vector<Array> nonzero(const Array& x);

/// Where each of `values` belongs in the ascending vector `sorted`: before its equals, or after.
enum class Side : std::uint8_t { Left, Right };
Array searchsorted(const Array& sorted, const Array& values, Side side = Side::Left);

/// For each of `count` segments, the sum of the rows of x with that id. Other ids are left out.
Array segment_sum(const Array& x, const Array& ids, std::int64_t count);

}  // namespace frit
