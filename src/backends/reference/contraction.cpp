#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <utility>
#include <vector>

#include "backends/reference/kernels.h"
#include "backends/reference/pieces.h"
#include "base/fail.h"
#include "base/interrupts.h"
#include "base/shape_math.h"
#include "blas/scratch.h"
#include "graph/contraction.h"
#include "graph/reduction_order.h"
#include "routines/lanes.h"

// A contraction stores no products, so that it needs no more memory than its operands do.
namespace frit::reference {
namespace {

using graph::kBlockLength;
using graph::kPartialCount;
using routines::Lanes;

// Results that are summed side by side: a few rows of them fit in the L1 cache.
constexpr std::int64_t kRowLength = 1024;
// An axis this long is worth vectors.
constexpr std::int64_t kLongAxis = 8;

// Positions, or strides, in the two operands and the result.
struct Offsets {
  std::int64_t x = 0;
  std::int64_t y = 0;
  std::int64_t result = 0;

  Offsets operator+(const Offsets& other) const {
    return {x + other.x, y + other.y, result + other.result};
  }
  Offsets operator*(std::int64_t count) const { return {x * count, y * count, result * count}; }
  bool operator==(const Offsets&) const = default;
};

struct SharedAxis {
  std::int64_t length = 1;
  Offsets step;
};

// Axes in row-major order, merged where their strides allow.
struct SharedAxes {
  SmallVector<SharedAxis, 4> list = {{}};
  std::int64_t size = 1;

  void append(const SharedAxis& axis) {
    size *= axis.length;
    SharedAxis& last = list.back();
    if (last.length != 1 && last.step != axis.step * axis.length) return list.push_back(axis);
    last = {last.length * axis.length, axis.step};
  }

  Offsets at(std::int64_t position) const {
    Offsets offsets;
    for (std::size_t i = list.size() - 1; i > 0; position /= list[i--].length)
      offsets = offsets + (list[i].step * (position % list[i].length));
    return offsets + (list[0].step * position);
  }

  SharedAxis take(std::size_t position) {
    size /= list[position].length;
    return std::exchange(list[position], {});
  }
};

template <class Float>
class Contraction {
 public:
  Contraction(const StridedView& x, const StridedView& y, const Shape& shape, bool scales)
      : x_(reinterpret_cast<const Float*>(x.data)),
        y_(reinterpret_cast<const Float*>(y.data)),
        scales_(scales) {
    const Dims strides = row_major_strides(shape);
    for (std::size_t i = 0; i < shape.size(); ++i) {
      const auto stride = [&](const StridedView& of) {
        return of.type.shape[i] == 1 ? 0 : of.strides[i];
      };
      if (shape[i] != 1) {
        kept_.append({shape[i], {stride(x), stride(y), strides[i]}});
      } else if (x.type.shape[i] != 1) {
        summed_.append({x.type.shape[i], {stride(x), stride(y)}});
      }
    }
  }

  void run(Float* result) {
    if (summed_.size == 0 || kept_.size == 0) {
      std::fill_n(result, kept_.size, Float{0});
    } else if (sums_along_memory()) {
      run_dot_products(result);
    } else {
      run_rows(result);
    }
  }

 private:
  // An operand that is spaced out is copied, which pays if the next results read it too.
  bool sums_along_memory() const {
    const auto [length, step] = summed_.list.back();
    const Offsets next = kept_.list.back().step;
    return summed_.list.size() == 1 && length >= 2 * kLongAxis && (step.x == 1 || next.x == 0) &&
           (step.y == 1 || next.y == 0);
  }

  // The end of the first subtree of the blocks that hold these terms.
  static std::int64_t middle_of(std::int64_t first, std::int64_t end) {
    const auto blocks = static_cast<std::uint64_t>(divide_rounding_up(end - first, kBlockLength));
    return first + (static_cast<std::int64_t>(std::bit_floor(blocks - 1)) * kBlockLength);
  }

  Float term(Float x, Float y) const { return scales_ && x == 0 ? 0 : x * y; }

  template <int kBytes, class Vector = Lanes<Float, kBytes>>
  Vector terms(const Vector& x, const Vector& y) const {
    using Calculator = Vector::Calculator;
    const Vector zero = Calculator::constant(0);
    return scales_ ? Calculator::select(x == zero, zero, x * y) : x * y;
  }

  struct AdjacentCopy {
    const Float* source = nullptr;
    std::vector<Float> elements;

    const Float* of(const Float* start, std::int64_t stride, std::int64_t length) {
      if (stride == 1) return start;
      if (std::exchange(source, start) == start) return elements.data();
      elements.resize(length);
      for (std::int64_t i = 0; i < length; ++i) elements[i] = start[i * stride];
      return elements.data();
    }
  };

