#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <tuple>

#include "frit/tree.h"

/// Minimisers and root finders, under SciPy's names and with its codes of status. Each function is
/// traced once. A solution has derivatives in whatever the function closes over, and in the bounds,
/// but not in the starting point. If the solver fails, those derivatives are NaN.
namespace frit::optimize {

using Function = std::function<Array(const Array&)>;

/// Both broadcast to the shape of x, and may be infinite.
struct Bounds {
  Array lower;
  Array upper;
};

enum class Method : std::uint8_t { Bfgs, LBfgsB };

struct MinimizeOptions {
  /// With bounds, it is always LBfgsB.
  Method method = Method::Bfgs;
  std::optional<Bounds> bounds;
  /// The gradient, for a function that frit cannot differentiate.
  Function jac;
  /// For the greatest element of the gradient: 1e-5, or 3e-4 in float32.
  std::optional<Array> gtol;
  /// LBfgsB also stops at this relative decrease: 2.2e-9, or 0 in float32.
  std::optional<Array> ftol;
  /// 200 times the size of x, or 15,000 for LBfgsB.
  std::optional<Array> maxiter;
  /// The steps that LBfgsB remembers.
  std::int64_t maxcor = 10;
};

struct Minimum {
  Array x;
  Array fun;
  Array jac;
  /// Only for Bfgs: its estimate of the inverse Hessian.
  std::optional<Array> hess_inv;
  /// 0 for success, 1 if the iterations ran out, 2 if no step went downhill, and 3 for a NaN.
  Array status;
  Array success;
  Array nit;
  Array nfev;
};

Minimum minimize(const Function& fun, const Array& x0, const MinimizeOptions& options = {});

enum class Loss : std::uint8_t { Linear, SoftL1, Huber, Cauchy, Arctan };

struct LeastSquaresOptions {
  std::optional<Bounds> bounds;
  /// The Jacobian, for a function that frit cannot differentiate.
  Function jac;
  /// For the relative changes of the cost and of x, and for the gradient. One that is finer than
  /// the dtype can resolve counts as the finest that it can.
  Array ftol = 1e-8;
  Array xtol = 1e-8;
  Array gtol = 1e-8;
  /// 100 times the size of x, or twice that for `root`.
  std::optional<Array> max_nfev;
  Loss loss = Loss::Linear;
  Array f_scale = 1.0;
  /// The usual size of a change of each element. Without one, the Jacobian's columns give it, and
  /// `gtol` bounds their cosines with the residuals, so that no unit matters.
  std::optional<Array> x_scale = 1.0;
};

struct Fit {
  Array x;
  /// The residuals, as a vector, and their derivatives.
  Array fun;
  Array jac;
  Array cost;
  Array grad;
  /// -1 at a lower bound that holds x back, 1 at an upper one, and otherwise 0.
  Array active_mask;
  /// 1, 2 or 3 if gtol, ftol or xtol was met, 0 if the evaluations ran out, and -1 for a NaN.
  Array status;
  Array success;
  Array nfev;
};

/// Minimises half the sum of squares of `fun(x)`, by Levenberg and Marquardt's trust region.
Fit least_squares(const Function& fun, const Array& x0, const LeastSquaresOptions& options = {});

struct Root {
  Array x;
  Array fun;
  /// 1 for success, 2 if the evaluations ran out, and 4 if it stalled where there is no root.
  Array status;
  Array success;
  Array nfev;
};

/// Newton's method in the same trust region. It reads `jac`, `xtol` and `max_nfev`.
Root root(const Function& fun, const Array& x0, const LeastSquaresOptions& options = {});

struct BrentOptions {
  Array xtol = 2e-12;
  /// It counts as at least four times the dtype's epsilon.
  Array rtol = 0.0;
  Array maxiter = 100;
};

struct ScalarRoot {
  /// NaN unless the flag is 0.
  Array root;
  /// -1 if the ends have one sign, -2 if the iterations ran out, and -3 for a NaN.
  Array flag;
  Array iterations;

  auto fields() { return std::tie(root, flag, iterations); }
};

/// Brent's method, for a function of a scalar that changes its sign between `a` and `b`.
ScalarRoot brentq(const Function& f, const Array& a, const Array& b,
                  const BrentOptions& options = {});

/// One step of a gradient method, on one array. Adding `change` to the parameter takes it.
struct Step {
  Array change;
  std::vector<Array> moments;
};

/// The moments start as zeros. `count` is 1 at the first step.
Step sgd(const Array& gradient, const Array& velocity, const Array& learning_rate,
         const Array& momentum = 0.0, bool nesterov = false);
Step adam(const Array& gradient, const Array& mean, const Array& mean_square, const Array& count,
          const Array& learning_rate, const Array& b1 = 0.9, const Array& b2 = 0.999,
          const Array& eps = 1e-8);

}  // namespace frit::optimize

namespace frit {

/// `solve(f, x0)`, which finds an x with f(x) = 0 in any way, with the derivatives that this
/// equation implies in whatever `f` closes over.
Array custom_root(const optimize::Function& f, const Array& x0,
                  const std::function<Array(const optimize::Function&, const Array&)>& solve);

}  // namespace frit
