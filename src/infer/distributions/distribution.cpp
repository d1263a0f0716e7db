#include <algorithm>

#include "base/fail.h"
#include "base/shape_math.h"
#include "frit/creation.h"
#include "frit/elementwise.h"
#include "frit/manipulation.h"
#include "frit/reductions.h"
#include "infer/distributions/family.h"
#include "infer/distributions/large_sizes.h"
#include "infer/distributions/log_space.h"
#include "ops/core/operands.h"

namespace frit::distributions {
namespace {

// The widest float dtype that anything but a plain number has.
struct Precision {
  std::optional<DType> dtype;

  void add(const Array& x) {
    if (is_float(x.dtype()) && !x.weak())
      dtype = promote_types(dtype.value_or(DType::Float32), x.dtype());
  }
  void add(const Law& law) {
    for (const Array& parameter : law.parameters) add(parameter);
    for (const Distribution& part : law.parts) add(part.law());
    for (const Transform& transform : law.transforms) {
      for (const Array& parameter : transform.parameters()) add(parameter);
    }
  }
};

Law in_own_dtype(const Law& law, const Array& value = 0) {
  Precision precision;
  precision.add(law);
  precision.add(value);
  return in_dtype(law, precision.dtype.value_or(DType::Float64));
}

Shape without_last(const Shape& shape, std::size_t count) {
  return {shape.begin(), shape.end() - count};
}

Array value_of(const Term& term) {
  return term.weight ? weighted(*term.weight, term.values) : term.values;
}

// Counts are tested as integers where they can be, since a float may not hold their total.
Array is_in_support(Law law, const Point& point) {
  if (!law.whole_count || !point.whole) return law.family->support(law).check(point.value);
  law.parameters[0] = *law.whole_count;
  return law.family->support(law).check(*point.whole);
}

// The log density of each of the family's own events.
Array each_log_prob(const Law& law, const Point& point, Membership membership) {
  Array total = sum_of(law.family->log_density(law, point), point.value.dtype());
  if (membership == Membership::Unknown) {
    const int rank = static_cast<int>(law.event.size());
    const Array has_nan = sum_last(isnan(point.value), rank) > 0;
    const Array outside = where(has_nan, std::numeric_limits<double>::quiet_NaN(),
                                scalar_like(point.value, -kInfinity));
    total = where(is_in_support(law, point), total, outside);
  }
  return law.mask ? where(*law.mask, total, 0) : total;
}

// The sum of the term as broadcast to `count` elements.
Array total_of(const Term& term, std::int64_t count) {
  const bool shares_weight = term.weight && term.weight->ndim() == 0;
  const Array values = shares_weight ? term.values : value_of(term);
  const Array total = sum(values) * (count / values.size());
  return shares_weight ? weighted(*term.weight, total) : total;
}

Tails own_tails(const Law& law, const Array& value) {
  const Law converted = in_own_dtype(law, value);
  const Tails tails = tails_of(converted, asarray(value, converted.dtype));
  const Shape shape = ops::broadcast_shapes(law.family->name, law.batch, value.shape());
  return {broadcast_to(tails.below, shape), broadcast_to(tails.above, shape)};
}

}  // namespace

Array sum_of(const Terms& terms, DType dtype) {
  Array total(graph::constant(dtype, 0));
  for (const Term& term : terms) total += value_of(term);
  return total;
}

Array log_density_at(const Law& law, const Array& x) {
  return sum_of(law.family->log_density(law, {x}), law.dtype);
}

Law unjoined(Law law) {
  const std::size_t own_rank = law.event.size() - law.joined_rank;
  law.batch = concatenated(law.batch, without_last(law.event, own_rank));
  law.event = drop_leading(law.event, law.joined_rank);
  law.joined_rank = 0;
  return law;
}

Shape joint_shape(const Distribution& distribution, const Array& value) {
  const Shape& event = distribution.event_shape();
  const Shape& shape = value.shape();
  if (shape.size() < event.size() || drop_leading(shape, shape.size() - event.size()) != event) {
    fail(ErrorKind::Value, distribution.name(), ": a value must end with the event's shape ", event,
         ", and this one has the shape ", shape);
  }
  return ops::broadcast_shapes(distribution.name(), distribution.shape(), shape);
}

Array total_log_prob(const Distribution& distribution, const Point& point, Membership membership) {
  const Law law = unjoined(in_dtype(distribution.law(), point.value.dtype()));
  const std::int64_t count =
      element_count(without_last(joint_shape(distribution, point.value), law.event.size()));
  Array total = scalar_like(point.value, 0);
  if (count == 0) return total;
  const SamplersPrecision precision;
  if (law.mask || membership == Membership::Unknown) {
    return total_of({each_log_prob(law, point, membership)}, count);
  }
  for (const Term& term : law.family->log_density(law, point)) total += total_of(term, count);
  return total;
}

bool may_vanish(const Distribution& distribution) {
  const Law& law = distribution.law();
  // A sampler stays inside its parameters' ranges.
  return law.family->vanishing_mass != nullptr && !SamplersPrecision::applies() &&
         std::ranges::any_of(law.parameters, [](const Array& x) { return x.node()->trace != 0; });
}

Factored factored_log_prob(const Distribution& distribution, const Array& value) {
  const Shape shape = joint_shape(distribution, value);
  const Law law = unjoined(in_own_dtype(distribution.law(), value));
  const Point point = point_at(value, law.dtype);
  const Factored edge = law.family->vanishing_mass(law, point);
  const Array vanishes = (edge.factor == 0) & is_in_support(law, point) & law.mask.value_or(true);
  const Shape each = without_last(shape, law.event.size());
  const Array log = where(vanishes, edge.log, each_log_prob(law, point, Membership::Unknown));
  Factored mass{broadcast_to(log, each), broadcast_to(where(vanishes, edge.factor, 1), each)};
  const int rank = distribution.law().joined_rank;
  for (int i = 0; i < rank; ++i) mass.factor = prod(mass.factor, -1);
  return {sum_last(mass.log, rank), mass.factor};
}

void require_tails(const Law& law) {
  if (law.family->tails == nullptr || !law.event.empty() || law.mask) {
    fail(ErrorKind::Value, Distribution(law).name(),
         ": it cannot be truncated or censored, and frit has no distribution function for it. "
         "Only frit's own plain families of one number have one");
  }
}

Tails tails_of(const Law& law, const Array& x) {
  require_tails(law);
  const Constraint support = law.family->support(law);
  const bool is_discrete = support.is_discrete();
  const Tails inside = law.family->tails(law, is_discrete ? floor(x) : x);
  const Array lower = support.lower.value_or(-kInfinity);
  const Array is_before = is_discrete ? x < lower : x <= lower;
  const Array is_after = x >= support.upper.value_or(kInfinity);
  return {where(is_before, -kInfinity, where(is_after, 0, inside.below)),
          where(is_before, 0, where(is_after, -kInfinity, inside.above))};
}

Array draw(const Law& law, const random::Key& key, const Shape& batch) {
  const Shape joined(law.event.begin(), law.event.begin() + law.joined_rank);
  return law.family->draw(unjoined(law), key, concatenated(batch, joined));
}

Distribution::Distribution(Law law) : law_(std::make_shared<const Law>(std::move(law))) {}

std::string_view Distribution::name() const {
  return law_->definition ? std::string_view(law_->definition->name) : law_->family->name;
}
const Shape& Distribution::batch_shape() const { return law_->batch; }
const Shape& Distribution::event_shape() const { return law_->event; }

Shape Distribution::shape(const Shape& sample_shape) const {
  return concatenated(concatenated(sample_shape, law_->batch), law_->event);
}

Constraint Distribution::support() const {
  Constraint support = law_->family->support(unjoined(*law_));
  support.event_rank += law_->joined_rank;
  return support;
}

std::optional<Array> Distribution::parameter(std::string_view name) const {
  for (std::size_t i = 0; i < law_->parameters.size(); ++i) {
    if (law_->family->parameters.at(i).name == name) return law_->parameters[i];
  }
  return std::nullopt;
}

Array Distribution::log_prob(const Array& value) const {
  const Shape shape = joint_shape(*this, value);
  const ops::Composition composition;
  const Law law = unjoined(in_own_dtype(*law_, value));
  const Array each = each_log_prob(law, point_at(value, law.dtype), Membership::Unknown);
  return composition.finish(
      sum_last(broadcast_to(each, without_last(shape, law.event.size())), law_->joined_rank));
}

Array Distribution::sample(const random::Key& key, const Shape& sample_shape) const {
  const Law law = in_own_dtype(*law_);
  Array draws = draw(law, key, concatenated(sample_shape, law.batch));
  if (!law.is_missing) return draws;
  const Shape each =
      concatenated(law.is_missing->shape(), Shape(law.event.size() - law.joined_rank, 1));
  const Array mark =
      is_float(draws.dtype()) ? Array(std::numeric_limits<double>::quiet_NaN()) : Array(-1);
  return where(reshape(*law.is_missing, each), mark, draws);
}

Array Distribution::log_cdf(const Array& value) const { return own_tails(*law_, value).below; }
Array Distribution::log_sf(const Array& value) const { return own_tails(*law_, value).above; }

Distribution Distribution::expand(const Shape& batch_shape) const {
  check_representable({.shape = batch_shape});
  if (!ops::broadcasts_to(law_->batch, batch_shape)) {
    fail(ErrorKind::Value, name(), ": the batch's shape ", law_->batch, " does not broadcast to ",
         batch_shape);
  }
  Law law = *law_;
  law.batch = batch_shape;
  return Distribution(std::move(law));
}

Distribution Distribution::to_event(std::optional<int> rank) const {
  const int batch_rank = static_cast<int>(law_->batch.size());
  const int moved = rank.value_or(batch_rank);
  if (moved < 0 || moved > batch_rank) {
    fail(ErrorKind::Value, name(), ": to_event cannot take ", moved, " axes from a batch of shape ",
         law_->batch);
  }
  Law law = *law_;
  law.event = concatenated(drop_leading(law.batch, batch_rank - moved), law.event);
  law.batch = without_last(law.batch, moved);
  law.joined_rank += moved;
  return Distribution(std::move(law));
}

Distribution Distribution::mask(const Array& mask) const {
  Law law = *law_;
  law.batch = ops::broadcast_shapes(name(), law.batch, mask.shape());
  const Array counts =
      reshape(asarray(mask, DType::Bool), concatenated(mask.shape(), Shape(law.joined_rank, 1)));
  law.mask = law.mask ? *law.mask & counts : counts;
  return Distribution(std::move(law));
}

}  // namespace frit::distributions
