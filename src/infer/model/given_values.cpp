// A model's densities at given values of its latent sites.

#include "base/fail.h"
#include "base/shape_math.h"
#include "frit/creation.h"
#include "frit/elementwise.h"
#include "frit/manipulation.h"
#include "frit/reductions.h"
#include "graph/node.h"
#include "infer/distributions/family.h"
#include "infer/model/each_draw.h"
#include "infer/model/sites.h"

namespace frit::infer {
namespace {

using distributions::Distribution;

class Scorer final : public SiteHandler {
 public:
  explicit Scorer(const Named& given) : given_(given) {}

  Array latent(const std::string& name, const Distribution& prior) override {
    const Array* given = given_.find(name);
    if (given == nullptr)
      fail(ErrorKind::Value, "it has no value. Those given are: ", join(given_.names, ", "));
    if (given->shape() != prior.shape()) {
      fail(ErrorKind::Value, "its shape is ", prior.shape(), ", and its value's is ",
           given->shape());
    }
    const bool keeps_dtype = is_float(given->dtype()) || prior.support().is_discrete();
    const Array value = keeps_dtype ? *given : asarray(*given, DType::Float64);
    others.add(name, prior.log_prob(value));
    return value;
  }

  Array observed(const std::string& name, const Distribution& likelihood,
                 const Array& value) override {
    const Array log_prob = likelihood.log_prob(value);
    found.log_likelihood.add(name, log_prob);
    if (value.node()->trace == 0)
      found.values.add(name, broadcast_to(value, joint_shape(likelihood, value)));
    const distributions::Law& law = likelihood.law();
    if (!law.mask || law.mask->node()->trace != 0) return value;
    // An event that `to_event` has joined counts if any of its parts does.
    const Shape parts(law.event.begin(), law.event.begin() + law.joined_rank);
    const Array each = broadcast_to(*law.mask, concatenated(log_prob.shape(), parts));
    found.masks.add(name,
                    any(reshape(each, concatenated(log_prob.shape(), {element_count(parts)})), -1));
    return value;
  }

  void deterministic(const std::string& name, const Array& /*value*/) override {
    derived.push_back(name);
  }
  void factor(const std::string& name, const Array& log_weight) override {
    others.add(name, log_weight);
  }

  Observations found;
  /// The terms of the priors and the factors.
  Named others;
  std::vector<std::string> derived;

 private:
  const Named& given_;
};

}  // namespace

Array log_density(const Model& model, const Named& values) {
  Scorer scorer(values);
  run_model(model, scorer);
  for (const std::string& name : values.names) {
    if (scorer.others.find(name) != nullptr || std::ranges::count(scorer.derived, name) != 0)
      continue;
    fail(ErrorKind::Value, "log_density: '", name, "' is not a latent site of the model");
  }
  Array total = 0.0;
  for (const Named* terms : {&scorer.others, &scorer.found.log_likelihood}) {
    for (const Array& term : terms->arrays) total = add(total, sum(term));
  }
  return total;
}

Observations observations(const Model& model, const Named& draws) {
  require_draws("observations", draws);
  Observations found;
  Named log_likelihood = each_draw(draws.arrays, [&](flat::ArraySpan row) {
    const Named given{draws.names, {row.begin(), row.end()}};
    Scorer scorer(given);
    run_model(model, scorer);
    found = std::move(scorer.found);
    return found.log_likelihood;
  });
  found.log_likelihood = std::move(log_likelihood);
  return found;
}

}  // namespace frit::infer
