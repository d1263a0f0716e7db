#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "frit/diagnostics.h"
#include "frit/infer.h"
#include "infer/labels.h"
#include "infer/sampler/sampler.h"
#include "infer/subclasses.h"
#include "keys.h"
#include "trace_scope.h"
#include "tracing/leaves.h"
#include "tracing/watch.h"

namespace frit::python {
namespace {

using infer::Named;
using Dictionary = nb::typed<nb::dict, nb::str, nb::any>;

Named to_named(nb::handle dictionary) {
  Named named;
  for (const auto [name, value] : nb::borrow<nb::dict>(dictionary)) {
    named.add(nb::str(name).c_str(), to_array(value));
  }
  return named;
}

Dictionary to_dictionary(const Named& named) {
  Dictionary dictionary;
  for (std::size_t i = 0; i < named.names.size(); ++i) {
    dictionary[named.names[i].c_str()] = wrap(named.arrays[i]);
  }
  return dictionary;
}

// A model may note things in Python as it is traced. But a draw from a host generator would stand
// for every step of a sampler, or for every one of a prediction's draws.
infer::Model to_model(nb::handle function) {
  return [function] {
    Watch watch(function, {}, {});
    try {
      const TraceScope scope("infer");
      function();
    } catch (...) {
      watch.stop();
      throw;
    }
    watch.stop();
    const nb::object effect = watch.findings().attr("effect")();
    if (effect.is_none()) return;
    const std::string action = nb::str(effect.attr("action")).c_str();
    if (!action.starts_with("draws")) return;
    fail(ErrorKind::Tracer, "the model ", action,
         ", but it is traced once, so every draw of the result would get the same numbers. Use "
         "infer.sample, or draw them outside and pass them in");
  };
}

// A method's options. frit.infer gives every one of them.
struct Settings {
  nb::dict values;

  std::int64_t count(const char* name) const { return to_integer(values[name]); }
  double number(const char* name) const { return to_array(values[name]).item<double>(); }
  bool flag(const char* name) const { return static_cast<bool>(nb::bool_(values[name])); }
  DType dtype() const { return to_dtype(values["dtype"]); }
  std::string device() const { return nb::str(values["device"]).c_str(); }
  Named init() const { return to_named(values["init"]); }

