#include "frit/creation.h"

#include <algorithm>

#include "base/fail.h"
#include "base/shape_math.h"
#include "frit/elementwise.h"
#include "frit/manipulation.h"
#include "graph/complex.h"
#include "ops/core/axes.h"
#include "ops/core/beside.h"
#include "ops/core/operands.h"
#include "ops/manipulation/strided_copy.h"

namespace frit {
namespace {

// For each element of a matrix, the number of its diagonal.
Array diagonal_numbers(std::int64_t rows, std::int64_t columns) {
  return ops::positions(columns) - ops::positions(rows, 1);
}

Array diagonal_numbers(std::string_view operation, const Array& x) {
  if (x.ndim() == 0)
    fail(ErrorKind::Value, operation, ": needs at least one axis, and got a scalar");
  return diagonal_numbers(x.shape()[std::max(x.ndim() - 2, 0)], x.shape().back());
}

}  // namespace

Array copy_from(const void* data, const Type& type) {
  check_representable(type);
  return copy_from(data, type, ops::row_major_byte_strides(type));
}

Array copy_from(const void* data, const Type& type, const Dims& byte_strides) {
  check_representable(type);
  if (byte_strides.size() != type.shape.size()) {
    fail(ErrorKind::Value, "copy_from: strides ", byte_strides, " do not match shape ", type.shape);
  }
  if (is_complex(type.dtype)) {
    const Type part{real_dtype(type.dtype), type.shape};
    const auto* imag = static_cast<const std::byte*>(data) + item_size(part.dtype);
    return Array(graph::pair(copy_from(data, part, byte_strides).node(),
                             copy_from(imag, part, byte_strides).node()));
  }
  Storage storage = Storage::allocate(type.bytes());
  ops::copy_strided(type, static_cast<const std::byte*>(data), byte_strides, storage.data(),
                    ops::row_major_byte_strides(type));
  if (type.dtype == DType::Bool) {
    // Other libraries take any byte but 0 for true.
    for (std::byte& byte : std::span(storage.data(), type.size()))
      byte = std::min(byte, std::byte{1});
  }
  return Array(graph::stored(type, std::move(storage)));
}

Array borrow(const void* data, const Type& type, std::shared_ptr<void> owner) {
  check_representable(type);
  if (reinterpret_cast<std::uintptr_t>(data) % item_size(real_dtype(type.dtype)) != 0) {
    fail(ErrorKind::Value, "borrow: the memory is not aligned for ", type.dtype,
         ". Copy it instead");
  }
  auto* bytes = const_cast<std::byte*>(static_cast<const std::byte*>(data));
  return Array(graph::stored(
      type, {.buffer = std::make_shared<Buffer>(bytes, type.bytes(), std::move(owner))}));
}

Array asarray(const Array& x, std::optional<DType> dtype) {
  return Array(ops::coerce("asarray", x, dtype.value_or(x.dtype())));
}

Array zeros(Shape shape, DType dtype) { return Array(graph::zeros({dtype, std::move(shape)})); }
Array ones(Shape shape, DType dtype) {
  return Array(graph::broadcast(graph::constant(dtype, 1), std::move(shape)));
}
Array empty(Shape shape, DType dtype) { return zeros(std::move(shape), dtype); }

Array full(Shape shape, const Array& value, std::optional<DType> dtype) {
  if (!ops::broadcasts_to(value.shape(), shape)) {
    fail(ErrorKind::Value, "full: could not broadcast a value of shape ", value.shape(), " to ",
         shape);
  }
  return Array(graph::broadcast(ops::coerce("full", value, dtype.value_or(value.dtype())),
                                std::move(shape)));
}

Array zeros_like(const Array& x, std::optional<DType> dtype) {
  return ops::beside(x, zeros(x.shape(), dtype.value_or(x.dtype())));
}
Array ones_like(const Array& x, std::optional<DType> dtype) {
  return ops::beside(x, ones(x.shape(), dtype.value_or(x.dtype())));
}
Array empty_like(const Array& x, std::optional<DType> dtype) { return zeros_like(x, dtype); }
Array full_like(const Array& x, const Array& value, std::optional<DType> dtype) {
  return ops::beside(x, full(x.shape(), value, dtype.value_or(x.dtype())));
}

Array eye(std::int64_t rows, std::optional<std::int64_t> columns, std::int64_t k, DType dtype) {
  return equal(diagonal_numbers(rows, columns.value_or(rows)), k).astype(dtype);
}

Array tri(std::int64_t rows, std::optional<std::int64_t> columns, std::int64_t k, DType dtype) {
  return less_equal(diagonal_numbers(rows, columns.value_or(rows)), k).astype(dtype);
}

Array tril(const Array& x, std::int64_t k) {
  return where(diagonal_numbers("tril", x) <= k, x, zeros({}, x.dtype()));
}
Array triu(const Array& x, std::int64_t k) {
  return where(diagonal_numbers("triu", x) >= k, x, zeros({}, x.dtype()));
}

std::vector<Array> meshgrid(const std::vector<Array>& coordinates, GridIndexing indexing,
                            bool sparse) {
  const std::size_t rank = coordinates.size();
  std::vector<Array> grids;
  for (std::size_t i = 0; i < rank; ++i) {
    const bool is_swapped = indexing == GridIndexing::Cartesian && rank > 1 && i < 2;
    Shape shape(rank, 1);
    shape[is_swapped ? 1 - i : i] = coordinates[i].size();
    grids.push_back(reshape(coordinates[i], std::move(shape)));
  }
  return sparse ? grids : broadcast_arrays(grids);
}

}  // namespace frit
