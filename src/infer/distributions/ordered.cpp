// Ordered categories, and ordered vectors.

#include "base/fail.h"
#include "base/shape_math.h"
#include "frit/creation.h"
#include "frit/elementwise.h"
#include "frit/manipulation.h"
#include "frit/reductions.h"
#include "frit/sorting.h"
#include "infer/distributions/discrete.h"
#include "infer/distributions/log_space.h"

namespace frit::distributions {
namespace {

using random::Key;

// The difference of two logistic functions is a product of three factors, none of which cancels.
Terms ordinal_mass(const Law& law, const Point& x) {
  const Array& cutpoints = law[1];
  Shape column = cutpoints.shape();
  column.back() = 1;
  const Array none = zeros(column, law.dtype);
  const Array lower = at_category(concatenate({none, cutpoints}, -1), x);
  const Array upper = at_category(concatenate({cutpoints, none}, -1), x);
  const Array log_gaps = concatenate({none, log_one_minus_exp(-diff(cutpoints)), none}, -1);
  return {{where(x.value > 0, softplus(lower - law[0]), 0), -1},
          {where(x.value < cutpoints.shape().back(), softplus(law[0] - upper), 0), -1},
          {at_category(log_gaps, x)}};
}

constexpr Family kOrderedLogistic = {
    .name = "OrderedLogistic",
    .parameters = {{{"predictor", Rule::Finite}, {"cutpoints", Rule::Finite, 1}}},
    .support =
        [](const Law& law) { return constraints::integer_interval(0, law[1].shape().back()); },
    .log_density = ordinal_mass,
    .draw =
        [](const Law& law, const Key& key, const Shape& batch) {
          const Array score = law[0] + random::logistic(key, batch, law.dtype);
          return count_nonzero(expand_dims(score, -1) > law[1], -1);
        },
};

constexpr Family kOrderStatistics = {
    .name = "OrderStatistics",
    .support = given_support,
    .log_density =
        [](const Law& law, const Point& x) {
          const Array each = law.parts[0].log_prob(moveaxis(x.value, -1, 0));
          return Terms{
              {sum(each, 0)},
              {special::gammaln(scalar_like(each, static_cast<double>(law.event[0] + 1)))}};
        },
    .draw =
        [](const Law& law, const Key& key, const Shape& batch) {
          return sort(draw(law.parts[0].law(), key, concatenated(batch, law.event)));
        },
};

}  // namespace

Distribution OrderedLogistic(const Array& predictor, const Array& cutpoints) {
  Law law = make_law(kOrderedLogistic, {predictor, cutpoints});
  if (cutpoints.shape().back() == 0)
    fail(ErrorKind::Value, "OrderedLogistic: there is no cutpoint");
  law.parameters[1] =
      require(kOrderedLogistic.name, "cutpoints", "ascend", law[1], diff(cutpoints) >= 0);
  return Distribution(std::move(law));
}

Distribution OrderStatistics(const Distribution& base, std::int64_t size) {
  Constraint support = base.support();
  if (!base.shape().empty() || support.is_discrete() || support.upper ||
      base.law().family->has_atoms) {
    fail(ErrorKind::Value,
         "OrderStatistics: the base must be one continuous number with no upper bound, and is a ",
         base.name(), " of shape ", base.shape());
  }
  if (size < 1) fail(ErrorKind::Value, "OrderStatistics: size must be at least 1, got ", size);
  support.kind = Constraint::Kind::Ordered;
  support.event_rank = 1;
  return Distribution(
      {.family = &kOrderStatistics, .event = {size}, .parts = {base}, .given_support = support});
}

}  // namespace frit::distributions
