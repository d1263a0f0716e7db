#pragma once

#include <limits>
#include <optional>
#include <span>
#include <utility>

#include "graph/operation.h"
#include "math/pivot_noise.h"

/// The factorisations that frit defines itself. They have no branches, so the members of a batch
/// can lie side by side in the lanes of vectors: in a kernel, or in routines/factor_in_lanes.h.
///
/// `Number` is a vector of floats, or a symbol for a float. Its `Calculator` has
/// `constant(double)`, `select(flag, a, b)`, `apply(ScalarOp, x)`, `apply_to_all(ScalarOp, span)`
/// and `may_hold(flag)`.
namespace frit::math {

/// The largest system that is unrolled into a kernel. The code grows with the cube of the side.
inline constexpr int kMaxSmallSide = 8;
inline constexpr int kMaxSmallRightSides = 8;

/// Up to here the error of the last pivot is bounded too. Beyond, the bound is far from the error.
inline constexpr int kMaxBoundedSide = 16;

/// The rows of a system's square matrix, and the columns of its right-hand sides.
struct SystemShape {
  std::int64_t side = 0;
  std::int64_t right_sides = 0;

  /// The pitch is odd, so that the elements of a row do not share their cache sets.
  constexpr std::int64_t pitch() const { return side | 1; }
  constexpr std::int64_t room() const { return pitch() * (side + right_sides); }
};

/// That of an operation whose first operand has this type, if it is defined here and not empty.
inline std::optional<SystemShape> system_shape(const graph::Operation& operation,
                                               const Type& matrices) {
  using graph::Routine;
  if (operation.primitive != graph::Primitive::Library) return std::nullopt;
  const Routine routine = operation.routine;
  const bool solves = routine == Routine::Solve || routine == Routine::SolveTriangular;
  if (!solves && routine != Routine::Cholesky && routine != Routine::Determinant)
    return std::nullopt;
  const SystemShape shape{matrices.shape.back(),
                          solves ? operation.result_types()[0].shape.back() : 0};
  if (shape.side == 0 || (solves && shape.right_sides == 0)) return std::nullopt;
  return shape;
}

/// Whether such an operation runs inside kernels, with the same bits on every device.
inline bool is_small_routine(const graph::Operation& operation, const Type& matrices) {
  const std::optional<SystemShape> shape = system_shape(operation, matrices);
  return shape && shape->side <= kMaxSmallSide && shape->right_sides <= kMaxSmallRightSides;
}

/// One system, worked on in place and a column at a time.
template <class Number, class Calculator>
class SmallSystem {
 public:
  using Flag = decltype(std::declval<Number>() < std::declval<Number>());

  /// Where `happens` holds, the pivot's row changes places with this one.
  struct Exchange {
    Flag happens;
    std::int64_t row = 0;
  };

  /// The right-hand sides are further columns of the square matrix. The caller lends room for
  /// `shape.room()` elements, and for an exchange for each row.
  SmallSystem(Calculator calculator, SystemShape shape, Number* elements, Exchange* exchanges)
      : calculator_(calculator),
        side_(shape.side),
        columns_(shape.side + shape.right_sides),
        pitch_(shape.pitch()),
        elements_(elements),
        exchanges_(exchanges) {}

  Number* column(std::int64_t j) const { return elements_ + (j * pitch_); }

  /// Calls `put(result, element)` for the elements of each float result, in row-major order, and
  /// returns whether the matrix was singular, or for Cholesky not positive definite.
  template <class Put>
  Flag run(const graph::Operation& operation, const Put& put) {
    const bool is_single = operation.result_types()[0].dtype == DType::Float32;
    if (operation.routine == graph::Routine::Determinant) {
      return determinant(
          is_single ? std::numeric_limits<float>::min() : std::numeric_limits<double>::min(), put);
    }
    const bool is_cholesky = operation.routine == graph::Routine::Cholesky;
    const Flag failed =
        is_cholesky ? cholesky()
                    : solve(operation, is_single ? kPivotNoise<float> : kPivotNoise<double>);
    const Number nan = calculator_.constant(std::numeric_limits<double>::quiet_NaN());
    for (std::int64_t i = 0; i < side_; ++i) {
      for (std::int64_t j = is_cholesky ? 0 : side_; j < columns_; ++j) {
        put(0, calculator_.select(failed, nan, column(j)[i]));
      }
    }
    return failed;
  }

