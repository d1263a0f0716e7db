#pragma once

#include "solvers/parts.h"

namespace frit::solvers {

/// The y with J.T @ y = `cotangent`, where J is the derivative of `residual` at `x`. It must be
/// differentiable itself, and NaN if it fails.
using AdjointSolver =
    std::function<Array(const Recorded& residual, const Array& x, const Array& cotangent)>;

/// Forms J, and factors it.
Array solve_dense_adjoint(const Recorded& residual, const Array& x, const Array& cotangent);

/// `root`, where the first result of `residual` is zero, with the derivatives of every order that
/// the implicit function theorem gives it in the function's parameters. How it was found does not
/// matter. Unless `is_found`, they are NaN.
Array differentiated_at(const Array& root, const Array& is_found, const Recorded& residual,
                        const AdjointSolver& solve_adjoint = solve_dense_adjoint);

}  // namespace frit::solvers
