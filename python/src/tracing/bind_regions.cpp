// What `frit._control` records Python's own loops and branches with. A region is the body of one.
#include <nanobind/stl/vector.h>

#include "base/fail.h"
#include "binding.h"
#include "errors.h"
#include "frit/creation.h"
#include "graph/complex.h"
#include "graph/likeness.h"
#include "ops/core/operands.h"
#include "ops/python_numbers/relations.h"
#include "trace_scope.h"
#include "tracing/leaves.h"
#include "tracing/watch.h"
#include "transforms/arrays.h"
#include "transforms/control_flow/independent_steps.h"
#include "transforms/dataflow.h"

namespace frit::python {
namespace {

using graph::ScalarOp;

nb::list handles_of(ArraySpan arrays) {
  nb::list handles;
  for (const Array& each : arrays) handles.append(wrap(each));
  return handles;
}

Arrays run_region(nb::handle function, ObjectSpan arguments) {
  const TraceScope scope("jit", {}, TraceScope::Writes::Keep);
  const nb::object results = call_with(function, arguments);
  scope.raise_swallowed_refusal();
  return to_arrays(results);
}

// A branch is recorded before it is known what the other one changes.
class Recording {
 public:
  Recording(nb::handle function, const Array& flag, bool value) {
    const graph::Trace trace;
    ops::assume_condition(flag.node(), value);
    models_ = run_region(function, {});
    for (const Array& each : models_)
      bounds_.push_back(ops::is_python_int(each) ? ops::bounds_of(each) : ops::Bounds{});
    closure_ = trace.close(transforms::joined(transforms::nodes_of(models_),
                                              transforms::NodeList{graph::empty_token()}));
  }

  nb::list replay() const {
    const Arrays results =
        transforms::arrays_like(models_, graph::replay(*closure_.program, closure_.captures));
    for (std::size_t i = 0; i < results.size(); ++i) ops::assume(results[i], bounds_[i]);
    return handles_of(results);
  }

