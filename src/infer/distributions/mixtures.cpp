// Mixtures, and the flat prior. A mixture's first part picks among the others.

#include <algorithm>
#include <ranges>

#include "base/fail.h"
#include "base/shape_math.h"
#include "frit/elementwise.h"
#include "frit/indexing.h"
#include "frit/manipulation.h"
#include "frit/reductions.h"
#include "infer/distributions/discrete.h"
#include "infer/distributions/log_space.h"
#include "ops/core/axes.h"
#include "ops/core/operands.h"

namespace frit::distributions {
namespace {

using random::Key;

int event_rank(const Law& law) { return static_cast<int>(law.event.size()); }

// `masses` have the components along their last axis.
Terms mixed(const Law& law, const Factored& masses) {
  const bool has_factors = std::ranges::any_of(law.parts | std::views::drop(1), may_vanish);
  return {{log_mean_over_categories(law.parts[0].law(), masses.log,
                                    has_factors ? std::optional(masses.factor) : std::nullopt)}};
}

Factored mass_of(const Distribution& component, const Array& x) {
  if (may_vanish(component)) return factored_log_prob(component, x);
  const Array log_prob = component.log_prob(x);
  return {log_prob, scalar_like(log_prob, 1)};
}

Array as_given(const Point& x) { return x.whole.value_or(x.value); }

// `draws` has the components along the axis between the batch and the event.
Array picked(const Law& law, const Key& key, const Shape& batch, const Array& draws) {
  const int axis = static_cast<int>(batch.size());
  const Array choices = reshape(draw(law.parts[0].law(), key, batch),
                                concatenated(batch, Shape(1 + event_rank(law), 1)));
  const Array is_chosen = choices == ops::positions(draws.shape()[axis], event_rank(law));
  return sum(where(is_chosen, draws, 0), axis);
}

constexpr Family kMixtureSameFamily = {
    .name = "MixtureSameFamily",
    .support = given_support,
    .log_density =
        [](const Law& law, const Point& x) {
          return mixed(law, mass_of(law.parts[1], expand_dims(as_given(x), -1 - event_rank(law))));
        },
    .draw =
        [](const Law& law, const Key& key, const Shape& batch) {
          const Key keys = random::split(key);
          const Law& components = law.parts[1].law();
          return picked(law, keys[0], batch,
                        draw(components, keys[1], concatenated(batch, {components.batch.back()})));
        },
};

constexpr Family kMixtureGeneral = {
    .name = "MixtureGeneral",
    .support = given_support,
    .log_density =
        [](const Law& law, const Point& x) {
          std::vector<Array> logs;
          std::vector<Array> factors;
          for (const Distribution& component : law.parts | std::views::drop(1)) {
            const Factored mass = mass_of(component, as_given(x));
            logs.push_back(mass.log);
            factors.push_back(mass.factor);
          }
          return mixed(law,
                       {stack(broadcast_arrays(logs), -1), stack(broadcast_arrays(factors), -1)});
        },
    .draw =
        [](const Law& law, const Key& key, const Shape& batch) {
          const Key keys = random::split(key, std::ssize(law.parts));
          std::vector<Array> draws;
          for (std::int64_t i = 1; i < std::ssize(law.parts); ++i) {
            draws.push_back(draw(law.parts[i].law(), keys[i], batch));
          }
          return picked(law, keys[0], batch, stack(draws, static_cast<int>(batch.size())));
        },
};

constexpr Family kImproperUniform = {
    .name = "ImproperUniform",
    .support = given_support,
    .log_density = [](const Law&, const Point&) { return Terms{}; },
    .draw = [](const Law&, const Key&, const Shape&) -> Array {
      fail(ErrorKind::Value,
           "ImproperUniform: a flat prior has no total mass, so it cannot be "
           "sampled. Use a proper distribution");
    },
};

Law mixture_law(const Family& family, const Distribution& mixing, std::int64_t count) {
  const std::optional<std::int64_t> categories = category_count(mixing.law());
  if (!categories) {
    fail(ErrorKind::Type, family.name,
         ": the mixing distribution must be a Categorical with no mask or to_event, and this is a ",
         mixing.name());
  }
  if (*categories != count) {
    fail(ErrorKind::Value, family.name, ": the mixing distribution has ", *categories,
         " categories, and there are ", count, " components");
  }
  return {.family = &family, .batch = mixing.batch_shape(), .parts = {mixing}};
}

// Components may differ in their totals, so vectors of counts become any counts up to the total.
Constraint support_as_part(const Distribution& component) {
  Constraint support = component.support();
  if (support.kind != Constraint::Kind::Counts) return support;
  support.kind = Constraint::Kind::Integer;
  support.lower = 0;
  return support;
}

// A mass cannot be added to a density.
void require_no_atoms(const Distribution& component) {
  if (!component.law().family->has_atoms || component.support().is_discrete()) return;
  fail(ErrorKind::Value, "Mixture: a continuous component cannot be ", component.name());
}

// The least set of the same kind that holds both.
Constraint hull(Constraint first, const Constraint& second) {
  if (first.kind != second.kind || first.summed_axes != second.summed_axes) {
    fail(ErrorKind::Value, "MixtureGeneral: one component is over ", to_string(first),
         ", and another over ", to_string(second));
  }
  using Bound = std::optional<Array>;
  first.lower = first.lower && second.lower ? Bound(minimum(*first.lower, *second.lower)) : Bound();
  first.upper = first.upper && second.upper ? Bound(maximum(*first.upper, *second.upper)) : Bound();
  first.excludes_bounds = first.excludes_bounds && second.excludes_bounds;
  return first;
}

}  // namespace

Constraint support_of_any(const Distribution& components) {
  Constraint support = support_as_part(components);
  const int axis = -1 - event_rank(components.law());
  if (support.lower && support.lower->ndim() >= -axis) support.lower = min(*support.lower, axis);
  if (support.upper && support.upper->ndim() >= -axis) support.upper = max(*support.upper, axis);
  return support;
}

Distribution MixtureSameFamily(const Distribution& mixing, const Distribution& components) {
  const Shape& batch = components.batch_shape();
  if (batch.empty()) {
    fail(ErrorKind::Value,
         "MixtureSameFamily: the components must be the last axis of a batch, and there is none");
  }
  Law law = mixture_law(kMixtureSameFamily, mixing, batch.back());
  law.batch =
      ops::broadcast_shapes(law.family->name, law.batch, Shape(batch.begin(), batch.end() - 1));
  law.event = components.event_shape();
  require_no_atoms(components);
  law.parts.push_back(components);
  law.given_support = support_of_any(components);
  return Distribution(std::move(law));
}

Distribution MixtureGeneral(const Distribution& mixing,
                            const std::vector<Distribution>& components) {
  Law law = mixture_law(kMixtureGeneral, mixing, std::ssize(components));
  law.event = components[0].event_shape();
  law.given_support = support_as_part(components[0]);
  for (const Distribution& component : components) {
    if (component.event_shape() != law.event) {
      fail(ErrorKind::Value, "MixtureGeneral: one component's events have the shape ", law.event,
           ", and another's ", component.event_shape());
    }
    law.batch = ops::broadcast_shapes(law.family->name, law.batch, component.batch_shape());
    law.given_support = hull(law.given_support, support_as_part(component));
    require_no_atoms(component);
    law.parts.push_back(component);
  }
  return Distribution(std::move(law));
}

Distribution ImproperUniform(const Constraint& support, const Shape& batch_shape,
                             const Shape& event_shape) {
  check_representable({.shape = concatenated(batch_shape, event_shape)});
  Law law{.family = &kImproperUniform,
          .batch = batch_shape,
          .event = event_shape,
          .given_support = support};
  if (event_rank(law) < support.event_rank) {
    fail(ErrorKind::Value, "ImproperUniform: ", to_string(support),
         " need an event_shape, such as (3,)");
  }
  law.given_support.event_rank = event_rank(law);
  for (const std::optional<Array>& bound : {support.lower, support.upper}) {
    if (!bound || bound->ndim() <= event_rank(law)) continue;
    const Shape& shape = bound->shape();
    law.batch = ops::broadcast_shapes(law.family->name, law.batch,
                                      Shape(shape.begin(), shape.end() - event_rank(law)));
  }
  return Distribution(std::move(law));
}

}  // namespace frit::distributions
