#include <algorithm>
#include <limits>

#include "base/fail.h"
#include "base/function_ref.h"
#include "frit/assembly.h"
#include "frit/creation.h"
#include "frit/elementwise.h"
#include "frit/manipulation.h"
#include "frit/reductions.h"
#include "frit/sampled.h"
#include "ops/core/axes.h"
#include "ops/core/operands.h"
#include "ops/mathematical/taps.h"

namespace frit {
namespace {

using ops::constant;
using ops::slice_axis;
using ops::Totals;

// Beyond this, a loop over the taps is as fast as one pass, and compiles sooner.
constexpr std::int64_t kUnrolledTaps = 32;
// Outputs that advance side by side, a tap at a time, need to be this many to fill the vector
// units. Fewer are each a dot product, whose vectors run along the taps.
constexpr std::int64_t kSideBySideOutputs = 64;

Array as_vector(std::string_view operation, const Array& x) {
  if (x.ndim() > 1 || x.size() == 0) {
    fail(ErrorKind::Value, operation, ": needs vectors that are not empty, not ", x.type());
  }
  return atleast_1d(x);
}

// For each tap in turn, `add(totals, tap, terms)` gives the next totals. The terms are what the tap
// adds to each output of the valid convolution.
Totals over_terms(const Array& signal, const Array& taps, std::size_t total_count,
                  FunctionRef<Totals(const Totals&, const Array&, const Array&)> add) {
  const std::int64_t reach = taps.size() - 1;
  const std::int64_t count = signal.size() - reach;
  const auto add_tap = [&](const Totals& totals, const Array& tap) {
    const Array start = ops::is_known(tap) ? constant(reach - ops::known_value<std::int64_t>(tap))
                                           : constant(reach) - tap;
    return add(totals, tap, ops::shifted(signal, {start}, {count}) * ops::element_at(taps, tap));
  };
  return ops::over_taps(taps.size(), kUnrolledTaps,
                        Totals(total_count, zeros({count}, signal.dtype())), add_tap);
}

// The outputs to which every tap adds.
Array interior(const Array& signal, const Array& taps) {
  const std::int64_t count = signal.size() - taps.size() + 1;
  if (count >= kSideBySideOutputs || taps.size() <= std::max(count, kUnrolledTaps)) {
    return over_terms(signal, taps, 1, [](const Totals& totals, const Array&, const Array& terms) {
      return Totals{totals[0] + terms};
    })[0];
  }
  const Array reversed = flip(taps);
  const auto put_one = [&](const Array& output, const Totals& outputs) {
    const Array samples = ops::shifted(signal, {output}, taps.shape());
    const Array dot = sum(samples * reversed, 0, false, signal.dtype());
    return Totals{Array(
        graph::scatter(graph::Combine::Replace, outputs[0].node(), dot.node(), {output.node()}))};
  };
  return ops::repeat(count, {zeros({count}, signal.dtype())}, put_one)[0];
}

// The outputs before the interior, and those after it. Where the signal's end wraps round to its
// start, tap t adds to output i of the first if t <= i, and else to output i of the second. So no
// product is wasted, and none is with padding, which would spread an infinite tap beyond its reach.
Totals borders(const Array& signal, const Array& taps) {
  const std::int64_t reach = taps.size() - 1;
  const Array wrapped = concatenate(
      {slice_axis(signal, 0, signal.size() - reach, reach), slice_axis(signal, 0, 0, reach)});
  // A mask is cheapest from integers as wide as the samples.
  const bool is_narrow = item_size(real_dtype(signal.dtype())) <= 4 &&
                         reach < std::numeric_limits<std::int32_t>::max();
  const DType counting = is_narrow ? DType::Int32 : DType::Int64;
  const Array outputs = ops::positions(reach).astype(counting);
  return over_terms(wrapped, taps, 2,
                    [&](const Totals& totals, const Array& tap, const Array& terms) {
                      const Array is_after = outputs < tap.astype(counting);
                      return Totals{where(is_after, totals[0], totals[0] + terms),
                                    where(is_after, totals[1] + terms, totals[1])};
                    });
}

}  // namespace

Array convolve(const Array& x, const Array& y, Overlap overlap) {
  const ops::Composition composition;
  const Array first = as_vector("convolve", x);
  const Array second = as_vector("convolve", y);
  const DType dtype = ops::promote(first, second);
  Array signal = asarray(first, dtype);
  Array taps = asarray(second, dtype);
  if (taps.size() > signal.size()) std::swap(signal, taps);
  const std::int64_t reach = taps.size() - 1;
  const Array middle = interior(signal, taps);
  if (overlap == Overlap::Valid || reach == 0) return composition.finish(middle);
  Totals ends = borders(signal, taps);
  if (overlap == Overlap::Same) {
    ends[0] = slice_axis(ends[0], 0, reach / 2, reach - (reach / 2));
    ends[1] = slice_axis(ends[1], 0, 0, reach / 2);
  }
  return composition.finish(concatenate({ends[0], middle, ends[1]}));
}

Array correlate(const Array& x, const Array& y, Overlap overlap) {
  const Array first = as_vector("correlate", x);
  const Array second = conj(as_vector("correlate", y));
  // This decides which side gets the odd element of Same, as in NumPy.
  if (second.size() > first.size()) return flip(convolve(second, flip(first), overlap));
  return convolve(first, flip(second), overlap);
}

}  // namespace frit
