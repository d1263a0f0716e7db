#include <limits>

#include "base/fail.h"
#include "base/shape_math.h"
#include "frit/creation.h"
#include "frit/elementwise.h"
#include "frit/nn.h"
#include "frit/products.h"
#include "ops/core/operands.h"
#include "ops/mathematical/taps.h"
#include "signal/windows.h"

namespace frit::nn {
namespace {

using ops::constant;

Dims for_each_axis(std::string_view operation, std::string_view role, const Dims& list,
                   std::size_t count, std::int64_t least) {
  if ((list.size() != 1 && list.size() != count) || std::ranges::min(list) < least)
    fail(ErrorKind::Value, operation, ": ", role, " is ", list, ", but needs one number or ", count,
         ", each at least ", least);
  return list.size() == 1 ? Dims(count, list[0]) : list;
}

// The windows along the last axes of an array.
class Windows {
 public:
  // Without `padding`, the result keeps the size.
  Windows(std::string_view operation, const Array& x, const Shape& window, const Dims& stride,
          const std::optional<Dims>& padding, const Dims& dilation, const Array& fill)
      : padded_(x), shape_(x.shape()) {
    const std::size_t count = window.size();
    const Dims others(x.ndim() - count, 1);
    window_ = concatenated(others, for_each_axis(operation, "the window", window, count, 1));
    strides_ = concatenated(others, for_each_axis(operation, "stride", stride, count, 1));
    dilations_ = concatenated(others, for_each_axis(operation, "dilation", dilation, count, 1));
    const Dims sides = for_each_axis(operation, "padding", padding.value_or(Dims{0}), count, 0);
    PadWidths widths(others.size());
    for (const std::int64_t side : sides) {
      const std::size_t axis = widths.size();
      const std::int64_t reach = (window_[axis] - 1) * dilations_[axis];
      if (!padding && strides_[axis] != 1)
        fail(ErrorKind::Value, operation, ": padding 'same' needs a stride of 1");
      const auto [before, after] = padding ? widths.emplace_back(side, side)
                                           : widths.emplace_back(reach / 2, reach - (reach / 2));
      const std::int64_t room = shape_[axis] + before + after - reach;
      if (room < 1)
        fail(ErrorKind::Value, operation, ": a window of shape ", window,
             " does not fit into shape ", x.shape());
      widths.back().second += round_up(room + reach, strides_[axis]) - (room + reach);
      shape_[axis] = divide_rounding_up(room, strides_[axis]);
    }
    padded_ = pad(x, widths, PadMode::Constant, fill);
  }

  const Shape& shape() const { return shape_; }
  std::int64_t tap_count() const { return element_count(window_); }

  // What one tap sees from each place.
  Array samples(const Array& tap) const {
    std::vector<Array> starts = ops::tap_position(tap, window_);
    for (std::size_t axis = 0; axis < starts.size(); ++axis) {
      Array& start = starts[axis];
      start = ops::is_known(start)
                  ? constant(ops::known_value<std::int64_t>(start) * dilations_[axis])
                  : start * constant(dilations_[axis]);
    }
    if (!ops::is_known(tap)) return ops::shifted(padded_, starts, shape_, strides_);
    // A stride becomes an axis of its own. The gradient of a slice with a step would not fuse.
    Shape folded;
    Shape part;
    Dims firsts;
    for (std::size_t axis = 0; axis < starts.size(); ++axis) {
      const std::int64_t stride = strides_[axis];
      const auto start = ops::known_value<std::int64_t>(starts[axis]);
      folded = concatenated(folded, {padded_.shape()[axis] / stride, stride});
      part = concatenated(part, {shape_[axis], 1});
      firsts = concatenated(firsts, {start / stride, start % stride});
    }
    return reshape(
        Array(graph::slice(reshape(padded_, folded).node(), firsts, Dims(part.size(), 1), part)),
        shape_);
  }

  Array combined(const Array& first, FunctionRef<Array(const Array&, const Array&)> join) const {
    const auto add = [&](const ops::Totals& totals, const Array& tap) {
      return ops::Totals{join(totals[0], samples(tap))};
    };
    return ops::over_taps(tap_count(), signal::kUnrolledWindow, {first}, add)[0];
  }

