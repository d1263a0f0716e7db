#include "frit/linalg.h"
#include "frit/manipulation.h"
#include "graph/routine_calls.h"
#include "linalg/matrices.h"

namespace frit::linalg {
namespace {

using graph::Factors;

// The routines work on the lower triangle.
Array oriented(const Array& a, Triangle triangle) {
  return triangle == Triangle::Lower ? a : adjoint(a);
}

constexpr std::string_view kNoEigenvalues =
    "the eigenvalues did not converge. Check the matrix for NaN and infinity";

std::vector<Array> general_eigen_results(std::string_view operation, const Array& a,
                                         Factors factors) {
  return checked_results(operation, kNoEigenvalues,
                         graph::eigen(as_square_matrices(operation, a).node(), factors));
}

std::vector<Array> eigen_results(std::string_view operation, const Array& a, Triangle triangle,
                                 Factors factors) {
  const Array lower = oriented(as_square_matrices(operation, a), triangle);
  return checked_results(operation, kNoEigenvalues, graph::symmetric_eigen(lower.node(), factors));
}

std::vector<Array> svd_results(const Array& a, Factors factors) {
  return checked_results("svd", "the SVD did not converge. Check the matrix for NaN and infinity",
                         graph::svd(as_matrices("svd", a).node(), factors));
}

}  // namespace

Array det(const Array& a) {
  return Array(graph::determinant(as_square_matrices("det", a).node())[2]);
}

SignedLogarithm slogdet(const Array& a) {
  const auto results = graph::determinant(as_square_matrices("slogdet", a).node());
  return {Array(results[0]), Array(results[1])};
}

Array cholesky(const Array& a, Triangle triangle, bool check) {
  const Array lower = oriented(as_square_matrices("cholesky", a), triangle);
  const auto results = graph::cholesky(lower.node());
  constexpr std::string_view kProblem = "the matrix is not positive definite";
  return oriented(check ? checked_results("cholesky", kProblem, results)[0] : Array(results[0]),
                  triangle);
}

Qr qr(const Array& a, bool complete) {
  const auto results =
      graph::qr(as_matrices("qr", a).node(), complete ? Factors::Full : Factors::Reduced);
  return {Array(results[1]), Array(results[0])};
}

Array qr_r(const Array& a) {
  return Array(graph::qr(as_matrices("qr", a).node(), Factors::None)[0]);
}

Eigen eigh(const Array& a, Triangle triangle) {
  const auto results = eigen_results("eigh", a, triangle, Factors::Full);
  return {results[0], results[1]};
}

Array eigvalsh(const Array& a, Triangle triangle) {
  return eigen_results("eigvalsh", a, triangle, Factors::None)[0];
}

Eigen eig(const Array& a) {
  const auto results = general_eigen_results("eig", a, Factors::Full);
  return {results[0], results[1]};
}

Array eigvals(const Array& a) { return general_eigen_results("eigvals", a, Factors::None)[0]; }

Svd svd(const Array& a, bool full_matrices) {
  const auto results = svd_results(a, full_matrices ? Factors::Full : Factors::Reduced);
  return {results[1], results[0], results[2]};
}

Array svdvals(const Array& a) { return svd_results(a, Factors::None)[0]; }

}  // namespace frit::linalg
