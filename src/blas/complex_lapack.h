#pragma once

#include <span>

#include "blas/matrix.h"
#include "graph/routine.h"

namespace frit::blas {

/// The routines of graph/routine.h that have complex results, on one matrix. Operands and results
/// are in the order given there, with null for those left out. Those that can fail return whether
/// they succeeded. A Session must be open.
template <class Float>
struct ComplexLapack {
  using Operand = const Matrix<Float>&;
  using Results = std::span<Float* const>;

  static void determinant(Operand real, Operand imag, Results results);
  static void lu(Operand real, Operand imag, Results results, std::int64_t* pivots);
  static void qr(Operand real, Operand imag, graph::Factors factors, Results results);
  static bool hermitian_eigen(Operand real, Operand imag, graph::Factors factors, Results results);
  static bool svd(Operand real, Operand imag, graph::Factors factors, Results results);
  static bool eigen(Operand real, Operand imag, graph::Factors factors, Results results);
  static bool real_eigen(Operand a, graph::Factors factors, Results results);
};

}  // namespace frit::blas
