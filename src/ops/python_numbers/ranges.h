#pragma once

#include "frit/array.h"
#include "graph/integer_facts.h"

/// Interval arithmetic on traced Python ints, which shows where they need no check.
namespace frit::ops {

using graph::Bounds;
using graph::Range;

/// No loop takes more steps. At one step in each cycle, these last a day.
inline constexpr long double kMostSteps = 0x1p48L;

Range range_of(DType integer);
Range hull(const Range& x, const Range& y);
Range intersection(const Range& x, const Range& y);
/// The greatest absolute value.
long double magnitude(const Range& x);

/// Whether it is more than adding to a word gives, as doubling or multiplying one is.
inline bool is_far_beyond_words(const Range& x) { return magnitude(x) >= 0x1.ep63L; }

/// The exact results of Add, Subtract, Multiply, And, Or, Xor, a shift or Power. Counts and
/// exponents are not negative.
Range range_of(graph::ScalarOp op, const Range& x, const Range& y);

/// The values that an integer scalar has whenever its checks pass.
Bounds bounds_of(const Array& x);
inline Range range_of(const Array& x) { return bounds_of(x).range; }

/// Tells the open trace the bounds of a Python int. It ignores any other array, and returns null.
std::shared_ptr<const graph::IntegerFacts> assume(const Array& x, const Bounds& bounds);

inline bool is_python_int(const Array& x) {
  return x.weak() && is_integer(x.dtype()) && x.ndim() == 0;
}

}  // namespace frit::ops
