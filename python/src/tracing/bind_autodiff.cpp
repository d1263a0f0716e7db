#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <optional>

#include "base/fail.h"
#include "binding.h"
#include "foreign.h"
#include "root_memory.h"
#include "trace_scope.h"
#include "tracing/argument_updates.h"

namespace frit::python {
namespace {

using Names = std::vector<std::string>;

// A Python function of trees that returns (value, aux), as a function of their arrays.
class FlatFunction {
 public:
  FlatFunction(std::string caller, nb::object function, const nb::tuple& primals, Names names)
      : caller_(std::move(caller)),
        function_(std::move(function)),
        primals_(items_of(primals), std::move(names)),
        updates_(caller_, primals_) {}

  const ArrayTrees& primals() const { return primals_; }
  /// Known once it has been traced.
  const ArrayTrees& value() const { return *value_; }

  flat::Differentiable problem(bool allows_integers = false) {
    return {.caller = caller_,
            .function = [this](ArraySpan parameters) { return trace(parameters); },
            .primals = primals_.arrays(),
            .primal_name = primals_.namer(),
            .value_name = [this](std::size_t leaf) { return value_->name(leaf); },
            .allows_integers = allows_integers};
  }

  /// Call after `finish_aux`, since it may hold views of the arguments.
  nb::object finish_value(ArraySpan values) const {
    return value_->build(updates_.as_callers(value_->sources(), value_->wrap(values)))[0];
  }

  /// Applies the function's updates of its arguments, and returns its other results.
  nb::object finish_aux(Arrays aux) const {
    const nb::object others = updates_.sets_items() ? nb::getattr(function_, "others") : nb::none();
    updates_.finish(aux, {&others, 1});
    return aux_->build(updates_.as_callers(aux_->sources(), aux_->wrap(aux)))[0];
  }

 private:
  flat::Outputs trace(ArraySpan parameters) {
    const TraceScope scope(caller_);
    const nb::object pair = call_with(function_, updates_.enter(parameters));
    scope.raise_swallowed_refusal();
    flat::Outputs outputs{value_.emplace(pair[0], "result").arrays(),
                          aux_.emplace(pair[1], "aux").arrays()};
    updates_.leave(outputs.aux);
    return outputs;
  }

  std::string caller_;
  nb::object function_;
  ArrayTrees primals_;
  ArgumentUpdates updates_;
  std::optional<ArrayTrees> value_;
  std::optional<ArrayTrees> aux_;
};

// Returns (value, aux, gradients).
nb::tuple value_and_grad(const std::string& caller, const nb::object& function,
                         const nb::tuple& primals, const Names& names, bool allow_int) {
  FlatFunction flat_function(caller, function, primals, names);
  const auto [outputs, gradients] = flat::value_and_grad(flat_function.problem(allow_int));
  return nb::make_tuple(flat_function.value().build(outputs.values)[0],
                        flat_function.finish_aux(outputs.aux),
                        as_tuple(flat_function.primals().build(gradients)));
}

// Returns (value, aux, tangent).
nb::tuple jvp(const std::string& caller, const nb::object& function, const nb::tuple& primals,
              const Names& names, const nb::tuple& tangents) {
  FlatFunction flat_function(caller, function, primals, names);
  const Arrays directions = flat_function.primals().match(items_of(tangents), "jvp: tangents");
  Objects paired = flat_function.primals().sources();
  for (const nb::object& tangent :
       flat_function.primals().match_prefix(items_of(tangents), "jvp: tangents"))
    paired.push_back(tangent);
  require_same_labels("jvp", paired);
  const auto [outputs, found] = flat::jvp(flat_function.problem(), directions);
  const nb::object aux = flat_function.finish_aux(outputs.aux);
  return nb::make_tuple(flat_function.finish_value(outputs.values), aux,
                        flat_function.value().build(found)[0]);
}

// Returns (value, aux, pullback).
nb::tuple vjp(const std::string& caller, const nb::object& function, const nb::tuple& primals,
              const Names& names) {
  const DetachedReads outlive_the_call;
  FlatFunction flat_function(caller, function, primals, names);
  const flat::ValueAndPullback found = flat::vjp(flat_function.problem());
  const auto pullback = [pull_back = found.pull_back, inputs = flat_function.primals(),
                         value = flat_function.value()](const Anything& cotangent) {
    const nb::object tree = nb::borrow(cotangent);
    return as_tuple(
        inputs.build(pull_back(value.match({&tree, 1}, "vjp: the cotangent"), value.namer())));
  };
  const nb::object aux = flat_function.finish_aux(found.outputs.aux);
  return nb::make_tuple(flat_function.finish_value(found.outputs.values), aux,
                        nb::cpp_function(pullback, "cotangent"_a.none()));
}

// Returns (blocks, aux). `arrange` makes a row's tree from the tuple that has one for each primal.
nb::tuple jacobian(const std::string& caller, const nb::object& function, const nb::tuple& primals,
                   const Names& names, bool forward, const nb::object& arrange) {
  FlatFunction flat_function(caller, function, primals, names);
  const auto [outputs, blocks] =
      flat::jacobian(flat_function.problem(), forward ? flat::Mode::Forward : flat::Mode::Reverse);
  Objects rows;
  for (const Arrays& row : blocks)
    rows.push_back(arrange(as_tuple(flat_function.primals().build(row))));
  return nb::make_tuple(flat_function.value().build(rows)[0],
                        flat_function.finish_aux(outputs.aux));
}

// The function and its rules get fresh handles, which they may not update: the caller would see
// the update only when no derivative is taken.
class CustomCall {
 public:
  CustomCall(std::string caller, const nb::tuple& arguments, const Names& names)
      : caller_(std::move(caller)), arguments_(items_of(arguments), names) {}

