#include "math/shortcuts.h"

#include <bit>
#include <cmath>
#include <utility>

#include "math/basic.h"
#include "math/power.h"
#include "math/staging.h"

namespace frit::math {
namespace {

template <Integer I>
I constant_power(I x, std::uint64_t exponent) {
  std::optional<I> product;
  for (; exponent != 0; exponent /= 2) {
    if (exponent % 2 == 1) product = product ? *product * x : x;
    if (exponent > 1) x = x * x;
  }
  return product ? *product : I(1);
}

// The steps of `short_power`, without those that multiply by one or add a product with zero.
template <Float F>
F constant_short_power(F x, int exponent) {
  const auto times = [](Pair<F> a, bool a_is_plain, Pair<F> b) {
    if (!a_is_plain) return multiply(a, b);
    const Pair<F> product = exact_product(a.high, b.high);
    return Pair<F>{product.high, fma(a.high, b.low, product.low)};
  };
  Pair<F> base = exponent < 0 ? precise_reciprocal(x) : Pair<F>{x, 0};
  bool base_is_plain = exponent > 0;
  std::optional<Pair<F>> product;
  bool product_is_plain = false;
  for (int bits = std::abs(exponent); bits != 0; bits /= 2) {
    if (bits % 2 == 1) {
      product = product ? times(*product, product_is_plain, base) : base;
      product_is_plain = base_is_plain;
    }
    if (bits > 1) base = base_is_plain ? exact_product(x, x) : multiply(base, base);
    base_is_plain = false;
  }
  return product ? rounded_power(*product) : F(1);
}

template <Integer I>
I constant_floor_divide(I x, ElementOf<I> divisor) {
  const auto size = static_cast<std::make_unsigned_t<ElementOf<I>>>(divisor);
  if (std::has_single_bit(size)) return x >> std::countr_zero(size);
  if constexpr (Signed<I>) {
    // For a negative x, the floor of x / d is ~(~x / d).
    const I flip = select(x < 0, I(-1), 0);
    return ((x ^ flip) / divisor) ^ flip;
  }
  return x / divisor;
}

template <Integer I>
std::optional<I> with_second(ScalarOp op, I x, ElementOf<I> constant) {
  if (std::cmp_less(constant, 0)) return std::nullopt;
  if (op == ScalarOp::ShiftLeft && constant < kWidth<I>) return x << constant;
  if (op == ScalarOp::ShiftRight && constant < kWidth<I>) return x >> constant;
  if (op == ScalarOp::Power) return constant_power(x, constant);
  if (constant == 0) return std::nullopt;
  if (op == ScalarOp::FloorDivide) return constant_floor_divide(x, constant);
  if (op != ScalarOp::Remainder) return std::nullopt;
  if (std::has_single_bit(static_cast<std::uint64_t>(constant))) return x & (constant - 1);
  return x - constant_floor_divide(x, constant) * constant;
}

template <Float F>
std::optional<F> with_second(ScalarOp op, F x, ElementOf<F> constant) {
  if (std::isnan(constant)) return std::nullopt;
  if (op == ScalarOp::Maximum) {
    const bool wins_ties = constant == 0 && !std::signbit(constant);
    return wins_ties ? select(x <= constant, constant, x) : at_least(x, constant);
  }
  if (op == ScalarOp::Minimum) {
    const bool wins_ties = constant == 0 && std::signbit(constant);
    return wins_ties ? select(x >= constant, constant, x) : at_most(x, constant);
  }
  if (op == ScalarOp::Power) {
    if (constant == 1) return x;
    if (constant == 2) return x * x;
    if (constant == -1) return 1 / x;
    if (constant == 0.5) return sqrt(x);
    if (constant != std::floor(constant) || std::abs(constant) >= (1 << kShortExponentBits))
      return power(x, F(constant));
    return constant_short_power(x, static_cast<int>(constant));
  }
  return std::nullopt;
}

template <Number V>
std::optional<V> with_first(ScalarOp op, ElementOf<V> constant, V x) {
  if (op == ScalarOp::Maximum || op == ScalarOp::Minimum) return with_second(op, x, constant);
  if (op == ScalarOp::Scale) return constant == 0 ? V(0) : constant * x;
  return std::nullopt;
}

}  // namespace

std::optional<Staged> expand_with_constant(ScalarOp op, std::span<const Staged> operands) {
  if (operands.size() != 2) return std::nullopt;
  return visit_dtype(operands[0].dtype, [&]<class T>(T) -> std::optional<Staged> {
    using V = Value<Staging, T>;
    if constexpr (Number<V>) {
      std::optional<V> result;
      if (const Bits* second = Staging::emitter().constant_bits(operands[1])) {
        result = with_second(op, V::wrap(operands[0]), from_bits<T>(*second));
      } else if (const Bits* first = Staging::emitter().constant_bits(operands[0])) {
        result = with_first(op, from_bits<T>(*first), V::wrap(operands[1]));
      }
      if (result) return result->unwrap();
    }
    return std::nullopt;
  });
}

}  // namespace frit::math