  void run_dot_products(Float* result) {
    const auto [length, step] = summed_.list.back();
    AdjacentCopy x;
    AdjacentCopy y;
    for (std::int64_t i = 0; i < kept_.size; ++i) {
      const Offsets at = kept_.at(i);
      result[i] = dot(x.of(x_ + at.x, step.x, length), y.of(y_ + at.y, step.y, length), 0, length);
    }
  }

  Float dot(const Float* x, const Float* y, std::int64_t first, std::int64_t end) {
    if (end - first > kBlockLength) {
      const std::int64_t middle = middle_of(first, end);
      return dot(x, y, first, middle) + dot(x, y, middle, end);
    }
    pacer_.count(end - first);
    Float total = 0;
    routines::with_vectors(bytes_, [&]<int kBytes> {
      total = dot_of_block<kBytes>(x + first, y + first, end - first);
    });
    return total;
  }

  template <int kBytes>
  Float dot_of_block(const Float* x, const Float* y, std::int64_t count) const {
    using Vector = Lanes<Float, kBytes>;
    constexpr int kLanes = Vector::kCount;
    constexpr int kVectors = kPartialCount / kLanes;
    std::array<Vector, kVectors> partials{};
    const auto add = [&](int vector, const Float* from_x, const Float* from_y) {
      partials[vector] =
          partials[vector] + terms<kBytes>(Vector::load(from_x), Vector::load(from_y));
    };
    for (; count >= kPartialCount; count -= kPartialCount, x += kPartialCount, y += kPartialCount) {
#pragma GCC unroll 32
      for (int i = 0; i < kVectors; ++i) add(i, x + (i * kLanes), y + (i * kLanes));
    }
    // A partial is never -0, so adding +0 leaves it as it is.
    std::array<Float, kLanes> last{};
    const std::int64_t whole = count - (count % kLanes);
    for (std::int64_t i = whole; i < count; ++i) last[i - whole] = term(x[i], y[i]);
#pragma GCC unroll 32
    for (int i = 0; i < kVectors; ++i) {
      if (i * kLanes < whole) add(i, x + (i * kLanes), y + (i * kLanes));
      if (i * kLanes == whole) partials[i] = partials[i] + Vector::load(last.data());
    }
#pragma GCC unroll 32
    for (int i = kVectors - 1; i > 0; --i) {
      const int low = i - static_cast<int>(std::bit_floor(static_cast<unsigned>(i)));
      partials[low] = partials[low] + partials[i];
    }
    partials[0].store(last.data());
#pragma GCC unroll 16
    for (int i = kLanes - 1; i > 0; --i)
      last[i - std::bit_floor(static_cast<unsigned>(i))] += last[i];
    return last[0];
  }

  // Rows run along an axis whose elements are adjacent or repeated, or else along the longest.
  SharedAxis take_row_axis() {
    const auto merit = [](const SharedAxis& axis) {
      const auto is_near = [](std::int64_t stride) { return stride == 0 || stride == 1; };
      return std::pair(axis.length >= kLongAxis && is_near(axis.step.x) && is_near(axis.step.y),
                       axis.length);
    };
    return kept_.take(std::ranges::max_element(kept_.list, {}, merit) - kept_.list.begin());
  }

  void run_rows(Float* result) {
    const SharedAxis axis = take_row_axis();
    const std::int64_t width = std::min(axis.length, kRowLength);
    const blas::Scratch<Float> rows(width *
                                    (1 + std::bit_width(static_cast<std::uint64_t>(summed_.size))));
    for (std::int64_t i = 0; i < kept_.size; ++i) {
      for (std::int64_t done = 0; done < axis.length; done += width) {
        row_ = {std::min(width, axis.length - done), axis.step};
        start_ = kept_.at(i) + (axis.step * done);
        sum_rows(0, summed_.size, 1, rows.data());
        for (std::int64_t j = 0; j < row_.length; ++j)
          result[start_.result + (j * axis.step.result)] = rows[j];
      }
    }
  }

  // Sums the terms first, first + apart, ... below `end` into one row, and uses the rows after it
  // for the subtrees. Taking one partial at a time keeps so few rows alive that they can be long.
  void sum_rows(std::int64_t first, std::int64_t end, std::int64_t apart, Float* row) {
    if (apart == kPartialCount || first + apart >= end) {
      pacer_.count(row_.length * divide_rounding_up(end - first, apart));
      routines::with_vectors(bytes_, [&]<int kBytes> { sum_partial<kBytes>(first, end, row); });
      return;
    }
    Float* const next = row + row_.length;
    if (end - first > kBlockLength) {
      sum_rows(first, middle_of(first, end), 1, row);
      sum_rows(middle_of(first, end), end, 1, next);
    } else {
      sum_rows(first, end, 2 * apart, row);
      sum_rows(first + apart, end, 2 * apart, next);
    }
    routines::with_vectors(bytes_, [&]<int kBytes> {
      using Vector = Lanes<Float, kBytes>;
      const std::int64_t length = row_.length;
      std::int64_t j = 0;
      for (; j + Vector::kCount <= length; j += Vector::kCount)
        (Vector::load(row + j) + Vector::load(next + j)).store(row + j);
      for (; j < length; ++j) row[j] += next[j];
    });
  }

