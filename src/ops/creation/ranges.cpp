#include <algorithm>
#include <cmath>

#include "base/fail.h"
#include "frit/creation.h"
#include "frit/elementwise.h"
#include "frit/reductions.h"
#include "ops/core/axes.h"
#include "ops/core/operands.h"
#include "ops/creation/spacing.h"

namespace frit {
namespace {

using ops::constant;

// Holds the difference of any two 64-bit integers.
using Wide = __int128;

constexpr double kLongestRange = 0x1p62;

DType spacing_dtype(const Array& start, const Array& stop) {
  const DType dtype = ops::promote(start, stop);
  return is_inexact(dtype) ? dtype : DType::Float64;
}

Wide read_integer(const Array& x) {
  return is_signed(x.dtype()) ? Wide{x.item<std::int64_t>()} : Wide{x.item<std::uint64_t>()};
}

std::int64_t range_length(const Array& start, const Array& stop, const Array& step, bool integers) {
  const auto stride = step.item<double>();
  if (stride == 0) fail(ErrorKind::Value, "arange: the step must not be zero");
  const double span = stop.item<double>() - start.item<double>();
  const double steps = span / stride;
  if (!(steps < kLongestRange)) {
    fail(ErrorKind::Value, "arange: cannot count from ", start.item<double>(), " to ",
         stop.item<double>(), " in steps of ", stride);
  }
  if (integers) {
    const int sign = stride > 0 ? 1 : -1;
    const Wide distance = (read_integer(stop) - read_integer(start)) * sign;
    return distance <= 0
               ? 0
               : static_cast<std::int64_t>(((distance - 1) / (read_integer(step) * sign)) + 1);
  }
  // The quotient may have underflowed, and the range still holds its start.
  if (steps == 0 && span != 0 && !std::signbit(steps)) return 1;
  return static_cast<std::int64_t>(std::ceil(std::max(steps, 0.0)));
}

}  // namespace

ops::Spacing::Spacing(const Array& start, const Array& stop, std::int64_t intervals)
    : intervals_(std::max<std::int64_t>(intervals, 1)),
      start_(start.astype(spacing_dtype(start, stop))),
      width_(stop.astype(dtype()) - start_),
      step_(width_ / intervals_) {}

Array ops::Spacing::at(const Array& count) const {
  const Array underflowed = any(step_ == constant(0));
  return where(underflowed, count / intervals_ * width_, count * step_) + start_;
}

Array ops::Spacing::stepped(const Array& count) const { return (count * step_) + start_; }

Array arange(const Array& start, const Array& stop, const Array& step, std::optional<DType> dtype) {
  ops::Promotion promotion;
  for (const Array* bound : {&start, &stop, &step}) {
    if (bound->ndim() != 0) {
      fail(ErrorKind::Value, "arange: start, stop and step must be scalars, and one has shape ",
           bound->shape());
    }
    promotion.add(*bound);
  }
  const bool integers = !is_float(promotion.dtype());
  const DType result = dtype.value_or(promotion.dtype() == DType::UInt64
                                          ? DType::UInt64
                                          : promote_types(promotion.dtype(), DType::Int64));
  const std::int64_t length = range_length(start, stop, step, integers);
  if (result == DType::Bool) {
    if (length > 2)
      fail(ErrorKind::Type, "arange: cannot count to ", length,
           " in bool. Choose an integer dtype");
    return arange(start, stop, step).astype(result);
  }
  Array counts = ops::positions(length).astype(result);
  const auto is = [](const Array& x, double value) {
    return ops::is_known(x) && ops::known_value<double>(x) == value;
  };
  if (length == 0 || (is(start, 0) && is(step, 1))) return counts;
  // NumPy rounds the first two elements to the dtype, and continues with their difference.
  const Array first(ops::coerce("arange", start, result));
  const Array second = add(start, step).astype(result);
  Array rest = first + (counts * (second - first));
  if (!is_inexact(result)) return rest;
  return where(counts == constant(0), first, where(counts == constant(1), second, rest));
}

Array arange(const Array& stop) { return arange(0, stop); }

Array linspace(const Array& start, const Array& stop, std::int64_t num, bool endpoint,
               std::optional<DType> dtype) {
  if (num < 0)
    fail(ErrorKind::Value, "linspace: the number of samples, ", num, ", must not be negative");
  ops::broadcast_shapes("linspace", start.shape(), stop.shape());
  const ops::Spacing spacing(start, stop, endpoint ? num - 1 : num);
  const Array counts = ops::positions(num, spacing.ndim());
  Array points = spacing.at(counts.astype(spacing.dtype()));
  if (endpoint && num > 1) points = where(counts == num - 1, stop.astype(spacing.dtype()), points);
  if (!dtype) return points;
  return (is_integer(*dtype) ? floor(points) : points).astype(*dtype);
}

}  // namespace frit
