#include "random/integers.h"

#include "base/fail.h"
#include "frit/indexing.h"
#include "random/draw.h"
#include "random/parameters.h"
#include "random/words.h"

namespace frit::random {
namespace {

constexpr std::uint64_t kLowHalf = 0xffffffff;

Array wide(const Array& x) { return x.astype(DType::UInt64); }

/// The upper 64 bits of a 128-bit product.
Array multiply_high(const Array& a, const Array& b) {
  const Array first_middle = (a >> 32) * (b & kLowHalf) + (((a & kLowHalf) * (b & kLowHalf)) >> 32);
  const Array second_middle = (a & kLowHalf) * (b >> 32) + (first_middle & kLowHalf);
  return (a >> 32) * (b >> 32) + (first_middle >> 32) + (second_middle >> 32);
}

/// Parameters: minval, maxval, and 1 if maxval is left out. The arithmetic wraps, so the bounds may
/// have any types that hold them.
Array randint_recipe(const Draw& draw) {
  const DType word = item_size(draw.dtype) == 8 ? DType::UInt64 : DType::UInt32;
  const Array first = draw.parameters[0].astype(word);
  const Array last = draw.parameters[1].astype(word) - draw.parameters[2].astype(word) - first;
  return (first + uniform_up_to(draw.key, draw.shape, last)).astype(draw.dtype);
}

/// Parameters: p, and its complement if that is not 1 - p.
Array bernoulli_recipe(const Draw& draw) {
  const Array& p = draw.parameters[0];
  if (draw.dtype == DType::Float64)
    return half_open_uniform(one_to_two(draw.key, draw.shape, draw.dtype)) < p;
  // A float32 uniform stands for a cell of the unit interval. Where p cuts that cell, more bits
  // decide.
  const auto [source, extra] = fine_source(draw.key, draw.shape);
  const double cell = epsilon(draw.dtype);
  const Array u = half_open_uniform(source);
  Array succeeds = extra * cell <= p - u;
  if (draw.parameters.size() == 1) return succeeds;
  const Array is_rare = p < 0.5;
  return where(is_rare, succeeds, extra * cell > draw.parameters[1] - ((1 - cell) - u));
}

}  // namespace

// Twice the bits of the result are drawn, which leaves a bias too small for any test to find.
Array uniform_up_to(const Key& key, const Shape& shape, const Array& last) {
  const Array keys = split_data(key, {2});
  const Array high = random_bits({keys[0], key.layout}, shape, last.dtype());
  const Array low = random_bits({keys[1], key.layout}, shape, last.dtype());
  const Array span = wide(last) + 1;
  if (last.dtype() == DType::UInt32)
    return (((wide(high) << 32) | wide(low)) % span).astype(DType::UInt32);

  // The 128-bit remainder, as JAX takes it. Its products overflow once the span passes 2^32.
  const Array shift = (kLowHalf + 1) % span;
  const Array by_remainder = (high % span * (shift * shift % span) + low % span) % span;
  const Array carry = multiply_high(low, span) > ~(high * span);
  const Array by_scaling = multiply_high(high, span) + wide(carry);
  return where(span == 0, high, where(last <= kLowHalf, by_remainder, by_scaling));
}

Array randint(const Key& key, const Shape& shape, const Array& minval, const Array& maxval,
              DType dtype, bool endpoint) {
  if (!is_integer(dtype))
    fail(ErrorKind::Type, "randint: the dtype must be an integer type, not ", dtype);
  ops::require_integers("randint", "the lower bound", minval);
  ops::require_integers("randint", "the upper bound", maxval);
  const auto least = decode<std::int64_t>(dtype, lowest(dtype));
  const std::uint64_t greatest = highest(dtype) + (endpoint || dtype == DType::UInt64 ? 0 : 1);
  const auto holds = [&](const auto& low, const auto& high) {
    return (endpoint ? low <= high : low < high) & (low >= least) & (high <= greatest);
  };
  const Array low = require(
      {"randint", "the bounds", "must enclose at least one integer, and none outside the dtype"},
      holds, minval, maxval);
  return sample(randint_recipe, make_draw("randint", key, shape, dtype, {low, maxval, !endpoint}));
}

Array bernoulli(const Key& key, const Array& p, const std::optional<Shape>& shape) {
  const DType dtype = p.dtype() == DType::Float32 ? DType::Float32 : DType::Float64;
  return sample(bernoulli_recipe,
                make_draw("bernoulli", key, shape, dtype, {probability("bernoulli", p, dtype)}));
}

Array bernoulli_between(const Key& key, const Array& p, const Array& complement,
                        const std::optional<Shape>& shape) {
  return sample(bernoulli_recipe, make_draw("bernoulli", key, shape, p.dtype(),
                                            {probability("bernoulli", p, p.dtype()), complement}));
}

}  // namespace frit::random
