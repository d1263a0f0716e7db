#pragma once

#include <array>
#include <limits>
#include <utility>

#include "graph/operation.h"
#include "math/pivot_noise.h"

/// The routines that frit defines itself when the matrices are small, so that they can run inside a
/// kernel, with the same bits everywhere. They have no branches.
///
/// `Number` is a float, or a symbol for one. Its `Calculator` has `constant(double)`,
/// `select(flag, a, b)` and `apply(ScalarOp, x)`.
namespace frit::math {

inline constexpr int kMaxSmallSide = 6;
inline constexpr int kMaxSmallRightSides = 8;

/// Whether a Library operation whose first operand has this type is defined here.
inline bool is_small_routine(const graph::Operation& operation, const Type& matrices) {
  using graph::Routine;
  const auto is_from_one_to = [](const Type& type, int most) {
    return type.shape.back() >= 1 && type.shape.back() <= most;
  };
  if (operation.primitive != graph::Primitive::Library) return false;
  if (operation.routine == Routine::Solve || operation.routine == Routine::SolveTriangular) {
    return is_from_one_to(matrices, kMaxSmallSide) &&
           is_from_one_to(operation.result_types()[0], kMaxSmallRightSides);
  }
  return (operation.routine == Routine::Cholesky || operation.routine == Routine::Determinant) &&
         is_from_one_to(matrices, kMaxSmallSide);
}

/// One member of a small routine's batch.
template <class Number, class Calculator>
class SmallSystem {
 public:
  using Flag = decltype(std::declval<Number>() < std::declval<Number>());

  /// The right-hand sides, if there are any, are further columns of the square matrix.
  SmallSystem(Calculator calculator, int side, int right_sides)
      : calculator_(calculator), side_(side), columns_(side + right_sides) {}

  Number& operator()(int row, int column) { return elements_[row][column]; }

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
    for (int i = 0; i < side_; ++i) {
      for (int j = is_cholesky ? 0 : side_; j < columns_; ++j) {
        put(0, calculator_.select(failed, nan, elements_[i][j]));
      }
    }
    return failed;
  }

 private:
  Number magnitude(Number x) { return calculator_.apply(graph::ScalarOp::Abs, x); }

  // Gaussian elimination with row exchanges. Returns the sign of their permutation, and leaves the
  // multipliers below the diagonal.
  Number make_upper_triangular() {
    auto& a = elements_;
    Number sign = calculator_.constant(1);
    for (int k = 0; k < side_; ++k) {
      for (int i = k + 1; i < side_; ++i) {
        const Flag is_larger = magnitude(a[k][k]) < magnitude(a[i][k]);
        sign = calculator_.select(is_larger, -sign, sign);
        for (int j = 0; j < columns_; ++j) {
          const Number lower = calculator_.select(is_larger, a[k][j], a[i][j]);
          a[k][j] = calculator_.select(is_larger, a[i][j], a[k][j]);
          a[i][j] = lower;
        }
      }
      for (int i = k + 1; i < side_; ++i) {
        const Number factor = a[i][k] = a[i][k] / a[k][k];
        for (int j = k + 1; j < columns_; ++j) a[i][j] = a[i][j] - factor * a[k][j];
      }
    }
    return sign;
  }

  Flag has_zero_on_diagonal() {
    const Number zero = calculator_.constant(0);
    Flag found = elements_[0][0] == zero;
    for (int i = 1; i < side_; ++i) found = found || elements_[i][i] == zero;
    return found;
  }

  Flag has_cancelled_pivot(double noise) {
    const auto& a = elements_;
    Flag found = has_zero_on_diagonal();
    for (int k = 1; k < side_; ++k) {
      Number taken = magnitude(a[k][0] * a[0][k]);
      for (int j = 1; j < k; ++j) taken = taken + magnitude(a[k][j] * a[j][k]);
      found = found || magnitude(a[k][k]) < taken * calculator_.constant(noise);
    }
    return found;
  }

  Flag solve(const graph::Operation& operation, double noise) {
    auto& a = elements_;
    const bool is_general = operation.routine == graph::Routine::Solve;
    if (is_general) make_upper_triangular();
    const bool is_lower = !is_general && operation.options().is_lower;
    const bool has_unit_diagonal = !is_general && operation.options().has_unit_diagonal;
    const auto row = [&](int turn) { return is_lower ? turn : side_ - 1 - turn; };
    for (int turn = 0; turn < side_; ++turn) {
      const int i = row(turn);
      if (has_unit_diagonal) a[i][i] = calculator_.constant(1);
      for (int j = side_; j < columns_; ++j) {
        for (int k = 0; k < turn; ++k) a[i][j] = a[i][j] - a[i][row(k)] * a[row(k)][j];
        if (!has_unit_diagonal) a[i][j] = a[i][j] / a[i][i];
      }
    }
    return is_general ? has_cancelled_pivot(noise) : has_zero_on_diagonal();
  }

  Flag cholesky() {
    auto& a = elements_;
    const Number zero = calculator_.constant(0);
    Flag failed = calculator_.constant(1) < zero;
    for (int j = 0; j < side_; ++j) {
      for (int i = j; i < side_; ++i) {
        for (int k = 0; k < j; ++k) a[i][j] = a[i][j] - a[i][k] * a[j][k];
      }
      failed = failed || !(zero < a[j][j]);
      a[j][j] = calculator_.apply(graph::ScalarOp::Sqrt, a[j][j]);
      for (int i = j + 1; i < side_; ++i) {
        a[i][j] = a[i][j] / a[j][j];
        a[j][i] = zero;
      }
    }
    return failed;
  }

  template <class Put>
  Flag determinant(double smallest_normal, const Put& put) {
    const Number zero = calculator_.constant(0);
    const Number infinity = calculator_.constant(std::numeric_limits<double>::infinity());
    Number sign = make_upper_triangular();
    Number product = sign;
    Number logarithm = zero;
    Flag left_range = calculator_.constant(1) < zero;
    for (int i = 0; i < side_; ++i) {
      const Number pivot = elements_[i][i];
      sign = calculator_.select(zero < pivot, sign, calculator_.select(pivot < zero, -sign, pivot));
      logarithm = logarithm + calculator_.apply(graph::ScalarOp::Log, magnitude(pivot));
      product = product * pivot;
      left_range = left_range || magnitude(product) < calculator_.constant(smallest_normal) ||
                   magnitude(product) == infinity;
    }
    // The product keeps small integers exact, and the logarithms survive its overflow.
    const Number rescued = sign * calculator_.apply(graph::ScalarOp::Exp, logarithm);
    const Flag is_singular = has_zero_on_diagonal();
    put(0, calculator_.select(is_singular, zero, sign));
    put(1, calculator_.select(is_singular, -infinity, logarithm));
    put(2, calculator_.select(is_singular, zero, calculator_.select(left_range, rescued, product)));
    return is_singular;
  }

  Calculator calculator_;
  int side_;
  int columns_;
  std::array<std::array<Number, kMaxSmallSide + kMaxSmallRightSides>, kMaxSmallSide> elements_;
};

}  // namespace frit::math
