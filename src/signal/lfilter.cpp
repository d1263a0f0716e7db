#include "base/fail.h"
#include "base/shape_math.h"
#include "frit/assembly.h"
#include "frit/control_flow.h"
#include "frit/creation.h"
#include "frit/elementwise.h"
#include "frit/indexing.h"
#include "frit/signal.h"
#include "ops/core/axes.h"
#include "ops/core/operands.h"
#include "signal/windows.h"

namespace frit::signal {
namespace {

using ops::slice_axis;

// Up to here, each delay is a value of its own, which stays in a register.
constexpr std::int64_t kMostSeparateDelays = 16;

Array extended(const Array& x, std::int64_t length) {
  return concatenate(
      {x, zeros(concatenated({length - x.shape()[0]}, drop_leading(x.shape(), 1)), x.dtype())});
}

Array as_column(const Array& vector, int rank) {
  return reshape(vector, concatenated({vector.size()}, Dims(rank - 1, 1)));
}

// Time is the first axis in both. Without feedback, the delays are the tail of a convolution.
Filtered without_feedback(const Array& b, const Array& x, const Array& delays) {
  PadWidths widths(x.ndim());
  widths[0] = {b.size() - 1, b.size() - 1};
  const Array response = correlate_valid(pad(x, widths), as_column(flip(b), x.ndim()));
  const Array whole = response + extended(delays, response.shape()[0]);
  return {slice_axis(whole, 0, 0, x.shape()[0]), slice_axis(whole, 0, x.shape()[0], b.size() - 1)};
}

// The transposed second direct form.
Filtered with_feedback(const Array& b, const Array& a, const Array& x, const Array& delays) {
  const std::int64_t order = b.size() - 1;
  const std::int64_t width = order <= kMostSeparateDelays ? 1 : order;
  const auto step = [&](const std::vector<Array>& before, const Array& sample) {
    const Array y = reshape(slice_axis(before[0], 0, 0, 1), sample.shape()) + (b[0] * sample);
    const Array moved = extended(slice_axis(concatenate(before), 0, 1, order - 1), order);
    std::vector<Array> after;
    for (std::int64_t first = 0; first < order; first += width) {
      const auto own = [&](const Array& all) {
        return as_column(slice_axis(all, 0, first + 1, width), x.ndim());
      };
      const Array inflow = own(b) * sample;
      const bool has_next = first + 1 < order;
      const Array next =
          width > 1 || !has_next ? slice_axis(moved, 0, first, width) : before[first + 1];
      after.push_back((has_next ? next + inflow : inflow) - (own(a) * y));
    }
    return std::pair(after, y);
  };
  const auto [last, y] = scan(step, split(delays, order / width), x);
  return {y, concatenate(last)};
}

}  // namespace

Filtered lfilter(const Array& b, const Array& a, const Array& x, int axis,
                 const std::optional<Array>& zi) {
  if (b.ndim() > 1 || a.ndim() > 1 || b.size() == 0 || a.size() == 0)
    fail(ErrorKind::Value, "lfilter: b and a must be vectors that are not empty, not ", b.type(),
         " and ", a.type());
  axis = ops::normalize_axis("lfilter", axis, x.ndim());
  DType dtype = result_type(std::vector{b, a, x, zi.value_or(x)});
  dtype = is_inexact(dtype) ? wide_dtype(dtype) : DType::Float64;
  const std::int64_t length = std::max(a.size(), b.size());
  Shape shape = x.shape();
  shape[axis] = length - 1;
  if (zi && (zi->ndim() != x.ndim() || zi->shape()[axis] != length - 1 ||
             !ops::broadcasts_to(zi->shape(), shape)))
    fail(ErrorKind::Value, "lfilter: zi has shape ", zi->shape(), ", but needs ", shape);
  const ops::Composition composition;
  const Array feedback = atleast_1d(asarray(a, dtype));
  const Array leading = ops::checked(feedback[0], feedback[0] == 0,
                                     {ErrorKind::Value, "lfilter: a[0] must not be 0"});
  const auto scaled = [&](const Array& all) {
    return extended(atleast_1d(asarray(all, dtype)) / leading, length);
  };
  const Array samples = moveaxis(asarray(x, dtype), axis, 0);
  const Array delays = moveaxis(full(shape, zi.value_or(0), dtype), axis, 0);
  const auto [y, zf] = a.size() == 1 ? without_feedback(scaled(b), samples, delays)
                                     : with_feedback(scaled(b), scaled(a), samples, delays);
  return {moveaxis(y, 0, axis), moveaxis(zf, 0, axis)};
}

}  // namespace frit::signal
