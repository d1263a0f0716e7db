// A distribution that the user defines.

#include "base/fail.h"
#include "base/shape_math.h"
#include "frit/manipulation.h"
#include "graph/trace.h"
#include "infer/distributions/family.h"
#include "ops/core/operands.h"

namespace frit::distributions {
namespace {

Terms custom_log_density(const Law& law, const Point& x) {
  const Definition& definition = *law.definition;
  const Array& value = definition.support.is_discrete() ? x.whole.value_or(x.value) : x.value;
  const Array log_prob = definition.log_prob(value);
  const Shape events(value.shape().begin(), value.shape().end() - law.event.size());
  if (const Shape each = broadcast_shapes(events, law.batch);
      !ops::broadcasts_to(log_prob.shape(), each) ||
      !ops::broadcasts_to(events, log_prob.shape())) {
    fail(ErrorKind::Value, definition.name,
         ": log_prob must give one number for each event, of shape ", each, ", and gave the shape ",
         log_prob.shape());
  }
  return {{log_prob.astype(law.dtype)}};
}

// An expanded batch takes further samples, which then move to the axes that were stretched.
Array draw_custom(const Law& law, const random::Key& key, const Shape& batch) {
  const Definition& definition = *law.definition;
  if (!definition.sample) fail(ErrorKind::Value, definition.name, ": it defines no way to sample");
  const Shape& own = definition.batch_shape;
  const std::size_t leading = batch.size() - own.size();
  Shape sample_shape(batch.begin(), batch.begin() + leading);
  Dims stretched;
  for (std::size_t axis = 0; axis < own.size(); ++axis) {
    if (own[axis] == batch[leading + axis]) continue;
    stretched.push_back(static_cast<std::int64_t>(axis));
    sample_shape.push_back(batch[leading + axis]);
  }
  Array draws = definition.sample(key, sample_shape);
  if (const Shape shape = concatenated(concatenated(sample_shape, own), law.event);
      draws.shape() != shape) {
    fail(ErrorKind::Value, definition.name, ": sample must give the shape ", shape, ", and gave ",
         draws.shape());
  }
  for (std::size_t i = 0; i < stretched.size(); ++i)
    draws = swapaxes(draws, static_cast<int>(leading + i),
                     static_cast<int>(sample_shape.size() + stretched[i]));
  return reshape(draws, concatenated(batch, law.event));
}

constexpr Family kCustom = {
    .name = "Custom",
    .support = given_support,
    .log_density = custom_log_density,
    .draw = draw_custom,
};

}  // namespace

Distribution Custom(Definition definition) {
  const Shape& event = definition.event_shape;
  if (std::ssize(event) < definition.support.event_rank) {
    fail(ErrorKind::Value, definition.name, ": ", to_string(definition.support),
         " need an event_shape, such as (3,)");
  }
  definition.support.event_rank = static_cast<int>(event.size());
  {
    // A trace shows the shape that the parameters give, and computes nothing.
    graph::Trace trace;
    const DType dtype = definition.support.is_discrete() ? DType::Int64 : DType::Float64;
    const Array one = definition.log_prob(
        Array(trace.parameter({dtype, concatenated(definition.batch_shape, event)})));
    definition.batch_shape = broadcast_shapes(definition.batch_shape, one.shape());
  }
  Law law{.family = &kCustom,
          .batch = definition.batch_shape,
          .event = event,
          .given_support = definition.support};
  law.definition = std::make_shared<const Definition>(std::move(definition));
  return Distribution(std::move(law));
}

}  // namespace frit::distributions
