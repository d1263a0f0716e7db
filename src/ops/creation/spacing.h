#pragma once

#include <cstdint>

#include "frit/array.h"

namespace frit::ops {

/// Evenly spaced floats, rounded as NumPy's linspace rounds them. A histogram recomputes its edges
/// through this, which is faster than looking them up.
class Spacing {
 public:
  Spacing(const Array& start, const Array& stop, std::int64_t intervals);

  DType dtype() const { return start_.dtype(); }
  int ndim() const { return width_.ndim(); }

  /// The point `count` intervals from the start. `count` has this dtype.
  Array at(const Array& count) const;
  /// The same, for a step that is known not to have underflowed to 0.
  Array stepped(const Array& count) const;

 private:
  std::int64_t intervals_;
  Array start_;
  Array width_;
  Array step_;
};

}  // namespace frit::ops
