// A hidden Markov model with its states summed out. Its parts are the first state's distribution,
// that of the next state for each state, and that of an observation for each state.

#include "base/fail.h"
#include "base/shape_math.h"
#include "frit/control_flow.h"
#include "frit/creation.h"
#include "frit/elementwise.h"
#include "frit/indexing.h"
#include "frit/manipulation.h"
#include "frit/reductions.h"
#include "infer/distributions/discrete.h"
#include "ops/core/axes.h"

namespace frit::distributions {
namespace {

int emitted_rank(const Law& law) { return static_cast<int>(law.event.size()) - 1; }

// The backward recursion. Probabilities that are only rescaled would lose a state that is unlikely
// now and the only possible one later, so it works in logarithms.
Terms hidden_markov_log_density(const Law& law, const Point& x) {
  const Array each =
      law.parts[2].log_prob(expand_dims(x.whole.value_or(x.value), -1 - emitted_rank(law)));
  const Shape shape = broadcast_shapes(each.shape(), concatenated(law.batch, {1, 1}));
  const Array by_step = moveaxis(broadcast_to(each, shape), -2, 0);
  const auto step_back = [&](const Array& later, const Array& emitted) {
    const Array ahead = log_mean_over_categories(law.parts[1].law(), expand_dims(later, -2), {});
    return std::pair(emitted + ahead, std::tuple());
  };
  const Array earlier = ops::slice_axis(by_step, 0, 0, law.event[0] - 1);
  const Array first = scan(step_back, by_step[-1], earlier, {.reverse = true}).first;
  return {{log_mean_over_categories(law.parts[0].law(), first, {})}};
}

Array draw_hidden_markov(const Law& law, const random::Key& key, const Shape& batch) {
  const random::Key keys = random::split(key, 3);
  const std::int64_t steps = law.event[0];
  const std::int64_t count = law.parts[1].batch_shape().back();
  const auto is_state = [&](const Array& state) {
    return expand_dims(state, -1) == ops::positions(count);
  };
  // Each step draws a successor for every state, and the chain takes that of its own.
  const Array successors =
      draw(law.parts[1].law(), keys[1], concatenated(concatenated({steps}, batch), {count}));
  const auto step = [&](const Array& state, const Array& next) {
    return std::pair(sum(where(is_state(state), next, 0), -1), state);
  };
  const Array states = scan(step, draw(law.parts[0].law(), keys[0], batch), successors).second;
  const Shape options = concatenated(batch, {steps, count});
  const Array is_chosen = reshape(is_state(moveaxis(states, 0, -1)),
                                  concatenated(options, Shape(emitted_rank(law), 1)));
  return sum(where(is_chosen, draw(law.parts[2].law(), keys[2], options), 0),
             -1 - emitted_rank(law));
}

constexpr Family kHiddenMarkov = {
    .name = "HiddenMarkov",
    .support = given_support,
    .log_density = hidden_markov_log_density,
    .draw = draw_hidden_markov,
};

Shape before_last(const Shape& shape, std::size_t count) {
  return {shape.begin(), shape.end() - std::min(count, shape.size())};
}

}  // namespace

Distribution HiddenMarkov(const Distribution& initial, const Distribution& transition,
                          const Distribution& emission, std::int64_t num_steps) {
  const std::optional<std::int64_t> count = category_count(initial.law());
  if (!count || !category_count(transition.law())) {
    fail(ErrorKind::Type,
         "HiddenMarkov: initial and transition must be Categoricals with no mask or to_event");
  }
  const Shape& rows = transition.batch_shape();
  const Shape& emitters = emission.batch_shape();
  if (category_count(transition.law()) != count || rows.empty() || rows.back() != *count ||
      emitters.empty() || emitters.back() != *count) {
    fail(ErrorKind::Value, "HiddenMarkov: there are ", *count,
         " states, so transition must be square of that size and "
         "the batch of emission must end with it. Their batches have the shapes ",
         rows, " and ", emitters);
  }
  const std::int64_t own_steps = emitters.size() < 2 ? 1 : emitters[emitters.size() - 2];
  if (num_steps < 1 || (own_steps != 1 && own_steps != num_steps)) {
    fail(ErrorKind::Value,
         "HiddenMarkov: num_steps must be positive and suit the batch of emission, of shape ",
         emitters, ", got ", num_steps);
  }
  Law law{
      .family = &kHiddenMarkov,
      .batch = broadcast_shapes(initial.batch_shape(),
                                broadcast_shapes(before_last(rows, 1), before_last(emitters, 2))),
      .event = concatenated({num_steps}, emission.event_shape()),
      .parts = {initial, transition, emission},
      .given_support = support_of_any(emission)};
  ++law.given_support.event_rank;
  return Distribution(std::move(law));
}

}  // namespace frit::distributions
