// The discrete distributions. Most come in two forms, by probabilities and by logits, which share
// their formulas. A mass of large counts is one Term, since its parts nearly cancel.

#include "infer/distributions/discrete.h"

#include "base/fail.h"
#include "base/shape_math.h"
#include "frit/elementwise.h"
#include "frit/indexing.h"
#include "frit/manipulation.h"
#include "frit/reductions.h"
#include "frit/special.h"
#include "graph/node.h"
#include "infer/distributions/large_sizes.h"
#include "infer/distributions/log_space.h"
#include "ops/core/axes.h"
#include "random/integers.h"

namespace frit::distributions {
namespace {

using random::Key;
using special::gammaln;
using special::log_beta_kernel;
using special::log_gamma_kernel;

constexpr Parameter kTrials = {"total_count", Rule::Count};
constexpr Parameter kProbs = {"probs", Rule::Probability};
constexpr Parameter kLogits = {"logits"};
constexpr Parameter kCategoryProbs = {"probs", Rule::NonNegative, 1};
constexpr Parameter kCategoryLogits = {"logits", Rule::Anything, 1};

// In every family here, the last parameter is the one that has two forms.
bool is_logarithmic(const Law& law) {
  return law.family->parameters.at(law.parameters.size() - 1).name.starts_with("log");
}

// The form by logarithms, which never reach the ends of the range.
constexpr Family with_last(Family family, std::size_t position, Parameter parameter) {
  family.parameters.at(position) = parameter;
  family.vanishing_mass = nullptr;
  return family;
}

Share by_probability(const Array& p) { return {p, 1 - p, log(p), log1p(-p)}; }

Share by_logit(const Array& x) {
  return {special::expit(x), special::expit(-x), -softplus(-x), -softplus(x)};
}

// The chances of a success and of a failure.
Share chances(const Law& law) {
  return (is_logarithmic(law) ? by_logit : by_probability)(law.parameters.back());
}

Array whole_trials(const Law& law) {
  return law.whole_count ? *law.whole_count : law[0].astype(DType::Int64);
}

// p^k, of which only a p of 0 goes into the factor.
Factored factored_power(const Array& p, const Array& log_p, const Array& k) {
  return {weighted(k, where(p == 0, 0, log_p)), power(where(p == 0, p, 1), k)};
}

Constraint on_counts(const Law& /*law*/) { return constraints::nonnegative_integer(); }

constexpr Family kBernoulli = {
    .name = "Bernoulli",
    .parameters = {kProbs},
    .support = [](const Law&) { return constraints::boolean(); },
    .log_density =
        [](const Law& law, const Point& x) {
          if (is_logarithmic(law)) return Terms{{softplus((1 - (2 * x.value)) * law[0]), -1}};
          return Terms{{where(x.value == 1, log(law[0]), log1p(-law[0]))}};
        },
    .draw =
        [](const Law& law, const Key& key, const Shape& batch) {
          const Share p = chances(law);
          return random::bernoulli_between(key, p.value, p.complement, batch).astype(DType::Int64);
        },
    .vanishing_mass =
        [](const Law& law, const Point& x) {
          return Factored{scalar_like(x.value, 0), where(x.value == 1, law[0], 1 - law[0])};
        },
};
constexpr Family kBernoulliLogits = with_last(kBernoulli, 0, kLogits);

Array log_choices(const Array& n, const Array& k, const Array& failures) {
  return -log1p(n) - special::betaln(k + 1, failures + 1);
}

constexpr Family kBinomial = {
    .name = "Binomial",
    .parameters = {kTrials, kProbs},
    .support = [](const Law& law) { return constraints::integer_interval(0, law[0]); },
    .log_density =
        [](const Law& law, const Point& x) {
          const Share p = chances(law);
          const Array& k = x.value;
          const Array failures = law.whole_count && x.whole
                                     ? (*law.whole_count - *x.whole).astype(law.dtype)
                                     : law[0] - k;
          const Array plain = log_choices(law[0], k, failures) + weighted(k, p.log) +
                              weighted(failures, p.log_complement);
          return unless_large({k, failures}, {{plain}}, [&] {
            return log_beta_kernel(k, failures, p) + log(law[0] / k / failures);
          });
        },
    .draw =
        [](const Law& law, const Key& key, const Shape& batch) {
          const Array n = whole_trials(law);
          if (!is_logarithmic(law)) return random::binomial(key, n, law[1], batch);
          // Only the rarer outcome's probability keeps its digits.
          const Array rarer = random::binomial(key, n, special::expit(-abs(law[1])), batch);
          return where(law[1] > 0, n - rarer, rarer);
        },
    .tails = [](const Law& law,
                const Array& k) { return beta_tails(law[0] - k, k + 1, chances(law).swapped()); },
    .vanishing_mass =
        [](const Law& law, const Point& x) {
          const Share p = chances(law);
          const Array failures = law[0] - x.value;
          const Factored won = factored_power(p.value, p.log, x.value);
          const Factored lost = factored_power(p.complement, p.log_complement, failures);
          return Factored{log_choices(law[0], x.value, failures) + won.log + lost.log,
                          won.factor * lost.factor};
        },
};
constexpr Family kBinomialLogits = with_last(kBinomial, 1, kLogits);

Array rate_of(const Law& law) { return is_logarithmic(law) ? exp(law[0]) : law[0]; }
Array log_rate_of(const Law& law) { return is_logarithmic(law) ? law[0] : log(law[0]); }

constexpr Family kPoisson = {
    .name = "Poisson",
    .parameters = {{{"rate", Rule::NonNegative}}},
    .support = on_counts,
    .log_density =
        [](const Law& law, const Point& x) {
          const Array& k = x.value;
          const Array rate = rate_of(law);
          const Array log_rate = log_rate_of(law);
          return unless_large({k}, {{weighted(k, log_rate) - gammaln(k + 1) - rate}},
                              [&] { return log_gamma_kernel(k, rate, log_rate) - log(k); });
        },
    .draw = [](const Law& law, const Key& key,
               const Shape& batch) { return random::poisson(key, rate_of(law), batch); },
    .tails =
        [](const Law& law, const Array& k) {
          return gamma_tails(k + 1, rate_of(law), log_rate_of(law)).swapped();
        },
    .vanishing_mass =
        [](const Law& law, const Point& x) {
          return Factored{-gammaln(x.value + 1) - law[0],
                          factored_power(law[0], log(law[0]), x.value).factor};
        },
};
constexpr Family kPoissonLogRate = with_last(kPoisson, 0, {"log_rate"});

// In how many orders `k` successes can come before failure number `size`, as a logarithm.
Array log_orders(const Array& size, const Array& k) {
  return log_gamma_ratio(size, k) - gammaln(k + 1);
}

Terms waiting_mass(const Array& size, const Share& p, const Array& k) {
  const Array plain = log_orders(size, k) + weighted(k, p.log) + (size * p.log_complement);
  return unless_large({k}, {{plain}}, [&] { return log_beta_kernel(k, size, p) - log(k); });
}

Factored vanishing_wait(const Array& size, const Share& p, const Array& k) {
  return {log_orders(size, k) + (size * p.log_complement),
          factored_power(p.value, p.log, k).factor};
}

Array draw_waiting(const Array& size, const Share& p, const Key& key, const Shape& batch) {
  const Key keys = random::split(key);
  const Array odds = exp(p.log - p.log_complement);
  return random::poisson(keys[1], odds * random::gamma(keys[0], size, batch, size.dtype()));
}

constexpr Family kNegativeBinomial = {
    .name = "NegativeBinomial",
    .parameters = {{{"total_count", Rule::Positive}, kProbs}},
    .support = on_counts,
    .log_density = [](const Law& law,
                      const Point& x) { return waiting_mass(law[0], chances(law), x.value); },
    .draw = [](const Law& law, const Key& key,
               const Shape& batch) { return draw_waiting(law[0], chances(law), key, batch); },
    .tails = [](const Law& law,
                const Array& k) { return beta_tails(law[0], k + 1, chances(law).swapped()); },
    .vanishing_mass = [](const Law& law,
                         const Point& x) { return vanishing_wait(law[0], chances(law), x.value); },
};
constexpr Family kNegativeBinomialLogits = with_last(kNegativeBinomial, 1, kLogits);

// No logit comes between, since at a mean of 0 that is infinite and has no derivative.
Share by_mean(const Law& law) {
  const Array is_rare = law[0] < law[1];
  const Array lesser = where(is_rare, law[0], law[1]);
  const Array greater = where(is_rare, law[1], law[0]);
  const Array log_likelier = -log1p(lesser / greater);
  const Array log_rarer = log(lesser) - log(greater) + log_likelier;
  const Array total = law[0] + law[1];
  return {law[0] / total, law[1] / total, where(is_rare, log_rarer, log_likelier),
          where(is_rare, log_likelier, log_rarer)};
}

constexpr Family kNegativeBinomial2 = {
    .name = "NegativeBinomial2",
    .parameters = {{{"mean", Rule::NonNegative}, {"concentration", Rule::Positive}}},
    .support = on_counts,
    .log_density = [](const Law& law,
                      const Point& x) { return waiting_mass(law[1], by_mean(law), x.value); },
    .draw =
        [](const Law& law, const Key& key, const Shape& batch) {
          return draw_waiting(law[1], by_logit(log(law[0] / law[1])), key, batch);
        },
    .tails = [](const Law& law,
                const Array& k) { return beta_tails(law[1], k + 1, by_mean(law).swapped()); },
    .vanishing_mass = [](const Law& law,
                         const Point& x) { return vanishing_wait(law[1], by_mean(law), x.value); },
};

Array shares(const Law& law) {
  const Array& given = law.parameters.back();
  return is_logarithmic(law) ? special::softmax(given, -1) : given / sum(given, -1, true);
}

Array log_shares(const Law& law) {
  const Array& given = law.parameters.back();
  return is_logarithmic(law) ? special::log_softmax(given, -1)
                             : log(given) - log(sum(given, -1, true));
}

constexpr Family kCategorical = {
    .name = "Categorical",
    .parameters = {kCategoryProbs},
    .support =
        [](const Law& law) { return constraints::integer_interval(0, law[0].shape().back() - 1); },
    .log_density = [](const Law& law,
                      const Point& x) { return Terms{{at_category(log_shares(law), x)}}; },
    .draw = [](const Law& law, const Key& key,
               const Shape& batch) { return random::categorical(key, log_shares(law), -1, batch); },
    .vanishing_mass =
        [](const Law& law, const Point& x) {
          return Factored{scalar_like(x.value, 0), at_category(shares(law), x)};
        },
};
constexpr Family kCategoricalLogits = with_last(kCategorical, 0, kCategoryLogits);

// k log(k) - k - log(k!)
Array log_peak_mass(const Array& k) {
  return where(k == 0, 0, special::log_gamma_peak(k) - log(k));
}

constexpr Family kMultinomial = {
    .name = "Multinomial",
    .parameters = {kTrials, kCategoryProbs},
    .support = [](const Law& law) { return constraints::multinomial(law[0]); },
    .log_density =
        [](const Law& law, const Point& x) {
          const Array& k = x.value;
          const Array log_p = log_shares(law);
          const Array plain = gammaln(law[0] + 1) + sum_last(weighted(k, log_p) - gammaln(k + 1));
          return unless_large({law[0]}, {{plain}}, [&] {
            const Array n = expand_dims(law[0], -1);
            const Array misfit = special::deviance(k, k - (n * shares(law)), log(k / n) - log_p);
            return (sum_last(log_peak_mass(k)) - log_peak_mass(law[0])) - sum_last(misfit);
          });
        },
    .draw =
        [](const Law& law, const Key& key, const Shape& batch) {
          return random::multinomial(key, whole_trials(law), exp(log_shares(law)),
                                     concatenated(batch, law.event));
        },
    .vanishing_mass =
        [](const Law& law, const Point& x) {
          const Factored each = factored_power(shares(law), log_shares(law), x.value);
          return Factored{gammaln(law[0] + 1) + sum_last(each.log - gammaln(x.value + 1)),
                          prod(each.factor, -1)};
        },
};
constexpr Family kMultinomialLogits = with_last(kMultinomial, 1, kCategoryLogits);

Distribution make(const Family& family, std::vector<Array> parameters) {
  return Distribution(make_law(family, std::move(parameters)));
}

Law over_categories(const Family& family, std::vector<Array> parameters) {
  Law law = make_law(family, std::move(parameters));
  Array& given = law.parameters.back();
  if (given.shape().back() == 0) fail(ErrorKind::Value, family.name, ": there is no category");
  if (given.node()->trace == 0) {
    const Array is_possible = is_logarithmic(law) ? given > -kInfinity : given > 0;
    require(family.name, "some category", "be possible", given, any(is_possible, -1));
  }
  return law;
}

Distribution make_multinomial(const Family& family, const Array& total_count, const Array& given) {
  Law law = over_categories(family, {total_count, given});
  law.event = {given.shape().back()};
  return Distribution(std::move(law));
}

}  // namespace

Array at_category(const Array& each, const Point& x) {
  const Array chosen = x.whole ? *x.whole : x.value.astype(DType::Int64);
  if (each.ndim() == 1) return take(each, chosen, 0, TakeMode::Clip);
  return sum_last(where(expand_dims(chosen, -1) == ops::positions(each.shape().back()), each, 0));
}

std::optional<std::int64_t> category_count(const Law& law) {
  if (law.family->name != kCategorical.name || !law.event.empty() || law.mask) return std::nullopt;
  return law[0].shape().back();
}

Array log_mean_over_categories(const Law& law, const Array& log_values,
                               const std::optional<Array>& factors) {
  if (is_logarithmic(law))
    return special::logsumexp(log_shares(law) + log_values, -1, false, factors);
  // As a weight, a probability of 0 keeps the derivative that its logarithm would lose.
  return special::logsumexp(log_values, -1, false, factors ? shares(law) * *factors : shares(law));
}

Distribution Bernoulli(const Array& probs) { return make(kBernoulli, {probs}); }
Distribution BernoulliLogits(const Array& logits) { return make(kBernoulliLogits, {logits}); }
Distribution Binomial(const Array& total_count, const Array& probs) {
  return make(kBinomial, {total_count, probs});
}
Distribution BinomialLogits(const Array& total_count, const Array& logits) {
  return make(kBinomialLogits, {total_count, logits});
}
Distribution Poisson(const Array& rate) { return make(kPoisson, {rate}); }
Distribution PoissonLogRate(const Array& log_rate) { return make(kPoissonLogRate, {log_rate}); }
Distribution NegativeBinomial(const Array& total_count, const Array& probs) {
  Law law = make_law(kNegativeBinomial, {total_count, probs});
  law.parameters[1] = require(kNegativeBinomial.name, "probs", "be below 1", law[1], !(probs >= 1));
  return Distribution(std::move(law));
}
Distribution NegativeBinomialLogits(const Array& total_count, const Array& logits) {
  return make(kNegativeBinomialLogits, {total_count, logits});
}
Distribution NegativeBinomial2(const Array& mean, const Array& concentration) {
  return make(kNegativeBinomial2, {mean, concentration});
}

Distribution Categorical(const Array& probs) {
  return Distribution(over_categories(kCategorical, {probs}));
}
Distribution CategoricalLogits(const Array& logits) {
  return Distribution(over_categories(kCategoricalLogits, {logits}));
}
Distribution Multinomial(const Array& total_count, const Array& probs) {
  return make_multinomial(kMultinomial, total_count, probs);
}
Distribution MultinomialLogits(const Array& total_count, const Array& logits) {
  return make_multinomial(kMultinomialLogits, total_count, logits);
}

}  // namespace frit::distributions
