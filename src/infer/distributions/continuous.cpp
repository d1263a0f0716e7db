// The continuous distributions of one number.

#include <numbers>

#include "frit/elementwise.h"
#include "frit/special.h"
#include "infer/distributions/family.h"
#include "infer/distributions/large_sizes.h"
#include "infer/distributions/log_space.h"

namespace frit::distributions {
namespace {

using random::Key;
using special::gammaln;
using special::log_beta_kernel;
using special::log_gamma_kernel;
using std::numbers::ln2;

constexpr Parameter kLoc = {"loc", Rule::Finite};
constexpr Parameter kScale = {"scale", Rule::Positive};
constexpr Parameter kRate = {"rate", Rule::Positive};
constexpr Parameter kConcentration = {"concentration", Rule::Positive};

Constraint on_reals(const Law& /*law*/) { return constraints::real(); }
Constraint on_positives(const Law& /*law*/) { return constraints::positive(); }
Constraint from_zero(const Law& /*law*/) { return constraints::nonnegative(); }

// For a law whose last two parameters are loc and scale. A scale that the events share is
// inverted once.
Array standardized(const Law& law, const Array& x) {
  return (x - law.parameters.end()[-2]) * (1 / law.parameters.back());
}

Array shifted_and_scaled(const Law& law, const Array& z) {
  return law.parameters.end()[-2] + (law.parameters.back() * z);
}

// The log density: weight * shape - log(scale) + constant.
Terms scaled_terms(const Law& law, const Array& weight, const Array& shape, const Array& constant) {
  return {{shape, weight}, {log(law.parameters.back()), -1}, {constant.astype(law.dtype)}};
}

constexpr Family kNormal = {
    .name = "Normal",
    .parameters = {kLoc, kScale},
    .support = on_reals,
    .log_density =
        [](const Law& law, const Point& x) {
          return scaled_terms(law, -0.5, square(standardized(law, x.value)), -kLogRootTwoPi);
        },
    .draw =
        [](const Law& law, const Key& key, const Shape& batch) {
          return shifted_and_scaled(law, random::normal(key, batch, law.dtype));
        },
    .tails = [](const Law& law, const Array& x) { return normal_tails(standardized(law, x)); },
};

constexpr Family kHalfNormal = {
    .name = "HalfNormal",
    .parameters = {kScale},
    .support = from_zero,
    .log_density =
        [](const Law& law, const Point& x) {
          return scaled_terms(law, -0.5, square(x.value * (1 / law[0])), ln2 - kLogRootTwoPi);
        },
    .draw = [](const Law& law, const Key& key,
               const Shape& batch) { return law[0] * abs(random::normal(key, batch, law.dtype)); },
    .tails =
        [](const Law& law, const Array& x) {
          const Array z = x / law[0];
          return from_one_tail(z < 1, where(z < 1, log(special::erf(z / std::numbers::sqrt2)),
                                            normal_tails(z).above + ln2));
        },
};

constexpr Family kLogNormal = {
    .name = "LogNormal",
    .parameters = {kLoc, kScale},
    .support = on_positives,
    .log_density =
        [](const Law& law, const Point& x) {
          Terms terms = kNormal.log_density(law, {x.log()});
          terms.push_back({x.log(), -1});
          return terms;
        },
    .draw = [](const Law& law, const Key& key,
               const Shape& batch) { return exp(kNormal.draw(law, key, batch)); },
    .tails = [](const Law& law, const Array& x) { return kNormal.tails(law, log(x)); },
};

constexpr Family kCauchy = {
    .name = "Cauchy",
    .parameters = {kLoc, kScale},
    .support = on_reals,
    .log_density =
        [](const Law& law, const Point& x) {
          return scaled_terms(law, -1, log_one_plus_square(standardized(law, x.value)), -kLogPi);
        },
    .draw =
        [](const Law& law, const Key& key, const Shape& batch) {
          return shifted_and_scaled(law, random::cauchy(key, batch, law.dtype));
        },
    .tails = [](const Law& law, const Array& x) { return cauchy_tails(standardized(law, x)); },
};

constexpr Family kHalfCauchy = {
    .name = "HalfCauchy",
    .parameters = {kScale},
    .support = from_zero,
    .log_density =
        [](const Law& law, const Point& x) {
          return scaled_terms(law, -1, log_one_plus_square(x.value * (1 / law[0])), ln2 - kLogPi);
        },
    .draw = [](const Law& law, const Key& key,
               const Shape& batch) { return law[0] * abs(random::cauchy(key, batch, law.dtype)); },
    .tails =
        [](const Law& law, const Array& x) {
          const Array z = x / law[0];
          return from_one_tail(z < 1, log(atan(where(z < 1, z, 1 / z))) + (ln2 - kLogPi));
        },
};

constexpr Family kStudentT = {
    .name = "StudentT",
    .parameters = {{{"df", Rule::Positive}, kLoc, kScale}},
    .support = on_reals,
    .log_density =
        [](const Law& law, const Point& x) {
          const Array& df = law[0];
          const Array normalizer =
              log_gamma_ratio(0.5 * df, scalar_like(df, 0.5)) - (0.5 * (log(df) + kLogPi));
          const Array shape = log_one_plus_square(standardized(law, x.value) * (1 / sqrt(df)));
          return scaled_terms(law, -0.5 * (df + 1), shape, normalizer);
        },
    .draw =
        [](const Law& law, const Key& key, const Shape& batch) {
          return shifted_and_scaled(law, random::t(key, law[0], batch, law.dtype));
        },
    .tails = [](const Law& law,
                const Array& x) { return student_tails(law[0], standardized(law, x)); },
};

constexpr Family kLaplace = {
    .name = "Laplace",
    .parameters = {kLoc, kScale},
    .support = on_reals,
    .log_density =
        [](const Law& law, const Point& x) {
          return scaled_terms(law, -1, abs(standardized(law, x.value)), -ln2);
        },
    .draw =
        [](const Law& law, const Key& key, const Shape& batch) {
          return shifted_and_scaled(law, random::laplace(key, batch, law.dtype));
        },
    .tails =
        [](const Law& law, const Array& x) {
          const Array z = standardized(law, x);
          return from_one_tail(z <= 0, where(z <= 0, z, -z) - ln2);
        },
};

constexpr Family kExponential = {
    .name = "Exponential",
    .parameters = {kRate},
    .support = from_zero,
    .log_density = [](const Law& law,
                      const Point& x) { return Terms{{x.value, -law[0]}, {log(law[0])}}; },
    .draw = [](const Law& law, const Key& key,
               const Shape& batch) { return random::exponential(key, batch, law.dtype) / law[0]; },
    .tails = [](const Law& law, const Array& x) { return from_one_tail(false, -law[0] * x); },
};

Term gamma_normalizer(const Law& law) { return {(law[0] * log(law[1])) - gammaln(law[0])}; }

Share as_share(const Point& x) { return {x.value, 1 - x.value, x.log(), x.log_complement()}; }

constexpr Family kGamma = {
    .name = "Gamma",
    .parameters = {kConcentration, kRate},
    .support = from_zero,
    .log_density =
        [](const Law& law, const Point& x) {
          const Array log_x = x.log();
          const Terms plain = {{log_x, law[0] - 1}, {x.value, -law[1]}, gamma_normalizer(law)};
          return unless_large({law[0]}, plain, [&] {
            return log_gamma_kernel(law[0], law[1] * x.value, log(law[1]) + log_x) - log_x;
          });
        },
    .draw =
        [](const Law& law, const Key& key, const Shape& batch) {
          return random::gamma(key, law[0], batch, law.dtype) / law[1];
        },
    .tails = [](const Law& law,
                const Array& x) { return gamma_tails(law[0], law[1] * x, log(law[1]) + log(x)); },
};

constexpr Family kInverseGamma = {
    .name = "InverseGamma",
    .parameters = {kConcentration, kRate},
    .support = on_positives,
    .log_density =
        [](const Law& law, const Point& x) {
          const Array log_x = x.log();
          const Terms plain = {{log_x, -law[0] - 1}, {1 / x.value, -law[1]}, gamma_normalizer(law)};
          return unless_large({law[0]}, plain, [&] {
            return log_gamma_kernel(law[0], law[1] / x.value, log(law[1]) - log_x) - log_x;
          });
        },
    .draw = [](const Law& law, const Key& key,
               const Shape& batch) { return 1 / kGamma.draw(law, key, batch); },
    .tails =
        [](const Law& law, const Array& x) {
          return gamma_tails(law[0], law[1] / x, log(law[1]) - log(x)).swapped();
        },
};

constexpr Family kBeta = {
    .name = "Beta",
    .parameters = {{{"concentration1", Rule::Positive}, {"concentration0", Rule::Positive}}},
    .support = [](const Law&) { return constraints::unit_interval(); },
    .log_density =
        [](const Law& law, const Point& x) {
          const Share share = as_share(x);
          const Terms plain = {{share.log, law[0] - 1},
                               {share.log_complement, law[1] - 1},
                               {-special::betaln(law[0], law[1])}};
          return unless_large({law[0], law[1]}, plain, [&] {
            return log_beta_kernel(law[0], law[1], share) - share.log - share.log_complement;
          });
        },
    .draw = [](const Law& law, const Key& key,
               const Shape& batch) { return random::beta(key, law[0], law[1], batch, law.dtype); },
    .tails = [](const Law& law,
                const Array& x) { return beta_tails(law[0], law[1], as_share({x})); },
};

constexpr Family kUniform = {
    .name = "Uniform",
    .parameters = {{{"low", Rule::Finite}, {"high", Rule::Finite}}},
    .support = [](const Law& law) { return constraints::interval(law[0], law[1]); },
    .log_density = [](const Law& law, const Point&) { return Terms{{-log(law[1] - law[0])}}; },
    .draw =
        [](const Law& law, const Key& key, const Shape& batch) {
          return random::uniform(key, batch, law.dtype, law[0], law[1]);
        },
    .tails =
        [](const Law& law, const Array& x) {
          const Array before = (x - law[0]) / (law[1] - law[0]);
          const Array after = (law[1] - x) / (law[1] - law[0]);
          return Tails{where(before < after, log(before), log1p(-after)),
                       where(before < after, log1p(-before), log(after))};
        },
};

constexpr Family kLogistic = {
    .name = "Logistic",
    .parameters = {kLoc, kScale},
    .support = on_reals,
    .log_density =
        [](const Law& law, const Point& x) {
          const Array z = standardized(law, x.value);
          return scaled_terms(law, -1, softplus(z) + softplus(-z), 0.0);
        },
    .draw =
        [](const Law& law, const Key& key, const Shape& batch) {
          return shifted_and_scaled(law, random::logistic(key, batch, law.dtype));
        },
    .tails =
        [](const Law& law, const Array& x) {
          const Array z = standardized(law, x);
          return Tails{-softplus(-z), -softplus(z)};
        },
};

// The tails where one of them is exp(-exp(x)). The other is exp(x) even after that has underflowed.
Tails double_exponential_tails(const Array& x) {
  constexpr double kNegligible = -40;
  return {where(x < kNegligible, x, log_one_minus_exp(-exp(x))), -exp(x)};
}

constexpr Family kGumbel = {
    .name = "Gumbel",
    .parameters = {kLoc, kScale},
    .support = on_reals,
    .log_density =
        [](const Law& law, const Point& x) {
          const Array z = standardized(law, x.value);
          return scaled_terms(law, -1, z + exp(-z), 0.0);
        },
    .draw =
        [](const Law& law, const Key& key, const Shape& batch) {
          return shifted_and_scaled(law, random::gumbel(key, batch, law.dtype));
        },
    .tails =
        [](const Law& law, const Array& x) {
          return double_exponential_tails(-standardized(law, x)).swapped();
        },
};

constexpr Family kWeibull = {
    .name = "Weibull",
    .parameters = {kScale, kConcentration},
    .support = from_zero,
    .log_density =
        [](const Law& law, const Point& x) {
          const Array log_z = x.log() - log(law[0]);
          return Terms{{log_z, law[1] - 1}, {exp(law[1] * log_z), -1}, {log(law[1]) - log(law[0])}};
        },
    .draw =
        [](const Law& law, const Key& key, const Shape& batch) {
          return law[0] * power(random::exponential(key, batch, law.dtype), 1 / law[1]);
        },
    .tails =
        [](const Law& law, const Array& x) {
          return double_exponential_tails(law[1] * (log(x) - log(law[0])));
        },
};

constexpr Family kPareto = {
    .name = "Pareto",
    .parameters = {{kScale, {"alpha", Rule::Positive}}},
    .support = [](const Law& law) { return Constraint{.lower = law[0]}; },
    .log_density =
        [](const Law& law, const Point& x) {
          return Terms{{x.log() - log(law[0]), -law[1] - 1}, {log(law[1]) - log(law[0])}};
        },
    .draw =
        [](const Law& law, const Key& key, const Shape& batch) {
          return law[0] * exp(random::exponential(key, batch, law.dtype) / law[1]);
        },
    .tails =
        [](const Law& law, const Array& x) {
          return from_one_tail(false, -law[1] * log1p((x - law[0]) / law[0]));
        },
};

Distribution make(const Family& family, std::vector<Array> parameters) {
  return Distribution(make_law(family, std::move(parameters)));
}

}  // namespace

Distribution Normal(const Array& loc, const Array& scale) { return make(kNormal, {loc, scale}); }
Distribution HalfNormal(const Array& scale) { return make(kHalfNormal, {scale}); }
Distribution LogNormal(const Array& loc, const Array& scale) {
  return make(kLogNormal, {loc, scale});
}
Distribution Cauchy(const Array& loc, const Array& scale) { return make(kCauchy, {loc, scale}); }
Distribution HalfCauchy(const Array& scale) { return make(kHalfCauchy, {scale}); }
Distribution StudentT(const Array& df, const Array& loc, const Array& scale) {
  return make(kStudentT, {df, loc, scale});
}
Distribution Laplace(const Array& loc, const Array& scale) { return make(kLaplace, {loc, scale}); }
Distribution Exponential(const Array& rate) { return make(kExponential, {rate}); }
Distribution Gamma(const Array& concentration, const Array& rate) {
  return make(kGamma, {concentration, rate});
}
Distribution InverseGamma(const Array& concentration, const Array& rate) {
  return make(kInverseGamma, {concentration, rate});
}
Distribution Beta(const Array& concentration1, const Array& concentration0) {
  return make(kBeta, {concentration1, concentration0});
}

Distribution Logistic(const Array& loc, const Array& scale) {
  return make(kLogistic, {loc, scale});
}
Distribution Gumbel(const Array& loc, const Array& scale) { return make(kGumbel, {loc, scale}); }
Distribution Weibull(const Array& scale, const Array& concentration) {
  return make(kWeibull, {scale, concentration});
}
Distribution Pareto(const Array& scale, const Array& alpha) {
  return make(kPareto, {scale, alpha});
}

Distribution Uniform(const Array& low, const Array& high) {
  Law law = make_law(kUniform, {low, high});
  law.parameters[1] = require(kUniform.name, "high", "be above low", law[1], !(low >= high));
  return Distribution(std::move(law));
}

}  // namespace frit::distributions
