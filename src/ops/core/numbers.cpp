#include "frit/numbers.h"

#include <cmath>
#include <limits>

#include "base/fail.h"
#include "frit/creation.h"
#include "frit/elementwise.h"
#include "frit/manipulation.h"
#include "frit/reductions.h"
#include "graph/trace.h"
#include "ops/core/operands.h"
#include "ops/input_output/float_format.h"

namespace frit {
namespace {

using graph::NodePtr;
using ops::constant;

Array as_float(std::string_view operation, const Array& x) {
  if (is_complex(x.dtype())) fail(ErrorKind::Type, operation, ": needs real numbers");
  return asarray(x, ops::float_dtype(x.dtype()));
}

// Unsigned, so that the least integer has one too.
Array magnitude(const Array& x) {
  return abs(x).astype(integer_dtype(item_size(x.dtype()), false));
}

DType common_integer(std::string_view operation, const Array& x, const Array& y) {
  const DType dtype = ops::promote(x, y);
  if (!is_integer(dtype)) {
    fail(ErrorKind::Type, operation, ": needs integers with a common integer type, not ", x.dtype(),
         " and ", y.dtype(), ". Convert with astype");
  }
  return dtype;
}

Array euclid(const Array& x, const Array& y) {
  const auto step = [](const NodePtr& /*counter*/, std::span<const NodePtr> state) {
    const Array greater(state[1]);
    const Array lesser(state[2]);
    const Array rest = remainder(greater, lesser);
    return std::vector{any(rest).node(), where(lesser, lesser, greater).node(), rest.node()};
  };
  const std::vector<Array> start = broadcast_arrays({x, y});
  const std::vector carries = {graph::constant(DType::Bool, true), start[0].node(),
                               start[1].node()};
  // Every two steps at least halve the numbers.
  const int most_steps = (2 * 8 * item_size(x.dtype())) + 1;
  return Array(graph::loop(graph::constant(DType::Int64, 0),
                           graph::constant(DType::Int64, most_steps), carries, step, true)[1]);
}

}  // namespace

Array gcd(const Array& x, const Array& y) {
  const DType dtype = common_integer("gcd", x, y);
  const ops::Composition composition;
  return composition.finish(
      euclid(magnitude(asarray(x, dtype)), magnitude(asarray(y, dtype))).astype(dtype));
}

Array lcm(const Array& x, const Array& y) {
  const DType dtype = common_integer("lcm", x, y);
  const ops::Composition composition;
  const Array first = magnitude(asarray(x, dtype));
  const Array second = magnitude(asarray(y, dtype));
  return composition.finish((floor_divide(first, euclid(first, second)) * second).astype(dtype));
}

Array bitwise_count(const Array& x) {
  if (x.dtype() == DType::Bool) return x.astype(DType::UInt8);
  ops::require_integers("bitwise_count", "the elements", x);
  const ops::Composition composition;
  Array counts = magnitude(x).astype(DType::UInt64);
  // Neighbouring fields of 1, 2, 4, ... bits add up their counts.
  for (int width = 1; width < 8 * item_size(x.dtype()); width *= 2) {
    const Array low_fields =
        constant(std::numeric_limits<std::uint64_t>::max() / ((std::uint64_t{1} << width) + 1));
    counts = (counts & low_fields) + ((counts >> constant(width)) & low_fields);
  }
  return composition.finish(counts.astype(DType::UInt8));
}

std::pair<Array, Array> frexp(const Array& x) {
  const ops::Composition composition;
  const Array value = as_float("frexp", x);
  const ops::FloatFormat format(value.dtype());
  const Array is_subnormal = abs(value) < constant(std::ldexp(1.0, 1 - format.bias));
  const Array normal =
      where(is_subnormal, value * constant(std::ldexp(1.0, format.fraction_bits)), value);
  const Array field = (bitcast(abs(normal), format.integer) >> constant(format.fraction_bits)) -
                      constant(format.bias - 1);
  const Array exponent =
      where(isfinite(value) & (value != constant(0)),
            where(is_subnormal, field - constant(format.fraction_bits), field), constant(0));
  return {composition.finish(format.scale(value, -exponent)),
          composition.finish(exponent.astype(DType::Int32))};
}

Array ldexp(const Array& x, const Array& exponent) {
  if (exponent.dtype() != DType::Bool) ops::require_integers("ldexp", "the exponent", exponent);
  const ops::Composition composition;
  const auto [fraction, own] = frexp(as_float("ldexp", x));
  const ops::FloatFormat format(fraction.dtype());
  const int limit = format.exponent_limit();
  const Array total =
      clip(exponent.astype(DType::Float64) + own, constant(-limit), constant(limit));
  return composition.finish(format.scale(fraction, total.astype(DType::Int32)));
}

std::pair<Array, Array> modf(const Array& x) {
  const ops::Composition composition;
  const Array value = as_float("modf", x);
  const Array whole = trunc(value);
  const Array fraction = copysign(where(isinf(value), constant(0), value - whole), value);
  return {composition.finish(fraction), composition.finish(whole)};
}

}  // namespace frit
