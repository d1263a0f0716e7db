#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "frit/constraints.h"
#include "frit/random.h"

/// Probability distributions, with NumPyro's names and parameters. See docs/inference.md.
///
/// Parameters broadcast against each other. A bad one is a value error at the call or, if it is
/// being traced, when a result is read. NaN in some of its elements is an error only once the
/// distribution is used, and not where a mask hides it.
namespace frit::distributions {

struct Law;

/// A batch of independent distributions of one family. Copying one copies a pointer.
class Distribution {
 public:
  /// For frit's own use.
  explicit Distribution(Law law);
  const Law& law() const { return *law_; }

  std::string_view name() const;
  const Shape& batch_shape() const;
  /// The shape of one draw from one member of the batch.
  const Shape& event_shape() const;
  /// The shape of `sample(key, sample_shape)`.
  Shape shape(const Shape& sample_shape = {}) const;
  Constraint support() const;
  /// The parameter of this name, if the distribution holds one.
  std::optional<Array> parameter(std::string_view name) const;

  /// The log density or log mass of each event, and -infinity outside the support.
  Array log_prob(const Array& value) const;
  /// Discrete draws are int64, and the others have the parameters' dtype.
  Array sample(const random::Key& key, const Shape& sample_shape = {}) const;
  /// log P(X <= value) and log P(X > value), for the families that can be truncated.
  Array log_cdf(const Array& value) const;
  Array log_sf(const Array& value) const;

  /// Independent copies, with a batch shape that this one's broadcasts to.
  Distribution expand(const Shape& batch_shape) const;
  /// Takes the last `rank` axes of the batch, by default all, as part of one event.
  Distribution to_event(std::optional<int> rank = {}) const;
  /// Events where `mask` is false have a log density of 0, whatever their values.
  Distribution mask(const Array& mask) const;

