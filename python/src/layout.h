#pragma once

#include <cstdint>
#include <utility>

#include "frit/shape.h"

namespace frit::python {

/// Where NumPy would keep the elements of a view, in bytes from the start of the array it views.
struct Layout {
  std::int64_t offset = 0;
  Dims strides;

  std::int64_t offset_of(const Dims& position) const;
  /// The first byte that elements of this type take, and the one after the last.
  std::pair<std::int64_t, std::int64_t> extent(const Type& type) const;
};

/// The axes from the longest stride to the shortest, which is NumPy's order "K".
Dims axis_order(const Dims& strides);

/// The strides of elements that lie side by side, with their axes in `order`.
Dims dense_strides(const Type& type, const Dims& order);

/// Whether they are those strides, on every axis where that matters.
bool is_dense(const Type& type, const Dims& strides, const Dims& order);
bool is_row_major(const Type& type, const Dims& strides);

/// False only if no byte belongs to both. A question that would take long is answered with true.
bool may_overlap(const Type& first, const Layout& of_first, const Type& second,
                 const Layout& of_second);

/// False only if no two elements have a byte in common.
bool may_repeat_elements(const Type& type, const Dims& strides);

Dims inverse(const Dims& permutation);

/// The position of the element that is number `flat` in row-major order.
Dims unravel(std::int64_t flat, const Shape& shape);

}  // namespace frit::python
