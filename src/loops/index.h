#pragma once

#include <cstdint>

#include "loops/nest.h"

namespace frit::loops {

/// A constant plus multiples of Int64 values. Terms are sorted, and no coefficient is 0.
struct Index {
  struct Term {
    Id value;
    std::int64_t coefficient;
  };
  std::int64_t constant = 0;
  SmallVector<Term, 4> terms;

  static Index of(Id value) { return {.terms = {{value, 1}}}; }
  bool is_constant() const { return terms.empty(); }
};

Index operator+(const Index& left, const Index& right);
Index operator*(Index index, std::int64_t factor);

inline Index operator+(Index index, std::int64_t constant) {
  index.constant += constant;
  return index;
}

}  // namespace frit::loops
