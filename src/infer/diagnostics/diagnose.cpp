#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "base/fail.h"
#include "base/shape_math.h"
#include "frit/creation.h"
#include "frit/diagnostics.h"
#include "frit/indexing.h"
#include "frit/manipulation.h"
#include "infer/diagnostics/mixing.h"
#include "infer/diagnostics/worst.h"

namespace frit::infer {
namespace {

using Numbers = std::vector<double>;
using Problems = std::vector<std::string>;

// Three signs of poor mixing for each column of `values`, from the means and variances of
// `batches` equal runs of rows: how far apart the means are, the same for halves of chains, and how
// far apart the variances of those are.
std::vector<Numbers> symptoms(const Numbers& values, std::int64_t columns, std::int64_t chains) {
  constexpr std::int64_t kBatchesPerChain = 16;
  const std::int64_t rows = std::ssize(values) / columns;
  std::vector<Numbers> found;
  for (const std::int64_t batches : {std::min(rows / 2, kBatchesPerChain * chains), 2 * chains}) {
    const std::int64_t length = rows / batches;
    std::vector<Numbers> means(columns, Numbers(batches));
    std::vector<Numbers> variances = means;
    for (std::int64_t batch = 0; batch < batches; ++batch) {
      const double* first = &values[batch * length * columns];
      Numbers sums(columns);
      Numbers squares(columns);
      for (std::int64_t row = 0; row < length; ++row) {
        for (std::int64_t j = 0; j < columns; ++j) {
          const double offset = first[(row * columns) + j] - first[j];
          sums[j] += offset;
          squares[j] += offset * offset;
        }
      }
      for (std::int64_t j = 0; j < columns; ++j) {
        const double mean = sums[j] / static_cast<double>(length);
        means[j][batch] = first[j] + mean;
        variances[j][batch] = (squares[j] / static_cast<double>(length)) - (mean * mean);
      }
    }
    Numbers apart(columns);
    Numbers uneven(columns);
    for (std::int64_t j = 0; j < columns; ++j) {
      const double within = mean_of(variances[j]);
      apart[j] = variance_of(means[j]) / within;
      uneven[j] = std::sqrt(variance_of(variances[j])) / within;
    }
    found.push_back(std::move(apart));
    if (found.size() == 2) found.push_back(std::move(uneven));
  }
  return found;
}

// The elements of a site that look worst. Ranking the draws of thousands would take longer than
// drawing them did.
std::vector<std::int64_t> suspects(const Array& draws, std::int64_t groups) {
  constexpr std::int64_t kPerSymptom = 3;
  const std::int64_t count = element_count(drop_leading(draws.shape(), 2));
  std::vector<std::int64_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  if (count <= 3 * kPerSymptom) return order;
  std::set<std::int64_t> chosen;
  for (const Numbers& symptom : symptoms(draws.to_vector<double>(), count, groups)) {
    std::ranges::partial_sort(order, order.begin() + kPerSymptom, {}, [&](std::int64_t j) {
      return std::isnan(symptom[j]) ? 0 : -symptom[j];
    });
    chosen.insert(order.begin(), order.begin() + kPerSymptom);
  }
  return {chosen.begin(), chosen.end()};
}

void check_mixing(const Fit& fit, Problems& problems) {
  // Vehtari and others ask for this many for each of up to four chains.
  constexpr std::int64_t kLeastEffectiveDraws = 100;
  const Shape& shape = fit.stats["diverging"].shape();
  if (shape[1] < kLeastDraws && fit.superchains == 0) {
    problems.emplace_back(
        "There are too few draws to tell whether the chains have mixed. Ask for more.");
    return;
  }
  Worst reduction(1);
  Worst size(-1);
  for (const std::string& site : fit.latents) {
    const Array& draws = fit.draws[site];
    const Shape own = drop_leading(draws.shape(), 2);
    if (draws.size() == 0) continue;
    const auto elements = suspects(
        draws, fit.superchains > 0 ? std::max<std::int64_t>(1, fit.superchains / 2) : shape[0]);
    const Named columns = describe(
        take(reshape(draws, {shape[0], shape[1], -1}), asarray(elements), 2), fit.superchains);
    for (const std::string_view column : {"r_hat", "ess_bulk", "ess_tail"}) {
      const Numbers values = columns[column].to_vector<double>();
      for (std::size_t i = 0; i < elements.size(); ++i)
        (column == "r_hat" ? reduction : size).offer(column, values[i], site, own, elements[i]);
    }
  }
  if (reduction.value > largest_good_reduction(shape[0], shape[1], fit.superchains)) {
    problems.push_back(
        concat("The chains disagree: r_hat is ", reduction.text,
               ". Run a longer warm-up and longer chains. If it stays high, look for several modes "
               "or for parameters that the data do not identify."));
  }
  const std::int64_t least = kLeastEffectiveDraws * std::min<std::int64_t>(shape[0], 4);
  if (size.value < static_cast<double>(least)) {
    problems.push_back(concat("The effective sample size is ", size.text, ", and estimates need ",
                              least, ". Ask for more draws, or reparameterise the model."));
  }
}

// Betancourt's E-BFMI: how far fresh momenta move the energy, against how far it ranges.
void check_energy(const Array& energies, Problems& problems) {
  constexpr double kLeastFraction = 0.3;
  // With fewer draws the estimate is mostly noise.
  constexpr std::int64_t kLeastLength = 100;
  const Numbers values = energies.to_vector<double>();
  const Chains chains{values, energies.shape()[0]};
  if (chains.length() < kLeastLength) return;
  double least = kLeastFraction;
  for (std::int64_t i = 0; i < chains.count; ++i) {
    const std::span<const double> energy = chains[i];
    double jumps = 0;
    for (std::size_t t = 1; t < energy.size(); ++t)
      jumps += (energy[t] - energy[t - 1]) * (energy[t] - energy[t - 1]);
    least = std::min(least, jumps / static_cast<double>(energy.size() - 1) / variance_of(energy));
  }
  if (least == kLeastFraction) return;
  problems.push_back(concat("A chain's E-BFMI is ", std::floor(least * 1000) / 1000, ", below ",
                            kLeastFraction,
                            ", so it explores the tails slowly. Write hierarchical sites as a "
                            "location plus a scale times standard normals."));
}

std::int64_t count_at_least(const Array& stat, double bound) {
  return std::ranges::count_if(stat.to_vector<double>(), [&](double x) { return x >= bound; });
}

}  // namespace

std::vector<std::string> diagnose(const Fit& fit, std::int64_t max_tree_depth) {
  // Beyond it, importance sampling would need an impractical number of draws.
  constexpr double kLargestGoodIndex = 0.7;
  // A few long trajectories cost nothing but time.
  constexpr std::int64_t kSaturatedPercent = 5;
  Problems problems;
  if (fit.pareto_k && *fit.pareto_k > kLargestGoodIndex) {
    problems.push_back(concat("The approximation may miss parts of the posterior: its Pareto k is ",
                              std::ceil(*fit.pareto_k * 100) / 100, ", above ", kLargestGoodIndex,
                              ". Use nuts, or check the result against it."));
  }
  const Array* diverging = fit.stats.find("diverging");
  if (diverging == nullptr) return problems;
  if (const std::int64_t count = count_at_least(*diverging, 1); count > 0) {
    problems.push_back(concat(count, " of ", diverging->size(),
                              " draws diverged, which can bias the results. Raise target_accept, "
                              "or reparameterise the model."));
  }
  check_mixing(fit, problems);
  if (const Array* depths = fit.stats.find("tree_depth")) {
    const std::int64_t count = count_at_least(*depths, static_cast<double>(max_tree_depth));
    if (100 * count > kSaturatedPercent * depths->size()) {
      problems.push_back(concat(count, " of ", depths->size(), " trees reached the depth of ",
                                max_tree_depth,
                                ". Raise max_tree_depth, or reparameterise the model."));
    }
  }
  if (fit.superchains == 0) check_energy(fit.stats["energy"], problems);
  return problems;
}

}  // namespace frit::infer
