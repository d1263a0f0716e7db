#include <gtest/gtest.h>

#include <cmath>

#include "frit/cancellation.h"
#include "frit/creation.h"
#include "frit/diagnostics.h"
#include "frit/elementwise.h"
#include "frit/infer.h"
#include "infer/numerics/fisher_metric.h"
#include "infer/sampler/adaptation.h"
#include "raises.h"

namespace frit::infer {
namespace {

using distributions::Gamma;
using distributions::Poisson;

// The posterior is Gamma(16, 5).
void counts_model() {
  const Array rate = sample("rate", Gamma(2.0, 1.0));
  sample("counts", Poisson(rate), asarray({3, 0, 7, 4}));
}

TEST(Infer, RecoversAConjugatePosteriorAndPredicts) {
  const Fit fit = nuts(counts_model, random::key(0));
  const Named rate = summary(fit)["rate"];
  EXPECT_NEAR(rate["mean"].item<double>(), 3.2, 4.5 * rate["mcse_mean"].item<double>());
  EXPECT_NEAR(rate["sd"].item<double>(), 0.8, 0.06);
  const Array counts = predictive(counts_model, fit.draws, random::key(1))["counts"];
  EXPECT_EQ(counts.shape(), (Shape{4, 1000, 4}));
  EXPECT_NEAR(counts.mean().item<double>(), 3.2, 0.15);
  EXPECT_TRUE(raises(ErrorKind::Value, "There are: rate", [&] { fit.draws["late"]; }));
}

TEST(Infer, SamplesADensityOfATree) {
  using Point = std::pair<Array, Array>;
  const auto log_density = [](const Point& x) {
    return -square(x.first - 2) - square(x.second).sum();
  };
  const Point init = {0.0, zeros({3})};
  const Point draws =
      with_leaves(init, nuts_density(log_density, init, random::key(0)).draws.arrays);
  EXPECT_NEAR(draws.first.mean().item<double>(), 2, 0.06);
  EXPECT_EQ(draws.second.shape(), (Shape{4, 1000, 3}));
}

TEST(Infer, ACancelledRunKeepsItsDraws) {
  const CancellationToken token;
  Options options{.warmup = 0, .draws = 10'000'000, .chains = 1};
  options.progress = [&](const Progress& now) {
    if (now.iterations > 0) token.cancel();
  };
  const Fit fit = [&] {
    const CancellationScope scope(token);
    return nuts(counts_model, random::key(0), options);
  }();
  EXPECT_TRUE(fit.interrupted);
  const std::int64_t count = fit.draws["rate"].shape()[1];
  const Fit again = nuts(counts_model, random::key(0), {.warmup = 0, .draws = count, .chains = 1});
  EXPECT_EQ(fit.draws["rate"].to_vector<double>(), again.draws["rate"].to_vector<double>());
}

TEST(Infer, AnExceptionFromTheProgressCallbackEndsTheRun) {
  const Options options{.progress = [](const Progress&) { throw std::logic_error("enough"); }};
  EXPECT_THROW(nuts(counts_model, random::key(0), options), std::logic_error);
}

TEST(Infer, WindowsGrowAndLeaveTimeForTheStepSize) {
  using Ends = std::vector<std::int64_t>;
  EXPECT_EQ(window_ends(1000), (Ends{8, 14, 24, 40, 67, 113, 189, 316, 528, 880}));
  EXPECT_EQ(window_ends(20), (Ends{6, 10}));
  EXPECT_EQ(window_ends(19), Ends());
}

TEST(Infer, AFewDrawsWithTheirGradientsGiveANormalsCovariance) {
  const double half = std::sqrt(0.5);
  const Metric truth{{1e-3, 2, 50}, {{half, -half, 0}, {0, 0, 1}}, {1e-2, 9}};
  const Rows factor = truth.triangular_factor();
  Scores scores;
  for (const Numbers& z :
       Rows{{1, 0.5, -1}, {-2, 1, 0.3}, {0.2, -1, 1}, {1, 1.5, 2}, {0, -1, -1}}) {
    scores.positions.push_back(times_transposed({z}, factor)[0]);
    scores.gradients.push_back(scaled(solve_transposed(factor, z), -1));
  }
  const Rows found = fisher_metric(scores, {Numbers(3, 1)}, {.is_dense = true}).triangular_factor();
  for (std::size_t i = 0; i < 3; ++i) {
    for (std::size_t j = 0; j <= i; ++j)
      EXPECT_NEAR(found[i][j], factor[i][j], 1e-3 * factor[i][i]);
  }
}

TEST(Infer, AResumedRunHasTheBitsOfALongerOne) {
  const random::Key key = random::key(0);
  const Fit first = nuts(counts_model, key, {.draws = 30});
  const Fit resumed = nuts(counts_model, key, {.draws = 20, .resume = &first});
  EXPECT_EQ(resumed.draws["rate"].to_vector<double>(),
            nuts(counts_model, key, {.draws = 50}).draws["rate"].to_vector<double>());
  EXPECT_FALSE(diagnose(resumed).empty());
  EXPECT_TRUE(raises(ErrorKind::Value, "4 chains",
                     [&] { nuts(counts_model, key, {.chains = 2, .resume = &first}); }));
}

TEST(Infer, FindsTheModeOfAUsersDistribution) {
  const auto model = [] {
    const auto log_prob = [](const Array& x) { return (3 * log(x)) - (2 * x); };
    sample("x", distributions::Custom({"Mine", distributions::constraints::positive(), log_prob}));
  };
  EXPECT_NEAR(maximize(model, random::key(0))["x"].item<double>(), 1.5, 1e-6);
  EXPECT_NEAR(log_density(model, {{"x"}, {1.0}}).item<double>(), -2, 1e-12);
}

}  // namespace
}  // namespace frit::infer
