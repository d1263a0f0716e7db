#include "infer/lockstep/ensemble.h"

#include <cmath>

#include "frit/control_flow.h"
#include "frit/creation.h"
#include "frit/elementwise.h"
#include "frit/indexing.h"
#include "frit/manipulation.h"
#include "frit/reductions.h"
#include "frit/vmap.h"
#include "infer/model/draws.h"
#include "infer/sampler/hamiltonian.h"
#include "ops/core/axes.h"
#include "passes/lift_checks.h"
#include "transforms/arrays.h"

namespace frit::infer {
namespace {

struct Evaluation {
  Array gradient;
  /// Whatever came out, even after an error.
  Array log_density;
  Array has_failed;
  /// Whether the error is one that says nothing about the model's domain.
  Array is_mistake;

  auto fields() { return std::tie(gradient, log_density, has_failed, is_mistake); }
};

// The density with its errors as results, since one chain's error must not stop the others.
class UncheckedDensity {
 public:
  explicit UncheckedDensity(const TracedModel& model) : dimension_(model.dimension()) {
    graph::Trace trace;
    const Array result =
        model.gradient_and_log_density(Array(trace.parameter({model.dtype(), {dimension_}})));
    graph::Closure closure =
        trace.close(transforms::nodes_of({&result, 1}), graph::Literals::MakeConstant);
    checked_ = compiler::lift_checks(closure.program);
    captures_ = std::move(closure.captures);
  }

  Evaluation operator()(const Array& position) const {
    std::vector<graph::NodePtr> arguments = {position.node()};
    arguments.insert(arguments.end(), captures_.begin(), captures_.end());
    std::vector<graph::NodePtr> outputs = replay(*checked_.program, arguments);
    if (checked_.scalar_flags) {
      for (graph::NodePtr& flag : replay(*checked_.scalar_flags, arguments))
        outputs.push_back(std::move(flag));
    }
    const Array result(outputs[0]);
    Evaluation found{ops::slice_axis(result, 0, 0, dimension_),
                     reshape(ops::slice_axis(result, 0, dimension_, 1), {}), asarray(false),
                     asarray(false)};
    for (const compiler::LiftedCheck& check : checked_.checks) {
      const Array has_failed = Array(outputs[1 + check.flag]) != graph::kNoFault;
      found.has_failed |= has_failed;
      if (!is_outside_domain(check.failure.kind)) found.is_mistake |= has_failed;
    }
    return found;
  }

 private:
  std::int64_t dimension_;
  compiler::CheckedProgram checked_;
  std::vector<graph::NodePtr> captures_;
};

// Multiplies each row's components along the directions by `factors`. A product of matrices would
// go to BLAS, whose bits depend on the device.
Array stretched(const Array& rows, const Array& directions, const Array& factors) {
  if (factors.size() == 0) return rows;
  const Array along = sum(expand_dims(rows, 1) * directions, -1) * (factors - 1);
  return rows + sum(expand_dims(along, -1) * directions, 1);
}

struct Flight {
  Ensemble ensemble;
  /// In the coordinates in which the metric is the identity, like the forces.
  Array momenta;
  Array forces;
  Array energy;
  Array is_diverging;
  Array is_mistaken;

