#pragma once

#include <vector>

#include "ops/python_numbers/exact.h"

/// Arithmetic on the low words of integers, in two's complement.
namespace frit::ops {

/// UInt64 scalars, least significant first.
using Words = std::vector<Array>;

/// Wider integers are not followed: their words carry an overflow error, if there was one.
inline constexpr std::size_t kMostWords = 8;

/// The words that hold any value of the range with its sign, or more than kMostWords.
std::size_t word_count(const Range& range);

Words low_words(const Integer& x, std::size_t count);
/// Those of `combine(op, x, y)`.
Words low_words(graph::ScalarOp op, const Integer& x, const Integer& y, std::size_t count);

Array word_constant(std::uint64_t value);

}  // namespace frit::ops
