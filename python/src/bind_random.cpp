#include <nanobind/stl/string_view.h>

#include "base/fail.h"
#include "binding.h"
#include "foreign.h"
#include "frit/elementwise.h"
#include "frit/indexing.h"
#include "frit/random.h"
#include "frit/reductions.h"
#include "graph/node.h"
#include "graph/trace.h"
#include "keys.h"
#include "random/continuous.h"
#include "random/counts.h"
#include "random/fills.h"
#include "trace_scope.h"

namespace frit::python {
namespace {

using random::Key;
using random::Layout;

constexpr std::string_view kSampler = "random";
constexpr nb::call_policy<Paired<kSampler>> kPaired;

Layout to_layout(std::string_view text) {
  return choose<Layout>("layout", text, {"partitionable", "legacy"});
}

const char* layout_name(const Key& key) {
  return key.layout == Layout::Legacy ? "legacy" : "partitionable";
}

template <class Result, class... Rest>
auto keyed(Result (*function)(const Key&, Rest...)) {
  return [function](const KeyLike& key, Rest... rest) { return function(to_key(key), rest...); };
}

// A generator's position is an array, so that a trace follows it as it does any update in place.
Key next_key(const Key& key, Handle& position) {
  if (!TraceScope::accepts_write(position)) {
    fail(ErrorKind::Tracer,
         "a function that is mapped, differentiated or recorded once cannot draw from a generator "
         "made outside it. Pass it a key, such as rng.next_key(), and draw from that");
  }
  std::optional<Array> taken;
  position.update([&](const Array& now) {
    const bool is_traced = now.node()->trace != 0 || now.node()->abstract;
    taken = is_traced ? now.with_weak(true) : Array(now.item<std::int64_t>());
    return is_traced ? now + 1 : Array(taken->item<std::int64_t>() + 1);
  });
  return random::key_at(key, *taken);
}

std::int64_t key_count(const Key& keys) {
  if (keys.data.ndim() == 1)
    fail(ErrorKind::Type, "one key has no length. Split it to get several");
  return keys.data.shape()[0];
}

Key key_subscript(const Key& keys, const Anything& index) {
  if (keys.data.ndim() == 1)
    fail(ErrorKind::Index, "one key cannot be indexed. Split it to get several");
  const nb::tuple indices =
      nb::isinstance<nb::tuple>(index) ? nb::borrow<nb::tuple>(index) : nb::make_tuple(index);
  const nb::object data = wrap(keys.data);
  return {to_array(data[indices + nb::make_tuple(nb::slice(nb::none(), nb::none(), nb::none()))]),
          keys.layout};
}

Anything iterate_keys(const Key& keys) {
  nb::list items;
  for (std::int64_t i = 0; i < key_count(keys); ++i) items.append(keys[i]);
  return nb::object(nb::iter(items));
}

Anything equal_keys(const Key& key, const Anything& other) {
  if (!nb::isinstance<Key>(other)) return nb::borrow(Py_NotImplemented);
  const Key& second = nb::cast<const Key&>(other);
  return wrap(all(key.data == second.data, -1) & (key.layout == second.layout));
}

void def_key_class(nb::module_& module) {
  nb::class_<Key>(module, "Key", "An immutable Threefry key, or an array of them.")
      .def_prop_ro("shape", &Key::shape)
      .def_prop_ro("layout", layout_name)
      .def("__len__", key_count)
      .def("__getitem__", key_subscript)
      .def("__iter__", iterate_keys)
      .def("__eq__", equal_keys)
      .def("__ne__",
           [](const Key& key, const Anything& other) -> Anything {
             nb::object same = equal_keys(key, other);
             return same.is(nb::handle(Py_NotImplemented)) ? std::move(same) : ~same;
           })
      .def("__array__",
           [](const Key& /*key*/, const nb::args& /*arguments*/, const nb::kwargs& /*options*/) {
             fail(ErrorKind::Type,
                  "a key is not an array of numbers. Pickle it, or take its words with "
                  "frit.random.key_data(key), and restore it with frit.random.wrap_key_data");
           })
      .def("__repr__",
           [](const Key& key) {
             return nb::str("Key({}, layout='{}')").format(wrap(key.data), layout_name(key));
           })
      .attr("__hash__") = nb::none();
}

void def_keys(nb::module_& module) {
  module.def(
      "key",
      [](const Array& seed, std::string_view layout) {
        return random::key(seed, to_layout(layout));
      },
      "seed"_a, "layout"_a = "partitionable",
      "The key of an integer seed. The layout 'legacy' gives the numbers of JAX before 0.5.");
  module.def("split", keyed(static_cast<Key (*)(const Key&, const Shape&)>(random::split)), "key"_a,
             "num"_a = 2, "An array of independent keys. `num` may be a shape.");
  module.def("fold_in", keyed(random::fold_in), "key"_a, "data"_a,
             "A new key for each 32-bit integer, such as a step number.");
  module.def("key_data", keyed(random::key_data), "keys"_a, "The two uint32 words of each key.");
  module.def(
      "wrap_key_data",
      [](const Array& data, std::string_view layout) {
        return random::wrap_key_data(data, to_layout(layout));
      },
      "key_bits_array"_a, "layout"_a = "partitionable", "The keys that have these words.");
  const auto words = [](const KeyLike& key, const Shape& shape, std::optional<DType> dtype) {
    return random::bits(to_key(key), shape, dtype.value_or(DType::UInt64));
  };
  module.def("bits", words, "key"_a, "shape"_a = nb::tuple(), "dtype"_a.none() = DType::UInt64,
             "Uniform bits, as unsigned integers.");

  module.def("_one_key", [](const KeyLike& key) { return random::Generator(to_key(key)).key(); });
  module.def("_next_key", next_key);
}

void def_continuous(nb::module_& module) {
  const auto standard = [&](const char* name, decltype(&random::normal) function, const char* doc) {
    module.def(name, keyed(function), "key"_a, "shape"_a = nb::tuple(),
               "dtype"_a.none() = DType::Float64, doc);
  };
  standard("normal", random::normal, "Normal numbers with mean 0 and deviation 1.");
  standard("exponential", random::exponential, "Exponential numbers with mean 1.");
  standard("gumbel", random::gumbel, "Standard Gumbel numbers.");
  standard("laplace", random::laplace, "Standard Laplace numbers.");
  standard("logistic", random::logistic, "Standard logistic numbers.");
  standard("cauchy", random::cauchy, "Standard Cauchy numbers.");

  const auto with_parameter = [&](const char* name, decltype(&random::gamma) function,
                                  const auto& parameter, const char* doc) {
    module.def(name, keyed(function), "key"_a, parameter, "shape"_a = nb::none(),
               "dtype"_a.none() = DType::Float64, doc);
  };
  with_parameter("lognormal", random::lognormal, "sigma"_a = 1.0, "exp(sigma * normal).");
  with_parameter("gamma", random::gamma, "a"_a, "Gamma numbers with shape `a` and scale 1.");
  with_parameter("chisquare", random::chisquare, "df"_a, "Chi-squared numbers.");
  with_parameter("t", random::t, "df"_a, "Numbers from Student's t distribution.");
  with_parameter("dirichlet", random::dirichlet, "alpha"_a,
                 "Shares that total 1 on the last axis, which follows `shape`.");

  module.def("uniform", keyed(random::uniform), "key"_a, "shape"_a = nb::tuple(),
             "dtype"_a.none() = DType::Float64, "minval"_a = 0.0, "maxval"_a = 1.0,
             "Uniform numbers on [minval, maxval).", kPaired);
  module.def("truncated_normal", keyed(random::truncated_normal), "key"_a, "lower"_a, "upper"_a,
             "shape"_a = nb::none(), "dtype"_a.none() = DType::Float64,
             "Standard normal numbers strictly between the bounds, however far out those are.",
             kPaired);
  module.def("beta", keyed(random::beta), "key"_a, "a"_a, "b"_a, "shape"_a = nb::none(),
             "dtype"_a.none() = DType::Float64, "Beta numbers.", kPaired);
}

void def_discrete(nb::module_& module) {
  const auto integers = [](const KeyLike& key, const Shape& shape, const Array& low,
                           const Array& high, std::optional<DType> dtype, bool endpoint) {
    return random::randint(to_key(key), shape, low, high, dtype.value_or(DType::Int64), endpoint);
  };
  module.def("randint", integers, "key"_a, "shape"_a, "minval"_a, "maxval"_a,
             "dtype"_a.none() = DType::Int64, nb::kw_only(), "endpoint"_a = false,
             "Uniform integers from `minval` up to `maxval`, which `endpoint` includes.", kPaired);
  module.def("bernoulli", keyed(random::bernoulli), "key"_a, "p"_a = 0.5, "shape"_a = nb::none(),
             "True with probability `p`.");
  module.def("binomial", keyed(random::binomial), "key"_a, "n"_a, "p"_a, "shape"_a = nb::none(),
             "Successes in `n` trials, as int64.", kPaired);
  module.def("poisson", keyed(random::poisson), "key"_a, "lam"_a, "shape"_a = nb::none(),
             "Poisson counts with mean `lam`, as int64.");
  module.def("geometric", keyed(random::geometric), "key"_a, "p"_a, "shape"_a = nb::none(),
             "Trials up to and including the first success, as int64.");
  module.def("multinomial", keyed(random::multinomial), "key"_a, "n"_a, "p"_a,
             "shape"_a = nb::none(),
             "int64 counts of `n` trials over the weights on the last axis of `p`. `shape` is the "
             "whole result's, so it ends with that axis.");
  module.def("categorical", keyed(random::categorical), "key"_a, "logits"_a, "axis"_a = -1,
             "shape"_a = nb::none(),
             "Positions along `axis`, with probabilities in proportion to exp(logits).");
  module.def("permutation", keyed(random::permutation), "key"_a, "x"_a, "axis"_a = 0,
             "independent"_a = false,
             "`x`, or `arange(x)`, in a random order. With `independent`, each line has its own.");
  module.def("choice", keyed(random::choice), "key"_a, "a"_a, "shape"_a = nb::tuple(),
             "replace"_a = true, "p"_a = nb::none(), "axis"_a = 0,
             "Picks from `a`, or `arange(a)`, uniformly or in proportion to the weights `p`.",
             kPaired);
}

/// What frit.random.Generator needs beside the public samplers.
void def_generator_helpers(nb::module_& module) {
  module.def("with_remainder", random::with_remainder);
  module.def(
      "shift_and_scale",
      [](std::string_view operation, const Array& standard, const Array& location,
         const Array& scale) {
        return random::shift_and_scale(operation, standard, location, scale,
                                       {"the location", "the scale"});
      },
      kPaired);
}

Key seed_key(nb::handle seed) {
  if (nb::isinstance<Key>(seed) || is_typed_key_of_jax(seed)) return to_key(seed);
  const Array value = to_array(seed);
  return value.ndim() == 0 ? random::key(value) : Key{value};
}

auto filling(const char* operation, decltype(&random::normal_fill) values) {
  return [=](const ArrayObject& x, const Array& first, const Array& second, const KeyLike& seed) {
    Handle* target = as_handle(x);
    if (target == nullptr) {
      fail(ErrorKind::Type, operation, ": fills a frit array in place, but got ",
           nb::inst_name(x).c_str(), ". Make one with frit.empty(shape)");
    }
    target->require_writable();
    // The old elements go before the new ones are computed, so that their memory is used again.
    target->write(values(target->type(), first, second, seed_key(seed)));
    random::queue_fill(target->root().read());
    return x;
  };
}

void def_initialisers(nb::module_ module) {
  module.def("uniform", filling("init.uniform", random::uniform_fill), "x"_a, "low"_a = 0.0,
             "high"_a = 1.0, nb::kw_only(), "seed"_a,
             "Fills `x` with uniform numbers on [low, high), and returns it.");
  module.def("normal", filling("init.normal", random::normal_fill), "x"_a, "mean"_a = 0.0,
             "std"_a = 1.0, nb::kw_only(), "seed"_a,
             "Fills `x` with normal numbers, and returns it.");
  module.def("truncated_normal", filling("init.truncated_normal", random::truncated_normal_fill),
             "x"_a, "mean"_a = 0.0, "std"_a = 1.0, nb::kw_only(), "seed"_a,
             "Fills `x` with normal numbers within two deviations of the mean, and returns it.");
}

}  // namespace

void bind_random(nb::module_& module) {
  nb::module_ samplers = module.def_submodule("random", "Random numbers from explicit keys.");
  def_key_class(samplers);
  def_keys(samplers);
  def_continuous(samplers);
  def_discrete(samplers);
  def_generator_helpers(samplers);
  def_initialisers(module.def_submodule("init", "Filling arrays in place."));
}

}  // namespace frit::python
