// The image of a distribution under transforms.

#include <ranges>

#include "base/fail.h"
#include "base/shape_math.h"
#include "frit/creation.h"
#include "frit/elementwise.h"
#include "frit/manipulation.h"
#include "frit/reductions.h"
#include "graph/node.h"
#include "infer/distributions/family.h"
#include "infer/distributions/log_space.h"

namespace frit::distributions {
namespace {

Terms transformed_log_density(const Law& law, const Point& point) {
  const Shape& shape = point.value.shape();
  const Shape batch =
      broadcast_shapes(law.batch, Shape(shape.begin(), shape.end() - law.event.size()));
  const auto per_event = [&](const Array& x) {
    return sum_last(x, x.ndim() - static_cast<int>(batch.size())).astype(law.dtype);
  };
  Array x = broadcast_to(point.value, concatenated(batch, law.event));
  Terms terms;
  for (const Transform& transform : law.transforms | std::views::reverse) {
    x = transform.inv(x);
    terms.push_back({per_event(transform.log_abs_det_jacobian(x)), -1});
  }
  terms.push_back({per_event(law.parts[0].log_prob(x))});
  return terms;
}

constexpr Family kTransformed = {
    .name = "TransformedDistribution",
    .support = given_support,
    .log_density = transformed_log_density,
    .draw =
        [](const Law& law, const random::Key& key, const Shape& batch) {
          Array x = draw(law.parts[0].law(), key, batch);
          for (const Transform& transform : law.transforms) x = transform(x);
          return x.astype(law.dtype);
        },
};

std::optional<Array> unless_infinite(const Array& bound) {
  if (bound.node()->trace == 0 && all(isinf(bound)).item<bool>()) return std::nullopt;
  return bound;
}

Constraint image_of(const Constraint& set, const Transform& transform) {
  using Kind = Constraint::Kind;
  const bool is_power = transform.kind() == Transform::Kind::Power;
  if (set.kind == Kind::Real && !set.lower && !set.upper && !is_power) return transform.codomain();
  if (set.kind != Kind::Real || transform.codomain().kind != Kind::Real ||
      (is_power && !set.lower)) {
    fail(ErrorKind::Value, kTransformed.name, ": a map onto ", to_string(transform.codomain()),
         " cannot be applied to ", to_string(set));
  }
  Array lower = set.lower.value_or(-kInfinity);
  if (is_power)
    lower = require(kTransformed.name, "the base of a power", "not be negative", lower, lower >= 0);
  // A map of single numbers is monotonic.
  const Array first = transform(lower);
  const Array last = transform(set.upper.value_or(kInfinity));
  return {.lower = unless_infinite(minimum(first, last)),
          .upper = unless_infinite(maximum(first, last))};
}

}  // namespace

Distribution TransformedDistribution(const Distribution& base,
                                     const std::vector<Transform>& transforms) {
  if (base.support().is_discrete() || base.law().family->has_atoms) {
    fail(ErrorKind::Value, kTransformed.name, ": the base must be continuous, and is a ",
         base.name());
  }
  Law law{.family = &kTransformed,
          .parts = {base},
          .given_support = base.support(),
          .transforms = transforms};
  Distribution& wide = law.parts[0];
  Shape shape = base.shape();
  auto batch_rank = std::ssize(base.batch_shape());
  for (const Transform& transform : transforms) {
    const Shape image = transform(zeros(shape)).shape();
    if (const Shape needed = transform.inverse_shape(image); needed != shape) {
      const std::size_t event_rank = base.event_shape().size();
      if (shape != wide.shape() ||
          drop_leading(needed, needed.size() - event_rank) != base.event_shape()) {
        fail(ErrorKind::Value, kTransformed.name,
             ": a transform's parameters have more elements than its argument, of shape ", shape,
             ". Expand the base");
      }
      wide = base.expand({needed.begin(), needed.end() - event_rank});
      batch_rank += std::ssize(needed) - std::ssize(shape);
      shape = needed;
    }
    batch_rank = std::min(batch_rank, std::ssize(shape) - transform.domain_rank());
    law.given_support = image_of(law.given_support, transform);
    shape = image;
  }
  // A transform of vectors takes the base's last axes into the event.
  wide = wide.to_event(static_cast<int>(std::ssize(wide.batch_shape()) - batch_rank));
  law.batch = {shape.begin(), shape.begin() + batch_rank};
  law.event = drop_leading(shape, batch_rank);
  law.given_support.event_rank = static_cast<int>(law.event.size());
  return Distribution(std::move(law));
}

}  // namespace frit::distributions
