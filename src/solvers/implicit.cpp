#include "solvers/implicit.h"

#include "frit/linalg.h"
#include "graph/complex.h"
#include "ops/core/operands.h"

namespace frit::solvers {
namespace {

using Cotangents = std::vector<std::optional<Array>>;

// The arguments of the rule are the root, whether it was found, and then the parameters.
constexpr std::size_t kFirstParameter = 2;

// Zero if the cotangent is, so that a failed member of a batch whose result is masked spoils no
// other.
Array nan_unless_zero(const Array& cotangent) {
  const Array parts =
      is_complex(cotangent.dtype()) ? stack({real(cotangent), imag(cotangent)}) : cotangent;
  return sum(Array(transforms::scale(parts.node(), transforms::number_like(parts.node(), kNan))));
}

Cotangents pull_back(const Recorded& residual, const AdjointSolver& solve_adjoint, ArraySpan saved,
                     const Array& cotangent) {
  const Array& root = saved[0];
  const ArraySpan parameters = saved.subspan(kFirstParameter);
  const Array weights = -solve_adjoint(residual.with_parameters(parameters), root, cotangent);
  const auto at_root = [&](ArraySpan values) {
    return flat::Outputs{{residual.with_parameters(values)(root)}};
  };
  const flat::ValueAndPullback found =
      flat::vjp({"solver", at_root, {parameters.begin(), parameters.end()}, leaf_name});
  Cotangents results(kFirstParameter);
  for (const Array& each : found.pull_back({&weights, 1}, leaf_name))
    results.emplace_back(where(saved[1], each, nan_unless_zero(cotangent).astype(each.dtype())));
  return results;
}

// Rules are traced before anyone asks for a derivative, so what prevents one is raised only then.
Cotangents refusal(const Error& error, ArraySpan saved, const Array& cotangent) {
  Cotangents results(kFirstParameter);
  const Array mark =
      ops::checked(nan_unless_zero(cotangent), flag(true), {error.kind(), error.what(), true});
  for (const Array& parameter : saved.subspan(kFirstParameter))
    results.emplace_back(broadcast_to(mark.astype(parameter.dtype()), parameter.shape()));
  return results;
}

}  // namespace

Array solve_dense_adjoint(const Recorded& residual, const Array& x, const Array& cotangent) {
  const Array matrix = reshape(value_and_jacobian(residual, x).second, {x.size(), x.size()});
  const Array right = ravel(cotangent);
  return reshape(x.size() == 1 ? right / ravel(matrix)
                               : linalg::solve(transpose(matrix), right, /*check=*/false),
                 residual.result_type().shape);
}

Array differentiated_at(const Array& root, const Array& is_found, const Recorded& residual,
                        const AdjointSolver& solve_adjoint) {
  Arrays arguments = residual.parameters();
  if (arguments.empty() || root.size() == 0) return stop_gradient(root);
  arguments.insert(arguments.begin(), {stop_gradient(root), is_found});
  const auto forward = [&](ArraySpan given) {
    Arrays saved(given.begin(), given.end());
    saved[0] =
        differentiated_at(given[0], given[1],
                          residual.with_parameters(given.subspan(kFirstParameter)), solve_adjoint);
    return flat::Outputs{{saved[0]}, saved};
  };
  const auto backward = [&](ArraySpan saved, ArraySpan cotangents) {
    try {
      return pull_back(residual, solve_adjoint, saved, cotangents[0]);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::Tracer) throw;
      return refusal(error, saved, cotangents[0]);
    }
  };
  const auto identity = [](ArraySpan given) { return Arrays{given[0]}; };
  return flat::custom_vjp({identity, forward, backward, leaf_name, leaf_name}, arguments)[0];
}

}  // namespace frit::solvers
