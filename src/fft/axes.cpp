#include "fft/axes.h"

#include <cmath>

#include "base/fail.h"
#include "base/shape_math.h"
#include "frit/creation.h"
#include "frit/elementwise.h"
#include "frit/manipulation.h"
#include "graph/complex.h"
#include "ops/core/axes.h"
#include "ops/core/operands.h"

namespace frit::fft {
namespace {

void require_points(std::string_view operation, std::int64_t length) {
  if (length < 1)
    fail(ErrorKind::Value, operation, ": Invalid number of FFT data points (", length,
         ") specified");
}

}  // namespace

std::vector<Extent> extents_of(std::string_view operation, const Array& x, const Lengths& lengths,
                               const Axes& axes, bool takes_half) {
  Dims listed = axes.listed.value_or(Dims());
  for (std::int64_t axis = lengths ? -std::ssize(*lengths) : -x.ndim(); !axes.listed && axis < 0;
       ++axis)
    listed.push_back(axis);
  if (lengths && lengths->size() != listed.size())
    fail(ErrorKind::Value, operation, ": the lengths ", *lengths, " do not match the axes ",
         listed);
  std::vector<Extent> extents;
  for (std::size_t i = 0; i < listed.size(); ++i) {
    const int axis = ops::normalize_axis(operation, listed[i], x.ndim());
    std::int64_t length = x.shape()[axis];
    if (lengths && (*lengths)[i] != -1) length = (*lengths)[i];
    if (!lengths && takes_half && i + 1 == listed.size()) length = 2 * (length - 1);
    require_points(operation, length);
    extents.push_back({axis, length});
  }
  return extents;
}

Lengths one_length(std::string_view operation, Length n) {
  if (!n) return std::nullopt;
  require_points(operation, *n);
  return Dims{*n};
}

Array fitted(const Array& x, const Extent& extent) {
  const Array floats = asarray(x, is_inexact(x.dtype()) ? wide_dtype(x.dtype()) : DType::Float64);
  Shape missing = x.shape();
  missing[extent.axis] = extent.length - missing[extent.axis];
  if (missing[extent.axis] <= 0) return ops::slice_axis(floats, extent.axis, 0, extent.length);
  return concatenate({floats, zeros(missing, floats.dtype())}, extent.axis);
}

Array normalised(const Array& x, double size, Norm norm, bool is_inverse) {
  if (norm == (is_inverse ? Norm::Forward : Norm::Backward) || size == 1) return x;
  const Array factor = ops::constant(1 / (norm == Norm::Ortho ? std::sqrt(size) : size));
  return Array(graph::map_parts(
      x.node(), [&](const graph::NodePtr& part) { return (Array(part) * factor).node(); }));
}

}  // namespace frit::fft
