#include "ops/python_numbers/words.h"

#include <algorithm>
#include <cmath>

#include "base/fail.h"
#include "frit/elementwise.h"
#include "ops/core/operands.h"

namespace frit::ops {
namespace {

using enum graph::ScalarOp;
using graph::ScalarOp;

constexpr std::int64_t kWordBits = 64;

Array as_word(const Array& x) { return x.astype(DType::UInt64); }

Words sign_extended(const Integer& x, std::size_t count) {
  const Array word = word_of(x);
  Words words = {as_word(word)};
  if (count == 1) return words;
  words.resize(count, range_of(x).low < 0 && is_signed(word.dtype())
                          ? as_word(word >> constant(kWordBits - 1))
                          : word_constant(0));
  return words;
}

// Adds `term` at the word `position`.
void add_at(Words& total, std::size_t position, Array term) {
  for (; position < total.size(); ++position) {
    total[position] += term;
    term = as_word(total[position] < term);
  }
}

void subtract_at(Words& total, std::size_t position, Array term) {
  for (; position < total.size(); ++position) {
    const Array borrow = as_word(total[position] < term);
    total[position] -= std::exchange(term, borrow);
  }
}

Array high_word_of_product(const Array& x, const Array& y) {
  const auto upper = [](const Array& word) { return word >> constant(kWordBits / 2); };
  const auto lower = [](const Array& word) { return word & word_constant(0xffffffff); };
  const Array first = (upper(x) * lower(y)) + upper(lower(x) * lower(y));
  const Array second = (lower(x) * upper(y)) + lower(first);
  return (upper(x) * upper(y)) + upper(first) + upper(second);
}

Words multiplied(const Words& x, const Words& y) {
  if (x.size() == 1) return {x[0] * y[0]};
  Words product(x.size(), word_constant(0));
  for (std::size_t i = 0; i < x.size(); ++i) {
    for (std::size_t j = 0; i + j < x.size(); ++j) {
      add_at(product, i + j, x[i] * y[j]);
      if (i + j + 1 < x.size()) add_at(product, i + j + 1, high_word_of_product(x[i], y[j]));
    }
  }
  return product;
}

// Moves left by `distance`, which lies in `distances` and may be negative. A word that is shifted
// by a negative count or by its width gives 0, so each result is the union of every candidate.
Words shifted(const Words& x, const Array& distance, const Range& distances, std::size_t count) {
  Words result(count, word_constant(0));
  for (std::int64_t to = 0; to < std::ssize(result); ++to) {
    for (std::int64_t from = 0; from < std::ssize(x); ++from) {
      const std::int64_t gap = kWordBits * (from - to);
      const Range moves = {distances.low + gap, distances.high + gap};
      const Array move = distance + constant(gap);
      if (moves.high >= 0 && moves.low < kWordBits) result[to] |= x[from] << as_word(move);
      if (moves.low < 0 && moves.high > -kWordBits) result[to] |= x[from] >> as_word(-move);
    }
  }
  return result;
}

Words shifted(ScalarOp op, const Integer& x, const Integer& y, std::size_t count) {
  // Any greater count gives the same words.
  const std::int64_t limit = kWordBits * (op == ShiftLeft ? count : word_count(range_of(x)));
  const Range counts = intersection(range_of(y), {0, static_cast<long double>(limit)});
  const Array distance = minimum(word_of(y), constant(limit)).astype(DType::Int64);
  if (op == ShiftLeft) return shifted(low_words(x, count), distance, counts, count);
  const std::size_t needed = count + static_cast<std::size_t>(std::ceil(counts.high / kWordBits));
  return shifted(low_words(x, needed), -distance, {-counts.high, -counts.low}, count);
}

Words computed_words(const Integer& x, std::size_t count) {
  const std::size_t own = word_count(range_of(x));
  if (count > own && own <= kMostWords) {
    Words words = low_words(x, own);
    words.resize(count, as_word(words.back().astype(DType::Int64) >> constant(kWordBits - 1)));
    return words;
  }
  if (count > kMostWords || (x->op == Power && count > 1)) return sign_extended(x, count);
  return low_words(x->op, x->first, x->second, count);
}

}  // namespace

Array word_constant(std::uint64_t value) {
  return Array(graph::constant_bits(DType::UInt64, value));
}

std::size_t word_count(const Range& range) {
  std::size_t count = 1;
  for (long double limit = 0x1p63L; count <= kMostWords; limit *= 0x1p64L, ++count) {
    if (range.low >= -limit && range.high < limit) break;
  }
  return count;
}

Words low_words(const Integer& x, std::size_t count) {
  if (x->words.size() < count) {
    if (!x->first) return sign_extended(x, count);
    const Words words = computed_words(x, count);
    // The words that were found earlier stay, since these may have given up on being exact.
    for (std::size_t i = x->words.size(); i < count; ++i) x->words.push_back(words[i].node());
  }
  return Words(x->words.begin(), x->words.begin() + static_cast<std::ptrdiff_t>(count));
}

Words low_words(ScalarOp op, const Integer& x, const Integer& y, std::size_t count) {
  if (op == ShiftLeft || op == ShiftRight) return shifted(op, x, y, count);
  Words result = low_words(x, count);
  const Words other = low_words(y, count);
  if (op == Multiply) return multiplied(result, other);
  for (std::size_t i = 0; i < count; ++i) {
    if (op == Add) {
      add_at(result, i, other[i]);
    } else if (op == Subtract) {
      subtract_at(result, i, other[i]);
    } else {
      result[i] = record(graph::info(op).name, op, {result[i].node(), other[i].node()});
    }
  }
  return result;
}

}  // namespace frit::ops