  infer::ApproximationOptions approximation() const {
    return {count("draws"), count("chains"), dtype(), device(), init()};
  }
};

// A Fit crosses as a dict of its fields.
Dictionary fields_of(const infer::Fit& fit) {
  nb::list states;
  for (const Named& state : fit.states) states.append(to_dictionary(state));
  Dictionary fields;
  fields["draws"] = to_dictionary(fit.draws);
  fields["stats"] = to_dictionary(fit.stats);
  fields["sampling_seconds"] = fit.sampling_seconds;
  fields["interrupted"] = fit.interrupted;
  fields["latents"] = fit.latents;
  fields["states"] = states;
  fields["superchains"] = fit.superchains;
  fields["pareto_k"] = fit.pareto_k;
  return fields;
}

std::vector<Named> each_named(nb::handle dictionaries) {
  std::vector<Named> all;
  for (const nb::handle each : dictionaries) all.push_back(to_named(each));
  return all;
}

infer::Fit to_fit(const nb::dict& fields) {
  return {.draws = to_named(fields["draws"]),
          .stats = to_named(fields["stats"]),
          .sampling_seconds = nb::cast<double>(fields["sampling_seconds"]),
          .latents = nb::cast<std::vector<std::string>>(fields["latents"]),
          .states = each_named(fields["states"]),
          .superchains = to_integer(fields["superchains"]),
          .pareto_k = nb::cast<std::optional<double>>(fields["pareto_k"])};
}

std::function<void(const infer::Progress&)> to_reporter(nb::handle progress) {
  if (progress.is_none()) return {};
  return [progress](const infer::Progress& now) {
    if (Py_IsInitialized() == 0) return;  // A daemon thread may outlive Python.
    const nb::gil_scoped_acquire interpreter;
    progress(now.iterations, now.divergences, now.is_warming_up);
  };
}

bool is_keyboard_interrupt(const std::exception& error) {
  const auto* raised = dynamic_cast<const nb::python_error*>(&error);
  return raised != nullptr && raised->matches(PyExc_KeyboardInterrupt);
}

Dictionary sample_posterior(bool is_nuts, const Anything& model, const KeyLike& key,
                            const nb::dict& values, const Anything& resume,
                            const Anything& progress) {
  const Settings settings{values};
  const infer::Fit earlier = resume.is_none() ? infer::Fit() : to_fit(nb::borrow<nb::dict>(resume));
  infer::Options options{.warmup = settings.count("warmup"),
                         .draws = settings.count("draws"),
                         .thin = settings.count("thin"),
                         .chains = settings.count("chains"),
                         .first_chain = settings.count("first_chain"),
                         .dtype = settings.dtype(),
                         .device = settings.device(),
                         .init = settings.init(),
                         .chain_init = each_named(values["chain_init"]),
                         .resume = resume.is_none() ? nullptr : &earlier,
                         .target_accept = settings.number("target_accept"),
                         .step_size = settings.number("step_size"),
                         .adapt_step_size = settings.flag("adapt_step_size"),
                         .adapt_mass_matrix = settings.flag("adapt_mass_matrix"),
                         .dense_mass = settings.flag("dense_mass"),
                         .progress = to_reporter(progress)};
  (is_nuts ? options.max_tree_depth : options.num_steps) =
      settings.count(is_nuts ? "max_tree_depth" : "num_steps");
  return fields_of(infer::sample_posterior(is_nuts ? infer::Method::Nuts : infer::Method::Hmc,
                                           to_model(model), to_key(key), options,
                                           is_keyboard_interrupt));
}

Dictionary chees(const Anything& model, const KeyLike& key, const nb::dict& values,
                 const Anything& progress) {
  const Settings settings{values};
  infer::CheesOptions options{.warmup = settings.count("warmup"),
                              .draws = settings.count("draws"),
                              .thin = settings.count("thin"),
                              .chains = settings.count("chains"),
                              .dtype = settings.dtype(),
                              .device = settings.device(),
                              .init = settings.init(),
                              .target_accept = settings.number("target_accept"),
                              .max_num_steps = settings.count("max_num_steps"),
                              .progress = to_reporter(progress)};
  if (!values["superchains"].is_none()) options.superchains = settings.count("superchains");
  return fields_of(infer::chees(to_model(model), to_key(key), options));
}

void def_methods(nb::module_& module) {
  module.def("sample_posterior", sample_posterior, "is_nuts"_a, "model"_a, "key"_a, "settings"_a,
             "resume"_a.none(), "progress"_a.none());
  module.def("chees", chees, "model"_a, "key"_a, "settings"_a, "progress"_a.none());
  module.def("maximize", [](const Anything& model, const KeyLike& key, const nb::dict& values) {
    const Settings settings{values};
    return to_dictionary(infer::maximize(to_model(model), to_key(key),
                                         {settings.dtype(), settings.device(), settings.init()}));
  });
  module.def("laplace", [](const Anything& model, const KeyLike& key, const nb::dict& values) {
    return fields_of(
        infer::laplace(to_model(model), to_key(key), Settings{values}.approximation()));
  });
  module.def("pathfinder", [](const Anything& model, const KeyLike& key, const nb::dict& values) {
    return fields_of(
        infer::pathfinder(to_model(model), to_key(key), Settings{values}.approximation()));
  });
  module.def("advi", [](const Anything& model, const KeyLike& key, const nb::dict& values) {
    const Settings settings{values};
    return fields_of(infer::advi(to_model(model), to_key(key), settings.approximation(),
                                 {settings.count("steps"), settings.flag("full_rank")}));
  });
}

infer::Factors to_factors(bool are_ignored) {
  return are_ignored ? infer::Factors::Ignore : infer::Factors::Refuse;
}

void def_model_runs(nb::module_& module) {
  module.def("predictive", [](const Anything& model, const nb::dict& draws, const KeyLike& key,
                              bool ignores_factors) {
    return to_dictionary(infer::predictive(to_model(model), to_named(draws), to_key(key),
                                           to_factors(ignores_factors)));
  });
  module.def("prior_predictive", [](const Anything& model, std::int64_t draws, const KeyLike& key,
                                    bool ignores_factors) {
    return to_dictionary(
        infer::prior_predictive(to_model(model), draws, to_key(key), to_factors(ignores_factors)));
  });
  module.def("log_density", [](const Anything& model, const nb::dict& values) {
    return infer::log_density(to_model(model), to_named(values));
  });
  module.def("observations", [](const Anything& model, const nb::dict& draws) {
    const auto [values, log_likelihood, masks] =
        infer::observations(to_model(model), to_named(draws));
    return nb::make_tuple(to_dictionary(values), to_dictionary(log_likelihood),
                          to_dictionary(masks));
  });
  module.def("require_model_of", [](const nb::dict& fit, const Anything& model) {
    infer::require_model_of(to_fit(fit), to_model(model));
  });
  module.def("explain", [](const Anything& model, DType dtype, const std::string& device) {
    return infer::explain(to_model(model), {.dtype = dtype, .device = device});
  });
}

Dictionary named_leaves(const Anything& tree) {
  const ArrayTrees trees(nb::borrow(tree), "x");
  Named named;
  for (const Array& leaf : trees.arrays()) named.add(trees.name(named.names.size()), leaf);
  return to_dictionary(named);
}

Anything with_named_leaves(const Anything& tree, const nb::dict& leaves) {
  return nb::object(ArrayTrees(nb::borrow(tree), "x").build(to_named(leaves).arrays)[0]);
}

void run_density_model(const Anything& log_density, const Anything& init) {
  const ArrayTrees trees(nb::borrow(init), "x");
  const auto on_leaves = [&](ArraySpan x) { return to_array(log_density(trees.build(x)[0])); };
  infer::density_model(on_leaves, to_named(named_leaves(init)))();
}

nb::tuple summary_fields(const infer::Summary& summary) {
  nb::dict sites;
  for (const std::string& site : summary.sites) sites[site.c_str()] = to_dictionary(summary[site]);
  return nb::make_tuple(sites, summary.divergences, summary.draws);
}

infer::Summary summary_from_fields(const nb::dict& sites, std::int64_t divergences,
                                   std::int64_t draws) {
  infer::Summary summary{.divergences = divergences, .draws = draws};
  for (const auto [site, columns] : sites) {
    summary.sites.emplace_back(nb::str(site).c_str());
    summary.columns.push_back(to_named(columns));
  }
  return summary;
}

void def_summary(nb::module_& module) {
  using infer::Summary;
  const auto text = [](const Summary& summary) { return to_string(summary); };
  nb::class_<Summary>(module, "Summary", "Print it, or read `summary[site][column]`.")
      .def_ro("divergences", &Summary::divergences, "How many draws diverged.")
      .def(
          "keys", [](const Summary& summary) { return summary.sites; }, "The sites' names.")
      .def("__len__", [](const Summary& summary) { return summary.sites.size(); })
      .def("__iter__",
           [](const Summary& summary) -> Anything {
             return nb::object(nb::iter(nb::cast(summary.sites)));
           })
      .def("__getitem__",
           [](const Summary& summary, const std::string& site) {
             if (std::ranges::count(summary.sites, site) == 0) throw nb::key_error(site.c_str());
             return to_dictionary(summary[site]);
           })
      .def("table", &infer::to_string, "rows_per_site"_a, "The table, with longer sites in full.")
      .def(
          "to_pandas",
          [](nb::pointer_and_handle<Summary> self) -> Anything {
            return python_helper("infer._export", "to_pandas")(self.h);
          },
          "A DataFrame with a row for each element of each site.")
      .def("_stored_fields", summary_fields)
      .def_static("_from_fields", summary_from_fields)
      .def("__repr__", text);
  module.def("summarize", [](const nb::dict& fit) { return infer::summary(to_fit(fit)); });
  module.def("diagnose", [](const nb::dict& fit, std::int64_t max_tree_depth) {
    return infer::diagnose(to_fit(fit), max_tree_depth);
  });
  module.def(
      "describe",
      [](const Array& draws, std::optional<std::int64_t> superchains) {
        return to_dictionary(infer::describe(draws, superchains.value_or(0)));
      },
      "draws"_a, "superchains"_a = nb::none(),
      "The columns of a summary, for draws of shape (chains, draws, ...).");
}

}  // namespace

void bind_infer(nb::module_& module) {
  nb::module_ scope = module.def_submodule("_infer");
  scope.def(
      "sample",
      [](const std::string& name, const AnyDistribution& fn, const std::optional<Array>& obs) {
        return infer::sample(name, fn.get(), obs);
      },
      "name"_a, "fn"_a, "obs"_a.none(), nb::call_policy<SameLabels>());
  scope.def("deterministic", infer::deterministic, "name"_a, "value"_a,
            "Record `value` among the draws, and return it.");
  scope.def("factor", infer::factor, "name"_a, "log_weight"_a,
            "Add the sum of `log_weight` to the model's log density.");
  def_methods(scope);
  def_model_runs(scope);
  scope.def("named_leaves", named_leaves, "tree"_a.none());
  scope.def("with_named_leaves", with_named_leaves);
  scope.def("run_density_model", run_density_model);
  def_summary(scope);
}

}  // namespace frit::python
