#include "blas/product.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <vector>

#include "base/shape_math.h"
#include "blas/library.h"
#include "blas/operand.h"
#include "blas/tasks.h"

namespace frit::blas {
namespace {

// Parts of a product start at multiples of this, so that BLAS's register tiles stay whole.
constexpr std::int64_t kPartAlignment = 16;
constexpr std::int64_t kSmallSide = 64;
constexpr std::int64_t kChunkLength = 2048;

// x @ y, to be written with rows `pitch` elements apart.
template <class Float>
struct Product {
  Matrix<Float> x;
  Matrix<Float> y;
  Float* result;
  std::int64_t pitch;

  Product rows(std::int64_t first, std::int64_t end) const {
    return {x.row_range(first, end - first), y, result + (first * pitch), pitch};
  }
  Product columns(std::int64_t first, std::int64_t end) const {
    return {x, y.column_range(first, end - first), result + first, pitch};
  }
};

std::int64_t cut_at(std::int64_t length, double share) {
  return std::min<std::int64_t>(
      length, kPartAlignment * std::llround(static_cast<double>(length) * share / kPartAlignment));
}

template <class Float>
void multiply_by_column(const Matrix<Float>& x, const Matrix<Float>& column, Float* result) {
  static const Fortran<Float> gemv("gemv");
  const BlasOperand matrix(x);
  const BlasOperand vector(column);
  const Int rows = to_int(x.rows);
  const Int columns = to_int(x.columns);
  // Some libraries scale the old result by 0, which would keep a stray NaN.
  std::fill_n(result, rows, Float{0});
  gemv(matrix.opposite_form(), matrix.is_in_rows() ? columns : rows,
       matrix.is_in_rows() ? rows : columns, Float{1}, matrix.data, matrix.pitch, vector.data,
       vector.is_in_rows() ? vector.pitch : Int{1}, Float{1}, result, Int{1});
}

template <class Float>
void compute(const Product<Float>& product) {
  static const Fortran<Float> gemm("gemm");
  const auto& [x, y, result, pitch] = product;
  if (x.rows == 0 || y.columns == 0) return;
  if (pitch == 1) return multiply_by_column(x, y, result);
  if (x.rows == 1) return multiply_by_column(y.transposed(), x.transposed(), result);
  const BlasOperand left(x);
  const BlasOperand right(y);
  gemm(right.form, left.form, to_int(y.columns), to_int(x.rows), to_int(x.columns), Float{1},
       right.data, right.pitch, left.data, left.pitch, Float{0}, result, to_int(pitch));
}

// Cuts across the longer side each time. Square parts read the least of the operands.
template <class Float>
void cut_into_parts(const Product<Float>& product, int count, std::vector<Product<Float>>& parts) {
  if (count == 1) return parts.push_back(product);
  const bool is_tall = product.x.rows >= product.y.columns;
  const std::int64_t length = std::max(product.x.rows, product.y.columns);
  const int before = count / 2;
  const std::int64_t middle = cut_at(length, static_cast<double>(before) / count);
  cut_into_parts(is_tall ? product.rows(0, middle) : product.columns(0, middle), before, parts);
  cut_into_parts(is_tall ? product.rows(middle, length) : product.columns(middle, length),
                 count - before, parts);
}

// Computes rows [top, bottom) of x @ x.T up to the diagonal, and their mirror image.
template <class Float>
void compute_symmetric_rows(const Product<Float>& product, std::int64_t top, std::int64_t bottom) {
  static const Fortran<Float> syrk("syrk");
  if (top == bottom) return;
  const std::int64_t side = product.pitch;
  const Product<Float> part = product.rows(top, bottom);
  const BlasOperand matrix(part.x);
  syrk('U', matrix.opposite_form(), to_int(part.x.rows), to_int(part.x.columns), Float{1},
       matrix.data, matrix.pitch, Float{0}, part.result + top, to_int(side));
  compute(part.columns(0, top));

  Float* const square = product.result;
  for (std::int64_t first = top; first < bottom; first += kTileSide) {
    const std::int64_t end = std::min(first + kTileSide, bottom);
    copy_rows(Matrix<Float>{square + (first * side), first, end - first, 1, side}, square + first,
              side);
    for (std::int64_t row = first; row < end; ++row) {
      for (std::int64_t column = first; column < row; ++column)
        square[(column * side) + row] = square[(row * side) + column];
    }
  }
}

// A small result cannot be shared out, but a long sum can. The shape alone decides the chunks, so
// the threads do not change the bits.
template <class Float>
void multiply_in_chunks(const Matrix<Float>& x, const Matrix<Float>& y, Float* result,
                        int threads) {
  const std::int64_t size = x.rows * y.columns;
  const std::int64_t chunks = divide_rounding_up(x.columns, kChunkLength);
  std::vector<Float> partials(chunks * size);
  run_tasks(chunks, threads, [&](std::int64_t chunk) {
    const std::int64_t first = chunk * kChunkLength;
    const std::int64_t length = std::min(kChunkLength, x.columns - first);
    multiply(x.column_range(first, length), y.row_range(first, length), &partials[chunk * size], 1);
  });
  for (std::int64_t apart = 1; apart < chunks; apart *= 2) {
    for (std::int64_t chunk = 0; chunk + apart < chunks; chunk += 2 * apart) {
      Float* const sum = &partials[chunk * size];
      std::transform(sum, sum + size, sum + (apart * size), sum, std::plus<>());
    }
  }
  std::copy_n(partials.begin(), size, result);
}

}  // namespace

template <class Float>
void multiply(const Matrix<Float>& x, const Matrix<Float>& y, Float* result, int threads) {
  const Product<Float> product{x, y, result, y.columns};
  if (x.size() == 0 || y.size() == 0) {
    std::fill_n(result, x.rows * y.columns, Float{0});
  } else if (std::max(x.rows, y.columns) <= kSmallSide && x.columns >= 4 * kChunkLength) {
    multiply_in_chunks(x, y, result, threads);
  } else if (x == y.transposed() && x.rows > 1) {
    // These parts cut the triangle into equal areas.
    const auto top = [&](std::int64_t part) {
      return part == threads ? x.rows
                             : cut_at(x.rows, std::sqrt(static_cast<double>(part) / threads));
    };
    run_tasks(threads, threads, [&](std::int64_t part) {
      compute_symmetric_rows(product, top(part), top(part + 1));
    });
  } else if (threads == 1) {
    compute(product);
  } else {
    std::vector<Product<Float>> parts;
    cut_into_parts(product, threads, parts);
    run_tasks(threads, threads, [&](std::int64_t part) { compute(parts[part]); });
  }
}

template void multiply(const Matrix<float>&, const Matrix<float>&, float*, int);
template void multiply(const Matrix<double>&, const Matrix<double>&, double*, int);

}  // namespace frit::blas