  nb::object with_jvp(const nb::object& function, const nb::object& rule) {
    const flat::CustomJvp custom{
        .function = [&](ArraySpan values) { return trace_function(function, values); },
        .rule = [&](ArraySpan values,
                    ArraySpan tangents) { return trace_rule(rule, values, tangents); },
        .result_name = [&](std::size_t leaf) { return result_->name(leaf); }};
    const Arrays results = flat::custom_jvp(custom, arguments_.arrays());
    return result_->build(results)[0];
  }

  nb::object with_vjp(const nb::object& function, const nb::object& forward,
                      const nb::object& backward) {
    const flat::CustomVjp custom{
        .function = [&](ArraySpan values) { return trace_function(function, values); },
        .forward = [&](ArraySpan values) { return trace_forward(forward, values); },
        .backward =
            [&](ArraySpan saved, ArraySpan cotangents) {
              return trace_backward(backward, saved, cotangents);
            },
        .argument_name = arguments_.namer(),
        .result_name = [&](std::size_t leaf) { return result_->name(leaf); }};
    const Arrays results = flat::custom_vjp(custom, arguments_.arrays());
    return result_->build(results)[0];
  }

 private:
  Arrays trace_function(const nb::object& function, ArraySpan values) {
    const Objects trees = arguments_.build(values);
    const ContainerSnapshots before(containers_in(trees));
    const TraceScope scope(caller_);
    result_.emplace(call_with(function, trees)[0], "result");
    if (const auto set = before.changes().assignments; !set.empty()) {
      fail(ErrorKind::Tracer, caller_, ": the function sets ", nb::repr(set[0].key).c_str(),
           " in an argument, which would not reach the caller. Change a copy of the container");
    }
    return result_->arrays();
  }

  Arrays trace_rule(const nb::object& rule, ArraySpan values, ArraySpan tangents) const {
    const Objects trees = {as_tuple(arguments_.build(values)),
                           as_tuple(arguments_.build(tangents))};
    const TraceScope scope(caller_);
    const Objects pair =
        unpack_pair(call_with(rule, trees), "custom_jvp: the rule must return (result, tangent)");
    Arrays outputs = result_->match({pair.data(), 1}, "custom_jvp: the rule's result");
    for (Array& tangent : result_->match({&pair[1], 1}, "custom_jvp: the rule's tangent"))
      outputs.push_back(std::move(tangent));
    return outputs;
  }

  flat::Outputs trace_forward(const nb::object& forward, ArraySpan values) {
    const Objects trees = arguments_.build(values);
    const TraceScope scope(caller_);
    const Objects pair =
        unpack_pair(call_with(forward, trees)[0],
                    "custom_vjp: the forward rule must return (result, residuals)");
    return {result_->match({pair.data(), 1}, "custom_vjp: the forward rule's result"),
            residuals_.emplace(pair[1], "residuals").arrays()};
  }

  std::vector<std::optional<Array>> trace_backward(const nb::object& backward, ArraySpan saved,
                                                   ArraySpan cotangents) const {
    const TraceScope scope(caller_);
    const nb::object trees =
        backward(residuals_->build(saved, Numbers::Keep)[0], result_->build(cotangents)[0]);
    const std::size_t count = arguments_.tree_count();
    if (!PyTuple_Check(trees.ptr()) || nb::len(trees) != count) {
      fail(ErrorKind::Type, "custom_vjp: the backward rule must return a tuple of ", count,
           ", with a cotangent for each argument");
    }
    std::vector<std::optional<Array>> found;
    for (const nb::object& leaf :
         arguments_.match_prefix(items_of(trees), "custom_vjp: the backward rule's result")) {
      found.push_back(leaf.is_none() ? std::optional<Array>() : to_array(leaf));
    }
    return found;
  }

  std::string caller_;
  ArrayTrees arguments_;
  std::optional<ArrayTrees> result_;
  std::optional<ArrayTrees> residuals_;
};

nb::object custom_vjp(const std::string& caller, const nb::object& function,
                      const nb::tuple& arguments, const Names& names, const nb::object& forward,
                      const nb::object& backward) {
  return CustomCall(caller, arguments, names).with_vjp(function, forward, backward);
}

nb::object custom_jvp(const std::string& caller, const nb::object& function,
                      const nb::tuple& arguments, const Names& names, const nb::object& rule) {
  return CustomCall(caller, arguments, names).with_jvp(function, rule);
}

nb::object checkpoint(const nb::object& function, const nb::tuple& positional,
                      const nb::dict& keywords) {
  const Objects given = {positional, keywords};
  const ArrayTrees arguments(given, {"args", "kwargs"});
  ArgumentUpdates updates("checkpoint", arguments);
  std::optional<ArrayTrees> result;
  Arrays arrays = flat::checkpoint([&] {
    const TraceScope scope("checkpoint");
    const nb::object tree = call_with(function, updates.enter(arguments.arrays(), Numbers::Keep));
    scope.raise_swallowed_refusal();
    Arrays traced = result.emplace(tree, "result").arrays();
    updates.leave(traced);
    return traced;
  });
  updates.finish(arrays);
  return result->build(updates.as_callers(result->sources(), result->wrap(arrays)))[0];
}

}  // namespace

void bind_autodiff(nb::module_& module) {
  module.def("_value_and_grad", value_and_grad);
  module.def("_jvp", jvp);
  module.def("_vjp", vjp);
  module.def("_jacobian", jacobian);
  module.def("_custom_vjp", custom_vjp);
  module.def("_custom_jvp", custom_jvp);
  module.def("_checkpoint", checkpoint);
}

}  // namespace frit::python
