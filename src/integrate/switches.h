#pragma once

#include "integrate/switch_map.h"
#include "solvers/parts.h"

/// The chain rule does not see a jump of a function move, as that of `where(t < c, 1, 0)` does with
/// `c`. Its integral does change: by the height of the jump, times the delay of its crossing.
namespace frit::integrate {

struct Point {
  Array t;
  Array y;

  auto fields() { return std::tie(t, y); }
};

/// The switches in the right-hand side of y' = f(t, y).
class Switches {
 public:
  /// It is given null if no switch can move.
  using Solve = FunctionRef<flat::Arrays(const Switches*)>;

  /// The results of `solve`, on the switches that their derivatives in the `inputs` need. Only a
  /// second derivative pays for the bends. `t_moves` says whether the times have derivatives.
  static flat::Arrays follow(const flat::Function& field, const Point& model, bool t_moves,
                             flat::ArraySpan inputs, Solve solve);

  bool has_bends() const { return watch_ == Watch::JumpsAndBends; }
  Array levels(const Point& at) const;
  /// The second derivative of y, or 0 where that is not finite.
  Array acceleration(const Point& at) const;
  /// Whether f jumps between the points, and does not just bend. `scale` is the unit of y.
  Array jumps_between(const Point& before, const Point& after, const Array& scale) const;
  /// Whether a switch between two close points sends y back to itself from both sides.
  Array traps(const Point& before, const Point& after) const;
  /// Zeros, with the first two derivatives of what the switches between two close points add to y.
  Array kick(const Point& before, const Point& after) const;

 private:
  struct Reading {
    Array slope;
    Array levels;
    Array gaps;
  };

  Switches(const transforms::Traced& traced, const transforms::Mask& moving, Watch watch)
      : traced_(traced), watch_(watch), map_(find_switches(traced.closure, moving, watch)) {}

  /// Each switch is held at its element of `held`, unless that is NaN.
  Reading read(const Point& at, const std::optional<Array>& held = {}) const;
  /// How fast a part of the reading changes along the solution.
  Array rate_of(Array Reading::* part, const Point& at) const;
  /// How far y moves in a time whose value is 0.
  Array drift(const Point& from, const Array& time, const std::optional<Array>& held = {}) const;

  const transforms::Traced& traced_;
  Watch watch_;
  SwitchMap map_;
};

}  // namespace frit::integrate
