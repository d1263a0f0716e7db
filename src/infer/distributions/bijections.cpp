#include "infer/distributions/bijections.h"

#include <cmath>

#include "frit/creation.h"
#include "frit/elementwise.h"
#include "frit/manipulation.h"
#include "frit/reductions.h"
#include "frit/special.h"
#include "infer/distributions/correlations.h"
#include "infer/distributions/log_space.h"
#include "ops/core/axes.h"
#include "ops/core/operands.h"

namespace frit::distributions {
namespace {

using Kind = Constraint::Kind;

bool is_exactly(const Array& bound, double value) {
  return ops::is_known(bound) && ops::known_value<double>(bound) == value;
}

Array last_axis_part(const Array& x, std::int64_t start, std::int64_t count) {
  return ops::slice_axis(x, x.ndim() - 1, start, count);
}

Array one_column_of_zeros(const Array& x) {
  Shape shape = x.shape();
  shape.back() = 1;
  return zeros(shape, x.dtype());
}

Constrained above(const Array& lower, const Array& x) {
  if (is_exactly(lower, 0)) return {{exp(x), x}, x};
  return {{lower + exp(x)}, x};
}

Constrained below(const Array& upper, const Array& x) { return {{upper - exp(x)}, x}; }

Constrained between(const Array& lower, const Array& upper, const Array& x) {
  const Array log_share = -softplus(-x);
  const Array log_rest = -softplus(x);
  const Array width = upper - lower;
  // Measuring from the nearer bound keeps the precision there, and never passes the other.
  Point point{
      where(x < 0, lower + (width * special::expit(x)), upper - (width * special::expit(-x)))};
  if (is_exactly(lower, 0) && is_exactly(upper, 1)) point = {point.value, log_share, log_rest};
  return {point, log(width) + log_share + log_rest};
}

// A bound as the arrays' dtype, with the elements that are infinite marked.
struct Bound {
  Array value;
  /// Has no value if all elements are known to be finite.
  std::optional<Array> is_absent;

