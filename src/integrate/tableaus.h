#pragma once

#include <vector>

/// The coefficients of Dormand and Prince's methods, as Hairer, Nørsett and Wanner give them.
namespace frit::integrate {

struct Tableau {
  using Rows = std::vector<std::vector<double>>;

  /// For each stage after the first: its share of the step, and the weights of the slopes before
  /// it.
  std::vector<double> nodes;
  Rows stages;
  /// The stage whose state is the result. Any later ones serve interpolation alone.
  std::size_t result;
  /// Weights of the slopes, for the estimates of the error and for the interpolant's coefficients.
  Rows errors;
  Rows interpolant;
};

const Tableau& rk45_tableau();
const Tableau& dop853_tableau();

}  // namespace frit::integrate
