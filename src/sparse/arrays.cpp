#include "frit/sorting.h"
#include "frit/sparse.h"
#include "graph/complex.h"
#include "graph/sparse_product.h"
#include "ops/core/axes.h"
#include "ops/core/operands.h"
#include "solvers/parts.h"

namespace frit::sparse {
namespace {

using graph::NodePtr;
using solvers::refuse_if;

void require_matrix_shape(std::string_view operation, const Shape& shape) {
  if (shape.size() != 2 || shape[0] < 0 || shape[1] < 0)
    fail(ErrorKind::Value, operation, ": the shape must be two lengths, not ", shape);
}

void require_vector(std::string_view operation, std::string_view role, const Array& x,
                    std::int64_t length) {
  if (x.shape() != Shape{length})
    fail(ErrorKind::Value, operation, ": ", role, " has shape ", x.shape(), ", but needs (", length,
         ",)");
}

// Half the width is half the traffic.
DType index_dtype(const Shape& shape, std::int64_t count) {
  return std::max({shape[0], shape[1], count}) <= std::numeric_limits<std::int32_t>::max()
             ? DType::Int32
             : DType::Int64;
}

Array checked_positions(std::string_view operation, std::string_view role, const Array& positions,
                        std::int64_t count, std::int64_t end, DType dtype) {
  require_vector(operation, role, positions, count);
  if (count == 0) return zeros({0}, dtype);
  ops::require_integers(operation, role, positions);
  return refuse_if((positions < 0) | (positions >= end), asarray(positions).astype(dtype),
                   concat(operation, ": ", role, " must be at least 0 and less than ", end));
}

NodePtr wide(const Array& positions) { return positions.astype(DType::Int64).node(); }

// `product` takes real values and a real matrix, of one dtype.
Array multiplied(const Array& data, std::int64_t rows, std::int64_t columns, const Array& x,
                 FunctionRef<NodePtr(const NodePtr&, const NodePtr&)> product) {
  if (x.ndim() < 1 || x.ndim() > 2 || x.shape()[0] != columns) {
    fail(ErrorKind::Value, "matmul: a sparse array of shape ", Shape{rows, columns},
         " needs a vector or a matrix with ", columns, " rows, not shape ", x.shape());
  }
  const ops::Composition composition;
  const DType dtype = promote_types(data.dtype(), x.dtype());
  const DType working = dtype == DType::Bool ? DType::Int64 : wide_dtype(real_dtype(dtype));
  const Array matrix = x.ndim() == 1 ? expand_dims(x, 1) : x;
  const auto of_values = [&](const Array& values) {
    const auto of_part = [&](const Array& part) {
      return Array(product(values.astype(working).node(), part.astype(working).node()));
    };
    return is_complex(x.dtype()) ? make_complex(of_part(real(matrix)), of_part(imag(matrix)))
                                 : of_part(matrix);
  };
  Array result = of_values(real(data));
  if (is_complex(data.dtype())) {
    const Array other = of_values(imag(data));
    result = make_complex(real(result) - imag(other), imag(result) + real(other));
  }
  return composition.finish((x.ndim() == 1 ? squeeze(result, 1) : result).astype(dtype));
}

// Takes entries that are sorted.
Coo merged(const Coo& a) {
  if (a.data.size() < 2 || a.row.node()->abstract || a.col.node()->abstract) return a;
  const Array is_new =
      concatenate({ones({1}, DType::Bool), (diff(a.row) != 0) | (diff(a.col) != 0)});
  const Array firsts = nonzero(is_new)[0];
  if (firsts.size() == a.data.size()) return a;
  const Array sums = segment_sum(a.data, cumsum(is_new) - 1, firsts.size()).astype(a.data.dtype());
  return {sums, solvers::row_at(a.row, firsts), solvers::row_at(a.col, firsts), a.rows, a.columns};
}

}  // namespace

Coo coo_array(const Array& data, const Array& row, const Array& col, const Shape& shape) {
  require_matrix_shape("coo_array", shape);
  require_vector("coo_array", "data", data, data.size());
  const DType dtype = index_dtype(shape, data.size());
  return {data,
          checked_positions("coo_array", "the row indices", row, data.size(), shape[0], dtype),
          checked_positions("coo_array", "the column indices", col, data.size(), shape[1], dtype),
          shape[0], shape[1]};
}

Csr csr_array(const Array& data, const Array& indices, const Array& indptr, const Shape& shape) {
  require_matrix_shape("csr_array", shape);
  const std::int64_t count = data.size();
  require_vector("csr_array", "data", data, count);
  const DType dtype = index_dtype(shape, count);
  const Array starts =
      checked_positions("csr_array", "indptr", indptr, shape[0] + 1, count + 1, dtype);
  const Array is_wrong = (starts[0] != 0) | (starts[-1] != count) | any(diff(starts) < 0);
  return {
      data, checked_positions("csr_array", "the column indices", indices, count, shape[1], dtype),
      refuse_if(is_wrong, starts,
                concat("csr_array: indptr must rise from 0 to ", count, ", the number of values")),
      shape[0], shape[1]};
}

Coo coo_array(const Array& dense) {
  require_matrix_shape("coo_array", dense.shape());
  const std::vector<Array> positions = nonzero(dense);
  return coo_array(dense[{positions[0], positions[1]}], positions[0], positions[1], dense.shape());
}

Coo tocoo(const Csr& a) {
  const Array row(graph::rows_of_entries(a.indptr.node(), a.data.size()));
  return {a.data, row.astype(a.indices.dtype()), a.indices, a.rows, a.columns};
}

Csr tocsr(const Coo& a) {
  const Array order = lexsort({a.col, a.row});
  const Coo sorted = merged(
      tree_map([&](const Array& x) { return x.size() == 0 ? x : solvers::row_at(x, order); }, a));
  const Array counts = segment_sum(ones_like(sorted.row), sorted.row, a.rows);
  return {sorted.data, sorted.col, cumulative_sum(counts, 0, a.col.dtype(), true), a.rows,
          a.columns};
}

Coo transpose(const Coo& a) { return {a.data, a.col, a.row, a.columns, a.rows}; }

Array toarray(const Coo& a) {
  const Array places = (a.row.astype(DType::Int64) * a.columns) + a.col;
  return reshape(segment_sum(a.data, places, a.rows * a.columns), {a.rows, a.columns})
      .astype(a.data.dtype());
}

Array diagonal(const Coo& a, std::int64_t k) {
  const std::int64_t length =
      k < 0 ? std::min(a.rows + k, a.columns) : std::min(a.rows, a.columns - k);
  const Array places = where(a.col.astype(DType::Int64) - a.row == k, minimum(a.row, a.col), -1);
  return segment_sum(a.data, places, std::max<std::int64_t>(length, 0)).astype(a.data.dtype());
}

Array sum(const Coo& a, std::optional<int> axis) {
  if (!axis) return frit::sum(a.data);
  const Array values = frit::sum(expand_dims(a.data, 1), 1);
  return ops::normalize_axis("sum", *axis, 2) == 0 ? segment_sum(values, a.col, a.columns)
                                                   : segment_sum(values, a.row, a.rows);
}

Array matmul(const Coo& a, const Array& x) {
  return multiplied(
      a.data, a.rows, a.columns, x, [&](const NodePtr& values, const NodePtr& matrix) {
        return graph::scattered_product(values, wide(a.row), wide(a.col), matrix, a.rows);
      });
}

Array matmul(const Csr& a, const Array& x) {
  if (!is_inexact(promote_types(a.data.dtype(), x.dtype())) || a.data.size() == 0 || x.size() == 0)
    return matmul(tocoo(a), x);
  if (a.indices.shape() != a.data.shape() || a.data.ndim() != 1 ||
      a.indptr.shape() != Shape{a.rows + 1})
    fail(ErrorKind::Value,
         "matmul: the sparse array's data, indices and indptr do not fit each other");
  const DType counting = a.indices.dtype() == DType::Int32 ? DType::Int32 : DType::Int64;
  return multiplied(
      a.data, a.rows, a.columns, x, [&](const NodePtr& values, const NodePtr& matrix) {
        return graph::library(
            graph::Routine::SparseProduct,
            {values, a.indices.astype(counting).node(), a.indptr.astype(counting).node(), matrix},
            {{values->dtype(), {a.rows, matrix->shape()[1]}}})[0];
      });
}

}  // namespace frit::sparse