 private:
  Array padded_;
  Shape shape_;
  Shape window_;
  Dims strides_;
  Dims dilations_;
};

Windows pooling_windows(std::string_view operation, const Array& x, const Dims& window,
                        const std::optional<Dims>& stride, const Dims& padding, const Array& fill) {
  const auto count = static_cast<int>(window.size() > 1 ? window.size() : x.ndim() - 2);
  if (count < 1 || count > std::min(3, x.ndim()) || window.empty() || is_complex(x.dtype()))
    fail(ErrorKind::Value, operation,
         ": needs a real array of (batch, channels, 1 to 3 more axes), not ", x.type(),
         " with a window of ", window);
  const Shape sides = for_each_axis(operation, "the window", window, count, 1);
  const Dims widths = for_each_axis(operation, "padding", padding, count, 0);
  for (int axis = 0; axis < count; ++axis) {
    if (2 * widths[axis] > sides[axis])
      fail(ErrorKind::Value, operation, ": the padding ", padding,
           " is more than half of the window ", window);
  }
  return {operation, x, sides, stride.value_or(sides), padding, {1}, fill};
}

Array least_value(DType dtype) {
  if (is_float(dtype)) return -std::numeric_limits<double>::infinity();
  return is_signed(dtype)
             ? Array(std::numeric_limits<std::int64_t>::min() >> (64 - (8 * item_size(dtype))))
             : Array(false);
}

}  // namespace

// The taps' samples are laid side by side, so that one product of matrices does all the arithmetic.
Array conv(const Array& x, const Array& weights, const ConvOptions& options) {
  if (x.ndim() + 1 == weights.ndim() && x.ndim() > 1)
    return squeeze(conv(expand_dims(x, 0), weights, options), 0);
  const std::int64_t groups = options.groups;
  if (weights.ndim() < 3 || weights.ndim() > 5 || x.ndim() != weights.ndim() || groups < 1 ||
      weights.shape()[0] % groups != 0 || x.shape()[1] != groups * weights.shape()[1]) {
    fail(ErrorKind::Value, "conv: with ", groups, " groups, x of shape ", x.shape(),
         " and weights of shape ", weights.shape(),
         " are not (batch, inputs, ...) and (outputs, inputs / groups, ...) with 1 to 3 more axes");
  }
  const ops::Composition composition;
  const Windows windows("conv", swapaxes(x, 0, 1), drop_leading(weights.shape(), 2), options.stride,
                        options.padding, options.dilation, false);
  const std::int64_t inputs = weights.shape()[1];
  const std::int64_t outputs = weights.shape()[0] / groups;
  const std::int64_t taps = windows.tap_count();
  const Shape places = drop_leading(windows.shape(), 1);
  const Array kernels = reshape(weights, {groups, outputs, inputs, taps});
  const auto product = [&](const Array& left, const Array& samples, std::int64_t inner) {
    return matmul(reshape(left, {groups, outputs, inner}),
                  reshape(samples, {groups, inner, element_count(places)}));
  };
  Array result = zeros({groups, outputs, element_count(places)}, ops::promote(x, weights));
  if (taps <= signal::kUnrolledWindow) {
    std::vector<Array> samples;
    samples.reserve(taps);
    for (std::int64_t tap = 0; tap < taps; ++tap) samples.push_back(windows.samples(constant(tap)));
    result = product(kernels, stack(samples, 1), inputs * taps);
  } else {
    const auto add = [&](const Array& tap, const ops::Totals& totals) {
      const Array own(graph::gather(moveaxis(kernels, -1, 0).node(), {tap.node()}));
      return ops::Totals{totals[0] + product(own, windows.samples(tap), inputs)};
    };
    result = ops::repeat(taps, {result}, add)[0];
  }
  return composition.finish(
      swapaxes(reshape(result, concatenated({groups * outputs}, places)), 0, 1));
}

Array max_pool(const Array& x, const Dims& window, const std::optional<Dims>& stride,
               const Dims& padding) {
  const ops::Composition composition;
  const Windows windows =
      pooling_windows("max_pool", x, window, stride, padding, least_value(x.dtype()));
  const auto greater = [](const Array& best, const Array& next) {
    return where((next > best) | isnan(next), next, best);
  };
  return composition.finish(windows.combined(windows.samples(constant(0)), greater));
}

Array avg_pool(const Array& x, const Dims& window, const std::optional<Dims>& stride,
               const Dims& padding) {
  const ops::Composition composition;
  const DType dtype = is_inexact(x.dtype()) ? x.dtype() : DType::Float64;
  const Windows windows =
      pooling_windows("avg_pool", x.astype(wide_dtype(dtype)), window, stride, padding, 0);
  const Array total =
      windows.combined(zeros(windows.shape(), wide_dtype(dtype)),
                       [](const Array& so_far, const Array& next) { return so_far + next; });
  return composition.finish((total / constant(windows.tap_count())).astype(dtype));
}

}  // namespace frit::nn
