#include "infer/stored_fields.h"

#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "base/fail.h"
#include "infer/distributions/family.h"
#include "infer/distributions/truncated.h"

namespace frit::python {
namespace {

using distributions::Constraint;
using distributions::Distribution;
using distributions::Law;

// In the order of Constraint::Kind.
const std::initializer_list<std::string_view> kKinds = {
    "real", "integer", "simplex", "ordered", "counts", "corr_cholesky", "zero_sum"};

// A plain number stays one, since it leaves the dtype to the value.
nb::object as_given(const std::optional<Array>& x) {
  if (!x) return nb::none();
  return x->weak() ? to_number(*x) : wrap(*x);
}

nb::dict keywords_of(const Law& law) {
  const std::string_view family = law.family->name;
  nb::dict keywords;
  for (std::size_t i = 0; i < law.parameters.size(); ++i) {
    const bool is_left_out =
        !law.parts.empty() && law[i].weak() && distributions::is_absent(law[i]);
    if (!is_left_out) keywords[nb::cast(law.family->parameters.at(i).name)] = as_given(law[i]);
  }
  if (law.definition) {
    fail(ErrorKind::Type, "pickle: a distribution that is made from a ", law.definition->name,
         " cannot be stored");
  }
  if (family == "GaussianRandomWalk" || family == "HiddenMarkov")
    keywords["num_steps"] = law.event[0];
  if (family == "LKJCholesky") keywords["dimension"] = law.event[0];
  if (family == "OrderStatistics") keywords["size"] = law.event[0];
  if (family == "ZeroSumNormal") keywords["event_shape"] = to_tuple(law.event);
  if (family == "TransformedDistribution") {
    keywords["base_distribution"] = law.parts[0];
    keywords["transforms"] = law.transforms;
  } else if (law.parts.size() == 1) {
    keywords["base_dist"] = law.parts[0];
  }
  if (family == "HiddenMarkov") {
    for (std::size_t i = 0; const char* name : {"initial", "transition", "emission"})
      keywords[name] = law.parts[i++];
  }
  if (family.starts_with("Mixture")) keywords["mixing_distribution"] = law.parts[0];
  if (family == "MixtureSameFamily") keywords["component_distribution"] = law.parts[1];
  if (family == "MixtureGeneral")
    keywords["component_distributions"] = std::vector(law.parts.begin() + 1, law.parts.end());
  if (family == "ImproperUniform") {
    keywords["support"] = nb::cast(law.given_support, nb::rv_policy::copy);
    keywords["event_shape"] = to_tuple(law.event);
  }
  return keywords;
}

}  // namespace

nb::tuple distribution_fields(const Distribution& distribution) {
  const Law law = unjoined(distribution.law());
  return nb::make_tuple(distribution.name(), keywords_of(law), to_tuple(law.batch),
                        as_given(law.mask), distribution.law().joined_rank);
}

nb::list transform_parameters(const distributions::Transform& transform) {
  nb::list parameters;
  for (const Array& each : transform.parameters()) parameters.append(as_given(each));
  return parameters;
}

nb::tuple constraint_fields(const Constraint& set) {
  return nb::make_tuple(kKinds.begin()[static_cast<int>(set.kind)], as_given(set.lower),
                        as_given(set.upper), set.excludes_bounds, set.event_rank, set.summed_axes);
}

Constraint constraint_from_fields(std::string_view kind, const std::optional<Array>& lower,
                                  const std::optional<Array>& upper, bool excludes_bounds,
                                  int event_rank, int summed_axes) {
  return {choose<Constraint::Kind>("pickle", kind, kKinds),
          lower,
          upper,
          excludes_bounds,
          event_rank,
          summed_axes};
}

}  // namespace frit::python
