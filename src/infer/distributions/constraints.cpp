#include "frit/constraints.h"

#include "base/fail.h"
#include "base/shape_math.h"
#include "frit/creation.h"
#include "frit/elementwise.h"
#include "frit/manipulation.h"
#include "frit/reductions.h"
#include "graph/node.h"
#include "infer/distributions/log_space.h"

namespace frit::distributions {
namespace {

using Kind = Constraint::Kind;

// Wide enough for a sum that was made in float32, or written with six digits.
constexpr double kSumTolerance = 1e-5;

Array is_within(const Constraint& set, const Array& x) {
  Array holds = isfinite(x);
  if (set.lower) holds &= set.excludes_bounds ? x > *set.lower : x >= *set.lower;
  if (set.upper) holds &= set.excludes_bounds ? x < *set.upper : x <= *set.upper;
  return holds;
}

Array is_whole(const Array& x) { return is_float(x.dtype()) ? x == floor(x) : Array(true); }

Array is_corr_cholesky(const Array& x) {
  const std::int64_t size = x.shape().back();
  if (size != x.shape()[x.ndim() - 2]) return zeros(x.shape(), DType::Bool);
  const Array has_form =
      where(eye(size, size, 0, DType::Bool), x > 0, tri(size, size, 0, DType::Bool) | (x == 0));
  return has_form & (abs(sum(square(x), -1, true) - 1) <= kSumTolerance);
}

Array sums_to_zero(const Array& x, int axes) {
  Array holds = isfinite(x);
  const Array size =
      reshape(sum_last(abs(x), axes),
              concatenated(Shape(x.shape().begin(), x.shape().end() - axes), Shape(axes, 1)));
  for (int axis = -axes; axis < 0; ++axis) holds &= abs(sum(x, axis, true)) <= kSumTolerance * size;
  return holds;
}

// Has the value's axes, except that a condition on a whole vector has one element there.
Array holds_at(const Constraint& set, const Array& x) {
  switch (set.kind) {
    case Kind::Real: return is_within(set, x);
    case Kind::Integer: return is_within(set, x) & is_whole(x);
    case Kind::Simplex: return (x >= 0) & (abs(sum(x, -1, true) - 1) <= kSumTolerance);
    case Kind::Ordered: return is_within(set, x) & all(diff(x) >= 0, -1, true);
    case Kind::CorrCholesky: return is_corr_cholesky(x);
    case Kind::ZeroSum: return sums_to_zero(x, set.summed_axes);
    case Kind::Counts: break;
  }
  return (x >= 0) & is_whole(x) & (sum(x, -1, true) == *set.upper);
}

std::string bound_text(const Array& bound) {
  if (bound.node()->trace != 0) return "a bound that depends on other values";
  return bound.size() == 1 ? concat(bound.item<double>()) : "a bound for each element";
}

std::string bounds_text(const Constraint& set) {
  std::string text;
  if (set.lower) append(text, set.excludes_bounds ? " above " : " from ", bound_text(*set.lower));
  if (set.upper) append(text, set.excludes_bounds ? " below " : " up to ", bound_text(*set.upper));
  return text;
}

}  // namespace

Array Constraint::check(const Array& value) const {
  if (value.ndim() < event_rank) {
    fail(ErrorKind::Value, "check: ", to_string(*this), " have ", event_rank,
         " or more axes, and the value is ", value.type());
  }
  const Array holds =
      holds_at(*this, value.dtype() == DType::Bool ? value.astype(DType::Int64) : value);
  return event_rank == 0 ? holds : sum_last(!holds, event_rank) == 0;
}

std::string to_string(const Constraint& constraint) {
  switch (constraint.kind) {
    case Kind::Real: return "the real numbers" + bounds_text(constraint);
    case Kind::Integer: return "the integers" + bounds_text(constraint);
    case Kind::Simplex: return "the vectors that are not negative and sum to 1";
    case Kind::Ordered: return "the ascending vectors" + bounds_text(constraint);
    case Kind::CorrCholesky: return "the lower Cholesky factors of correlation matrices";
    case Kind::ZeroSum: return "the arrays that sum to 0";
    case Kind::Counts: break;
  }
  return "the vectors of counts that sum to " + bound_text(*constraint.upper);
}

namespace constraints {

Constraint real() { return {}; }
Constraint real_vector() { return {.event_rank = 1}; }
Constraint positive() { return greater_than(0.0); }
Constraint nonnegative() { return {.lower = 0.0}; }
Constraint greater_than(const Array& lower_bound) {
  return {.lower = lower_bound, .excludes_bounds = true};
}
Constraint less_than(const Array& upper_bound) {
  return {.upper = upper_bound, .excludes_bounds = true};
}
Constraint interval(const Array& lower_bound, const Array& upper_bound) {
  return {.lower = lower_bound, .upper = upper_bound};
}
Constraint unit_interval() { return interval(0.0, 1.0); }
Constraint simplex() { return {.kind = Kind::Simplex, .event_rank = 1}; }
Constraint ordered_vector() { return {.kind = Kind::Ordered, .event_rank = 1}; }
Constraint positive_ordered_vector() {
  return {.kind = Kind::Ordered, .lower = 0.0, .excludes_bounds = true, .event_rank = 1};
}
Constraint corr_cholesky() { return {.kind = Kind::CorrCholesky, .event_rank = 2}; }
Constraint zero_sum(int event_dim) {
  if (event_dim < 1)
    fail(ErrorKind::Value, "zero_sum: event_dim must be at least 1, got ", event_dim);
  return {.kind = Kind::ZeroSum, .event_rank = event_dim, .summed_axes = event_dim};
}
Constraint boolean() { return integer_interval(0, 1); }
Constraint nonnegative_integer() { return {.kind = Kind::Integer, .lower = 0}; }
Constraint integer_interval(const Array& lower_bound, const Array& upper_bound) {
  return {.kind = Kind::Integer, .lower = lower_bound, .upper = upper_bound};
}
Constraint multinomial(const Array& total_count) {
  const Array total = total_count.ndim() == 0 ? total_count : expand_dims(total_count, -1);
  return {.kind = Kind::Counts, .upper = total, .event_rank = 1};
}

}  // namespace constraints
}  // namespace frit::distributions
