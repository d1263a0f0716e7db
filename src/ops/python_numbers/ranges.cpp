#include "ops/python_numbers/ranges.h"

#include <algorithm>
#include <cmath>

#include "base/fail.h"
#include "graph/trace.h"
#include "ops/core/operands.h"

namespace frit::ops {
namespace {

using enum graph::ScalarOp;
using Real = long double;

constexpr Real kInfinity = std::numeric_limits<Real>::infinity();
// Every integer below this is exact.
constexpr Real kExactLimit = 0x1p64L;

// `error` is what rounding left out. It is NaN beside an infinity.
Range around(Real rounded, Real error) {
  if (error == 0) return {rounded, rounded};
  return {error > 0 ? rounded : std::nextafter(rounded, -kInfinity),
          error < 0 ? rounded : std::nextafter(rounded, kInfinity)};
}

Range sum_of(Real x, Real y) {
  const Real sum = x + y;
  return around(sum, std::abs(x) < std::abs(y) ? x - (sum - y) : y - (sum - x));
}

Range product_of(Real x, Real y) {
  if (x == 0 || y == 0) return {};
  const Real product = x * y;
  return around(product, std::abs(product) < kExactLimit ? 0 : std::fma(x, y, -product));
}

Range multiplied(const Range& x, const Range& y) {
  return hull(hull(product_of(x.low, y.low), product_of(x.low, y.high)),
              hull(product_of(x.high, y.low), product_of(x.high, y.high)));
}

Range powers_of_two(const Range& exponents) {
  constexpr Real kGreatest = std::numeric_limits<Real>::max_exponent - 1;
  return {std::ldexp(1.0L, static_cast<int>(std::min(exponents.low, kGreatest))),
          std::ldexp(1.0L, static_cast<int>(std::min(exponents.high, kGreatest + 1)))};
}

Range shifted_right(const Range& x, const Range& counts) {
  const Range divisors = powers_of_two(counts);
  return {std::floor(x.low / (x.low < 0 ? divisors.low : divisors.high)),
          x.high < 0 ? -1 : std::floor(x.high / divisors.low)};
}

// Every number with no more bits than the operands have.
Range same_width(const Range& x, const Range& y) {
  const Range both = hull(x, y);
  const Real greatest = std::max({both.high, sum_of(-both.low, -1).high, 1.0L});
  const Real limit = std::isinf(greatest) ? greatest : std::ldexp(2.0L, std::ilogb(greatest));
  return {both.low < 0 ? -limit : 0, sum_of(limit, -1).high};
}

Range masked(const Range& x, const Range& y) {
  if (x.low < 0 && y.low < 0) return same_width(x, y);
  return {0, std::min(x.low < 0 ? kInfinity : x.high, y.low < 0 ? kInfinity : y.high)};
}

Range raised(const Range& x, const Range& exponents) {
  constexpr Real kRoundingRoom = 1 + 0x1p-56L;
  const Real most = std::pow(std::max(magnitude(x), 1.0L), exponents.high);
  const Real high = std::floor(most * kRoundingRoom);
  return {x.low < 0 ? -high : std::min(x.low, 1.0L), high};
}

}  // namespace

Range range_of(DType integer) {
  if (!is_signed(integer)) return {0, static_cast<Real>(highest(integer))};
  const auto high = static_cast<Real>(highest(integer));
  return {-high - 1, high};
}

Range hull(const Range& x, const Range& y) {
  return {std::min(x.low, y.low), std::max(x.high, y.high)};
}

Range intersection(const Range& x, const Range& y) {
  return {std::clamp(x.low, y.low, y.high), std::clamp(x.high, y.low, y.high)};
}

long double magnitude(const Range& x) { return std::max(-x.low, x.high); }

Range range_of(graph::ScalarOp op, const Range& x, const Range& y) {
  switch (op) {
    case Add: return {sum_of(x.low, y.low).low, sum_of(x.high, y.high).high};
    case Subtract: return range_of(Add, x, {-y.high, -y.low});
    case Multiply: return multiplied(x, y);
    case And: return masked(x, y);
    case Or:
    case Xor: return same_width(x, y);
    case ShiftLeft: return multiplied(x, powers_of_two(y));
    case ShiftRight: return shifted_right(x, y);
    case Power: return raised(x, y);
    default: internal_error("an operation has no rule for ranges");
  }
}

Bounds bounds_of(const Array& x) {
  if (is_known(x)) {
    const Real value = is_signed(x.dtype()) ? static_cast<Real>(known_value<std::int64_t>(x))
                                            : static_cast<Real>(known_value<std::uint64_t>(x));
    return {{value, value}};
  }
  const auto facts = graph::Trace::facts_about(*x.node());
  if (!facts) return {range_of(x.dtype())};
  Bounds bounds = facts->bounds;
  bounds.range = intersection(bounds.range, range_of(x.dtype()));
  return bounds;
}

std::shared_ptr<const graph::IntegerFacts> assume(const Array& x, const Bounds& bounds) {
  if (!is_python_int(x)) return nullptr;
  auto facts = std::make_shared<graph::IntegerFacts>(graph::IntegerFacts{bounds, x.node()});
  facts->bounds.range = intersection(bounds.range, range_of(x.dtype()));
  graph::Trace::note_facts(*x.node(), facts);
  return facts;
}

}  // namespace frit::ops
