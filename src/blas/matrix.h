#pragma once

#include <algorithm>
#include <cstdint>

#include "base/strided_view.h"

namespace frit::blas {

/// One matrix in someone else's memory. Strides count elements.
template <class Float>
struct Matrix {
  const Float* data;
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t row_stride;
  std::int64_t column_stride;

  std::int64_t size() const { return rows * columns; }
  Float operator()(std::int64_t row, std::int64_t column) const {
    return data[(row * row_stride) + (column * column_stride)];
  }
  Matrix row_range(std::int64_t first, std::int64_t count) const {
    return {data + (first * row_stride), count, columns, row_stride, column_stride};
  }
  Matrix column_range(std::int64_t first, std::int64_t count) const {
    return transposed().row_range(first, count).transposed();
  }
  Matrix transposed() const { return {data, columns, rows, column_stride, row_stride}; }
  friend bool operator==(const Matrix&, const Matrix&) = default;
};

/// The side of the squares in which a transposed matrix is copied, so that both sides stay cached.
inline constexpr std::int64_t kTileSide = 32;

/// Copies `from` in row-major order, converting its elements, with rows `pitch` elements apart.
template <class From, class To>
void copy_rows(const Matrix<From>& from, To* to, std::int64_t pitch) {
  for (std::int64_t top = 0; top < from.rows; top += kTileSide) {
    for (std::int64_t left = 0; left < from.columns; left += kTileSide) {
      const std::int64_t right = std::min(left + kTileSide, from.columns);
      for (std::int64_t row = top; row < std::min(top + kTileSide, from.rows); ++row) {
        for (std::int64_t column = left; column < right; ++column)
          to[(row * pitch) + column] = static_cast<To>(from(row, column));
      }
    }
  }
}

/// The number of matrices in a view, whose last two axes are their rows and columns.
inline std::int64_t batch_size(const StridedView& view) {
  std::int64_t count = 1;
  for (int axis = 0; axis < view.type.rank() - 2; ++axis) count *= view.type.shape[axis];
  return count;
}

/// Whether all members of the batch are the same matrix, as `vmap` makes an unmapped operand.
inline bool is_shared(const StridedView& view) {
  for (int axis = 0; axis < view.type.rank() - 2; ++axis) {
    if (view.type.shape[axis] > 1 && view.strides[axis] != 0) return false;
  }
  return true;
}

/// Matrix number `member` of a view, in row-major order of its batch.
template <class Float>
Matrix<Float> matrix_at(const StridedView& view, std::int64_t member) {
  const Shape& shape = view.type.shape;
  const int rows = view.type.rank() - 2;
  const auto* data = reinterpret_cast<const Float*>(view.data);
  for (int axis = rows - 1; axis > 0; --axis) {
    data += (member % shape[axis]) * view.strides[axis];
    member /= shape[axis];
  }
  data += member * view.strides[0];
  return {data, shape[rows], shape[rows + 1], view.strides[rows], view.strides[rows + 1]};
}

}  // namespace frit::blas
