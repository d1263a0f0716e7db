#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "frit/diagnostics.h"
#include "frit/infer.h"
#include "infer/labels.h"
#include "infer/sampler/sampler.h"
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

// `settings` has every field, which frit.infer sees to.
infer::Options to_options(const nb::dict& settings) {
  const auto count = [&](const char* name) { return to_integer(settings[name]); };
  const auto number = [&](const char* name) { return to_array(settings[name]).item<double>(); };
  const auto flag = [&](const char* name) { return static_cast<bool>(nb::bool_(settings[name])); };
  return {.warmup = count("warmup"),
          .draws = count("draws"),
          .chains = count("chains"),
          .first_chain = count("first_chain"),
          .dtype = to_dtype(settings["dtype"]),
          .device = nb::str(settings["device"]).c_str(),
          .init = to_named(settings["init"]),
          .target_accept = number("target_accept"),
          .step_size = number("step_size"),
          .adapt_step_size = flag("adapt_step_size"),
          .adapt_mass_matrix = flag("adapt_mass_matrix"),
          .dense_mass = flag("dense_mass"),
          .max_tree_depth = count("max_tree_depth"),
          .num_steps = count("num_steps")};
}

bool is_keyboard_interrupt(const std::exception& error) {
  const auto* raised = dynamic_cast<const nb::python_error*>(&error);
  return raised != nullptr && raised->matches(PyExc_KeyboardInterrupt);
}

// Returns the fields of a Fit.
nb::tuple sample_posterior(bool is_nuts, const Anything& model, const KeyLike& key,
                           const nb::dict& settings, const Anything& progress) {
  infer::Options options = to_options(settings);
  if (!progress.is_none()) {
    options.progress = [&](const infer::Progress& now) {
      if (Py_IsInitialized() == 0) return;  // A daemon thread may outlive Python.
      const nb::gil_scoped_acquire interpreter;
      progress(now.iterations, now.divergences, now.is_warming_up);
    };
  }
  const infer::Fit fit =
      infer::sample_posterior(is_nuts ? infer::Method::Nuts : infer::Method::Hmc, to_model(model),
                              to_key(key), options, is_keyboard_interrupt);
  return nb::make_tuple(to_dictionary(fit.draws), to_dictionary(fit.stats), fit.sampling_seconds,
                        fit.interrupted);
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
      .def("_stored_fields", summary_fields)
      .def_static("_from_fields", summary_from_fields)
      .def("__repr__", text);
  module.def("summarize", [](const nb::dict& draws, const nb::dict& stats) {
    return infer::summary({to_named(draws), to_named(stats)});
  });
  module.def(
      "describe", [](const Array& draws) { return to_dictionary(infer::describe(draws)); },
      "draws"_a, "The columns of a summary, for draws of shape (chains, draws, ...).");
}

}  // namespace

void bind_infer(nb::module_& module) {
  nb::module_ scope = module.def_submodule("_infer");
  scope.def("sample", infer::sample, "name"_a, "fn"_a, "obs"_a = nb::none(),
            nb::call_policy<SameLabels>(),
            "A random variable of the running model: latent, or observed to be `obs`.");
  scope.def("deterministic", infer::deterministic, "name"_a, "value"_a,
            "Record `value` among the draws, and return it.");
  scope.def("factor", infer::factor, "name"_a, "log_weight"_a,
            "Add the sum of `log_weight` to the model's log density.");
  scope.def("sample_posterior", sample_posterior, "is_nuts"_a, "model"_a, "key"_a, "settings"_a,
            "progress"_a.none());
  scope.def("predictive", [](const Anything& model, const nb::dict& draws, const KeyLike& key) {
    return to_dictionary(infer::predictive(to_model(model), to_named(draws), to_key(key)));
  });
  scope.def("prior_predictive", [](const Anything& model, std::int64_t draws, const KeyLike& key) {
    return to_dictionary(infer::prior_predictive(to_model(model), draws, to_key(key)));
  });
  scope.def("explain", [](const Anything& model, DType dtype, const std::string& device) {
    return infer::explain(to_model(model), {.dtype = dtype, .device = device});
  });
  scope.def("named_leaves", named_leaves, "tree"_a.none());
  scope.def("with_named_leaves", with_named_leaves);
  scope.def("run_density_model", run_density_model);
  def_summary(scope);
}

}  // namespace frit::python
