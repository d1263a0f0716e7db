#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "frit/array.h"

/// The sets on which distributions live, under NumPyro's names, and the maps onto them.
namespace frit::distributions {

/// A set of scalars, or of arrays whose axes are the last `event_rank` axes of a value.
struct Constraint {
  enum class Kind : std::uint8_t {
    Real,     ///< Finite numbers within the bounds.
    Integer,  ///< Whole numbers within the bounds.
    Simplex,  ///< Vectors that are not negative and sum to 1.
    Ordered,  ///< Ascending vectors above `lower`.
    Counts,   ///< Vectors of counts that sum to `upper`.
  };

  Kind kind = Kind::Real;
  /// These broadcast with a value, may be traced, and may hold infinities.
  std::optional<Array> lower;
  std::optional<Array> upper;
  bool excludes_bounds = false;
  int event_rank = 0;

  bool is_discrete() const { return kind == Kind::Integer || kind == Kind::Counts; }
  /// Whether each event of `value` is in the set.
  Array check(const Array& value) const;
};

/// As in "the real numbers above 0".
std::string to_string(const Constraint& constraint);

namespace constraints {

Constraint real();
Constraint real_vector();
Constraint positive();
Constraint nonnegative();
Constraint greater_than(const Array& lower_bound);
Constraint less_than(const Array& upper_bound);
/// The bounds belong to it.
Constraint interval(const Array& lower_bound, const Array& upper_bound);
Constraint unit_interval();
Constraint simplex();
Constraint ordered_vector();
Constraint positive_ordered_vector();
Constraint boolean();
Constraint nonnegative_integer();
Constraint integer_interval(const Array& lower_bound, const Array& upper_bound);
Constraint multinomial(const Array& total_count);

}  // namespace constraints

/// A smooth one-to-one map from unconstrained real numbers onto a continuous set. A simplex of k
/// elements comes from k - 1 numbers.
class Transform {
 public:
  explicit Transform(Constraint codomain);

  const Constraint& codomain() const { return codomain_; }
  Array operator()(const Array& x) const;
  Array inv(const Array& y) const;
  /// One number for each event of `(*this)(x)`.
  Array log_abs_det_jacobian(const Array& x) const;
  /// The shape of the unconstrained array that gives a value of this shape.
  Shape inverse_shape(Shape shape) const;

 private:
  Constraint codomain_;
};

inline Transform biject_to(Constraint constraint) { return Transform(std::move(constraint)); }

}  // namespace frit::distributions
