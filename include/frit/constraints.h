#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "frit/array.h"

/// The sets on which distributions live, under NumPyro's names, and the maps onto them.
namespace frit::distributions {

/// A set of scalars, or of arrays whose axes are the last `event_rank` axes of a value.
struct Constraint {
  enum class Kind : std::uint8_t {
    Real,          ///< Finite numbers within the bounds.
    Integer,       ///< Whole numbers within the bounds.
    Simplex,       ///< Vectors that are not negative and sum to 1.
    Ordered,       ///< Ascending vectors above `lower`.
    Counts,        ///< Vectors of counts that sum to `upper`.
    CorrCholesky,  ///< Lower Cholesky factors of correlation matrices.
    ZeroSum,       ///< Arrays that sum to 0 along each of their last `summed_axes` axes.
  };

  Kind kind = Kind::Real;
  /// These broadcast with a value, may be traced, and may hold infinities.
  std::optional<Array> lower;
  std::optional<Array> upper;
  bool excludes_bounds = false;
  int event_rank = 0;
  int summed_axes = 0;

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
Constraint corr_cholesky();
Constraint zero_sum(int event_dim = 1);
Constraint boolean();
Constraint nonnegative_integer();
Constraint integer_interval(const Array& lower_bound, const Array& upper_bound);
Constraint multinomial(const Array& total_count);

}  // namespace constraints

/// A smooth one-to-one map onto a continuous set. Those of `biject_to` start from unconstrained
/// real numbers, and a simplex of k elements comes from k - 1 of them.
class Transform {
 public:
  enum class Kind : std::uint8_t { Onto, Affine, Power };

  explicit Transform(Constraint codomain);
  /// For frit's own use.
  Transform(Kind kind, Constraint codomain, std::vector<Array> parameters);
  Kind kind() const { return kind_; }
  const std::vector<Array>& parameters() const { return parameters_; }

  /// How many axes one argument has.
  int domain_rank() const;
  const Constraint& codomain() const { return codomain_; }
  Array operator()(const Array& x) const;
  Array inv(const Array& y) const;
  /// One number for each event of `(*this)(x)`.
  Array log_abs_det_jacobian(const Array& x) const;
  /// The shape of the unconstrained array that gives a value of this shape.
  Shape inverse_shape(Shape shape) const;

 private:
  Kind kind_ = Kind::Onto;
  Constraint codomain_;
  std::vector<Array> parameters_;
};

inline Transform biject_to(Constraint constraint) { return Transform(std::move(constraint)); }
/// loc + scale * x
Transform AffineTransform(const Array& loc, const Array& scale);
/// x to this power, for positive x.
Transform PowerTransform(const Array& exponent);

}  // namespace frit::distributions
