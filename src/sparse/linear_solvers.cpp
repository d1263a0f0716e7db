#include "solvers/implicit.h"
#include "sparse/krylov.h"

namespace frit::sparse::linalg {
namespace {

using namespace solvers;

struct Method {
  Solution (*iterate)(const System&);
  bool is_hermitian;
};

// A Hermitian operator is its own transpose but for signs, and is quicker than a pull-back.
Operator transposed(const Method& method, const Operator& a) {
  if (method.is_hermitian) return [a](const Array& x) { return conj(a(conj(x))); };
  return [a](const Array& x) { return pulled_back(a, zeros_like(x), x); };
}

Solution iterate(const Method& method, const Recorded& a, const Recorded& precondition,
                 const Array& b, const Options& options) {
  // Squares of the scaled vectors neither overflow nor vanish.
  const Array greatest = max(abs(b));
  const Array unit = where(greatest == 0, 1, greatest);
  const Array right = b / unit;
  const Array start =
      options.x0 ? where(greatest == 0, 0, stop_gradient(*options.x0) / unit) : zeros_like(b);
  const Array tolerance =
      maximum(real_like(b, options.rtol) * length(right), real_like(b, options.atol) / unit);
  const auto [x, info] = method.iterate(
      {a, precondition, right, start, options.x0 ? right - a(start) : right,
       stop_gradient(tolerance), options.maxiter.value_or(10 * b.size()), options.restart});
  return {x * unit, info};
}

Solution solve_vectors(const Method& method, const Operator& a, const Array& b,
                       const Options& options) {
  const Recorded product(b, a);
  const Recorded precondition = Recorded(b, options.preconditioner).detached();
  const Solution found = as_one_program(
      [&] { return iterate(method, product.detached(), precondition, stop_gradient(b), options); });
  const Recorded residual(
      [&](ArraySpan x) {
        const Array image = product(x[0]);
        return Arrays{image - b, image};
      },
      {&b, 1});
  const auto solve_adjoint = [&](const Recorded& own, const Array& /*x*/, const Array& cotangent) {
    // The cotangent has a scale of its own, so only a relative tolerance means anything.
    const Array norm = stop_gradient(length(b));
    const Array relative =
        maximum(options.rtol, where(norm > options.atol, options.atol / norm, 0));
    const Options adjoint{.rtol = where(relative > 0, relative, Options().rtol),
                          .maxiter = options.maxiter,
                          .preconditioner = transposed(method, precondition),
                          .restart = options.restart};
    const auto image = [own](const Array& x) { return own.results({&x, 1})[1]; };
    const auto [x, info] = solve_vectors(method, transposed(method, image), cotangent, adjoint);
    return nan_unless(info == 0, x);
  };
  return {differentiated_at(found.x, found.info == 0, residual, solve_adjoint), found.info};
}

Solution solve(std::string_view name, const Method& method, const Operator& a, const Array& b,
               Options options) {
  if (options.restart < 1) fail(ErrorKind::Value, name, ": restart must be at least 1");
  Array right = as_inexact(b);
  if (b.size() == 0) return {right, integer(0)};
  right = right.astype(promote_types(right.dtype(), Recorded(right, a).result_type().dtype));
  const auto on_vectors = [&](const Operator& function) -> Operator {
    return [&, function](const Array& x) {
      return function ? ravel(conformed(name, function(reshape(x, b.shape())), right.type())) : x;
    };
  };
  if (options.x0) {
    if (options.x0->shape() != b.shape())
      fail(ErrorKind::Value, name, ": x0 has shape ", options.x0->shape(), ", but b has ",
           b.shape());
    options.x0 = ravel(options.x0->astype(right.dtype()));
  }
  options.preconditioner = on_vectors(options.preconditioner);
  const auto [x, info] = solve_vectors(method, on_vectors(a), ravel(right), options);
  return {reshape(x, b.shape()), info};
}

}  // namespace

Solution cg(const Operator& a, const Array& b, const Options& options) {
  return solve("cg", {iterate_cg, true}, a, b, options);
}

Solution bicgstab(const Operator& a, const Array& b, const Options& options) {
  return solve("bicgstab", {iterate_bicgstab, false}, a, b, options);
}

Solution gmres(const Operator& a, const Array& b, const Options& options) {
  return solve("gmres", {iterate_gmres, false}, a, b, options);
}

}  // namespace frit::sparse::linalg
