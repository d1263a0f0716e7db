#include "routines/sparse_product.h"

#include <algorithm>

#include "base/float_mode.h"
#include "base/interrupts.h"
#include "frit/runtime.h"
#include "routines/lanes.h"
#include "routines/lines.h"

namespace frit::routines {
namespace {

// This many multiplications, some 50 us, are worth a task.
constexpr std::int64_t kTaskTerms = 1 << 16;

template <class T>
struct Vector {
  explicit Vector(const StridedView& view)
      : data(reinterpret_cast<const T*>(view.data)),
        length(view.type.shape[0]),
        stride(view.strides[0]) {}
  T operator[](std::int64_t position) const { return data[position * stride]; }

  const T* data;
  std::int64_t length;
  std::int64_t stride;
};

// One member of the batch.
template <class Float, class Index>
struct Product {
  Vector<Float> values;
  Vector<Index> columns;
  Vector<Index> starts;
  Vector<Float> x;
  std::int64_t width;
  std::int64_t column_stride;
  Float* result;

  std::int64_t start(std::int64_t row) const {
    return std::clamp<std::int64_t>(starts[row], 0, values.length);
  }
  std::int64_t column(std::int64_t entry) const {
    return static_cast<std::int64_t>(std::min<std::uint64_t>(columns[entry], x.length - 1));
  }

  void times_vector(std::int64_t row, std::int64_t end) const {
    for (std::int64_t entry = start(row); row < end; ++row) {
      Float sum = 0;
      for (const std::int64_t last = start(row + 1); entry < last; ++entry)
        sum += values[entry] * x[column(entry)];
      result[row] = sum;
    }
  }

  template <class Row>
  void times_matrix(std::int64_t row, std::int64_t end) const {
    for (; row < end; ++row) {
      const std::int64_t first = start(row);
      const std::int64_t last = start(row + 1);
      std::int64_t at = 0;
      for (; column_stride == 1 && at + Row::kCount <= width; at += Row::kCount) {
        Row sum{};
        for (std::int64_t entry = first; entry < last; ++entry)
          sum = sum + (Row::load(x.data + (column(entry) * x.stride) + at) * values[entry]);
        sum.store(result + (row * width) + at);
      }
      for (; at < width; ++at) {
        Float sum = 0;
        for (std::int64_t entry = first; entry < last; ++entry)
          sum += values[entry] * x.data[(column(entry) * x.stride) + (at * column_stride)];
        result[(row * width) + at] = sum;
      }
    }
  }

  void run(std::int64_t row, std::int64_t end) const {
    if (width > 1) {
      with_vectors(usable_vector_bytes(), [&]<int kBytes> {
        this->template times_matrix<Lanes<Float, kBytes>>(row, end);
      });
    } else if (values.stride == 1 && columns.stride == 1 && x.stride == 1) {
      // With the strides as constants, the inner loop is a third shorter.
      Product dense = *this;
      dense.values.stride = dense.columns.stride = dense.x.stride = 1;
      dense.times_vector(row, end);
    } else {
      times_vector(row, end);
    }
  }
};

template <class Float, class Index>
void multiply(std::span<const StridedView> operands, std::byte* result) {
  const int batch_rank = operands[0].type.rank() - 1;
  const std::int64_t rows = operands[2].type.shape.back() - 1;
  const std::int64_t members = operands[2].type.size() / (rows + 1);
  const std::int64_t width = operands[3].type.shape.back();
  if (members * rows * width == 0) return;
  const std::int64_t row_terms = width * (1 + (operands[0].type.shape.back() / rows));
  const auto run_rows = [&](std::int64_t next, std::int64_t end, int /*worker*/) {
    for (std::int64_t member = next / rows; next < end && !should_stop(); next = ++member * rows) {
      const auto own = [&](int operand) {
        return member_of(operands[operand], batch_rank, member);
      };
      const Product<Float, Index> product{
          Vector<Float>(own(0)),
          Vector<Index>(own(1)),
          Vector<Index>(own(2)),
          Vector<Float>(own(3)),
          width,
          operands[3].strides.back(),
          reinterpret_cast<Float*>(result) + (member * rows * width)};
      product.run(next - (member * rows), std::min(rows, end - (member * rows)));
    }
  };
  for_each_piece(members * rows, 1 + (kTaskTerms / row_terms), num_threads(), run_rows);
  raise_if_interrupted();
}

template <class Float>
void multiply(std::span<const StridedView> operands, std::byte* result) {
  if (operands[1].type.dtype == DType::Int32)
    return multiply<Float, std::int32_t>(operands, result);
  multiply<Float, std::int64_t>(operands, result);
}

}  // namespace

void sparse_product(std::span<const StridedView> operands, std::byte* result) {
  const StandardFloatMode mode;
  if (operands[0].type.dtype == DType::Float32) return multiply<float>(operands, result);
  multiply<double>(operands, result);
}

}  // namespace frit::routines
