#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "frit/indexing.h"

/// NumPy's named forms of indexing. Those that update an argument in Python return the new array.
namespace frit {

/// The slices along an axis, or the elements of the flat array, where a vector of conditions holds.
/// The conditions are evaluated at once.
Array compress(const Array& condition, const Array& x, std::optional<int> axis = {});
/// Each element from the choice that `index` names. All of them broadcast.
Array choose(const Array& index, const std::vector<Array>& choices,
             TakeMode mode = TakeMode::Raise);

/// The flat array, repeated or cut short to fill `shape`. An empty one gives zeros.
Array resize(const Array& x, Shape shape);
/// Every window of the given lengths along the axes. A window's axes come last.
Array sliding_window_view(const Array& x, const Shape& window, const Axes& axes = {});

// The values of these repeat if they are too few.

/// `x` with `values` at positions of the flat array.
Array put(const Array& x, const Array& indices, const Array& values,
          TakeMode mode = TakeMode::Raise);
/// `x` with value i as its flat element i, wherever `mask` holds.
Array putmask(const Array& x, const Array& mask, const Array& values);
/// `x` with value i in the i-th place where `mask` holds.
Array place(const Array& x, const Array& mask, const Array& values);
/// `x` with `values` on its main diagonal. With `wrap`, that of a tall matrix starts again after
/// a row's gap.
Array fill_diagonal(const Array& x, const Array& values, bool wrap = false);

/// `x` with `values`, which broadcast, in the places that `take_along_axis` reads.
Array put_along_axis(const Array& x, const Array& indices, const Array& values,
                     std::optional<int> axis);

}  // namespace frit
