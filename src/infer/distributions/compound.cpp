// Distributions of one number that are made from another one.

#include "base/fail.h"
#include "frit/elementwise.h"
#include "frit/indexing.h"
#include "frit/manipulation.h"
#include "frit/special.h"
#include "infer/distributions/log_space.h"
#include "infer/distributions/truncated.h"

namespace frit::distributions {
namespace {

using random::Key;

constexpr Family kBetaBinomial = {
    .name = "BetaBinomial",
    .parameters = {{{"total_count", Rule::Count},
                    {"concentration1", Rule::Positive},
                    {"concentration0", Rule::Positive}}},
    .support = [](const Law& law) { return constraints::integer_interval(0, law[0]); },
    .log_density =
        [](const Law& law, const Point& x) {
          const Array& k = x.value;
          const Array failures = law[0] - k;
          return Terms{{log_gamma_ratio(law[1], k) + log_gamma_ratio(law[2], failures)},
                       {log_gamma_ratio(law[1] + law[2], law[0]), -1},
                       {log1p(law[0]) + special::betaln(k + 1, failures + 1), -1}};
        },
    .draw =
        [](const Law& law, const Key& key, const Shape& batch) {
          const Key keys = random::split(key);
          return random::binomial(keys[1], law.whole_count.value_or(law[0].astype(DType::Int64)),
                                  random::beta(keys[0], law[1], law[2], batch, law.dtype), batch);
        },
};

bool has_logits(const Law& law) { return law.family->parameters[0].name == "gate_logits"; }

constexpr Family kZeroInflated = {
    .name = "ZeroInflatedDistribution",
    .parameters = {{{"gate", Rule::Probability}}},
    .support = given_support,
    .log_density =
        [](const Law& law, const Point& x) {
          const Array log_open = has_logits(law) ? -softplus(law[0]) : log1p(-law[0]);
          const Array of_base = law.parts[0].log_prob(x.whole.value_or(x.value));
          if (has_logits(law))
            return Terms{{log_open + where(x.value == 0, logaddexp(law[0], of_base), of_base)}};
          // As a sum, the mass at 0 keeps its slope at a gate of 0 or 1.
          const Array at_zero = law[0] + ((1 - law[0]) * exp(of_base));
          const Array has_underflowed = (at_zero < 1e-30) & (law[0] == 0);
          return Terms{
              {where((x.value == 0) & !has_underflowed, log(at_zero), log_open + of_base)}};
        },
    .draw =
        [](const Law& law, const Key& key, const Shape& batch) {
          const Key keys = random::split(key);
          const Array gate = has_logits(law) ? special::expit(law[0]) : law[0];
          return where(random::bernoulli(keys[0], gate, batch), 0,
                       draw(base_of(law), keys[1], batch));
        },
    .parts_share_batch = true,
};

constexpr Family kZeroInflatedLogits = [] {
  Family family = kZeroInflated;
  family.parameters[0] = {"gate_logits", Rule::Finite};
  return family;
}();

constexpr Family kCensored = {
    .name = "Censored",
    .parameters = {{{"low"}, {"high"}}},
    .support = given_support,
    .log_density =
        [](const Law& law, const Point& x) {
          const Law& base = base_of(law);
          Array total = law.parts[0].log_prob(x.whole.value_or(x.value));
          if (!is_absent(law[0]))
            total = where(x.value <= law[0], tails_of(base, law[0]).below, total);
          if (is_absent(law[1])) return Terms{{total}};
          const Array before = law.given_support.is_discrete() ? law[1] - 1 : law[1];
          return Terms{{where(x.value >= law[1], tails_of(base, before).above, total)}};
        },
    .draw =
        [](const Law& law, const Key& key, const Shape& batch) {
          const Array x = draw(base_of(law), key, batch);
          return where(x < law[0], law[0].astype(x.dtype()),
                       where(x > law[1], law[1].astype(x.dtype()), x));
        },
    .has_atoms = true,
    .parts_share_batch = true,
};

Law around(const Family& family, const Distribution& base, std::vector<Array> parameters) {
  Law law = make_law(family, std::move(parameters));
  law.batch = broadcast_shapes(law.batch, base.batch_shape());
  law.parts = {base};
  law.given_support = base.support();
  return law;
}

Distribution zero_inflated(const Family& family, const Distribution& base, const Array& gate) {
  if (!base.support().is_discrete() || !base.event_shape().empty() || base.law().mask) {
    fail(ErrorKind::Value, family.name,
         ": the base must be a plain distribution of one count, and is a ", base.name());
  }
  Law law = around(family, base, {gate});
  if (auto& lower = law.given_support.lower) lower = minimum(*lower, 0);
  return Distribution(std::move(law));
}

}  // namespace

Distribution BetaBinomial(const Array& concentration1, const Array& concentration0,
                          const Array& total_count) {
  return Distribution(make_law(kBetaBinomial, {total_count, concentration1, concentration0}));
}

Distribution ZeroInflatedDistribution(const Distribution& base, const Array& gate) {
  return zero_inflated(kZeroInflated, base, gate);
}

Distribution ZeroInflatedLogits(const Distribution& base, const Array& gate_logits) {
  return zero_inflated(kZeroInflatedLogits, base, gate_logits);
}

Distribution Censored(const Distribution& base, const std::optional<Array>& low,
                      const std::optional<Array>& high) {
  require_tails(base.law());
  Law law = around(kCensored, base, {low.value_or(-kInfinity), high.value_or(kInfinity)});
  Constraint& support = law.given_support;
  for (Array& bound : law.parameters) {
    if (support.is_discrete() && is_float(bound.dtype()))
      bound = require(kCensored.name, "a count's bounds", "be whole", bound, bound == floor(bound));
  }
  if (low && high)
    law.parameters[1] = require(kCensored.name, "high", "be above low", law[1], *low < *high);
  for (std::optional<Array>* end : {&support.lower, &support.upper}) {
    if (*end && low) *end = maximum(**end, *low);
    if (*end && high) *end = minimum(**end, *high);
  }
  if (!support.lower) support.lower = low;
  if (!support.upper) support.upper = high;
  support.excludes_bounds = support.excludes_bounds && !low && !high;
  return Distribution(std::move(law));
}

}  // namespace frit::distributions
