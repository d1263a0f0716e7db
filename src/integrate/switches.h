#pragma once

#include "solvers/parts.h"

/// The chain rule does not see a jump of a function move, as that of `where(t < c, 1, 0)` does with
/// `c`. Its integral does change: by the height of the jump, times the delay of its crossing.
namespace frit::integrate {

struct Point {
  Array t;
  Array y;

  auto fields() { return std::tie(t, y); }
};

/// The comparisons and roundings in the right-hand side of y' = f(t, y). Each element of one is a
/// switch, whose result is its level. The level changes as a smooth quantity, its gap, goes by.
class Switches {
 public:
  /// Nothing, if no switch can move. `t_moves` says whether the times have derivatives.
  static std::optional<Switches> of(const flat::Function& field, const Point& model, bool t_moves);

  Array levels(const Point& at) const;
  /// The second derivative of y, or 0 where that is not finite.
  Array acceleration(const Point& at) const;
  /// Whether f jumps between the points, and does not just bend. `scale` is the unit of y.
  Array jumps_between(const Point& before, const Point& after, const Array& scale) const;
  /// Whether a switch between two close points sends y back to itself from both sides.
  Array traps(const Point& before, const Point& after) const;
  /// Zeros, with the first two derivatives of what the jumps between two close points add to y.
  Array kick(const Point& before, const Point& after) const;

 private:
  struct Reading {
    Array slope;
    /// As the operands give them, also for a switch that is held.
    Array levels;
    Array gaps;
  };

  Switches(transforms::Traced traced, std::vector<bool> is_switch, std::int64_t count)
      : traced_(std::move(traced)), is_switch_(std::move(is_switch)), count_(count) {}

  /// Each switch is held at its element of `held`, unless that is NaN.
  Reading read(const Point& at, const std::optional<Array>& held = {}) const;
  /// How fast a part of the reading changes along the solution.
  Array rate_of(Array Reading::* part, const Point& at) const;
  /// How far y moves in a time whose value is 0.
  Array drift(const Point& from, const Array& time, const std::optional<Array>& held = {}) const;

  transforms::Traced traced_;
  std::vector<bool> is_switch_;
  std::int64_t count_;
};

}  // namespace frit::integrate
