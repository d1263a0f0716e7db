#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <tuple>

#include "frit/array.h"

/// Sparse matrices, with SciPy's layouts. Both are trees, and have derivatives in their `data`.
/// Entries at one position add up.
namespace frit::sparse {

/// Each value with its row and its column, in any order.
struct Coo {
  Array data;
  Array row;
  Array col;
  std::int64_t rows;
  std::int64_t columns;

  auto fields() { return std::tie(data, row, col, rows, columns); }
};

/// Compressed rows: row i has the entries from `indptr[i]` up to `indptr[i + 1]`.
struct Csr {
  Array data;
  Array indices;
  Array indptr;
  std::int64_t rows;
  std::int64_t columns;

  auto fields() { return std::tie(data, indices, indptr, rows, columns); }
};

// These check the indices. A fault is a value error at the call or, if they are traced, at the run.
Coo coo_array(const Array& data, const Array& row, const Array& col, const Shape& shape);
Csr csr_array(const Array& data, const Array& indices, const Array& indptr, const Shape& shape);
/// The elements of a matrix that are not zero. It reads them at the call.
Coo coo_array(const Array& dense);

Coo tocoo(const Csr& a);
/// Sorts the entries by row and column. It merges those at one position, unless that is traced.
Csr tocsr(const Coo& a);
Coo transpose(const Coo& a);
Array toarray(const Coo& a);
Array diagonal(const Coo& a, std::int64_t k = 0);
Array sum(const Coo& a, std::optional<int> axis = {});

/// The product with a dense vector or matrix. Compressed rows use every core.
Array matmul(const Csr& a, const Array& x);
Array matmul(const Coo& a, const Array& x);

/// Iterative solvers of a(x) = b, for a linear function `a`. They are differentiated at their
/// solution, in `b` and in whatever `a` closes over.
namespace linalg {

using Operator = std::function<Array(const Array&)>;

struct Options {
  std::optional<Array> x0;
  /// They stop when the residual's length is at most max(rtol * |b|, atol).
  Array rtol = 1e-5;
  Array atol = 0.0;
  /// By default 10 times the size of `b`. `gmres` counts its restarts.
  std::optional<Array> maxiter;
  /// Something like the inverse of `a`, or nothing.
  Operator preconditioner;
  std::int64_t restart = 20;
};

struct Solution {
  Array x;
  /// 0 on success, the number of iterations if those ran out or stalled, and -1 for a breakdown or
  /// a NaN.
  Array info;

  auto fields() { return std::tie(x, info); }
};

/// Conjugate gradients, for a Hermitian, positive definite matrix.
Solution cg(const Operator& a, const Array& b, const Options& options = {});
Solution bicgstab(const Operator& a, const Array& b, const Options& options = {});
Solution gmres(const Operator& a, const Array& b, const Options& options = {});

}  // namespace linalg
}  // namespace frit::sparse
