#pragma once

#include <memory>

#include "frit/integrate.h"
#include "solvers/parts.h"

/// The methods of `solve_ivp`, on a state that is a vector.
namespace frit::integrate {

struct Equation {
  solvers::Recorded field;
  /// Only for Radau.
  std::optional<solvers::Recorded> jacobian;
  Array rtol;
  Array atol;

  /// The error that is allowed between two states. Like every part of the choice of steps, it has
  /// no derivative.
  Array scale(const Array& y, const Array& next) const {
    return stop_gradient(atol + (rtol * maximum(abs(y), abs(next))));
  }
};

inline Array mean_square(const Array& x) {
  return solvers::squared_length(stop_gradient(x)) / x.size();
}

struct Position {
  Array t;
  Array y;
  Array slope;

  auto fields() { return std::tie(t, y, slope); }
};

struct Work {
  Array evaluations;
  Array jacobians;
  Array factorisations;

  auto fields() { return std::tie(evaluations, jacobians, factorisations); }
};

struct Attempt {
  Array y;
  Array slope;
  Array is_accepted;
  /// For the size of the next step.
  Array factor;
  /// The coefficients of `Stepper::change`.
  flat::Arrays polynomial;
  flat::Arrays memory;
  Work work;
};

// The usual limits of a change of step.
inline constexpr double kSafety = 0.9;
inline constexpr double kLeastFactor = 0.2;
inline constexpr double kGreatestFactor = 10;

class Stepper {
 public:
  virtual ~Stepper() = default;

  /// The error of a step grows as this power of its size.
  virtual int error_power() const = 0;
  virtual std::size_t coefficient_count() const = 0;
  /// What it carries from one attempt to the next.
  virtual flat::Arrays first_memory(const Position& /*start*/) const { return {}; }
  virtual Attempt attempt(const Position& from, const Array& step, const flat::Arrays& memory,
                          const Array& follows_rejection) const = 0;
  /// How far y has moved at a share of the step. With the first coefficient alone, it is a line.
  virtual Array change(const flat::Arrays& polynomial, const Array& share) const;
  /// The coefficients of `linear` times the share, plus `quadratic` times its square.
  virtual flat::Arrays parabola(const Array& linear, const Array& quadratic) const;
};

/// The equation outlives these.
std::unique_ptr<Stepper> make_rk45(const Equation& equation);
std::unique_ptr<Stepper> make_dop853(const Equation& equation, bool interpolates);
std::unique_ptr<Stepper> make_radau(const Equation& equation);

/// The sum of the first terms with these weights, of which some is not 0.
Array weighted(std::span<const double> weights, flat::ArraySpan terms);

/// Raises unless `times` is a vector that goes from t0 towards t1 without leaving that span. A
/// span with a NaN is left for the solve to fail on.
Array checked_times(std::string_view operation, const Array& times, const Array& t0,
                    const Array& t1);

}  // namespace frit::integrate