 private:
  Arrays models_;
  std::vector<ops::Bounds> bounds_;
  graph::Closure closure_;
};

nb::list branch(const Array& flag, const nb::callable& if_true, const nb::callable& if_false) {
  // The branches have been counted already.
  const graph::Tally before = graph::tally();
  const auto side = [](const nb::callable& function) {
    return [&](ArraySpan /*operands*/) { return to_arrays(function()); };
  };
  const Arrays results = flat::cond(flag, side(if_true), side(if_false), {},
                                    [](std::size_t /*leaf*/) { return "a variable"; });
  graph::tally() = before;
  return handles_of(results);
}

// The carries are made inside the region, so that they count as its own.
nb::list loop(const Array& lower, const Array& upper, const nb::list& initial, bool stops_early,
              const nb::callable& step) {
  const graph::Tally before = graph::tally();
  graph::Tally after = before;
  const auto body = [&](const Array& counter, ArraySpan carries) {
    graph::tally() = before;
    const nb::object run =
        nb::cpp_function([&] { return step(wrap(counter), handles_of(carries)); });
    Arrays next = run_region(run, {});
    after = graph::tally();
    return next;
  };
  flat::Carries carries{to_arrays(initial)};
  // After an error that Python would have raised, the loop might never end.
  if (const graph::Trace* trace = graph::Trace::current(); stops_early && trace != nullptr) {
    Array& goes_on = carries.initial[0];
    if (const graph::NodePtr token = trace->unused_checks({&goes_on.node(), 1})) {
      const graph::UnkeptChecks already_in_the_log;
      goes_on = Array(graph::tied(goes_on.node(), token), goes_on.weak());
    }
  }
  const Arrays results = stops_early ? flat::fori_loop_while(lower, upper, body, carries)
                                     : flat::fori_loop(lower, upper, body, carries);
  graph::tally() = after;
  return handles_of(results);
}

nb::list updated() {
  nb::list roots;
  for (const TraceScope::Update& each : TraceScope::updates()) roots.append(each.handle);
  return roots;
}

void watched(nb::object findings, const nb::callable& function) {
  const Watch watch(std::move(findings));
  function();
}

void raise_if(const Array& flag, const nb::str& message, const Array& detail) {
  ops::checked(ops::constant(0), flag, {ErrorKind::Raised, message.c_str()}, detail);
}

ArrayObject checked_number(const Array& x, const Array& failed, const nb::str& message,
                           bool overflows) {
  const Array result = ops::checked(
      x, failed, {overflows ? ErrorKind::Overflow : ErrorKind::Value, message.c_str()});
  return wrap(result);
}

const graph::Node* loop_behind(const Array& x) {
  const graph::Node& node = *graph::split_complex({&x.node(), 1})[0];
  const bool is_result = node.primitive() == graph::Primitive::Result && !node.is_stored();
  return is_result && node.operands[0]->primitive() == graph::Primitive::Loop
             ? node.operands[0].get()
             : nullptr;
}

bool is_decided(const Array& x) {
  const graph::Node* loop = loop_behind(x);
  if (loop == nullptr || !loop->abstract) return false;
  transforms::Mask is_abstract;
  for (const graph::NodePtr& operand : loop->operands) is_abstract.push_back(operand->abstract);
  const std::size_t position = graph::split_complex({&x.node(), 1})[0]->operation.position();
  return !transforms::dependent_results(loop->operation, is_abstract)[position];
}

bool same_value(const Array& x, const Array& y) { return graph::is_alike(*x.node(), *y.node()); }

nb::typed<nb::tuple, int, int> bounds(const Array& x) {
  // Only Python's ints have ranges, but any remainder is less than its divisor.
  const graph::Node& node = *x.node();
  if (node.abstract && node.primitive() == graph::Primitive::Elementwise &&
      node.operation.scalar == ScalarOp::Remainder && node.operands[1]->is_immediate()) {
    const auto divisor = decode<std::int64_t>(node.dtype(), node.operands[1]->operation.bits());
    if (divisor > 0) return nb::make_tuple(0, divisor - 1);
  }
  const ops::Range range = ops::intersection(ops::narrow_range_of(x), ops::range_of(DType::Int64));
  return nb::make_tuple(static_cast<std::int64_t>(range.low),
                        static_cast<std::int64_t>(range.high));
}

ArrayObject bounded(const Array& x, std::int64_t low, std::int64_t high) {
  const Array number = x.astype(DType::Int64).with_weak(true);
  ops::Range range = {static_cast<long double>(low), static_cast<long double>(high)};
  ops::Bounds known = ops::bounds_of(number);
  known.range = ops::intersection(known.range, range);
  ops::assume(number, known);
  return wrap(number);
}

}  // namespace

void bind_regions(nb::module_& module) {
  nb::module_ regions = module.def_submodule("_regions");
  nb::class_<Recording>(regions, "Recording", "Records a branch that returns a list of arrays.")
      .def(nb::init<const nb::callable&, const Array&, bool>())
      .def("replay", &Recording::replay);
  regions.def("choose", branch);
  regions.def("loop", loop);
  regions.def("updated", updated, "The roots from outside that the innermost region has written.");
  regions.def("watched", watched, "Calls the function while a `frit._outside.Watch` hears it.");
  regions.def("guard_writes", TraceScope::guard_writes);
  regions.def("stand_in", TraceScope::add_argument);
  regions.def("was_read_directly", [](nb::handle stand_in) {
    return TraceScope::outside_read(stand_in) != TraceScope::OutsideRead::Never;
  });
  regions.def("writes", [](Handle& array) { return array.root().writes(); });
  regions.def("assign", [](Handle& root, const Array& value) { root.write(value); });
  regions.def("mutable",
              [](const Array& x) -> ArrayObject { return wrap_mutable(x.with_weak(false)); });
  regions.def("value", [](const Array& x, bool is_weak) -> ArrayObject {
    return wrap(x.with_weak(is_weak));
  });
  regions.def("same_value", same_value, "Whether both are computed alike from the same values.");
  regions.def("is_captured", TraceScope::is_captured);
  regions.def("last_obstacle", [] {
    const std::string_view reason = transforms::last_obstacle();
    return nb::str(reason.data(), reason.size());
  });
  regions.def("is_loop_result", [](const Array& x) { return loop_behind(x) != nullptr; });
  regions.def("is_decided", is_decided, "Whether a loop's result depends on no traced operand.");
  regions.def("depends_on_trace", [](const Array& x) { return x.node()->trace != 0; });
  regions.def("checked", checked_number, "x"_a, "failed"_a, "message"_a, "overflows"_a = false);
  regions.def("unkept", [](const nb::callable& function) -> Anything {
    const graph::UnkeptChecks only_if_used;
    return function();
  });
  regions.def(
      "region",
      [] { return graph::Trace::current() != nullptr ? graph::Trace::current()->id() : 0; },
      "A number for the innermost trace.");
  regions.def("raise_if", raise_if);
  regions.def("tally", []() -> nb::typed<nb::tuple, int, int, int, int> {
    const auto& [all, large, narrow, checks, by_kind] = graph::tally();
    return nb::make_tuple(all, large, narrow, checks);
  });
  regions.def("checks", [] {
    const nb::dict counts;
    for (int kind = 0; kind <= static_cast<int>(ErrorKind::LinearAlgebra); ++kind)
      counts[python_type(static_cast<ErrorKind>(kind))] = graph::tally().checks.at(kind);
    return counts;
  });
  regions.def("difference", ops::fixed_difference, "x - y, if that is the same in every run.");
  regions.def("multiplies_beyond_words", [](const Array& x) {
    const auto facts = graph::Trace::facts_about(*x.node());
    return facts && ops::is_far_beyond_words(facts->bounds.range);
  });
  regions.def("bounds", bounds, "The least and the greatest value that an integer may have.");
  regions.def("bounded", bounded, "The integer as a Python int, which is known to lie in a range.");
  regions.def(
      "picked_view",
      [](Handle& x, const nb::list& positions, const Dims& axes, const Dims& steps) -> ArrayObject {
        const Arrays arrays = to_arrays(positions);
        return x.picked_view({arrays.begin(), arrays.end()}, axes, steps);
      });
}

}  // namespace frit::python
