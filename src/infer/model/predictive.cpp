#include <algorithm>
#include <cctype>
#include <set>

#include "base/fail.h"
#include "base/locks.h"
#include "base/shape_math.h"
#include "graph/node.h"
#include "graph/walk.h"
#include "infer/distributions/family.h"
#include "infer/model/each_draw.h"
#include "infer/model/sites.h"

namespace frit::infer {
namespace {

using distributions::Distribution;

bool depends_on_a_site(const distributions::Law& law) {
  return law.definition || !law.transforms.empty() ||
         std::ranges::any_of(law.parameters, [](const Array& x) { return x.node()->trace != 0; }) ||
         std::ranges::any_of(law.parts, [](const auto& x) { return depends_on_a_site(x.law()); });
}

bool depends_on(const Array& result, const Array& source) {
  const auto lock = hold(Lock::Graph);
  const auto nodes =
      graph::reach({&result.node(), 1}, [](const graph::Node& x) { return x.trace != 0; });
  return std::ranges::any_of(nodes, [&](const graph::NodePtr* x) { return *x == source.node(); });
}

// Whether two names differ, but for case, in at most one letter or two neighbouring ones. Short
// names, such as x and y, do so by design.
bool look_alike(std::string first, std::string second) {
  constexpr std::size_t kShortName = 2;
  for (std::string* name : {&first, &second}) {
    for (char& letter : *name)
      letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  if (std::max(first.size(), second.size()) <= kShortName) return first == second;
  const auto common = std::ranges::mismatch(first, second).in1 - first.begin();
  first.erase(0, common);
  second.erase(0, common);
  while (!first.empty() && !second.empty() && first.back() == second.back()) {
    first.pop_back();
    second.pop_back();
  }
  return (first.size() <= 1 && second.size() <= 1) ||
         (first.size() == 2 && second == std::string{first[1], first[0]});
}

// Runs a model forward, with the values that are given in the place of their latent sites.
class Simulator final : public SiteHandler {
 public:
  Simulator(Named given, random::Key key, Factors factors)
      : given_(std::move(given)), key_(std::move(key)), factors_(factors) {}

  Array latent(const std::string& name, const Distribution& prior) override {
    const Array* value = given_.find(name);
    if (value == nullptr) {
      fresh_.emplace_back(name, prior);
      return draw(name, prior);
    }
    used_.insert(name);
    if (value->shape() != prior.shape()) {
      fail(ErrorKind::Value, "its shape is ", prior.shape(), ", and each of its draws has ",
           value->shape(), ". To predict new elements, give them a site of their own");
    }
    return *value;
  }

  Array observed(const std::string& name, const Distribution& likelihood,
                 const Array& value) override {
    const Shape shape = joint_shape(likelihood, value);
    return draw(name,
                likelihood.expand({shape.begin(), shape.end() - likelihood.event_shape().size()}));
  }

  void deterministic(const std::string& name, const Array& value) override {
    results.add(name, value);
  }

  void factor(const std::string& /*name*/, const Array& log_weight) override {
    if (factors_ == Factors::Ignore) return;
    for (const auto& [name, prior] : fresh_) {
      if (!depends_on(log_weight, results[name])) continue;
      fail(ErrorKind::Value, "this factor changes the distribution of '", name,
           "', which a forward run cannot follow. Put it in that site's distribution or, if it "
           "stands "
           "for observations, pass ignore_factors=True");
    }
  }

  // A model may leave out some of a fit's sites, and add others. But draws that go unused, beside a
  // site that falls back on its prior and that they would suit, are under the wrong name.
  void require_no_stray_draws() const {
    for (const std::string& stray : given_.names) {
      if (used_.contains(stray) || results.find(stray) != nullptr) continue;
      for (const auto& [name, prior] : fresh_) {
        const bool suits =
            given_[stray].shape() == prior.shape() && !depends_on_a_site(prior.law());
        if (!used_.empty() && !suits && !look_alike(stray, name)) continue;
        fail(ErrorKind::Value, "predictive: there are draws of '", stray,
             "', which is not a site of the model, and none of its site '", name,
             "'. Correct the name or, to draw '", name, "' from its prior, leave '", stray,
             "' out");
      }
    }
  }

  Named results;

 private:
  Array draw(const std::string& name, const Distribution& distribution) {
    results.add(name, distribution.sample(random::fold_in(key_, sites_drawn_++)));
    return results.arrays.back();
  }

  Named given_;
  random::Key key_;
  Factors factors_;
  int sites_drawn_ = 0;
  std::set<std::string> used_;
  /// The latent sites that had no draws.
  std::vector<std::pair<std::string, Distribution>> fresh_;
};

Named simulate(const Model& model, const Named& draws, const Shape& leading, const random::Key& key,
               Factors factors) {
  flat::Arrays arrays = draws.arrays;
  arrays.push_back(random::split(key, leading).data);
  return each_draw(arrays, [&](flat::ArraySpan row) {
    Simulator simulator({draws.names, {row.begin(), row.end() - 1}}, {row.back(), key.layout},
                        factors);
    run_model(model, simulator);
    simulator.require_no_stray_draws();
    return simulator.results;
  });
}

}  // namespace

Named predictive(const Model& model, const Named& draws, const random::Key& key, Factors factors) {
  require_draws("predictive", draws);
  const Shape& first = draws.arrays[0].shape();
  return simulate(model, draws, {first[0], first[1]}, key, factors);
}

Named prior_predictive(const Model& model, std::int64_t draws, const random::Key& key,
                       Factors factors) {
  if (draws < 1) fail(ErrorKind::Value, "predictive: draws must be at least 1, got ", draws);
  return simulate(model, {}, {1, draws}, key, factors);
}

}  // namespace frit::infer
