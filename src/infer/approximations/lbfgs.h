#pragma once

#include <cstddef>
#include <deque>
#include <optional>

#include "infer/model/density.h"
#include "infer/numerics/metric.h"

namespace frit::infer {

/// Climbs a log density by L-BFGS, one step at a time, and shows the curvature that it has met.
class Lbfgs {
 public:
  /// `start` must be finite. `memory` is how many steps it keeps.
  Lbfgs(Density& density, Probe start, std::size_t memory);

  /// Returns false, and stays where it is, if it finds no higher point.
  bool step();

  const Probe& point() const { return point_; }
  /// The way to the top of its quadratic model, and how much higher that is.
  const Numbers& ascent() const { return ascent_; }
  double expected_gain() const { return inner(ascent_, point_.gradient) / 2; }
  /// The model's inverse Hessian, with the sign of a covariance.
  Metric covariance() const;

 private:
  struct Secant {
    Numbers move;
    /// By how much the gradient fell.
    Numbers fall;
    double curvature;
  };

  Numbers times_covariance(Numbers x) const;
  std::optional<Probe> search_line();
  void learn(Secant secant);

  Density& density_;
  std::size_t memory_;
  Probe point_;
  Numbers diagonal_;
  std::deque<Secant> secants_;
  Numbers ascent_;
};

}  // namespace frit::infer
