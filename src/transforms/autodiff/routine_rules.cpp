#include "transforms/autodiff/routine_rules.h"

#include <algorithm>
#include <limits>

#include "base/fail.h"
#include "base/shape_math.h"
#include "frit/linalg.h"
#include "frit/products.h"
#include "graph/complex.h"
#include "graph/complex_routines.h"
#include "graph/routine_calls.h"
#include "graph/sequences.h"
#include "graph/sparse_product.h"
#include "transforms/autodiff/cofactors.h"
#include "transforms/autodiff/contraction_rules.h"
#include "transforms/autodiff/custom_call.h"
#include "transforms/autodiff/forward.h"
#include "transforms/autodiff/fourier_rules.h"

namespace frit::transforms {
namespace {

using graph::columns;
using graph::Factors;
using graph::Routine;
using graph::rows;

int last_axis(const NodePtr& x) { return x->type.rank() - 1; }

NodePtr transposed(const NodePtr& matrix) {
  Dims permutation = other_axes(matrix->type.rank(), {});
  std::swap(permutation[permutation.size() - 2], permutation.back());
  return graph::transpose(matrix, permutation);
}

NodePtr adjoint(const NodePtr& matrix) { return graph::conjugate(transposed(matrix)); }

// `scale`, where the derivative is complex only if the tangent is.
NodePtr scaled(const NodePtr& tangent, const NodePtr& derivative) {
  const auto by = [&](const NodePtr& factor) {
    return graph::map_parts(tangent, [&](const NodePtr& part) { return scale(part, factor); });
  };
  if (!is_complex(derivative->dtype())) return by(derivative);
  const auto [real, imag] = graph::parts(derivative);
  const graph::Parts turned = graph::parts(by(imag));
  return by(real) + graph::pair(-turned.imag, turned.real);
}

NodePtr reciprocal(const NodePtr& x) {
  if (!is_complex(x->dtype())) return 1.0 / x;
  const auto [real, imag] = graph::parts(x);
  const NodePtr length = compute(ScalarOp::Hypot, real, imag);
  return graph::pair(real / length / length, -imag / length / length);
}

// i times the imaginary part, written so that both parts are linear in the tangent.
NodePtr imaginary(const NodePtr& tangent) {
  const NodePtr imag = graph::parts(tangent).imag;
  return graph::pair(keep_where(graph::constant(DType::Bool, false), imag), imag);
}

NodePtr product(const NodePtr& left, const NodePtr& right) {
  return left && right ? matmul(Array(left), Array(right)).node() : nullptr;
}

NodePtr first_columns(const NodePtr& matrix, std::int64_t count) {
  return slice_along(matrix, last_axis(matrix), 0, count);
}

// Matrices of `shape` in which every row, or every column, is `vector`.
NodePtr as_rows(const NodePtr& vector, const Shape& shape) {
  return repeat_along(vector, {std::ssize(shape) - 2}, shape);
}
NodePtr as_columns(const NodePtr& vector, const Shape& shape) {
  return repeat_along(vector, {std::ssize(shape) - 1}, shape);
}

// Whether `comparison` holds from each element's column number to its row number. So Less marks
// the strict lower triangle.
NodePtr region(ScalarOp comparison, const NodePtr& square) {
  const NodePtr column = graph::broadcast(graph::iota(columns(square)), square->shape());
  return compute(comparison, column, transposed(column));
}

NodePtr diagonal(const NodePtr& square) {
  const std::int64_t side = rows(square);
  Dims steps(last_axis(square), 1);
  steps.back() = side + 1;
  const NodePtr flat = graph::reshape(square, graph::batched_shape(square, {side * side}));
  return graph::slice(flat, Dims(steps.size(), 0), steps, graph::batched_shape(square, {side}));
}

// The symmetric or Hermitian matrix that a routine which reads only the lower triangle sees.
NodePtr mirrored(const NodePtr& square) {
  const NodePtr whole = select(region(ScalarOp::LessEqual, square), square, adjoint(square));
  return is_complex(square->dtype()) ? graph::with_real_diagonal(whole) : whole;
}

NodePtr magnitude(const NodePtr& x) {
  if (!is_complex(x->dtype())) return compute(ScalarOp::Abs, x);
  const auto [real, imag] = graph::parts(x);
  return compute(ScalarOp::Hypot, real, imag);
}

double epsilon_of(const NodePtr& x) {
  return x->dtype() == DType::Float32 ? std::numeric_limits<float>::epsilon()
                                      : std::numeric_limits<double>::epsilon();
}

// A real tangent for each column of a matrix of tangents.
NodePtr nan_unless_zero(const NodePtr& tangent) {
  NodePtr sum;
  for (const NodePtr& part : graph::split_complex({&tangent, 1}))
    sum =
        add_tangents(sum, scale(part, number_like(part, std::numeric_limits<double>::quiet_NaN())));
  return graph::reduce(Combine::Add, sum, {last_axis(sum) - 1});
}

// The differences between a matrix's eigenvalues or singular values, which the tangents of their
// vectors are divided by. Rounding splits equal values, and a quotient by such a gap is noise.
class Gaps {
 public:
  Gaps(const NodePtr& values, const Shape& square)
      : gaps_(as_rows(values, square) - as_columns(values, square)) {
    const NodePtr sizes = magnitude(values);
    // In units of epsilon: beside the two values, and beside the greatest. float32 has so few
    // digits that wider bounds would take distinct values for equal ones.
    const bool is_single = sizes->dtype() == DType::Float32;
    const double relative = (is_single ? 64 : 0x1p20) * epsilon_of(sizes);
    const double absolute = (is_single ? 1 : 64) * epsilon_of(sizes);
    const int last = last_axis(gaps_);
    const NodePtr greatest = graph::reduce(Combine::Maximum, sizes, {last - 1});
    const NodePtr noise = compute(
        ScalarOp::Maximum, repeat_along(greatest * absolute, {last - 1, last}, square),
        compute(ScalarOp::Maximum, as_rows(sizes, square), as_columns(sizes, square)) * relative);
    is_closed_ = compute(ScalarOp::LessEqual, magnitude(gaps_), noise);
  }

