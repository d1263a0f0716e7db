#include "infer/approximations/importance.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "frit/creation.h"
#include "frit/manipulation.h"
#include "infer/model/draws.h"
#include "infer/options.h"

namespace frit::infer {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

struct Pareto {
  double index;
  double scale;
};

// Zhang and Stephens's (2009) estimate from ascending excesses, with their constants.
Pareto fit_pareto(const Numbers& excesses) {
  const auto count = static_cast<double>(excesses.size());
  const auto index_at = [&](double theta) {
    double sum = 0;
    for (const double x : excesses) sum += logarithm(1 - (theta * x));
    return sum / count;
  };
  const int grid = 30 + static_cast<int>(std::sqrt(count));
  const double quartile = excesses[((excesses.size() + 2) / 4) - 1];
  Numbers thetas;
  Numbers log_likelihoods;
  for (int j = 0; j < grid; ++j) {
    thetas.push_back((1 / excesses.back()) + ((1 - std::sqrt(grid / (j + 0.5))) / (3 * quartile)));
    const double index = index_at(thetas.back());
    log_likelihoods.push_back(count * (logarithm(-thetas.back() / index) - index - 1));
  }
  const double greatest = std::ranges::max(log_likelihoods);
  Numbers weights;
  for (const double each : log_likelihoods) weights.push_back(exponential(each - greatest));
  const double theta =
      inner(weights, thetas) / std::accumulate(weights.begin(), weights.end(), 0.0);
  const double index = index_at(theta);
  // A prior worth ten draws pulls the index towards a half.
  return {((count * index) + 5) / (count + 10), -index / theta};
}

}  // namespace

void check_options(std::string_view caller, const random::Key& key,
                   const ApproximationOptions& options) {
  require_count(caller, "draws", options.draws, 1);
  require_count(caller, "chains", options.chains, 1);
  require_plain_call(caller, key);
}

double smooth_weights(Numbers& log_weights) {
  constexpr std::size_t kLeastTail = 5;
  // Weights that differ by less have no tail to speak of, and may differ by rounding alone.
  constexpr double kLeastLogRange = 0.1;
  const std::size_t count = log_weights.size();
  const std::size_t tail = std::min(count / 5, static_cast<std::size_t>(3 * std::sqrt(count)));
  if (tail < kLeastTail) return std::nan("");
  std::vector<std::size_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t i) { return log_weights[i]; });
  const double greatest = log_weights[order.back()];
  const double log_cutoff = log_weights[order[count - tail - 1]] - greatest;
  if (log_cutoff > -kLeastLogRange) return 0;
  const double cutoff = exponential(log_cutoff);
  Numbers excesses;
  for (const std::size_t i : std::span(order).last(tail))
    excesses.push_back(exponential(log_weights[i] - greatest) - cutoff);
  const auto [index, scale] = fit_pareto(excesses);
  if (!std::isfinite(index) || !(scale > 0) || index == 0) return kInfinity;
  for (std::size_t rank = 0; rank < tail; ++rank) {
    const double beyond = 1 - ((static_cast<double>(rank) + 0.5) / static_cast<double>(tail));
    const double excess = scale * (exponential(-index * logarithm(beyond)) - 1) / index;
    log_weights[order[count - tail + rank]] = greatest + std::min(0.0, logarithm(cutoff + excess));
  }
  return index;
}

void Proposals::add(Proposal proposal) {
  positions.push_back(std::move(proposal.probe.position));
  log_densities.push_back(proposal.probe.log_density);
  log_weights.push_back(proposal.log_weight);
}

Fit fit_of(const TracedModel& model, const Proposals& proposals, std::int64_t chains,
           double pareto_k) {
  const auto& [positions, log_densities, log_weights] = proposals;
  Named stats;
  stats.add("log_density", reshape(asarray(log_densities), {chains, -1}));
  stats.add("log_weight", reshape(asarray(log_weights), {chains, -1}));
  const Array all = as_matrix(positions, model.dimension()).astype(model.dtype());
  Fit fit = fit_at(model, reshape(all, {chains, -1, model.dimension()}), std::move(stats));
  const auto best = std::ranges::max_element(log_weights) - log_weights.begin();
  fit.states = {state_at(asarray(positions[best]).astype(model.dtype()), log_densities[best])};
  fit.pareto_k = pareto_k;
  return fit;
}

Fit draw_fit(Density& density, RandomStream& random, const ApproximationOptions& options,
             FunctionRef<Numbers(const Numbers&)> from_standard, double log_volume) {
  Proposals proposals;
  proposals.positions.reserve(options.chains * options.draws);
  for (std::int64_t i = 0; i < options.chains * options.draws; ++i) {
    const Numbers normals = density.normals(random);
    proposals.add(weigh(density, from_standard(normals), normals, log_volume));
  }
  Numbers log_weights = proposals.log_weights;
  return fit_of(density.model(), proposals, options.chains, smooth_weights(log_weights));
}

}  // namespace frit::infer
