#include "ops/python_numbers/exact.h"

#include <algorithm>

#include "frit/elementwise.h"
#include "graph/trace.h"
#include "ops/core/operands.h"
#include "ops/python_numbers/words.h"

namespace frit::ops {
namespace {

using enum graph::ScalarOp;
using graph::IntegerFacts;
using graph::ScalarOp;

// Exact values are found by recursion, so a longer history keeps only its lowest word.
constexpr int kLongestHistory = 2048;

bool is_bitwise(ScalarOp op) { return op == And || op == Or || op == Xor; }
bool is_shift(ScalarOp op) { return op == ShiftLeft || op == ShiftRight; }

Array raw_word(const Integer& x) { return Array(x->word); }

// A UInt64 fails on its way below zero, so only the work of hashes gets one.
DType word_dtype(ScalarOp op, const Integer& x, const Integer& y, const Range& range) {
  if (range.low < 0 || range_of(DType::Int64).holds(range)) return DType::Int64;
  const bool has_unsigned = x->word->dtype() == DType::UInt64 || y->word->dtype() == DType::UInt64;
  const bool packs_bits = (is_bitwise(op) || is_shift(op)) && range_of(DType::UInt64).holds(range);
  return has_unsigned || packs_bits ? DType::UInt64 : DType::Int64;
}

Array wrapped(ScalarOp op, const Array& x, const Array& y, DType dtype) {
  // Only these two look at a sign.
  DType working = dtype;
  if (op == ShiftRight) working = x.dtype();
  if (op == Power && is_integer(dtype) && y.dtype() == DType::UInt64) working = DType::UInt64;
  return record(graph::info(op).name, op, {convert(x, working), convert(y, working)}).astype(dtype);
}

Array product_overflows(const Array& x, std::int64_t factor) {
  using Limits = std::numeric_limits<std::int64_t>;
  if (factor == -1) return x == constant(Limits::min());
  const auto [low, high] = std::minmax({Limits::min() / factor, Limits::max() / factor});
  return (x < constant(low)) | (x > constant(high));
}

// Whether `result`, which has wrapped if need be, is not the exact one.
Array overflows(ScalarOp op, const Array& x, const Array& y, const Array& result) {
  const Array zero = constant(0);
  if (op == ShiftLeft) return wrapped(ShiftRight, result, y, result.dtype()) != x;
  if (is_bitwise(op)) return wrapped(op, x < zero, y < zero, DType::Bool) != (result < zero);
  if (is_signed(x.dtype()) && is_signed(y.dtype())) {
    if (op == Add) return ((x ^ result) & (y ^ result)) < zero;
    if (op == Subtract) return ((x ^ y) & (x ^ result)) < zero;
    if (op == Multiply && is_known(x)) return product_overflows(y, known_value<std::int64_t>(x));
    if (op == Multiply && is_known(y)) return product_overflows(x, known_value<std::int64_t>(y));
  }
  // Wrapping moves a value by 2^64 or more, and rounding by far less.
  const Array estimate = wrapped(op, x, y, DType::Float64);
  return abs(estimate - result.astype(DType::Float64)) > constant(0x1p62);
}

Bounds combined_bounds(ScalarOp op, const Bounds& x, const Bounds& y) {
  Bounds bounds{range_of(op, x.range, y.range)};
  if (op == Add && x.carry == 0 && y.carry != 0) return combined_bounds(op, y, x);
  if (op == Add || op == Subtract) {
    bounds.carry = x.carry;
    bounds.growth = range_of(op, x.growth, y.range);
  }
  return bounds;
}

Range range_in_word(const Integer& x) {
  return intersection(range_of(x), range_of(x->word->dtype()));
}

graph::NodePtr either(const graph::NodePtr& first, const graph::NodePtr& second) {
  if (!first || !second) return first ? first : second;
  return graph::elementwise(Or, {first, second});
}

bool comes_from_data(const graph::Node& node, int& budget) {
  if (node.operands.empty() || --budget < 0) return false;
  const bool is_arithmetic = node.primitive() == graph::Primitive::Elementwise ||
                             node.primitive() == graph::Primitive::Check;
  return !is_arithmetic || std::ranges::any_of(node.operands, [&](const auto& each) {
    return comes_from_data(*each, budget);
  });
}

void count_check(const Array& value) {
  int budget = 256;
  if (value.node()->abstract && !comes_from_data(*value.node(), budget))
    ++graph::tally().number_checks;
}

}  // namespace

Integer to_integer(const Array& x) {
  if (x.dtype() == DType::Bool) {
    const Array word = x.astype(DType::Int64);
    return integer_in(word, is_known(x) ? range_of(word.with_weak(true)) : Range{0, 1});
  }
  if (Integer known = graph::Trace::facts_about(*x.node())) return known;
  return std::make_shared<const IntegerFacts>(IntegerFacts{bounds_of(x), x.node()});
}

Integer integer_constant(std::int64_t value) { return to_integer(constant(value)); }

Integer integer_in(const Array& word, const Range& range) {
  const DType dtype = range_of(DType::Int64).holds(range) ? DType::Int64 : word.dtype();
  return std::make_shared<const IntegerFacts>(
      IntegerFacts{{intersection(range, range_of(dtype))}, word.astype(dtype).node()});
}

Array unless(const Array& x, const Array& failed, graph::Failure failure) {
  if (failure.kind == ErrorKind::Value) count_check(failed);
  const Array faults = where(failed, constant(0), constant(graph::kNoFault));
  return Array(graph::check(x.node(), faults.node(), std::move(failure)));
}

Array unless_overflowed(const Array& x, const Array& overflowed) {
  return unless(x, overflowed,
                {.kind = ErrorKind::Overflow,
                 .message = "a traced Python int does not fit in 64 bits. Compute with floats, as "
                            "in (1.0 * i) ** 4, reduce it with % or &, or name jit's argument in "
                            "static_argnums",
                 .only_if_used = true});
}

Array word_of(const Integer& x) {
  if (x->overflowed && is_far_beyond_words(range_of(x))) count_check(raw_word(x));
  return x->overflowed ? unless_overflowed(raw_word(x), Array(x->overflowed)) : raw_word(x);
}

Array to_weak(const Integer& x) {
  const Array word = word_of(x);
  graph::Trace::note_facts(*word.node(), x);
  return word.with_weak(true);
}

Integer narrowed(const Integer& x) {
  return x->overflowed ? integer_in(word_of(x), range_in_word(x)) : x;
}

Integer combine(ScalarOp op, const Integer& x, const Integer& y) {
  IntegerFacts result{.bounds = combined_bounds(op, x->bounds, y->bounds)};
  const DType dtype = word_dtype(op, x, y, result.bounds.range);
  if (range_of(dtype).holds(result.bounds.range)) {
    const bool is_plain = !x->overflowed && !y->overflowed;
    result.word = is_plain ? wrapped(op, raw_word(x), raw_word(y), dtype).node()
                           : convert(low_words(op, x, y, 1)[0], dtype);
    return std::make_shared<const IntegerFacts>(std::move(result));
  }

  const Array word = wrapped(op, raw_word(x), raw_word(y), dtype);
  result.word = word.node();
  result.overflowed = either(x->overflowed, y->overflowed);
  if (!range_of(dtype).holds(range_of(op, range_in_word(x), range_in_word(y)))) {
    result.overflowed =
        either(result.overflowed, overflows(op, raw_word(x), raw_word(y), word).node());
  }
  if (const int depth = std::max(x->depth, y->depth) + 1; depth > kLongestHistory) {
    result.words = {low_words(op, x, y, 1)[0].node()};
  } else {
    result.op = op;
    result.first = x;
    result.second = y;
    result.depth = depth;
  }
  return std::make_shared<const IntegerFacts>(std::move(result));
}

}  // namespace frit::ops
