#pragma once

#include <algorithm>
#include <cmath>

#include "blas/matrix.h"
#include "graph/routine.h"

namespace frit::blas {

/// The iterative routines may never end on anything else.
template <class Float>
bool is_finite(const Float* first, std::int64_t count) {
  return std::all_of(first, first + count, [](Float value) { return std::isfinite(value); });
}

template <class Float>
void write_identity(Float* square, std::int64_t side) {
  std::fill_n(square, side * side, Float{0});
  for (std::int64_t i = 0; i < side; ++i) square[i * (side + 1)] = 1;
}

constexpr char svd_job(graph::Factors factors) {
  switch (factors) {
    case graph::Factors::None: break;
    case graph::Factors::Reduced: return 'S';
    case graph::Factors::Full: return 'A';
  }
  return 'N';
}

/// The routines of graph/routine.h on one matrix, with results in row-major order. Those that can
/// fail return whether they succeeded. A Session must be open. Only `qr` takes complex elements.
template <class Float>
struct Lapack {
  using Operand = const Matrix<Float>&;

  static bool solve(Operand a, Operand b, Float* x);
  static bool solve_triangular(Operand a, Operand b, bool lower, bool unit_diagonal, Float* x);
  static bool cholesky(Operand a, Float* lower);
  static void determinant(Operand a, Float* sign, Float* logarithm, Float* value);
  static void lu(Operand a, Float* factors, std::int64_t* pivots);
  static void qr(Operand a, graph::Factors factors, Float* r, Float* q);
  static bool symmetric_eigen(Operand a, graph::Factors factors, Float* values, Float* vectors);
  static bool svd(Operand a, graph::Factors factors, Float* values, Float* u, Float* vh);
};

}  // namespace frit::blas
