#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include "binding.h"
#include "blas/library.h"
#include "frit/linalg.h"
#include "operators.h"

// frit/linalg.py gives these functions NumPy's signatures and named results.
namespace frit::python {
namespace {

using Arrays = std::vector<Array>;
using Tolerance = std::optional<Array>;

linalg::Triangle triangle(bool upper) {
  return upper ? linalg::Triangle::Upper : linalg::Triangle::Lower;
}

double to_power(const Anything& order) {
  const Array power = to_array(order);
  refuse_lost_derivative("norm", power);
  return power.item<double>();
}

std::optional<linalg::Order> to_order(const Anything& order) {
  if (order.is_none()) return std::nullopt;
  if (!nb::isinstance<nb::str>(order)) return to_power(order);
  const bool is_nuclear =
      choice_index("norm", nb::cast<std::string_view>(order), {"fro", "nuc"}) == 1;
  return is_nuclear ? linalg::kNuclear : linalg::kFrobenius;
}

void bind_systems(nb::module_& module) {
  const auto rtol = "rtol"_a.none();
  module.def("solve", linalg::solve);
  module.def("solve_triangular",
             [](const Array& a, const Array& b, bool upper, bool unit_diagonal, bool check) {
               return linalg::solve_triangular(a, b, triangle(upper), unit_diagonal, check);
             });
  module.def("inv", linalg::inv);
  module.def("matrix_power", linalg::matrix_power);
  module.def(
      "lstsq",
      [](const Array& a, const Array& b, const Tolerance& tolerance) -> Arrays {
        const auto [solution, residuals, rank, values] = linalg::lstsq(a, b, tolerance);
        return {solution, residuals, rank, values};
      },
      "a"_a, "b"_a, rtol);
  module.def("pinv", linalg::pinv, "a"_a, rtol);
  module.def("matrix_rank", linalg::matrix_rank, "a"_a, rtol);
}

void bind_structured(nb::module_& module) {
  module.def("cho_solve", [](const Array& factor, const Array& b, bool upper) {
    return linalg::cho_solve(factor, b, triangle(upper));
  });
  module.def("lu_factor", [](const Array& a) -> Arrays {
    const auto [factors, pivots] = linalg::lu_factor(a);
    return {factors, pivots};
  });
  module.def("lu_solve",
             [](const Array& factors, const Array& pivots, const Array& b, bool transposes,
                bool check) { return linalg::lu_solve({factors, pivots}, b, transposes, check); });
  module.def("solve_banded", linalg::solve_banded);
  module.def("expm", linalg::expm);
  module.def("sqrtm", linalg::sqrtm);
  module.def("block_diag", linalg::block_diag);
  module.def("toeplitz", linalg::toeplitz, "c"_a, "r"_a.none());
}

void bind_decompositions(nb::module_& module) {
  module.def("det", linalg::det);
  module.def("slogdet", [](const Array& a) -> Arrays {
    const auto [sign, logarithm] = linalg::slogdet(a);
    return {sign, logarithm};
  });
  module.def("cholesky", [](const Array& a, bool upper, bool check) {
    return linalg::cholesky(a, triangle(upper), check);
  });
  module.def("qr", [](const Array& a, bool complete) -> Arrays {
    const auto [q, r] = linalg::qr(a, complete);
    return {q, r};
  });
  module.def("qr_r", linalg::qr_r);
  module.def("eigh", [](const Array& a, bool upper) -> Arrays {
    const auto [values, vectors] = linalg::eigh(a, triangle(upper));
    return {values, vectors};
  });
  module.def("eigvalsh",
             [](const Array& a, bool upper) { return linalg::eigvalsh(a, triangle(upper)); });
  module.def("eig", [](const Array& a) -> Arrays {
    const auto [values, vectors] = linalg::eig(a);
    return {values, vectors};
  });
  module.def("eigvals", linalg::eigvals);
  module.def("svd", [](const Array& a, bool full_matrices) -> Arrays {
    const auto [u, s, vh] = linalg::svd(a, full_matrices);
    return {u, s, vh};
  });
  module.def("svdvals", linalg::svdvals);
}

}  // namespace

void bind_linalg(nb::module_& module) {
  nb::module_ functions = module.def_submodule("_linalg");
  functions.def("set_library_folder", blas::set_library_folder);
  functions.def("library_description", blas::library_description);
  bind_systems(functions);
  bind_structured(functions);
  bind_decompositions(functions);
  functions.def(
      "norm",
      [](const Array& x, const Anything& order, const Axes& axes, bool keepdims) {
        return linalg::norm(x, to_order(order), axes, keepdims);
      },
      "x"_a, "order"_a.none(), "axes"_a.none(), "keepdims"_a);
  functions.def(
      "cond",
      [](const Array& x, const Anything& order) {
        return linalg::cond(x, to_order(order).value_or(2));
      },
      "x"_a, "order"_a.none());
  functions.def(
      "vector_norm",
      [](const Array& x, const Anything& order, const Axes& axes, bool keepdims) {
        return linalg::vector_norm(x, to_power(order), axes, keepdims);
      },
      "x"_a, "order"_a, "axes"_a.none(), "keepdims"_a);
}

}  // namespace frit::python