 private:
  Number magnitude(const Number& x) { return calculator_.apply(graph::ScalarOp::Abs, x); }

  // Subtracts a multiple of rows [first, end) of one column from another.
  static void eliminate(Number* target, const Number* source, Number factor, std::int64_t first,
                        std::int64_t end) {
    for (std::int64_t i = first; i < end; ++i) target[i] = target[i] - source[i] * factor;
  }

  void exchange(const Flag& happens, Number& upper, Number& lower) {
    const Number sunk = calculator_.select(happens, upper, lower);
    upper = calculator_.select(happens, lower, upper);
    lower = sunk;
  }

  // Gaussian elimination, in which the pivot's row changes places with each later row that has a
  // larger element. Returns the sign of the permutation. The multipliers stay below the diagonal,
  // and follow their rows if they are to be read.
  Number make_upper_triangular(bool keeps_multipliers) {
    Number sign = calculator_.constant(1);
    for (std::int64_t k = 0; k + 1 < side_; ++k) {
      Number* const multipliers = column(k);
      Number pivot = multipliers[k];
      std::size_t count = 0;
      for (std::int64_t i = k + 1; i < side_; ++i) {
        const Flag happens = magnitude(pivot) < magnitude(multipliers[i]);
        sign = calculator_.select(happens, -sign, sign);
        exchange(happens, pivot, multipliers[i]);
        exchanges_[count] = {happens, i};
        count += calculator_.may_hold(happens) ? 1 : 0;
      }
      multipliers[k] = pivot;
      for (std::int64_t i = k + 1; i < side_; ++i) multipliers[i] = multipliers[i] / pivot;
      for (std::int64_t j = keeps_multipliers && count > 0 ? 0 : k + 1; j < columns_; ++j) {
        if (j == k) continue;
        Number* const other = column(j);
        Number top = other[k];
        for (const auto& [happens, row] : std::span(exchanges_, count))
          exchange(happens, top, other[row]);
        other[k] = top;
        if (j > k) eliminate(other, multipliers, top, k + 1, side_);
      }
    }
    return sign;
  }

  Flag has_zero_on_diagonal() {
    const Number zero = calculator_.constant(0);
    Flag found = column(0)[0] == zero;
    for (std::int64_t i = 1; i < side_; ++i) found = found || column(i)[i] == zero;
    return found;
  }

  Flag has_cancelled_pivot(double noise) {
    Flag found = has_zero_on_diagonal();
    for (std::int64_t k = 1; k < side_; ++k) {
      Number taken = magnitude(column(0)[k] * column(k)[0]);
      for (std::int64_t j = 1; j < k; ++j) taken = taken + magnitude(column(j)[k] * column(k)[j]);
      found = found || magnitude(column(k)[k]) < taken * calculator_.constant(noise);
    }
    return found;
  }

  // Whether rounding at any step can explain the last pivot. With A = L U, the pivot is w A v,
  // where w is the last row of L's inverse and v solves U v = 0 but for the last row. Its error is
  // thus a few roundings of |w| |L| |U| |v|, whatever the scales. This overwrites the factors.
  Flag has_uncertain_last_pivot(double noise) {
    const std::int64_t last = side_ - 1;
    const auto minus_w = [&](std::int64_t i) -> Number& { return column(i)[last]; };
    Number* const minus_v = column(last);
    Number bound = calculator_.constant(0);
    for (std::int64_t k = last - 1; k >= 0; --k) {
      Number left = magnitude(minus_w(k));
      Number right = magnitude(minus_v[k]);
      for (std::int64_t i = k + 1; i < last; ++i) {
        const Number below = minus_w(i) * column(k)[i];
        const Number beside = column(i)[k] * minus_v[i];
        minus_w(k) = minus_w(k) - below;
        minus_v[k] = minus_v[k] - beside;
        left = left + magnitude(below);
        right = right + magnitude(beside);
      }
      if (k > 0) minus_v[k] = minus_v[k] / column(k)[k];
      bound = bound + left * right;
    }
    const Number infinity = calculator_.constant(std::numeric_limits<double>::infinity());
    return calculator_.select(bound < infinity, magnitude(minus_v[last]), infinity) <
           bound * calculator_.constant(noise);
  }

