#pragma once

#include <cstdint>
#include <string_view>

namespace frit::graph {

/// Work that a library does, most of it on float matrices. Leading axes of the operands and results
/// are a batch, and are equal. Each comment gives the rest of the shapes, with k = min(m, n), and
/// then the fields of `RoutineOptions` that the routine reads.
///
/// A `status` is an Int64 that a Check can take: kNoFault, or else the member's number in the
/// batch, and then that member's other results are NaN.
enum class Routine : std::uint8_t {
  /// (m, l), (l, n) -> (m, n). Option: tangent_side.
  MatrixProduct,
  /// x, y -> sums of x * y. It has no batch and no matrices: all three have one rank, and an axis
  /// has one length in at least two of them and length 1 in the third. It is summed if that is the
  /// result, in the order of reduction_order.h. Option: tangent_side.
  Contraction,
  /// a (n, n), b (n, r) -> x (n, r), status. Fails if a is singular.
  Solve,
  /// The same, reading one triangle of a. Options: is_lower, has_unit_diagonal.
  SolveTriangular,
  /// (n, n) -> lower factor (n, n), status. Reads the lower triangle, and fails unless that makes a
  /// positive definite matrix.
  Cholesky,
  /// (n, n) -> sign (), logarithm of the magnitude (), determinant ()
  Determinant,
  /// (n, n) -> both factors in one matrix (n, n), the Int64 row that each row was swapped with (n)
  Lu,
  /// (m, n) -> r (k or m, n), [q (m, k or m)]. Option: factors.
  Qr,
  /// (n, n) -> ascending values (n), [vectors in columns (n, n)], status. Reads the lower triangle,
  /// and fails if that is not finite. Option: factors.
  SymmetricEigen,
  /// (m, n) -> descending values (k), [u (m, k or m), vh (k or n, n)], status. Fails if the matrix
  /// is not finite. Option: factors.
  Svd,
  /// (n, n) -> complex values (n), [complex unit vectors in columns (n, n)], status. Fails if the
  /// matrix is not finite. Option: factors.
  Eigen,

  // The same on a complex matrix. Each complex operand or result is two: the real part, and then
  // the imaginary one. Singular values, a Hermitian matrix's eigenvalues and logarithms are real.
  ComplexDeterminant,
  ComplexLu,
  ComplexQr,
  HermitianEigen,
  ComplexSvd,
  ComplexEigen,

  // These work along one axis of an array of any real dtype, and keep its shape. The option
  // axis_from_end names it. sequences.h also composes them from other primitives.

  /// x -> sorted x. Stable, with NaN last. Option: is_descending.
  Sort,
  /// x -> the Int64 positions that Sort takes its elements from. The same options.
  ArgSort,
  /// x -> running totals, in the order that sequences.h gives. Option: combine.
  Accumulate,

  // Discrete Fourier transforms along the axis that axis_from_end names. None is normalised.

  /// real, imag -> real, imag. Swapping the parts on both sides gives the inverse.
  Fourier,
  /// n real elements -> both parts of the first n / 2 + 1 terms. Option: has_odd_length.
  RealFourier,
  /// The other way, with the same option.
  InverseRealFourier,

  /// A matrix in compressed rows, times a dense one, with each sum in the order of storage:
  /// values (e), their columns (e), the rows' starts (m + 1), x (n, r) -> (m, r). The two arrays of
  /// integers have one dtype, Int32 or Int64, and are clamped into range.
  SparseProduct,
  /// Int64 number (), anything... -> anything. For each member in turn, it calls the function with
  /// that number in callbacks.h. The number 0 stands for one that gives zeros.
  Callback,
};

constexpr bool is_fourier(Routine routine) {
  return routine >= Routine::Fourier && routine <= Routine::InverseRealFourier;
}

constexpr bool works_along_axis(Routine routine) {
  return routine == Routine::Sort || routine == Routine::ArgSort || routine == Routine::Accumulate;
}

constexpr bool has_complex_results(Routine routine) {
  return routine >= Routine::Eigen && routine <= Routine::ComplexEigen;
}

/// How much of its orthogonal factors a decomposition gives: nothing, k vectors, or a whole basis.
enum class Factors : std::uint8_t { None, Reduced, Full };

/// Which operand of a product is a tangent, whose zeros hide the other's infinities and NaNs.
enum class TangentSide : std::uint8_t { Neither, Left, Right };

constexpr std::string_view name(Routine routine) {
  switch (routine) {
    case Routine::MatrixProduct: return "matrix_product";
    case Routine::Contraction: return "contraction";
    case Routine::Solve: return "solve";
    case Routine::SolveTriangular: return "solve_triangular";
    case Routine::Cholesky: return "cholesky";
    case Routine::Determinant: return "determinant";
    case Routine::Lu: return "lu";
    case Routine::Qr: return "qr";
    case Routine::SymmetricEigen: return "symmetric_eigen";
    case Routine::Svd: return "svd";
    case Routine::Eigen: return "eigen";
    case Routine::ComplexDeterminant: return "complex_determinant";
    case Routine::ComplexLu: return "complex_lu";
    case Routine::ComplexQr: return "complex_qr";
    case Routine::HermitianEigen: return "hermitian_eigen";
    case Routine::ComplexSvd: return "complex_svd";
    case Routine::ComplexEigen: return "complex_eigen";
    case Routine::Sort: return "sort";
    case Routine::ArgSort: return "argsort";
    case Routine::Accumulate: return "accumulate";
    case Routine::Fourier: return "fft";
    case Routine::RealFourier: return "rfft";
    case Routine::InverseRealFourier: return "irfft";
    case Routine::SparseProduct: return "sparse_product";
    case Routine::Callback: return "callback";
  }
  return {};
}

}  // namespace frit::graph
