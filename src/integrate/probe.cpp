#include "integrate/probe.h"

#include "graph/history.h"
#include "graph/kept_checks.h"
#include "transforms/autodiff/forward.h"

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

Arrays probe_directions(const Arrays& parameters) {
  Arrays directions;
  for (const Array& parameter : parameters)
    directions.push_back(probe_direction(parameter, std::ssize(directions) + 1));
  return directions;
}

Arrays linked_probe_directions(const Arrays& parameters) {
  // Each of a chain of solves would otherwise copy all those before it.
  constexpr graph::ValueId kMostInstructions = 2000;
  const auto [program, sources] = graph::history_of(transforms::nodes_of(parameters));
  Arrays directions = probe_directions(parameters);
  if (program->size() > kMostInstructions) return directions;
  transforms::NodeList changes;
  for (const graph::NodePtr& source : sources) {
    const bool moves = source->trace != 0 && is_float(source->dtype());
    changes.push_back(moves ? probe_direction(Array(source), std::ssize(changes)).node() : nullptr);
  }
  try {
    changes = push_forward(*program, {sources, changes}, transforms::Purpose::Compute).tangents;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::Tracer) throw;
    return directions;
  }
  for (std::size_t i = 0; i < directions.size(); ++i)
    directions[i] = changes[i] ? stop_gradient(Array(changes[i])) : zeros_like(parameters[i]);
  return directions;
}

Array probe(const Recorded& function, const Arrays& directions, Arrays arguments,
            const Array& change) {
  Arrays primals = stop_gradient(function.parameters());
  primals.insert(primals.begin(), arguments.back());
  Arrays tangents = directions;
  tangents.insert(tangents.begin(), change);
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