 private:
  std::shared_ptr<const Law> law_;
};

Distribution Normal(const Array& loc = 0.0, const Array& scale = 1.0);
Distribution HalfNormal(const Array& scale = 1.0);
Distribution LogNormal(const Array& loc = 0.0, const Array& scale = 1.0);
Distribution Cauchy(const Array& loc = 0.0, const Array& scale = 1.0);
Distribution HalfCauchy(const Array& scale = 1.0);
Distribution StudentT(const Array& df, const Array& loc = 0.0, const Array& scale = 1.0);
Distribution Laplace(const Array& loc = 0.0, const Array& scale = 1.0);
Distribution Exponential(const Array& rate = 1.0);
Distribution Gamma(const Array& concentration, const Array& rate = 1.0);
/// The reciprocal of a Gamma with these parameters.
Distribution InverseGamma(const Array& concentration, const Array& rate = 1.0);
Distribution Beta(const Array& concentration1, const Array& concentration0);
Distribution Uniform(const Array& low = 0.0, const Array& high = 1.0);
Distribution Logistic(const Array& loc = 0.0, const Array& scale = 1.0);
/// The distribution of maxima.
Distribution Gumbel(const Array& loc = 0.0, const Array& scale = 1.0);
Distribution Weibull(const Array& scale, const Array& concentration);
/// From `scale` on, with a tail of (scale / x)^alpha.
Distribution Pareto(const Array& scale, const Array& alpha);
/// Angles from -pi to pi.
Distribution VonMises(const Array& loc, const Array& concentration);

Distribution Dirichlet(const Array& concentration);
/// What a matrix says of a multivariate normal. ScaleTril is the covariance's Cholesky factor.
enum class Spread : std::uint8_t { Covariance, Precision, ScaleTril };
Distribution MultivariateNormal(const Array& loc, const Array& matrix,
                                Spread spread = Spread::Covariance);
/// The running sums of `num_steps` draws from Normal(0, scale).
Distribution GaussianRandomWalk(const Array& scale = 1.0, std::int64_t num_steps = 1);
Distribution MultivariateStudentT(const Array& df, const Array& loc, const Array& scale_tril);
/// Draws from Normal(0, scale), less their mean along each axis of the event.
Distribution ZeroSumNormal(const Array& scale, const Shape& event_shape);
/// The Cholesky factor of a correlation matrix C, whose density goes as det(C)^(concentration - 1).
Distribution LKJCholesky(std::int64_t dimension, const Array& concentration = 1.0);

Distribution Bernoulli(const Array& probs);
Distribution BernoulliLogits(const Array& logits);
Distribution Binomial(const Array& total_count, const Array& probs);
Distribution BinomialLogits(const Array& total_count, const Array& logits);
Distribution Poisson(const Array& rate);
Distribution PoissonLogRate(const Array& log_rate);
/// The successes before failure number `total_count`, which need not be whole.
Distribution NegativeBinomial(const Array& total_count, const Array& probs);
Distribution NegativeBinomialLogits(const Array& total_count, const Array& logits);
/// The same by its mean. The variance is mean + mean^2 / concentration.
Distribution NegativeBinomial2(const Array& mean, const Array& concentration);
Distribution BetaBinomial(const Array& concentration1, const Array& concentration0,
                          const Array& total_count = 1);
/// How many of the ascending `cutpoints` lie below `predictor` plus logistic noise.
Distribution OrderedLogistic(const Array& predictor, const Array& cutpoints);
// In these four, the last axis is the categories, and is normalised here.
Distribution Categorical(const Array& probs);
Distribution CategoricalLogits(const Array& logits);
Distribution Multinomial(const Array& total_count, const Array& probs);
Distribution MultinomialLogits(const Array& total_count, const Array& logits);

/// `base`, given that it is within [low, high]. The bounds may lie far out in a tail.
Distribution TruncatedDistribution(const Distribution& base, const std::optional<Array>& low,
                                   const std::optional<Array>& high = {});
/// `base`, with what lies beyond a bound moved onto it.
Distribution Censored(const Distribution& base, const std::optional<Array>& low,
                      const std::optional<Array>& high = {});
/// 0 with probability `gate`, and otherwise a count from `base`.
Distribution ZeroInflatedDistribution(const Distribution& base, const Array& gate);
Distribution ZeroInflatedLogits(const Distribution& base, const Array& gate_logits);
/// A draw from `base`, after each of `transforms` in turn.
Distribution TransformedDistribution(const Distribution& base,
                                     const std::vector<Transform>& transforms);
/// `size` draws from `base`, in ascending order.
Distribution OrderStatistics(const Distribution& base, std::int64_t size);
/// A sequence of observations, with the hidden states summed out. The first two are Categoricals.
/// The batches of the last two end with the states, and that of `emission` may have the steps
/// before them.
Distribution HiddenMarkov(const Distribution& initial, const Distribution& transition,
                          const Distribution& emission, std::int64_t num_steps);
/// `mixing`, a Categorical, picks along the last axis of the batch of `components`.
Distribution MixtureSameFamily(const Distribution& mixing, const Distribution& components);
/// `mixing` picks one of `components`, which are all discrete or all continuous.
Distribution MixtureGeneral(const Distribution& mixing,
                            const std::vector<Distribution>& components);
/// A flat prior: the log density is 0 on `support`. It cannot be sampled.
Distribution ImproperUniform(const Constraint& support, const Shape& batch_shape = {},
                             const Shape& event_shape = {});

/// A distribution of the user's own.
struct Definition {
  std::string name;
  Constraint support;
  /// One number for each event. It may give anything outside the support.
  std::function<Array(const Array& value)> log_prob;
  /// Of the shape (sample_shape..., batch_shape..., event_shape...). Only predictions need it.
  std::function<Array(const random::Key& key, const Shape& sample_shape)> sample;
  /// It is widened to the shape that `log_prob` gives.
  Shape batch_shape;
  Shape event_shape;
};

Distribution Custom(Definition definition);

}  // namespace frit::distributions