  Flag solve(const graph::Operation& operation, double noise) {
    const bool is_general = operation.routine == graph::Routine::Solve;
    if (is_general) make_upper_triangular(true);
    const bool is_lower = !is_general && operation.options().is_lower;
    const bool has_unit_diagonal = !is_general && operation.options().has_unit_diagonal;
    for (std::int64_t turn = 0; turn < side_; ++turn) {
      const std::int64_t k = is_lower ? turn : side_ - 1 - turn;
      if (has_unit_diagonal) column(k)[k] = calculator_.constant(1);
      for (std::int64_t j = side_; j < columns_; ++j) {
        Number* const x = column(j);
        if (!has_unit_diagonal) x[k] = x[k] / column(k)[k];
        eliminate(x, column(k), x[k], is_lower ? k + 1 : 0, is_lower ? side_ : k);
      }
    }
    if (!is_general) return has_zero_on_diagonal();
    const Flag has_cancelled = has_cancelled_pivot(noise);
    if (side_ < 3 || side_ > kMaxBoundedSide) return has_cancelled;
    return has_cancelled || has_uncertain_last_pivot(noise / 2);
  }

  Flag cholesky() {
    const Number zero = calculator_.constant(0);
    Flag failed = calculator_.constant(1) < zero;
    for (std::int64_t j = 0; j < side_; ++j) {
      Number* const own = column(j);
      for (std::int64_t k = 0; k < j; ++k) {
        eliminate(own, column(k), column(k)[j], j, side_);
        own[k] = zero;
      }
      failed = failed || !(zero < own[j]);
      const Number root = own[j] = calculator_.apply(graph::ScalarOp::Sqrt, own[j]);
      for (std::int64_t i = j + 1; i < side_; ++i) own[i] = own[i] / root;
    }
    return failed;
  }

  template <class Put>
  Flag determinant(double smallest_normal, const Put& put) {
    const Number zero = calculator_.constant(0);
    const Number infinity = calculator_.constant(std::numeric_limits<double>::infinity());
    Number sign = make_upper_triangular(false);
    Number product = sign;
    const Flag is_singular = has_zero_on_diagonal();
    const std::span<Number> magnitudes(column(0), side_);
    Flag left_range = calculator_.constant(1) < zero;
    for (std::int64_t i = 0; i < side_; ++i) {
      const Number pivot = column(i)[i];
      sign = calculator_.select(zero < pivot, sign, calculator_.select(pivot < zero, -sign, pivot));
      magnitudes[i] = magnitude(pivot);
      product = product * pivot;
      left_range = left_range || magnitude(product) < calculator_.constant(smallest_normal) ||
                   magnitude(product) == infinity;
    }
    calculator_.apply_to_all(graph::ScalarOp::Log, magnitudes);
    Number logarithm = zero;
    for (const Number& each : magnitudes) logarithm = logarithm + each;
    // The product keeps small integers exact, and the logarithms survive its overflow.
    const Number rescued = calculator_.may_hold(left_range)
                               ? sign * calculator_.apply(graph::ScalarOp::Exp, logarithm)
                               : zero;
    put(0, calculator_.select(is_singular, zero, sign));
    put(1, calculator_.select(is_singular, -infinity, logarithm));
    put(2, calculator_.select(is_singular, zero, calculator_.select(left_range, rescued, product)));
    return is_singular;
  }

  Calculator calculator_;
  std::int64_t side_;
  std::int64_t columns_;
  std::int64_t pitch_;
  Number* elements_;
  Exchange* exchanges_;
};

}  // namespace frit::math
