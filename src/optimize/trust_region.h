#pragma once

#include "optimize/problem.h"

/// Levenberg and Marquardt's method, in Moré's form. It works on QR factors, since the normal
/// equations would square the problem's condition.
namespace frit::optimize {

/// The residuals at x, as far as they are linear: their length after a step s is that of
/// `triangle` @ s + `projection`, but for a constant.
struct Model {
  Array x;
  Array cost;
  Array gradient;
  Array triangle;
  Array projection;

  auto fields() { return std::tie(x, cost, gradient, triangle, projection); }
  /// Gauss and Newton's, which is NaN if the Jacobian is singular.
  Array full_step() const;
  Array column_lengths() const;
};

/// One trial of a step.
struct Move {
  Model model;
  Array radius;
  /// The greatest length that each column of the Jacobian has had.
  Array columns;
  Array step;
  Array decrease;
  /// The share of the expected decrease that came true, or NaN.
  Array agreement;
  /// Whether a bound cut the step short, or a radius that is now growing.
  Array was_held_back;

  auto fields() {
    return std::tie(model, radius, columns, step, decrease, agreement, was_held_back);
  }
};

struct TrustRegion {
  /// Gives the residuals and their Jacobian.
  solvers::Recorded linearised;
  Box box;
  /// The unit in which the radius measures each element. Without one, the columns give it.
  std::optional<Array> x_scale;

  Move first(const Array& x) const;
  Move next(const Move& last) const;

 private:
  Model model_at(const Array& x) const;
  Array free_columns(const Model& model) const;
};

}  // namespace frit::optimize