  Bound(const Array& bound, DType dtype) : value(bound.astype(dtype)) {
    if (bound.node()->trace != 0 || any(isinf(bound)).item<bool>()) is_absent = isinf(value);
  }
};

// `pick(lower, upper)` with only those bounds that are finite, element by element.
template <class Result, class Pick, class Merge>
Result by_bounds(const Constraint& set, DType dtype, const Pick& pick, const Merge& merge) {
  const auto with_upper = [&](const std::optional<Array>& lower) -> Result {
    if (!set.upper) return pick(lower, std::nullopt);
    const Bound upper(*set.upper, dtype);
    if (!upper.is_absent) return pick(lower, upper.value);
    return merge(*upper.is_absent, pick(lower, std::nullopt), pick(lower, upper.value));
  };
  if (!set.lower) return with_upper(std::nullopt);
  const Bound lower(*set.lower, dtype);
  if (!lower.is_absent) return with_upper(lower.value);
  return merge(*lower.is_absent, with_upper(std::nullopt), with_upper(lower.value));
}

using MaybeBound = const std::optional<Array>&;

Constrained onto_interval(const Constraint& set, const Array& x) {
  const auto pick = [&](MaybeBound lower, MaybeBound upper) -> Constrained {
    if (lower) return upper ? between(*lower, *upper, x) : above(*lower, x);
    return upper ? below(*upper, x) : Constrained{{x}, zeros_like(x)};
  };
  const auto merge = [](const Array& is_first, const Constrained& a, const Constrained& b) {
    return Constrained{{where(is_first, a.point.value, b.point.value)},
                       where(is_first, a.log_stretch, b.log_stretch)};
  };
  const auto image = by_bounds<Constrained>(set, x.dtype(), pick, merge);
  return {image.point, broadcast_to(image.log_stretch, image.point.value.shape())};
}

Array from_interval(const Constraint& set, const Array& y) {
  const auto pick = [&](MaybeBound lower, MaybeBound upper) {
    if (lower) return upper ? log(y - *lower) - log(*upper - y) : log(y - *lower);
    return upper ? log(*upper - y) : y;
  };
  return by_bounds<Array>(set, y.dtype(), pick, where);
}

// The offsets that send zeros to the simplex's centre: log(count), ..., log(1).
Array centring(std::int64_t count, DType dtype) {
  return log((count - ops::positions(count)).astype(dtype));
}

// Each number breaks a share off what is left of a stick. The Jacobian's determinant comes to the
// product of all the pieces.
Constrained onto_simplex(const Array& x) {
  const Array logits = x - centring(x.shape().back(), x.dtype());
  const Array zero = one_column_of_zeros(x);
  const Array log_left = concatenate({zero, cumsum(-softplus(logits), -1)}, -1);
  const Array log_pieces = log_left + concatenate({-softplus(-logits), zero}, -1);
  return {{exp(log_pieces), log_pieces}, log_pieces};
}

Array from_simplex(const Array& y) {
  const std::int64_t count = y.shape().back() - 1;
  const Array later = flip(cumsum(flip(last_axis_part(y, 1, count), -1), -1), -1);
  return log(last_axis_part(y, 0, count)) - log(later) + centring(count, y.dtype());
}

// Which elements of an ordered vector are a positive gap above something.
Array has_predecessor(const Constraint& set, const Array& x) {
  return ops::positions(x.shape().back()) >= (set.lower ? 0 : 1);
}

Constrained onto_ordered(const Constraint& set, const Array& x) {
  const Array is_gap = has_predecessor(set, x);
  const Array sums = cumsum(where(is_gap, exp(x), x), -1);
  return {{set.lower ? sums + set.lower->astype(x.dtype()) : sums}, where(is_gap, x, 0)};
}

Array from_ordered(const Constraint& set, const Array& y) {
  const Array shifted = set.lower ? y - set.lower->astype(y.dtype()) : y;
  const Array gaps = diff(concatenate({one_column_of_zeros(shifted), shifted}, -1));
  return where(has_predecessor(set, y), log(gaps), gaps);
}

// A reflection that swaps the last axis of space with the direction of (1, ..., 1), along one axis.
// It keeps lengths, and it is its own inverse.
Array reflected(const Array& x, int axis) {
  const std::int64_t length = x.shape()[axis];
  const double root = std::sqrt(static_cast<double>(length));
  const Array is_last = ops::positions(length, x.ndim() - 1 - axis) == length - 1;
  const Array normal = where(is_last, scalar_like(x, 1 + root), 1);
  return x - (normal * (sum(normal * x, axis, true) / (static_cast<double>(length) + root)));
}

Constrained onto_zero_sum(const Constraint& set, Array x) {
  for (int axis = x.ndim() - set.summed_axes; axis < x.ndim(); ++axis) {
    Shape slab = x.shape();
    slab[axis] = 1;
    x = reflected(concatenate({x, zeros(slab, x.dtype())}, axis), axis);
  }
  return {{x}, zeros_like(x)};
}

Array from_zero_sum(const Constraint& set, Array y) {
  for (int axis = y.ndim() - set.summed_axes; axis < y.ndim(); ++axis)
    y = ops::slice_axis(reflected(y, axis), axis, 0, y.shape()[axis] - 1);
  return y;
}

}  // namespace

Array Point::log() const { return known_log ? *known_log : frit::log(value); }

Array Point::log_complement() const {
  return known_log_complement ? *known_log_complement : log1p(-value);
}

Point point_at(const Array& value, DType dtype) {
  Point point = {asarray(value, dtype)};
  if (is_integer(value.dtype()) && value.dtype() != DType::UInt64)
    point.whole = asarray(value, DType::Int64);
  return point;
}

Constrained constrain(const Constraint& set, const Array& x) {
  if (set.kind == Kind::Simplex) return onto_simplex(x);
  if (set.kind == Kind::CorrCholesky) return onto_corr_cholesky(x);
  if (set.kind == Kind::ZeroSum) return onto_zero_sum(set, x);
  return set.kind == Kind::Ordered ? onto_ordered(set, x) : onto_interval(set, x);
}

Array unconstrain(const Constraint& set, const Array& y) {
  if (set.kind == Kind::Simplex) return from_simplex(y);
  if (set.kind == Kind::CorrCholesky) return from_corr_cholesky(y);
  if (set.kind == Kind::ZeroSum) return from_zero_sum(set, y);
  return set.kind == Kind::Ordered ? from_ordered(set, y) : from_interval(set, y);
}

bool is_traced(const Constraint& set) {
  return (set.lower && set.lower->node()->trace != 0) ||
         (set.upper && set.upper->node()->trace != 0);
}

}  // namespace frit::distributions
