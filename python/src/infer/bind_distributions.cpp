#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "frit/distributions.h"
#include "infer/labels.h"
#include "infer/stored_fields.h"
#include "infer/subclasses.h"
#include "keys.h"

namespace frit::python {
namespace {

using namespace distributions;  // NOLINT(google-build-using-namespace)
using MaybeArray = std::optional<Array>;

constexpr nb::call_policy<SameLabels> kSameLabels;

template <class Function, class... Extras>
void def_family(nb::module_& module, const char* name, const Function& function,
                const Extras&... extras) {
  module.def(name, function, extras..., kSameLabels);
}

// Which one of several forms of a parameter was given.
int given_form(const char* family, std::string_view names,
               std::initializer_list<const MaybeArray*> forms) {
  const auto is_given = [](const MaybeArray* form) { return form->has_value(); };
  if (std::ranges::count_if(forms, is_given) != 1) {
    fail(ErrorKind::Type, family, ": pass exactly one of ", names);
  }
  return static_cast<int>(std::ranges::find_if(forms, is_given) - forms.begin());
}

template <class... First>
auto either(const char* family, std::string_view names,
            Distribution (*plain)(const Array&, const First&...),
            Distribution (*logarithmic)(const Array&, const First&...)) {
  return [=](const First&... first, const MaybeArray& value, const MaybeArray& log_value) {
    return given_form(family, names, {&value, &log_value}) == 0 ? plain(first..., *value)
                                                                : logarithmic(first..., *log_value);
  };
}

Distribution multivariate_normal(const Array& loc, const MaybeArray& covariance,
                                 const MaybeArray& precision, const MaybeArray& scale_tril) {
  const std::initializer_list<const MaybeArray*> forms = {&covariance, &precision, &scale_tril};
  const int form =
      given_form("MultivariateNormal", "covariance_matrix, precision_matrix and scale_tril", forms);
  return MultivariateNormal(loc, **forms.begin()[form], static_cast<Spread>(form));
}

Distribution multivariate_student(const Array& df, const Array& loc, const MaybeArray& scale_tril) {
  if (!scale_tril) fail(ErrorKind::Type, "MultivariateStudentT: pass scale_tril");
  return MultivariateStudentT(df, loc, *scale_tril);
}

// A function whose first argument may be a user's distribution.
template <class Result, class... Rest>
auto on_any(Result (Distribution::*method)(Rest...) const) {
  return [method](const AnyDistribution& self, Rest... rest) -> std::decay_t<Result> {
    return (self.get().*method)(rest...);
  };
}
template <class... Rest>
auto on_any(Distribution (*function)(const Distribution&, Rest...)) {
  return [function](const AnyDistribution& base, Rest... rest) {
    return function(base.get(), rest...);
  };
}

Array parameter_of(const AnyDistribution& self, std::string_view name) {
  const bool is_own = !is_users_distribution(self);
  if (const MaybeArray found = is_own ? self.get().parameter(name) : std::nullopt) return *found;
  const std::string owner = is_own ? std::string(self.get().name()) : nb::inst_name(self).c_str();
  throw nb::attribute_error(concat(owner, " has no attribute '", name, "'").c_str());
}

// A subclass may set even what the base class has as a property, such as its support.
void set_attribute(const AnyDistribution& self, const nb::str& name, const Anything& value) {
  if (!is_users_distribution(self)) {
    throw nb::attribute_error(
        concat(self.get().name(), ": cannot set '", name.c_str(), "'. Make a new distribution")
            .c_str());
  }
  const nb::object member = nb::getattr(self.type(), name, nb::none());
  if (!member.is_none() && member.is(nb::getattr(nb::type<Distribution>(), name, nb::none()))) {
    self.attr("__dict__")[name] = value;
  } else if (PyObject_GenericSetAttr(self.ptr(), name.ptr(), value.ptr()) != 0) {
    throw nb::python_error();
  }
}

void def_constraints(nb::module_& module) {
  nb::class_<Constraint>(module, "Constraint", "A set on which a distribution lives.")
      .def("check", &Constraint::check, "value"_a, "Whether each event is in the set.")
      .def("__call__", &Constraint::check, "value"_a)
      .def_prop_ro("is_discrete", &Constraint::is_discrete, "Whether it holds only whole numbers.")
      .def_ro("event_dim", &Constraint::event_rank, "How many axes one event has.")
      .def("_stored_fields", constraint_fields)
      .def_static("_from_fields", constraint_from_fields, "kind"_a, "lower"_a.none(),
                  "upper"_a.none(), "excludes_bounds"_a, "event_rank"_a, "summed_axes"_a = 0)
      .def("__repr__", [](const Constraint& set) { return concat('<', to_string(set), '>'); });
  for (const auto& [name, set] : std::initializer_list<std::pair<const char*, Constraint (*)()>>{
           {"real", constraints::real},
           {"real_vector", constraints::real_vector},
           {"positive", constraints::positive},
           {"nonnegative", constraints::nonnegative},
           {"unit_interval", constraints::unit_interval},
           {"simplex", constraints::simplex},
           {"ordered_vector", constraints::ordered_vector},
           {"positive_ordered_vector", constraints::positive_ordered_vector},
           {"corr_cholesky", constraints::corr_cholesky},
           {"boolean", constraints::boolean},
           {"nonnegative_integer", constraints::nonnegative_integer}}) {
    module.def(name, set);
  }
  module.def("greater_than", constraints::greater_than, "lower_bound"_a,
             "The numbers above a bound.");
  module.def("zero_sum", constraints::zero_sum, "event_dim"_a = 1,
             "The arrays that sum to 0 along each of their last axes.");
  module.def("less_than", constraints::less_than, "upper_bound"_a, "The numbers below a bound.");
  module.def("interval", constraints::interval, "lower_bound"_a, "upper_bound"_a,
             "The numbers from one bound to the other.");
  module.def("integer_interval", constraints::integer_interval, "lower_bound"_a, "upper_bound"_a,
             "The integers from one bound to the other.");

  nb::class_<Transform>(module, "Transform", "A map from unconstrained numbers onto a set.")
      .def("__call__", &Transform::operator(), "x"_a)
      .def_prop_ro("codomain", &Transform::codomain, "The set that it maps onto.")
      .def("_stored_parameters", transform_parameters)
      .def("inv", &Transform::inv, "y"_a, "The unconstrained numbers that give `y`.")
      .def("log_abs_det_jacobian", &Transform::log_abs_det_jacobian, "x"_a,
           "One number for each event of `self(x)`.")
      .def("inverse_shape", &Transform::inverse_shape, "shape"_a,
           "The shape of `inv` of a value of this shape.");
  module.def("biject_to", biject_to, "constraint"_a, "The transform onto a continuous set.");
  module.def("AffineTransform", AffineTransform, "loc"_a, "scale"_a, "loc + scale * x");
  module.def("PowerTransform", PowerTransform, "exponent"_a, "x ** exponent, for positive x.");
}

void def_distribution_class(nb::module_& module) {
  nb::class_<Distribution>(module, "Distribution", nb::dynamic_attr(),
                           "A batch of independent distributions. A subclass defines `log_prob`, "
                           "`support` and, for predictions, `sample`.")
      .def(
          "__init__",
          [](Distribution* self, const Shape& batch_shape, const Shape& event_shape) {
            new (self) Distribution(ImproperUniform(constraints::real(), batch_shape, event_shape));
          },
          "batch_shape"_a = nb::tuple(), "event_shape"_a = nb::tuple())
      .def_prop_ro("batch_shape", on_any(&Distribution::batch_shape),
                   "The shape of the independent members.")
      .def_prop_ro("event_shape", on_any(&Distribution::event_shape),
                   "The shape of one member's draw.")
      .def_prop_ro("support", on_any(&Distribution::support), "The set on which it lives.")
      .def("shape", on_any(&Distribution::shape), "sample_shape"_a = nb::tuple(),
           "The shape of such a sample.")
      .def("log_prob", on_any(&Distribution::log_prob), "value"_a, kSameLabels,
           "The log density or log mass of each event, and -inf outside the support.")
      .def(
          "sample",
          [](const AnyDistribution& self, const KeyLike& key, const Shape& shape) {
            return self.get().sample(to_key(key), shape);
          },
          "key"_a, "sample_shape"_a = nb::tuple(), "Draws of shape `self.shape(sample_shape)`.")
      .def("log_cdf", on_any(&Distribution::log_cdf), "value"_a, kSameLabels, "log P(X <= value)")
      .def("log_sf", on_any(&Distribution::log_sf), "value"_a, kSameLabels, "log P(X > value)")
      .def("expand", on_any(&Distribution::expand), "batch_shape"_a, kSameLabels,
           "Independent copies.")
      .def("to_event", on_any(&Distribution::to_event), "reinterpreted_batch_ndims"_a = nb::none(),
           kSameLabels, "Takes the last axes of the batch, by default all, as part of one event.")
      .def("mask", on_any(&Distribution::mask), "mask"_a, kSameLabels,
           "Ignores the events where `mask` is false.")
      .def("_stored_fields", distribution_fields)
      .def("__getstate__", users_state)
      .def("__getattr__", parameter_of)
      .def("__setattr__", set_attribute, "name"_a, "value"_a.none())
      .def("__repr__", [](const AnyDistribution& given) {
        const Distribution self = given.get();
        return concat('<', self.name(), " with batch shape ", self.batch_shape(),
                      " and event shape ", self.event_shape(), '>');
      });
}

void def_continuous(nb::module_& module) {
  const auto loc = "loc"_a = 0.0;
  const auto scale = "scale"_a = 1.0;
  const auto rate = "rate"_a = 1.0;
  def_family(module, "Normal", Normal, loc, scale,
             "A Gaussian with this mean and standard deviation.");
  def_family(module, "HalfNormal", HalfNormal, scale, "The absolute value of Normal(0, scale).");
  def_family(module, "LogNormal", LogNormal, loc, scale, "The exponential of Normal(loc, scale).");
  def_family(module, "Cauchy", Cauchy, loc, scale, "A StudentT with one degree of freedom.");
  def_family(module, "HalfCauchy", HalfCauchy, scale, "The absolute value of Cauchy(0, scale).");
  def_family(module, "StudentT", StudentT, "df"_a, loc, scale, "Student's t, shifted and scaled.");
  def_family(module, "Laplace", Laplace, loc, scale, "The two-sided exponential distribution.");
  def_family(module, "Exponential", Exponential, rate, "Waiting times with the mean 1 / rate.");
  def_family(module, "Gamma", Gamma, "concentration"_a, rate, "Its mean is concentration / rate.");
  def_family(module, "InverseGamma", InverseGamma, "concentration"_a, rate,
             "The reciprocal of a Gamma.");
  def_family(module, "Beta", Beta, "concentration1"_a, "concentration0"_a,
             "A share between 0 and 1.");
  def_family(module, "Uniform", Uniform, "low"_a = 0.0, "high"_a = 1.0, "Flat between the bounds.");
  def_family(module, "Logistic", Logistic, loc, scale,
             "Its distribution function is the logistic function.");
  def_family(module, "Gumbel", Gumbel, loc, scale, "The distribution of maxima.");
  def_family(module, "Weibull", Weibull, "scale"_a, "concentration"_a,
             "Lifetimes with the tail exp(-(x / scale)**concentration).");
  def_family(module, "Pareto", Pareto, "scale"_a, "alpha"_a,
             "From `scale` on, with the tail (scale / x)**alpha.");
  def_family(module, "VonMises", VonMises, "loc"_a, "concentration"_a, "Angles from -pi to pi.");
  def_family(module, "MultivariateStudentT", multivariate_student, "df"_a, loc,
             "scale_tril"_a = nb::none(), "A vector with Student's tails.");
  def_family(module, "ZeroSumNormal", ZeroSumNormal, "scale"_a, "event_shape"_a,
             "Draws from Normal(0, scale), less their mean along each axis of the event.");
  def_family(
      module, "LKJCholesky", LKJCholesky, "dimension"_a, "concentration"_a = 1.0,
      "The Cholesky factor of a correlation matrix. A concentration of 1 is uniform over those.");
  def_family(module, "Dirichlet", Dirichlet, "concentration"_a, "Shares along the last axis.");
  def_family(module, "MultivariateNormal", multivariate_normal, loc,
             "covariance_matrix"_a = nb::none(), "precision_matrix"_a = nb::none(),
             "scale_tril"_a = nb::none(), "A Gaussian vector. Pass one of the three matrices.");
  def_family(module, "GaussianRandomWalk", GaussianRandomWalk, scale, "num_steps"_a = 1,
             "The running sums of `num_steps` draws from Normal(0, scale).");
}

void def_discrete(nb::module_& module) {
  constexpr std::string_view kForms = "probs and logits";
  const auto count = "total_count"_a = 1;
  const auto probs = "probs"_a = nb::none();
  const auto logits = "logits"_a = nb::none();
  def_family(module, "Bernoulli", either("Bernoulli", kForms, Bernoulli, BernoulliLogits), probs,
             logits, "1 for a success and 0 for a failure.");
  def_family(module, "Binomial", either("Binomial", kForms, Binomial, BinomialLogits), count, probs,
             logits, "The successes in `total_count` trials.");
  def_family(module, "Poisson", either("Poisson", "rate and log_rate", Poisson, PoissonLogRate),
             "rate"_a = nb::none(), "log_rate"_a = nb::none(), "Counts with the mean `rate`.");
  def_family(module, "NegativeBinomial",
             either("NegativeBinomial", kForms, NegativeBinomial, NegativeBinomialLogits),
             "total_count"_a, probs, logits, "The successes before failure number `total_count`.");
  def_family(module, "NegativeBinomial2", NegativeBinomial2, "mean"_a, "concentration"_a,
             "Counts with the variance mean + mean**2 / concentration.");
  def_family(module, "BetaBinomial", BetaBinomial, "concentration1"_a, "concentration0"_a, count,
             "A Binomial whose probability is drawn from a Beta.");
  def_family(module, "OrderedLogistic", OrderedLogistic, "predictor"_a, "cutpoints"_a,
             "How many cutpoints lie below `predictor` plus logistic noise.");
  def_family(module, "Categorical", either("Categorical", kForms, Categorical, CategoricalLogits),
             probs, logits, "A position along the last axis.");
  def_family(module, "Multinomial", either("Multinomial", kForms, Multinomial, MultinomialLogits),
             count, probs, logits, "`total_count` trials, shared among the last axis.");
}

Distribution zero_inflated(const AnyDistribution& base, const MaybeArray& gate,
                           const MaybeArray& gate_logits) {
  return given_form("ZeroInflatedDistribution", "gate and gate_logits", {&gate, &gate_logits}) == 0
             ? ZeroInflatedDistribution(base.get(), *gate)
             : ZeroInflatedLogits(base.get(), *gate_logits);
}

void def_composite(nb::module_& module) {
  const auto low = "low"_a = nb::none();
  const auto high = "high"_a = nb::none();
  def_family(module, "TruncatedDistribution", on_any(TruncatedDistribution), "base_dist"_a, low,
             high, "`base_dist`, given that it is within [low, high].");
  def_family(module, "Censored", on_any(Censored), "base_dist"_a, low, high,
             "`base_dist`, with what lies beyond a bound moved onto it.");
  def_family(module, "ZeroInflatedDistribution", zero_inflated, "base_dist"_a, nb::kw_only(),
             "gate"_a = nb::none(), "gate_logits"_a = nb::none(),
             "0 with probability `gate`, and otherwise a count from `base_dist`.");
  def_family(module, "OrderStatistics", on_any(OrderStatistics), "base_dist"_a, "size"_a,
             "`size` draws from `base_dist`, in ascending order.");
  def_family(module, "TransformedDistribution", on_any(TransformedDistribution));
  def_family(module, "HiddenMarkov",
             [](const AnyDistribution& initial, const AnyDistribution& transition,
                const AnyDistribution& emission, std::int64_t num_steps) {
               return HiddenMarkov(initial.get(), transition.get(), emission.get(), num_steps);
             });
  def_family(
      module, "MixtureSameFamily",
      [](const AnyDistribution& mixing, const AnyDistribution& components) {
        return MixtureSameFamily(mixing.get(), components.get());
      },
      "mixing_distribution"_a, "component_distribution"_a,
      "A Categorical picks along the batch's last axis.");
  def_family(
      module, "MixtureGeneral",
      [](const AnyDistribution& mixing, const std::vector<AnyDistribution>& given) {
        std::vector<Distribution> components;
        components.reserve(given.size());
        for (const AnyDistribution& each : given) components.push_back(each.get());
        return MixtureGeneral(mixing.get(), components);
      },
      "mixing_distribution"_a, "component_distributions"_a,
      "A Categorical picks from a list of distributions.");
}

}  // namespace

void bind_distributions(nb::module_& module) {
  nb::module_ scope = module.def_submodule("_distributions");
  def_constraints(scope);
  def_distribution_class(scope);
  def_continuous(scope);
  def_discrete(scope);
  def_composite(scope);
  def_family(scope, "ImproperUniform", ImproperUniform, "support"_a, "batch_shape"_a = nb::tuple(),
             "event_shape"_a = nb::tuple(), "A flat prior: its log density is 0 on `support`.");
}

}  // namespace frit::python
