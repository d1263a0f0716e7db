#pragma once

#include <string_view>
#include <utility>
#include <vector>

#include "frit/elementwise.h"
#include "frit/manipulation.h"
#include "graph/node.h"

/// Checks on the operands and results of linear algebra.
namespace frit::linalg {

/// `x` in the float or complex type that linear algebra works in.
inline Array as_float(const Array& x) {
  return x.astype(is_inexact(x.dtype()) ? wide_dtype(x.dtype()) : DType::Float64);
}

/// The conjugate transpose of each matrix.
inline Array adjoint(const Array& a) { return conj(matrix_transpose(a)); }

/// `a` as floats, if it has at least two axes.
Array as_matrices(std::string_view operation, const Array& a);
/// The same, if the last two are equally long.
Array as_square_matrices(std::string_view operation, const Array& a);

/// The two sides of a @ x = b, with one dtype, and a vector `b` made a column.
std::pair<Array, Array> as_system(std::string_view operation, const Array& matrices,
                                  const Array& b);

/// For each matrix, a status as the routines give it.
graph::NodePtr status_of(const Array& has_failed);

/// The results of a routine but its status. If it fails, the error states `problem`. That is raised
/// at once if the status can be read, and is otherwise carried by each result.
std::vector<Array> checked_results(std::string_view operation, std::string_view problem,
                                   const std::vector<graph::NodePtr>& results);

}  // namespace frit::linalg
