#pragma once

#include <memory>

#include "ops/python_numbers/ranges.h"

/// Python's integers of any size, in a trace. Each is computed in one 64-bit word, with a flag for
/// overflow. Where a mask, a shift or a remainder brings one back into range, that result is
/// computed again from the operands, and so is exact whatever overflowed on the way.
namespace frit::ops {

using Integer = std::shared_ptr<const graph::IntegerFacts>;

/// A weak int or bool.
Integer to_integer(const Array& x);
Integer integer_constant(std::int64_t value);
/// The strong Int64 or UInt64 `word`, which is known to lie in `range`.
Integer integer_in(const Array& word, const Range& range);

/// A strong Int64 or UInt64. Using it raises an overflow error if the integer did not fit.
Array word_of(const Integer& x);
/// That word as a weak scalar, from which `to_integer` finds `x` again.
Array to_weak(const Integer& x);
/// `x` where it fits in its word, without its history.
Integer narrowed(const Integer& x);

/// For the operations that `range_of` knows. Counts and exponents are narrow and not negative.
Integer combine(graph::ScalarOp op, const Integer& x, const Integer& y);

/// `x`, with an error if the Bool scalar `failed` is true.
Array unless(const Array& x, const Array& failed, graph::Failure failure);
/// `x`, with an overflow error for whoever uses it if `overflowed` is true.
Array unless_overflowed(const Array& x, const Array& overflowed);

inline const Range& range_of(const Integer& x) { return x->bounds.range; }

}  // namespace frit::ops
