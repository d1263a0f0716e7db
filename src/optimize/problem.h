#pragma once

#include "frit/optimize.h"
#include "solvers/parts.h"

/// What the optimisers share. They work on x as a vector.
namespace frit::optimize {

/// The bounds, if there are any.
class Box {
 public:
  /// Raises for bounds that do not fit `x0`, or that leave no room.
  Box(std::string_view operation, const std::optional<Bounds>& bounds, const Array& x0);

  bool is_everything() const { return !bounds_; }
  Box detached() const;
  Array nearest(const Array& x) const;
  /// -1 or 1 where x is at a bound that a move against `gradient` would cross, and otherwise 0.
  Array active(const Array& x, const Array& gradient) const;
  /// `values`, with 0 at those places.
  Array where_free(const Array& x, const Array& gradient, const Array& values) const;

  /// The minimum `x`, differentiated by the condition that the gradient is 0 along the free axes.
  Array differentiated(const Array& x, const Array& is_found, const Array& active,
                       solvers::Function gradient) const;
  /// The `value` at that minimum. Its first derivative does not need that of `x`, which a minimum
  /// that is not unique lacks.
  Array least_value(const Array& x, const Array& is_found, const Array& active,
                    solvers::Function value) const;

 private:
  Array held(const Array& x, const Array& active) const;

  std::optional<Bounds> bounds_;
};

/// The start as a vector of floats. Raises if it is empty or complex.
Array as_start(std::string_view operation, const Array& x0);

}  // namespace frit::optimize
