#include "integrate/probe.h"

#include "graph/kept_checks.h"

namespace frit::integrate {
namespace {

using namespace solvers;

Array with_derivative_of(const Array& value, const Array& other) {
  const auto rule = [](ArraySpan primals, ArraySpan tangents) {
    return Arrays{with_derivative_of(primals[0], primals[1]), tangents[1]};
  };
  return flat::custom_jvp({[](ArraySpan both) { return Arrays{both[0]}; }, rule, leaf_name},
                          Arrays{stop_gradient(value), other})[0];
}

}  // namespace

Array probe_direction(const Array& x, std::int64_t seed) {
  // A smaller change would vanish below the usual absolute tolerances.
  constexpr double kLeastSize = 1e-3;
  constexpr double kGoldenShare = 0.6180339887498949;
  const Array size = abs(stop_gradient(x));
  const Array turns = (real_like(x, arange(x.size())) + seed) * kGoldenShare;
  const Array weights = reshape(0.5 + (turns - floor(turns)), x.shape());
  return (where(size == 0, 1, maximum(size, kLeastSize)) * weights).astype(x.dtype());
}

Array probe(const Recorded& function, Arrays arguments, const Array& change) {
  Arrays primals = {arguments.back()};
  Arrays tangents = {change};
  for (const Array& parameter : function.parameters()) {
    primals.push_back(stop_gradient(parameter));
    tangents.push_back(probe_direction(parameter, std::ssize(tangents)));
  }
  const auto at = [&](ArraySpan moved) {
    arguments.back() = moved[0];
    return flat::Outputs{function.with_parameters(moved.subspan(1)).results(arguments)};
  };
  const Array slope = flat::jvp({"solver", at, primals, leaf_name}, tangents).tangents[0];
  return where(isfinite(slope), slope, 0);
}

Arrays with_derivatives_of(const Arrays& values, FunctionRef<Arrays()> refine) {
  Arrays results;
  try {
    const graph::UnkeptChecks as_in_the_first_solve;
    results = refine();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::Tracer) throw;
    return values;
  }
  for (std::size_t i = 0; i < results.size(); ++i)
    results[i] = with_derivative_of(values[i], results[i]);
  return results;
}

}  // namespace frit::integrate