  template <int kBytes>
  void sum_partial(std::int64_t first, std::int64_t end, Float* row) const {
    using Vector = Lanes<Float, kBytes>;
    const auto [length, step] = row_;
    const bool is_near = (step.x == 0 || step.x == 1) && (step.y == 0 || step.y == 1);
    const std::int64_t whole = is_near ? length - (length % Vector::kCount) : 0;
    // Where no axis is summed, a product of -0 stays that.
    std::fill_n(row, length, summed_.size == 1 ? -Float{0} : Float{0});
    // Several terms in one pass save loading and storing the row for each.
    const auto add_terms = [&]<int kTerms>(std::int64_t term_index) {
      std::array<const Float*, kTerms> x;
      std::array<const Float*, kTerms> y;
      std::array<Vector, kTerms> same_x;
      std::array<Vector, kTerms> same_y;
      for (int k = 0; k < kTerms; ++k) {
        const Offsets at = start_ + summed_.at(term_index + (k * kPartialCount));
        x[k] = x_ + at.x;
        y[k] = y_ + at.y;
        same_x[k] = Vector::Calculator::constant(*x[k]);
        same_y[k] = Vector::Calculator::constant(*y[k]);
      }
      for (std::int64_t j = 0; j < whole; j += Vector::kCount) {
        Vector sum = Vector::load(row + j);
#pragma GCC unroll 4
        for (int k = 0; k < kTerms; ++k) {
          sum = sum + terms<kBytes>(step.x == 0 ? same_x[k] : Vector::load(x[k] + j),
                                    step.y == 0 ? same_y[k] : Vector::load(y[k] + j));
        }
        sum.store(row + j);
      }
      for (std::int64_t j = whole; j < length; ++j) {
        for (int k = 0; k < kTerms; ++k) row[j] += term(x[k][j * step.x], y[k][j * step.y]);
      }
    };
    for (; first + (3 * kPartialCount) < end; first += 4 * kPartialCount)
      add_terms.template operator()<4>(first);
    for (; first < end; first += kPartialCount) add_terms.template operator()<1>(first);
  }

  const Float* x_;
  const Float* y_;
  bool scales_;
  int bytes_ = routines::usable_vector_bytes();
  SharedAxes kept_;
  SharedAxes summed_;
  Pacer pacer_;
  // The row of results that is being summed, and where it starts.
  SharedAxis row_;
  Offsets start_;
};

}  // namespace

void contract(const StridedView& x, const StridedView& y, const Shape& shape, bool scales,
              std::byte* result) {
  const auto run = [&](const StridedView& left, const StridedView& right, const Shape& part,
                       std::int64_t offset) {
    if (x.type.dtype == DType::Float32)
      return Contraction<float>(left, right, part, scales)
          .run(reinterpret_cast<float*>(result) + offset);
    Contraction<double>(left, right, part, scales).run(reinterpret_cast<double*>(result) + offset);
  };
  const auto axis =
      std::ranges::find_if(shape, [](std::int64_t n) { return n > 1; }) - shape.begin();
  if (axis == std::ssize(shape) || element_count(shape) == 0) return run(x, y, shape, 0);
  const std::int64_t inside = element_count(shape) / shape[axis];
  const auto terms = static_cast<std::int64_t>(
      std::min(graph::term_count(x.type.shape, shape) / static_cast<double>(shape[axis]), 0x1p40));
  std::atomic<bool> lacks_memory = false;
  in_pieces(shape[axis], terms / 4, [&](std::int64_t begin, std::int64_t end) {
    if (end - begin == shape[axis]) return run(x, y, shape, 0);
    const auto cut = [&](StridedView operand) {
      if (operand.type.shape[axis] == 1) return operand;
      operand.data += begin * operand.strides[axis] * item_size(x.type.dtype);
      operand.type.shape[axis] = end - begin;
      return operand;
    };
    Shape part = shape;
    part[axis] = end - begin;
    try {
      run(cut(x), cut(y), part, begin * inside);
    } catch (...) {
      lacks_memory = true;
    }
  });
  if (lacks_memory) fail(ErrorKind::Memory, "unable to allocate the temporaries of a product");
}

}  // namespace frit::reference
