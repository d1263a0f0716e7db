#pragma once

#include "optimize/problem.h"

namespace frit::optimize {

struct Point {
  Array x;
  Array value;
  Array gradient;

  auto fields() { return std::tie(x, value, gradient); }
  Array is_finite() const { return isfinite(value) & all(isfinite(gradient)); }
};

struct Search {
  /// The start, if no lower point was found.
  Point best;
  Array has_moved;
  Array meets_wolfe;
  Array evaluations;

  auto fields() { return std::tie(best, has_moved, meets_wolfe, evaluations); }
};

/// Looks along the path of the points in the box that are nearest to start + step * `direction`,
/// from `first_step` on. The `objective` gives a value and a gradient.
Search search_line(const solvers::Recorded& objective, const Box& box, const Point& start,
                   const Array& direction, const Array& first_step);

}  // namespace frit::optimize
