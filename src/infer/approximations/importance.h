#pragma once

#include "base/function_ref.h"
#include "infer/approximations/path.h"

/// What the approximations share: their options, their importance weights and their fits.
namespace frit::infer {

void check_options(std::string_view caller, const random::Key& key,
                   const ApproximationOptions& options);

/// Replaces the greatest log weights with the quantiles of a generalised Pareto distribution, and
/// returns its tail index, after Vehtari, Simpson, Gelman, Yao and Gabry (2024).
double smooth_weights(Numbers& log_weights);

/// The draws of an approximation, without their gradients.
struct Proposals {
  void add(Proposal proposal);

  Rows positions;
  Numbers log_densities;
  Numbers log_weights;
};

/// `proposals` has one for each draw of each chain.
Fit fit_of(const TracedModel& model, const Proposals& proposals, std::int64_t chains,
           double pareto_k);

/// A fit of independent draws. `from_standard` multiplies volumes by exp(`log_volume`).
Fit draw_fit(Density& density, RandomStream& random, const ApproximationOptions& options,
             FunctionRef<Numbers(const Numbers&)> from_standard, double log_volume);

}  // namespace frit::infer
