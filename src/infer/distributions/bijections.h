#pragma once

#include <optional>

#include "frit/constraints.h"

namespace frit::distributions {

/// A value at which a density is asked for. A bijection knows its logarithms exactly, even where
/// the value itself has rounded to 0 or 1.
struct Point {
  Array value;
  std::optional<Array> known_log;
  std::optional<Array> known_log_complement;
  /// The value as int64, if it was given as integers, which floats may have rounded.
  std::optional<Array> whole;
  /// The logarithms of the diagonal of a matrix.
  std::optional<Array> known_log_diagonal;

  Array log() const;
  /// log(1 - value)
  Array log_complement() const;
};

/// `value` as floats of `dtype`.
Point point_at(const Array& value, DType dtype);

struct Constrained {
  Point point;
  /// Its sum is the log of the Jacobian's determinant. It has the value's shape.
  Array log_stretch;
};

/// The image of the floats `x`, whose dtype it keeps. The set must be continuous.
Constrained constrain(const Constraint& set, const Array& x);
Array unconstrain(const Constraint& set, const Array& y);

/// Whether the set's bounds are traced, so that it may differ from one call to the next.
bool is_traced(const Constraint& set);

}  // namespace frit::distributions
