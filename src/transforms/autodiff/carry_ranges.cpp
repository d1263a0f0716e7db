#include "transforms/autodiff/carry_ranges.h"

namespace frit::transforms {
namespace {

using ops::Bounds;
using ops::Range;

// Within the first drift, counts stay exact as floats and have room to be multiplied. The second is
// for totals.
constexpr long double kShortDrift = 0x1p52L;
constexpr long double kLongDrift = 0x1p62L;
constexpr long double kGreatestStart = 0x1p61L;

bool is_signed_int(const Array& x) { return ops::is_python_int(x) && is_signed(x.dtype()); }

Range sum_of_ranges(const Range& x, const Range& y) { return ops::range_of(ScalarOp::Add, x, y); }

}  // namespace

CarryRanges::CarryRanges(ArraySpan initial, long double steps) : steps_(steps) {
  for (const Array& x : initial) {
    std::optional<Carry>& carry = carries_.emplace_back();
    if (is_signed_int(x) && ops::magnitude(ops::range_of(x)) <= kGreatestStart)
      carry = Carry{ops::bounds_of(x), kShortDrift};
  }
}

void CarryRanges::assume(ArraySpan parameters) {
  for (std::size_t i = 0; i < carries_.size(); ++i) {
    std::optional<Carry>& carry = carries_[i];
    if (!carry) continue;
    carry->assumed = ops::assume(
        parameters[i], {.range = sum_of_ranges(carry->first.range, {-carry->drift, carry->drift}),
                        .carry = parameters[i].node()->serial});
  }
}

std::optional<Bounds> CarryRanges::last_bounds(const Carry& carry, const Array& result) const {
  if (!is_signed_int(result)) return std::nullopt;
  const Bounds& first = carry.first;
  const Bounds next = ops::bounds_of(result);
  if (next.carry == carry.assumed->bounds.carry) {
    const Range growth = ops::range_of(ScalarOp::Multiply, next.growth, {0, steps_});
    return Bounds{sum_of_ranges(first.range, growth), first.carry,
                  sum_of_ranges(first.growth, growth)};
  }
  if (!carry.assumed->bounds.range.holds(next.range)) return std::nullopt;
  return Bounds{ops::hull(first.range, next.range)};
}

bool CarryRanges::confirm(ArraySpan results) {
  // All are looked at first, since a carry that is returned as another is relied on too.
  std::vector<std::optional<Bounds>> found(carries_.size());
  for (std::size_t i = 0; i < carries_.size(); ++i) {
    if (carries_[i]) found[i] = last_bounds(*carries_[i], results[i]);
  }
  bool holds = true;
  for (std::size_t i = 0; i < carries_.size(); ++i) {
    std::optional<Carry>& carry = carries_[i];
    if (!carry) continue;
    if (found[i] && carry->assumed->bounds.range.holds(found[i]->range)) {
      carry->last = *found[i];
      continue;
    }
    const bool was_relied_on = carry->assumed->were_read;
    holds = holds && !was_relied_on;
    if (was_relied_on && found[i] && carry->drift < kLongDrift &&
        ops::magnitude(found[i]->range) <= kLongDrift) {
      carry->drift = kLongDrift;
    } else {
      carry.reset();
    }
  }
  return holds;
}

void CarryRanges::describe(ArraySpan results) const {
  for (std::size_t i = 0; i < carries_.size(); ++i) {
    if (carries_[i]) ops::assume(results[i], carries_[i]->last);
  }
}

void BranchRanges::pass(ArraySpan operands, ArraySpan parameters) {
  for (std::size_t i = 0; i < operands.size(); ++i) {
    if (ops::is_python_int(operands[i])) ops::assume(parameters[i], ops::bounds_of(operands[i]));
  }
}

void BranchRanges::add(ArraySpan results) {
  for (std::size_t i = 0; i < results.size(); ++i) {
    // Only a bool joins with a Python int to give one.
    const Bounds own = ops::is_python_int(results[i]) ? ops::bounds_of(results[i]) : Bounds{{0, 1}};
    if (i == results_.size()) results_.push_back(own);
    Bounds& all = results_[i];
    all = {ops::hull(all.range, own.range), all.carry == own.carry ? all.carry : 0,
           ops::hull(all.growth, own.growth)};
  }
}

void BranchRanges::describe(ArraySpan results) const {
  for (std::size_t i = 0; i < results.size(); ++i) ops::assume(results[i], results_[i]);
}

}  // namespace frit::transforms