  /// tangent[i, j] / (values[j] - values[i]), or 0 where the two are equal.
  NodePtr divide(const NodePtr& tangent) const {
    return scaled(drop_where(is_closed_, tangent),
                  reciprocal(select(is_closed_, number_like(gaps_, 1), gaps_)));
  }

  /// For each column, NaN if `rotated` mixes its vector with another of the same value, or else 0.
  NodePtr undefined_columns(const NodePtr& rotated) const {
    return nan_unless_zero(
        keep_where(compute(ScalarOp::And, is_closed_, region(ScalarOp::NotEqual, gaps_)), rotated));
  }

 private:
  NodePtr gaps_;
  NodePtr is_closed_;
};

// The tangent of a matrix of vectors, and the part of it that has an infinite slope.
struct VectorsTangent {
  NodePtr tangent;
  NodePtr undefined_columns;
};

// The tangent of values, divided by a 1 that has no derivative where their vectors have none. A
// cotangent of 0 would hide that from the second derivative, as for (values - 1)^2 at the identity.
NodePtr tied_to_vectors(const NodePtr& tangent, const NodePtr& vectors) {
  const NodePtr row = slice_along(graph::real_part(vectors), last_axis(vectors) - 1, 0, 1);
  const NodePtr tops =
      graph::reshape(first_columns(row, tangent->shape().back()), tangent->shape());
  const NodePtr one = keep_where(is_finite(tops), tops + -tops) + 1;
  return graph::map_parts(tangent, [&](const NodePtr& part) { return part / one; });
}

RoutineTangents with_vectors(NodePtr values, const VectorsTangent& vectors) {
  return {{std::move(values), vectors.tangent},
          {nullptr, as_rows(vectors.undefined_columns, vectors.tangent->shape())}};
}

// Extends the tangent of the leading columns of an orthogonal `basis` to the others, which are free
// to turn among themselves. They turn only as far as staying orthogonal demands.
NodePtr completed(const NodePtr& tangent, const NodePtr& basis) {
  const std::int64_t count = columns(tangent);
  if (count == columns(basis)) return tangent;
  const NodePtr others = slice_along(basis, last_axis(basis), count, columns(basis) - count);
  const NodePtr turn = product(first_columns(basis, count), product(adjoint(tangent), others));
  return graph::concatenate({tangent, -turn}, last_axis(basis));
}

// Solves with `matrix`, as `operation` does with its own or, if `flipped`, with the transpose.
NodePtr solve_like(const Operation& operation, const NodePtr& matrix, const NodePtr& right,
                   bool flipped) {
  const NodePtr left = flipped ? transposed(matrix) : matrix;
  if (operation.routine == Routine::Solve) return graph::solve(left, right)[0];
  return graph::solve_triangular(left, right, operation.options().is_lower != flipped,
                                 operation.options().has_unit_diagonal)[0];
}

NodePtr solve_lower(const NodePtr& lower, const NodePtr& right) {
  return graph::solve_triangular(lower, right, true, false)[0];
}

// The part of the matrix's tangent that a solve reads.
NodePtr part_read(const Operation& operation, const NodePtr& tangent) {
  if (operation.routine == Routine::Solve) return tangent;
  const NodePtr lower =
      region(operation.options().has_unit_diagonal ? ScalarOp::Less : ScalarOp::LessEqual, tangent);
  return keep_where(operation.options().is_lower ? lower : transposed(lower), tangent);
}

NodePtr solve_tangent(const Operation& operation, const NodePtr& a, const NodePtr& x,
                      NodeSpan tangents) {
  const NodePtr moved = tangents[0] ? -product(part_read(operation, tangents[0]), x) : nullptr;
  return solve_like(operation, a, add_tangents(tangents[1], moved), false);
}

NodePtr cholesky_tangent(const NodePtr& lower, const NodePtr& tangent) {
  const NodePtr whitened = solve_lower(lower, transposed(solve_lower(lower, mirrored(tangent))));
  const NodePtr half =
      select(region(ScalarOp::Equal, lower), scale(whitened, number_like(lower, 0.5)), whitened);
  return product(lower, keep_where(region(ScalarOp::LessEqual, lower), half));
}

RoutineTangents determinant_tangents(const NodePtr& a, NodeSpan results, const NodePtr& tangent) {
  const NodePtr identity = graph::convert(region(ScalarOp::Equal, a), a->dtype());
  const NodePtr inverse = graph::solve(transposed(a), identity)[0];
  const auto weighted_sum = [&](const NodePtr& weights) {
    return graph::reduce(Combine::Add, scaled(tangent, weights), {last_axis(a) - 1, last_axis(a)});
  };
  const NodePtr relative = weighted_sum(inverse);
  const NodePtr turn = is_complex(a->dtype()) ? scaled(imaginary(relative), results[0]) : nullptr;
  // The inverse of a singular matrix is NaN throughout.
  const NodePtr real = graph::real_part(inverse);
  const NodePtr undefined =
      nan_unless_zero(keep_where(compute(ScalarOp::NotEqual, real, real), tangent));
  return {
      {turn, graph::real_part(relative), weighted_sum(cofactors(Array(a), Array(inverse)).node())},
      {nullptr, graph::reduce(Combine::Add, undefined, {last_axis(undefined)})}};
}

// `r`, with 0 for each diagonal element that is only the rounding left by a dependent column.
NodePtr with_exact_rank(const NodePtr& r) {
  const NodePtr sizes = magnitude(r);
  const NodePtr greatest = graph::reduce(Combine::Maximum, sizes, {last_axis(r) - 1});
  const NodePtr is_noise =
      compute(ScalarOp::LessEqual, sizes, as_rows(greatest * (4 * epsilon_of(sizes)), r->shape()));
  return drop_where(compute(ScalarOp::And, is_noise, region(ScalarOp::Equal, r)), r);
}

RoutineTangents qr_tangents(NodeSpan results, const NodePtr& tangent) {
  const std::int64_t count = std::min(rows(tangent), columns(tangent));
  const int row_axis = last_axis(tangent) - 1;
  const NodePtr r = slice_along(results[0], row_axis, 0, count);
  const NodePtr q = first_columns(results[1], count);
  const NodePtr divided =
      transposed(solve_lower(transposed(with_exact_rank(first_columns(r, count))),
                             transposed(first_columns(tangent, count))));
  const NodePtr rotated = product(adjoint(q), divided);
  const NodePtr below = keep_where(region(ScalarOp::Less, rotated), rotated);
  NodePtr turn = below - adjoint(below);
  // The diagonal of r stays real, so the columns of q take up its change of phase.
  if (is_complex(q->dtype()))
    turn = select(region(ScalarOp::Equal, turn), imaginary(rotated), turn);

  NodePtr r_tangent = product(adjoint(q), tangent) - product(turn, r);
  if (const std::int64_t extra = rows(results[0]) - count; extra > 0) {
    r_tangent = graph::concatenate(
        {r_tangent, graph::zeros({r->dtype(), graph::batched_shape(r, {extra, columns(r)})})},
        row_axis);
  }
  return {{r_tangent, completed(product(q, turn - rotated) + divided, results[1])}};
}

RoutineTangents eigen_tangents(NodeSpan results, const NodePtr& tangent) {
  const NodePtr& vectors = results[1];
  const NodePtr rotated = product(adjoint(vectors), product(mirrored(tangent), vectors));
  const Gaps gaps(results[0], rotated->shape());
  return with_vectors(tied_to_vectors(graph::real_part(diagonal(rotated)), vectors),
                      {product(vectors, gaps.divide(rotated)), gaps.undefined_columns(rotated)});
}

// A vector keeps its length, and its phase turns as little as it can.
RoutineTangents general_eigen_tangents(NodeSpan results, const NodePtr& tangent) {
  const NodePtr& vectors = results[1];
  const NodePtr rotated = graph::solve(vectors, product(tangent, vectors))[0];
  const Gaps gaps(results[0], rotated->shape());
  const NodePtr moved = product(vectors, gaps.divide(rotated));
  const NodePtr along =
      graph::reduce(Combine::Add, scaled(moved, graph::conjugate(vectors)), {last_axis(moved) - 1});
  return with_vectors(
      tied_to_vectors(diagonal(rotated), vectors),
      {moved - scaled(as_rows(along, moved->shape()), vectors), gaps.undefined_columns(rotated)});
}

// The tangent of the singular vectors on one side. `moved` is the matrix's tangent times the
// vectors of the other side, and `rotated` is that in this side's basis.
VectorsTangent singular_vectors_tangent(const NodePtr& basis, const NodePtr& values,
                                        const NodePtr& moved, const NodePtr& rotated) {
  const Shape& square = rotated->shape();
  const NodePtr vectors = first_columns(basis, columns(rotated));
  const Gaps gaps(values, square);
  // Dividing by the sum and by the difference in turn needs no squares, which could overflow.
  const NodePtr halves = values * 0.5;
  const NodePtr sums = as_rows(halves, square) + as_columns(halves, square);
  const NodePtr weighted =
      scaled(rotated, as_rows(halves, square) / select(is_zero(sums), number_like(sums, 1), sums));
  NodePtr tangent = product(vectors, gaps.divide(weighted + adjoint(weighted)));
  NodePtr undefined = gaps.undefined_columns(rotated) + gaps.undefined_columns(adjoint(rotated));
  if (is_complex(basis->dtype())) {
    // The singular values stay real, so the two sides share their change of phase.
    const NodePtr phase = scaled(imaginary(diagonal(rotated)), 0.5 / values);
    tangent = tangent + scaled(as_rows(phase, vectors->shape()), vectors);
  }
  if (rows(vectors) > columns(vectors)) {
    tangent =
        tangent + scaled(moved - product(vectors, rotated), as_rows(1.0 / values, moved->shape()));
    // The vector of a value of zero is one among many outside the span of the others.
    undefined = undefined + keep_where(is_zero(values), nan_unless_zero(moved));
  }
  if (const std::int64_t extra = columns(basis) - columns(vectors); extra > 0) {
    const NodePtr zeros = graph::zeros({undefined->dtype(), graph::batched_shape(basis, {extra})});
    undefined = graph::concatenate({undefined, zeros}, last_axis(undefined));
  }
  return {completed(tangent, basis), undefined};
}

RoutineTangents svd_tangents(NodeSpan results, const NodePtr& tangent) {
  const NodePtr& values = results[0];
  const NodePtr v = adjoint(results[2]);
  const NodePtr left = first_columns(results[1], values->shape().back());
  const NodePtr moved = product(tangent, first_columns(v, values->shape().back()));
  const NodePtr rotated = product(adjoint(left), moved);
  const NodePtr of_values = graph::real_part(diagonal(rotated));
  RoutineTangents all = with_vectors(tied_to_vectors(tied_to_vectors(of_values, left), v),
                                     singular_vectors_tangent(results[1], values, moved, rotated));
  const VectorsTangent right =
      singular_vectors_tangent(v, values, product(adjoint(tangent), left), adjoint(rotated));
  all.tangents.push_back(adjoint(right.tangent));
  all.undefined.push_back(as_columns(right.undefined_columns, results[2]->shape()));
  return all;
}

// A rule needs the orthogonal factors, even where the caller has no use for them.
RoutineTangents decomposition_tangents(const Operation& operation, const NodePtr& a,
                                       NodeSpan results, const NodePtr& tangent,
                                       NodeList (*decompose)(const NodePtr&, Factors),
                                       RoutineTangents (*rule)(NodeSpan, const NodePtr&)) {
  if (operation.options().factors != Factors::None) return rule(results, tangent);
  return {{rule(decompose(a, Factors::Reduced), tangent).tangents[0]}};
}

NodePtr sort_tangent(const Operation& call, const NodePtr& x, const NodePtr& tangent) {
  const int axis = axis_of(call, x->type.rank());
  return graph::gather_along(tangent, graph::argsort(x, axis, is_descending(call)), axis);
}

NodePtr accumulate_tangent(const Operation& call, const NodePtr& x, const NodePtr& tangent) {
  if (combine_of(call) == Combine::Add) return graph::make_results(call, {tangent})[0];
  return push_forward(*composition(call, x->type), {{x}, {tangent}}, Purpose::Compute).tangents[0];
}

// Running sums from the other end.
NodePtr transpose_running_sum(const Operation& call, const NodePtr& cotangent) {
  const Shape& shape = cotangent->shape();
  const int axis = axis_of(call, cotangent->type.rank());
  Dims starts(shape.size(), 0);
  Dims steps(shape.size(), 1);
  starts[axis] = shape[axis] - 1;
  steps[axis] = -1;
  const auto reversed = [&](const NodePtr& x) { return graph::slice(x, starts, steps, shape); };
  return reversed(graph::accumulate(Combine::Add, reversed(cotangent), axis));
}

// A column of zeros stays one, even if the matrix is singular or not finite.
NodePtr transpose_solve(const Operation& call, const NodePtr& matrix, const NodePtr& cotangent) {
  const NodePtr solution = solve_like(call, matrix, cotangent, true);
  const NodePtr is_unused =
      graph::reduce(Combine::Minimum, is_zero(cotangent), {last_axis(cotangent) - 1});
  return drop_where(compute(ScalarOp::And, as_rows(is_unused, solution->shape()),
                            compute(ScalarOp::NotEqual, solution, solution)),
                    solution);
}

// With P A = L U, the change of L is L tril(F, -1) and that of U is triu(F) U, for F = L^-1 P dA
// U^-1.
NodePtr lu_tangent(NodeSpan results, const NodePtr& tangent) {
  const NodePtr& factors = results[0];
  const auto divided = [](const NodePtr& triangle, const NodePtr& right, bool has_unit_diagonal) {
    return linalg::solve_triangular(Array(triangle), Array(right), linalg::Triangle::Lower,
                                    has_unit_diagonal, /*check=*/false)
        .node();
  };
  const NodePtr half = divided(factors, graph::with_swapped_rows(tangent, results[1]), true);
  const NodePtr middle = transposed(divided(transposed(factors), transposed(half), false));
  const NodePtr is_lower = region(ScalarOp::Less, factors);
  const NodePtr below = keep_where(is_lower, middle);
  return below + product(keep_where(is_lower, factors), below) +
         product(drop_where(is_lower, middle), drop_where(is_lower, factors));
}

NodePtr sparse_product_tangent(NodeSpan operands, NodeSpan tangents) {
  return push_forward(*graph::sparse_composition(types_of(operands)),
                      {joined({}, operands), joined({}, tangents)}, Purpose::Compute)
      .tangents[0];
}

// A callback that gives no floats, such as a print, loses no derivative.
RoutineTangents callback_tangents(const Operation& call) {
  if (std::ranges::none_of(call.result_types(), is_float, &Type::dtype)) return {};
  fail(ErrorKind::Tracer,
       "pure_callback: the function runs on the host, so it has no derivative. Give it one with "
       "custom_vjp or custom_jvp, or pass its arguments through stop_gradient");
}

// Complex operands, results and tangents are pairs here.
RoutineTangents joined_tangents(const Operation& operation, NodeSpan operands, NodeSpan results,
                                NodeSpan tangents) {
  const NodePtr& a = operands[0];
  switch (operation.routine) {
    case Routine::MatrixProduct: break;
    case Routine::Contraction: return {{contraction_tangent(operation, operands, tangents)}};
    case Routine::Solve:
    case Routine::SolveTriangular: return {{solve_tangent(operation, a, results[0], tangents)}};
    case Routine::Cholesky: return {{cholesky_tangent(results[0], tangents[0])}};
    case Routine::Determinant:
    case Routine::ComplexDeterminant: return determinant_tangents(a, results, tangents[0]);
    case Routine::Lu:
    case Routine::ComplexLu: return {{lu_tangent(results, tangents[0])}};
    case Routine::Qr:
    case Routine::ComplexQr:
      return decomposition_tangents(operation, a, results, tangents[0], graph::qr, qr_tangents);
    case Routine::SymmetricEigen:
    case Routine::HermitianEigen:
      return decomposition_tangents(operation, a, results, tangents[0], graph::symmetric_eigen,
                                    eigen_tangents);
    case Routine::Svd:
    case Routine::ComplexSvd:
      return decomposition_tangents(operation, a, results, tangents[0], graph::svd, svd_tangents);
    case Routine::Eigen:
    case Routine::ComplexEigen:
      return decomposition_tangents(operation, a, results, tangents[0], graph::eigen,
                                    general_eigen_tangents);
    case Routine::Sort: return {{sort_tangent(operation, a, tangents[0])}};
    case Routine::ArgSort: return {};
    case Routine::Accumulate: return {{accumulate_tangent(operation, a, tangents[0])}};
    case Routine::Fourier:
    case Routine::RealFourier:
    case Routine::InverseRealFourier: return {fourier_tangents(operation, operands, tangents)};
    case Routine::SparseProduct: return {{sparse_product_tangent(operands, tangents)}};
    case Routine::Callback: return callback_tangents(operation);
  }
  internal_error("a routine has no derivative rule");
}

// Whether a result of a routine that has complex results is one of its real ones.
bool is_real_result(Routine routine, std::size_t position) {
  if (routine == Routine::ComplexDeterminant) return position == 1;
  return position == 0 && (routine == Routine::HermitianEigen || routine == Routine::ComplexSvd);
}

// The parts of a complex tangent, of which one may be null.
NodePtr paired_tangent(NodeSpan parts) {
  if (parts.size() == 1) return parts[0];
  const NodePtr zeros = keep_where(graph::constant(DType::Bool, false), parts[parts[0] ? 0 : 1]);
  return graph::pair(parts[0] ? parts[0] : zeros, parts[1] ? parts[1] : zeros);
}

RoutineTangents tangents_of_parts(const Operation& operation, NodeSpan operands, NodeSpan results,
                                  NodeSpan tangents) {
  const DType dtype = promote_types(operands[0]->dtype(), DType::Complex64);
  const NodePtr a = operands.size() == 1 ? operands[0] : graph::take_joined(dtype, operands);
  NodeList values;
  for (NodeSpan rest = results; !rest.empty();) {
    const bool is_real =
        !is_float(rest[0]->dtype()) || is_real_result(operation.routine, values.size());
    values.push_back(graph::take_joined(is_real ? rest[0]->dtype() : dtype, rest));
  }
  RoutineTangents whole =
      joined_tangents(operation, {&a, 1}, values, NodeList{paired_tangent(tangents)});
  whole.undefined.resize(whole.tangents.size());
  RoutineTangents parts{graph::split_complex(whole.tangents)};
  for (std::size_t i = 0; i < whole.tangents.size(); ++i) {
    parts.undefined.insert(parts.undefined.end(), is_complex(whole.tangents[i]->dtype()) ? 2 : 1,
                           whole.undefined[i]);
  }
  return parts;
}

}  // namespace

RoutineTangents routine_tangents(const Operation& operation, NodeSpan operands, NodeSpan results,
                                 NodeSpan tangents) {
  const auto rule = has_complex_results(operation.routine) ? tangents_of_parts : joined_tangents;
  RoutineTangents found = rule(operation, operands, results, tangents);
  // A status comes last, and has no tangent.
  found.tangents.resize(results.size());
  found.undefined.resize(results.size());
  return found;
}

NodeList transpose_routine(const Operation& operation, NodeSpan operands, NodeSpan cotangents) {
  switch (operation.routine) {
    case Routine::Solve:
    case Routine::SolveTriangular:
      return {nullptr, transpose_solve(operation, operands[0], cotangents[0])};
    case Routine::MatrixProduct:
    case Routine::Contraction:
    case Routine::Cholesky:
    case Routine::Determinant:
    case Routine::Qr:
    case Routine::SymmetricEigen:
    case Routine::Svd:
    case Routine::Eigen:
    case Routine::ComplexDeterminant:
    case Routine::ComplexQr:
    case Routine::HermitianEigen:
    case Routine::ComplexSvd:
    case Routine::ComplexEigen:
    case Routine::Lu:
    case Routine::ComplexLu:
    case Routine::SparseProduct:
    case Routine::Callback:
    case Routine::Sort:
    case Routine::ArgSort: break;
    case Routine::Fourier:
    case Routine::RealFourier:
    case Routine::InverseRealFourier: return transpose_fourier(operation, cotangents);
    case Routine::Accumulate: return {transpose_running_sum(operation, cotangents[0])};
  }
  internal_error("a routine is not linear");
}

}  // namespace frit::transforms
