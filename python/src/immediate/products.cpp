#include <algorithm>
#include <bit>

#include "backends/reference/kernels.h"
#include "base/float_mode.h"
#include "base/interrupts.h"
#include "base/shape_math.h"
#include "graph/reduction_order.h"
#include "immediate/operations.h"
#include "passes/choose_library_products.h"
#include "runtime/lazy/immediate.h"

namespace frit::python::immediate {
namespace {

using graph::kPartialCount;

// Up to here, setting up the reference engine's vector loops takes longer than the sums do.
constexpr std::int64_t kMostPlainTerms = 256;
// Past this, a second thread and generated code win back the capture.
constexpr double kMostTerms = 1 << 18;
constexpr int kWidth = 4;
constexpr std::size_t kFirstScratch = kMostSlots + 2;

// Lengths and strides in elements, with a vector as one row or one column.
struct Matrices {
  std::int64_t rows;
  std::int64_t inner;
  std::int64_t columns;
  std::int64_t x_row;
  std::int64_t x_inner;
  std::int64_t y_inner;
  std::int64_t y_column;
};

// A few neighbouring results of one row, in the order of reduction_order.h.
template <int kCount, class Float>
void short_sums(const Float* x, const Float* y, const Matrices& m, Float* result) {
  std::array<std::array<Float, kCount>, kPartialCount> partials;
  const auto add_term = [&](std::array<Float, kCount> sums, std::int64_t k) {
    const Float* row = y + (k * m.y_inner);
    const Float factor = x[k * m.x_inner];
#pragma GCC unroll 4
    for (int j = 0; j < kCount; ++j) sums[j] += factor * row[j * m.y_column];
    partials[k % kPartialCount] = sums;
  };
  std::int64_t used = std::min(m.inner, kPartialCount);
  for (std::int64_t k = 0; k < used; ++k) add_term({}, k);
  for (std::int64_t k = used; k < m.inner; ++k) add_term(partials[k % kPartialCount], k);
  while (used > 1) {
    const auto half =
        static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(used - 1)));
    for (std::int64_t k = half; k < used; ++k) {
      std::array<Float, kCount> sums = partials[k - half];
#pragma GCC unroll 4
      for (int j = 0; j < kCount; ++j) sums[j] += partials[k][j];
      partials[k - half] = sums;
    }
    used = half;
  }
  std::ranges::copy(partials[0], result);
}

template <class Float>
void multiply(const std::byte* x, const std::byte* y, const Matrices& m, std::byte* result) {
  if (m.inner == 1 || m.rows * m.inner * divide_rounding_up(m.columns, kWidth) <= kMostPlainTerms) {
    const auto* columns = reinterpret_cast<const Float*>(y);
    for (std::int64_t i = 0; i < m.rows; ++i) {
      const Float* row = reinterpret_cast<const Float*>(x) + (i * m.x_row);
      Float* sums = reinterpret_cast<Float*>(result) + (i * m.columns);
      std::int64_t j = 0;
      for (; j + kWidth <= m.columns; j += kWidth)
        short_sums<kWidth>(row, columns + (j * m.y_column), m, sums + j);
      for (; j < m.columns; ++j) short_sums<1>(row, columns + (j * m.y_column), m, sums + j);
    }
    return;
  }
  constexpr DType kDType = dtype_of<Float>();
  // A signal handler could free an operand.
  const Uninterruptible holds_elements;
  reference::contract({x, {kDType, {m.rows, m.inner, 1}}, {m.x_row, m.x_inner, 0}},
                      {y, {kDType, {1, m.inner, m.columns}}, {0, m.y_inner, m.y_column}},
                      {m.rows, 1, m.columns}, false, result);
}

// As `graph::contraction` puts it together.
template <class Float>
void multiply_parts(const Elements& x, const Elements& y, const Matrices& m,
                    const std::array<std::byte*, 2>& result) {
  const StandardFloatMode mode;
  multiply<Float>(x.parts[0], y.parts[0], m, result[0]);
  if (is_complex(y.dtype)) multiply<Float>(x.parts[0], y.parts[1], m, result[1]);
  if (!is_complex(x.dtype)) return;
  if (!is_complex(y.dtype)) return multiply<Float>(x.parts[1], y.parts[0], m, result[1]);
  const std::int64_t size = m.rows * m.columns;
  std::byte* other = scratch(kFirstScratch, size);
  for (int part = 0; part < 2; ++part) {
    multiply<Float>(x.parts[1], y.parts[1 - part], m, other);
    auto* sums = reinterpret_cast<Float*>(result[part]);
    const auto* terms = reinterpret_cast<const Float*>(other);
    for (std::int64_t i = 0; i < size; ++i)
      sums[i] = part == 0 ? sums[i] - terms[i] : terms[i] + sums[i];
  }
}

bool is_vector_or_matrix(const Elements& x) { return x.region.rank == 1 || x.region.rank == 2; }

bool is_quick(const Matrices& m) {
  const double terms =
      static_cast<double>(m.rows) * static_cast<double>(m.inner) * static_cast<double>(m.columns);
  if (terms > kMostTerms) return false;
  return terms <= kMostPlainTerms || m.rows == 1 || m.columns == 1 ||
         !compiler::is_library_product({m.rows, m.inner, 1}, {1, m.inner, m.columns},
                                       {m.rows, 1, m.columns});
}

}  // namespace

nb::object product(nb::handle x, nb::handle y) {
  Elements left;
  Elements right;
  if (!is_unwatched() || !runtime::may_run_immediately() || !Access::read(x, left) ||
      !Access::read(y, right) || !is_vector_or_matrix(left) || !is_vector_or_matrix(right))
    return {};
  const DType real = real_dtype(left.dtype);
  const Region& first = left.region;
  const Region& second = right.region;
  if (!is_float(real) || is_half(real) || real != real_dtype(right.dtype) ||
      first.shape[first.rank - 1] != second.shape[0])
    return {};
  const int width = left.width();
  const Matrices m{.rows = first.rank == 2 ? first.shape[0] : 1,
                   .inner = second.shape[0],
                   .columns = second.rank == 2 ? second.shape[1] : 1,
                   .x_row = first.strides[0] / width,
                   .x_inner = first.strides[first.rank - 1] / width,
                   .y_inner = second.strides[0] / width,
                   .y_column = second.strides[second.rank - 1] / width};
  const DType dtype = std::max(left.dtype, right.dtype);
  // Inner and outer products of complex numbers are sums of complex terms, in another order.
  if (!is_quick(m) || (is_complex(dtype) && (m.inner == 1 || m.rows * m.columns == 1))) return {};
  Region shape;
  if (first.rank == 2) shape.append(m.rows, 0);
  if (second.rank == 2) shape.append(m.columns, 0);
  return make_result(dtype, shape, left.is_placed || right.is_placed, [&](const auto& parts) {
    (real == DType::Float32 ? multiply_parts<float> : multiply_parts<double>)(left, right, m,
                                                                              parts);
  });
}

}  // namespace frit::python::immediate