  auto fields() { return std::tie(ensemble, momenta, forces, energy, is_diverging, is_mistaken); }
};

Array forces_of(const Array& gradients, const MetricArrays& metric) {
  return stretched(gradients * metric.scales, metric.directions, metric.deviations);
}

Array per_row(const Array& x) { return expand_dims(x, -1); }

// A chain that has diverged stays where it is, so that the model never sees what is not finite.
Flight leapfrog(const UncheckedDensity& density, const MetricArrays& metric, const Flight& from,
                const Array& step_size, const Array& start_energy) {
  const Array halfway = from.momenta + (0.5 * step_size * from.forces);
  const Array moves =
      step_size * metric.scales * stretched(halfway, metric.directions, metric.deviations);
  const Array positions = from.ensemble.positions + where(per_row(from.is_diverging), 0, moves);
  const Evaluation found = vmap(density)(positions);
  const Array forces = forces_of(found.gradient, metric);
  const Array momenta = halfway + (0.5 * step_size * forces);
  const Array energy = (0.5 * sum(square(momenta), -1)) - found.log_density;
  const Array is_in_reach = (energy < from.energy + kEnergyOutOfReach) & !from.is_diverging;
  const Array is_sound = isfinite(energy) & (energy - start_energy <= kMaxEnergyError);
  return {{positions, found.gradient, found.log_density},
          momenta,
          forces,
          energy,
          from.is_diverging | found.has_failed | !is_sound,
          from.is_mistaken | (found.is_mistake & is_in_reach)};
}

// How fast the squared change in squared distance from the centre grows with the length.
Array chees_slope(const Ensemble& from, const Flight& end, const Array& accept_prob,
                  const MetricArrays& metric) {
  const Array shares = accept_prob / maximum(sum(accept_prob), 1e-20);
  const auto standardized = [&](const Array& offsets) {
    return stretched(offsets / metric.scales, metric.directions, 1 / metric.deviations);
  };
  const Array reached = where(per_row(end.is_diverging), from.positions, end.ensemble.positions);
  const Array before = standardized(from.positions - mean(from.positions, 0));
  const Array after = standardized(reached - sum(per_row(shares) * reached, 0));
  const Array each =
      (sum(square(after), -1) - sum(square(before), -1)) * sum(after * end.momenta, -1);
  return sum(where(isfinite(each) & !end.is_diverging, shares * each, 0));
}

Iteration iterate(const UncheckedDensity& density, const Ensemble& from, const MetricArrays& metric,
                  const random::Key& key, const Array& step_size, const Array& num_steps) {
  // The harmonic mean heeds the worst chains, but a few that diverge must not halt the rest.
  constexpr double kLeastAcceptance = 0.05;
  const random::Key keys = random::split(key);
  const DType dtype = from.positions.dtype();
  const Shape& chains = from.log_densities.shape();
  const Array momenta = random::normal(keys[0], from.positions.shape(), dtype);
  const Array energy = (0.5 * sum(square(momenta), -1)) - from.log_densities;
  const Array none = zeros(chains, DType::Bool);
  const Flight end = fori_loop(
      0, num_steps,
      [&](const Array& /*step*/, const Flight& flight) {
        return leapfrog(density, metric, flight, step_size, energy);
      },
      Flight{from, momenta, forces_of(from.gradients, metric), energy, none, none});

  const Array accept_prob = where(end.is_diverging, 0, exp(minimum(energy - end.energy, 0)));
  const Array moves = random::uniform(keys[1], chains, dtype) < accept_prob;
  return {{where(per_row(moves), end.ensemble.positions, from.positions),
           where(per_row(moves), end.ensemble.gradients, from.gradients),
           where(moves, end.ensemble.log_densities, from.log_densities)},
          accept_prob,
          end.is_diverging,
          where(moves, end.energy, energy),
          stack({1 / mean(1 / maximum(accept_prob, kLeastAcceptance)),
                 chees_slope(from, end, accept_prob, metric), any(end.is_mistaken).astype(dtype)})};
}

}  // namespace

MetricArrays::MetricArrays(Metric metric, DType dtype)
    : scales(asarray(metric.scales).astype(dtype)), directions(0), deviations(0) {
  const std::size_t dimension = metric.scales.size();
  const std::size_t rank = metric.directions.empty() ? 0 : std::min(dimension, kMostRank);
  metric.directions.resize(rank, Numbers(dimension));
  metric.variances.resize(rank, 1);
  directions = as_matrix(metric.directions, static_cast<std::int64_t>(dimension)).astype(dtype);
  deviations = sqrt(asarray(metric.variances)).astype(dtype);
}

Lockstep::Lockstep(const TracedModel& model, const std::string& device)
    : dtype_(model.dtype()),
      iterate_(std::bind_front(iterate, UncheckedDensity(model)), {.device = device}) {}

Iteration Lockstep::advance(const Ensemble& from, const MetricArrays& metric,
                            const random::Key& key, double step_size,
                            std::int64_t num_steps) const {
  return iterate_(from, metric, key, asarray(step_size, dtype_), asarray(num_steps));
}

}  // namespace frit::infer
