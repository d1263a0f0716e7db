#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "frit/infer.h"

/// Whether chains have mixed, after Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021).
namespace frit::infer {

/// For draws of shape (chains, draws, ...), float64 arrays of shape (...): mean, sd, q5, median,
/// q95, mcse_mean, ess_bulk, ess_tail and the rank-normalised r_hat. The last four are NaN with
/// fewer than four draws. With `superchains`, r_hat is the nested one for that many groups of
/// chains.
Named describe(const Array& draws, std::int64_t superchains = 0);

struct Summary {
  std::vector<std::string> sites;
  /// What `describe` gives for each site.
  std::vector<Named> columns;
  std::int64_t divergences = 0;
  /// Over all chains.
  std::int64_t draws = 0;

  const Named& operator[](std::string_view site) const;
};

Summary summary(const Fit& fit);

/// The reasons to distrust a fit, each with what to try: divergences, a high R-hat, few effective
/// draws, saturated trees, a low E-BFMI or a high Pareto k. Of a large site it examines the
/// elements whose means and variances look worst.
std::vector<std::string> diagnose(const Fit& fit,
                                  std::int64_t max_tree_depth = Options().max_tree_depth);

/// A table, with at most `rows_per_site` elements of each site, and then the worst figures of all.
std::string to_string(const Summary& summary, std::int64_t rows_per_site = 10);

}  // namespace frit::infer
