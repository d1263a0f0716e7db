#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "frit/array.h"

/// Linear algebra, as in numpy.linalg. The last two axes are a matrix, and the others a batch.
/// Bools and integers are taken as float64. For complex matrices, read Hermitian for symmetric, and
/// conjugate transpose for transpose.
///
/// A matrix that cannot be factored is an error of kind LinearAlgebra. That is raised at the call,
/// or from a traced function when the result is read. With `check` false there is no error, and
/// that matrix's result is NaN.
namespace frit::linalg {

enum class Triangle : std::uint8_t { Lower, Upper };

/// The x with a @ x = b. `b` is one vector, or matrices whose batch broadcasts with that of `a`.
Array solve(const Array& a, const Array& b, bool check = true);
/// The same, reading one triangle of `a`. With `unit_diagonal`, its diagonal is taken to be ones.
Array solve_triangular(const Array& a, const Array& b, Triangle triangle = Triangle::Upper,
                       bool unit_diagonal = false, bool check = true);
Array inv(const Array& a, bool check = true);
/// a @ a @ ... with `exponent` factors, of the inverse if it is negative.
Array matrix_power(const Array& a, std::int64_t exponent);

Array det(const Array& a);
struct SignedLogarithm {
  Array sign;
  Array logabsdet;
};
/// The determinant in a form that does not overflow. A singular matrix gives 0 and -infinity.
SignedLogarithm slogdet(const Array& a);

/// The factor L of L @ L.T, or its transpose. It reads only that triangle of `a`.
Array cholesky(const Array& a, Triangle triangle = Triangle::Lower, bool check = true);

/// The x with a @ x = b, given that triangle of `cholesky(a)`.
Array cho_solve(const Array& factor, const Array& b, Triangle triangle = Triangle::Upper);
inline Array cho_factor(const Array& a, Triangle triangle = Triangle::Upper, bool check = true) {
  return cholesky(a, triangle, check);
}

struct Lu {
  /// U, with L below it, whose diagonal of ones is left out.
  Array factors;
  /// Row i was swapped with row `pivots[i]`.
  Array pivots;
};
Lu lu_factor(const Array& a);
/// The x with a @ x = b, or with a.T @ x = b.
Array lu_solve(const Lu& lu, const Array& b, bool transposes = false, bool check = true);

/// The x with a @ x = b, where `bands[upper + i - j, j]` is a[i, j] and the rest is 0. It pivots.
Array solve_banded(std::int64_t lower, std::int64_t upper, const Array& bands, const Array& b,
                   bool check = true);

/// The exponential of each matrix.
Array expm(const Array& a);
/// The principal square root. It fails where there is none in the dtype of `a`.
Array sqrtm(const Array& a, bool check = true);

/// Matrices along the diagonal of one that is otherwise 0. A vector is a row.
Array block_diag(const std::vector<Array>& blocks);
/// The matrix with constant diagonals that has this first column and row. By default it is
/// Hermitian.
Array toeplitz(const Array& column, const std::optional<Array>& row = {});

struct Qr {
  Array q;
  Array r;
};
/// `q` has min(m, n) columns, or m if `complete`.
Qr qr(const Array& a, bool complete = false);
/// `qr(a).r`, without the work of forming `q`.
Array qr_r(const Array& a);

struct Eigen {
  Array eigenvalues;
  /// One in each column.
  Array eigenvectors;
};
/// These read one triangle of a symmetric matrix. The eigenvalues are real, and ascend.
Eigen eigh(const Array& a, Triangle triangle = Triangle::Lower);
Array eigvalsh(const Array& a, Triangle triangle = Triangle::Lower);
/// These take any square matrix. The results are complex, and in no particular order.
Eigen eig(const Array& a);
Array eigvals(const Array& a);

struct Svd {
  Array u;
  /// Descending.
  Array s;
  Array vh;
};
/// `u` and `vh` are square, or without `full_matrices` hold min(m, n) vectors.
Svd svd(const Array& a, bool full_matrices = true);
Array svdvals(const Array& a);

// These three take a singular value for 0 unless it exceeds `rtol` times the greatest. By default
// that is max(m, n) times the dtype's epsilon. It may differ along the batch. `lstsq` and `pinv`
// work in double precision, and by default also drop what rounding single-precision data explains.
struct LeastSquares {
  /// Of the x that minimise |a @ x - b|, the shortest.
  Array solution;
  /// The sum of squares of a @ x - b, for each column of `b`.
  Array residuals;
  Array rank;
  Array singular_values;
};
LeastSquares lstsq(const Array& a, const Array& b, const std::optional<Array>& rtol = {});
Array pinv(const Array& a, const std::optional<Array>& rtol = {});
Array matrix_rank(const Array& a, const std::optional<Array>& rtol = {});

/// Which norm: a number, which may be infinite, or one of the named norms of a matrix.
struct Order {
  enum class Kind : std::uint8_t { Power, Frobenius, Nuclear };

  constexpr Order(double power) : power(power) {}
  constexpr Order(Kind kind) : kind(kind) {}

  Kind kind = Kind::Power;
  double power = 2;
};
inline constexpr Order kFrobenius = Order::Kind::Frobenius;
inline constexpr Order kNuclear = Order::Kind::Nuclear;

/// A vector norm along one axis, or a matrix norm along two. By default it is the root of the sum
/// of squares, along any axes. Its gradient is 0 at 0.
Array norm(const Array& x, std::optional<Order> order = {}, const Axes& axes = {},
           bool keepdims = false);
/// Takes all of `axes` as one vector.
Array vector_norm(const Array& x, double order = 2, const Axes& axes = {}, bool keepdims = false);
/// The norm of each matrix times that of its inverse.
Array cond(const Array& a, Order order = 2);

}  // namespace frit::linalg
