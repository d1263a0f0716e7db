#include "ops/mathematical/float_product.h"

#include <cmath>
#include <numbers>

#include "base/shape_math.h"
#include "frit/creation.h"
#include "frit/manipulation.h"
#include "frit/reductions.h"
#include "graph/complex.h"
#include "graph/sequences.h"
#include "ops/complex/operations.h"
#include "ops/core/at_once.h"
#include "ops/core/axes.h"
#include "ops/input_output/float_format.h"

namespace frit::ops {
namespace {

using graph::Combine;

// Below this size, one call of a routine is quicker than recording a chain.
constexpr std::int64_t kFusedFrom = 4096;

// fraction * 2^exponent. A fraction is within a factor of sqrt(2) of 1, unless it is not finite.
struct Scaled {
  Array fraction;
  Array exponent;
};

// A real factor multiplies each part alone, so an infinite part does not spoil the other.
Array times(const Array& x, const Array& factor) {
  return Array(graph::map_parts(
      x.node(), [&](const graph::NodePtr& part) { return (Array(part) * factor).node(); }));
}

// This is quicker than `frexp`, partly because no element of `x` is 0.
Scaled taken_apart(const Array& x) {
  const FloatFormat format(real_dtype(x.dtype()));
  const auto magnitude = [](const Array& y) {
    return is_complex(y.dtype()) ? maximum(abs(real(y)), abs(imag(y))) : abs(y);
  };
  const auto number = [&](double value) { return constant(value).astype(format.dtype); };
  // The ends of the range move inwards first, so that one power of two can do the rest.
  const Array given = magnitude(x);
  const Array is_tiny = given < number(std::ldexp(1.0, 2 - format.bias));
  const Array is_huge = given > number(std::ldexp(1.0, format.bias - 2));
  const Array none = zeros({}, format.integer);
  const Array shift = where(is_tiny, none + constant(format.fraction_bits + 2),
                            where(is_huge, none - constant(4), none));
  const Array inner = times(x, format.power_of_two(shift));
  const Array distance = bitcast(magnitude(inner), format.integer) -
                         bitcast(number(1 / std::numbers::sqrt2), format.integer);
  const Array exponent =
      minimum(distance >> constant(format.fraction_bits), constant(format.bias - 1));
  return {times(inner, format.power_of_two(-exponent)), exponent - shift};
}

Array in_any_order(const Array& rows) {
  const Dims last = {rows.ndim() - 1};
  return is_complex(rows.dtype()) ? reduce_complex(Combine::Multiply, rows, last)
                                  : Array(graph::reduce(Combine::Multiply, rows.node(), last));
}

Array from_left_to_right(const Array& rows) {
  const int last = rows.ndim() - 1;
  const std::int64_t length = rows.shape()[last];
  const auto column = [&](const Array& x, std::int64_t i) { return slice_axis(x, last, i, 1); };
  if (is_float(rows.dtype()) && rows.node()->trace == 0 && rows.size() < kFusedFrom) {
    const Array running(graph::accumulate(Combine::Multiply, rows.node(), last));
    return squeeze(column(running, length - 1), last);
  }
  Array product = column(rows, 0);
  for (std::int64_t i = 1; i < length; ++i) product = product * column(rows, i);
  return squeeze(product, last);
}

// The product of each group along the last axis, of which the last may be shorter.
Array products_of_groups(const Array& rows) {
  const int last = rows.ndim() - 1;
  const std::int64_t groups = rows.shape()[last] / kGroupLength;
  const std::int64_t rest = rows.shape()[last] % kGroupLength;
  Shape grouped = rows.shape();
  grouped.back() = groups;
  grouped.push_back(kGroupLength);
  Array whole = in_any_order(reshape(slice_axis(rows, last, 0, groups * kGroupLength), grouped));
  if (rest == 0) return whole;
  const Array tail = in_any_order(slice_axis(rows, last, groups * kGroupLength, rest));
  return concatenate({whole, expand_dims(tail, last)}, last);
}

Scaled scaled_product(const Array& rows) {
  const auto [fractions, exponents] = taken_apart(rows);
  if (rows.shape().back() == 1) return {squeeze(fractions, -1), sum(exponents, -1)};
  const Scaled rest = scaled_product(products_of_groups(fractions));
  return {rest.fraction, rest.exponent + sum(exponents, -1)};
}

// Zeros are multiplied apart, so that the others' derivative is 0 even if their product overflows.
Array without_overflow(const Array& rows) {
  const Array is_zero = rows == constant(0);
  const Array zero_or_one = in_any_order(where(is_zero, rows, constant(1)));
  const auto [fraction, exponent] = scaled_product(where(is_zero, constant(1), rows));
  const FloatFormat format(real_dtype(rows.dtype()));
  const int limit = format.exponent_limit();
  const Array total = clip(exponent, constant(-limit), constant(limit));
  const Array half = total >> constant(1);
  Array product = times(zero_or_one, format.power_of_two(half)) *
                  times(fraction, format.power_of_two(total - half));
  if (rows.node()->trace == 0) return product;
  // Every cotangent above would pass through the power of two, and leave the range with it.
  const Array plain = in_any_order(rows);
  const Array is_beyond = abs(exponent) >= constant(format.bias);
  return where(is_beyond & (zero_or_one != constant(0)) & (plain == product), plain, product);
}

}  // namespace

Array float_product(const Array& x, const Dims& axes) {
  if (std::ssize(axes) == x.ndim()) {
    if (auto product = multiply_at_once(x)) return *std::move(product);
  }
  const Composition composition;
  const Array rows = as_last_axis(x, axes);
  const std::int64_t length = rows.shape().back();
  if (length <= 2 || rows.size() == 0) return composition.finish(in_any_order(rows));
  return composition.finish(length <= kChainLength ? from_left_to_right(rows)
                                                   : without_overflow(rows));
}

}  // namespace frit::ops
