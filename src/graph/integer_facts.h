#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <vector>

#include "graph/node.h"

/// What a trace knows about its Python ints. See ops/python_numbers.
namespace frit::graph {

/// The integers from `low` to `high`. Beyond 64 bits the ends are rounded outwards.
struct Range {
  static_assert(std::numeric_limits<long double>::digits >= 64);

  long double low = 0;
  long double high = 0;

  bool is_point() const { return low == high; }
  bool holds(long double value) const { return low <= value && value <= high; }
  bool holds(const Range& other) const { return low <= other.low && other.high <= high; }
};

struct Bounds {
  Range range;
  /// The serial of a loop's carry, from which the value differs by `growth`, or 0.
  std::uint64_t carry = 0;
  Range growth;
  /// For a loop's counter, the loop's bounds.
  NodePtr first;
  NodePtr end;
};

/// An integer of any size.
struct IntegerFacts {
  Bounds bounds;
  /// Its value as an Int64 or a UInt64, unless `overflowed` is true.
  NodePtr word;
  /// A Bool, or null if the word is always right.
  NodePtr overflowed;

  /// How one that may overflow was made, so that a mask or a remainder can find its exact value.
  ScalarOp op = ScalarOp::Convert;
  std::shared_ptr<const IntegerFacts> first;
  std::shared_ptr<const IntegerFacts> second;
  int depth = 0;
  /// The low UInt64 words of its two's complement, as far as they have been asked for.
  mutable std::vector<NodePtr> words;
  /// Whether it was written `-n`.
  bool is_negation = false;
  /// Whether anything has asked its trace for them.
  mutable bool were_read = false;
};

}  // namespace frit::graph
