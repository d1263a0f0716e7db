#include "tracing/jit_trace.h"

#include <algorithm>
#include <cstring>
#include <unordered_map>

#include "base/fail.h"
#include "binding.h"
#include "convert.h"
#include "foreign.h"
#include "frit/random.h"
#include "order.h"
#include "python_numbers.h"
#include "stable_abi.h"
#include "trace_scope.h"
#include "tracing/watch.h"
#include "transforms/arrays.h"

namespace frit::python {
namespace {

using From = JitOutputs::Source::From;

bool equals_only_itself(nb::handle object) { return has_default_slot(object, Py_tp_richcompare); }

bool holds_traced_value(nb::handle object) {
  if (Handle* array = as_handle(object)) return array->read().node()->trace != 0;
  return nb::isinstance<random::Key>(object) &&
         nb::cast<const random::Key&>(object).data.node()->trace != 0;
}

// Whether a function that returns this object from outside should give the very same one.
bool keeps_identity(nb::handle object) {
  return !is_plain_number(object) && !offers_array(object) && !object.is(absent()) &&
         !PyTuple_Check(object.ptr()) && !PyUnicode_Check(object.ptr());
}

bool has_same_elements(const Array& x, const Array& y) {
  return x.type() == y.type() && !is_complex(x.dtype()) && x.size() > 0 &&
         std::memcmp(x.data().get(), y.data().get(), x.type().bytes()) == 0;
}

// One attempt to trace a call.
class Tracer {
 public:
  Tracer(Call& call, const Precedent& precedent, nb::handle on_death) : call_(call) {
    result_->signature = call.signature;
    result_->precedent = precedent;
    for (const nb::object& object : call.statics) {
      result_->statics.push_back(equals_only_itself(object)
                                     ? JitTrace::Static{.identity = Identity(object, on_death)}
                                     : JitTrace::Static{.value = object});
    }
    for (const std::size_t input : precedent.static_inputs)
      result_->static_numbers.push_back(call.number(input));
    const flat::LeafName name = [&](std::size_t i) { return call.leaf_name(call.inputs[i].leaf); };
    for (const graph::NodePtr& node : call.nodes) {
      const std::size_t input = parameters_.size();
      parameters_.push_back(
          trace_.parameter(node->type, transforms::parameter_name("jit", name, input)));
      if (call.inputs[input].is_weak) trace_.set_example(parameters_.back(), node);
      if (call.inputs[input].is_small) assume_small(Array(parameters_.back(), true));
    }
  }

  std::shared_ptr<const JitTrace> run(nb::handle function, nb::handle entry,
                                      runtime::CompileOptions options) {
    const auto stand_in = [&](const Array& value) {
      captured_.push_back({.value = value.node()});
      return Array(trace_.parameter_for(value.node()), value.weak());
    };
    const TraceScope scope("jit", stand_in, TraceScope::Writes::Keep);
    const Objects arguments = make_arguments();
    const Objects containers = call_.containers(arguments);
    const ContainerSnapshots before(containers);
    for (std::size_t i = 0; i < containers.size(); ++i) {
      if (before.is_mutable(i)) known_.try_emplace(containers[i].ptr(), From::Container, i);
    }

    Watch watch(function, call_.statics, others(),
                [&](nb::handle source, Array copy) { return take_in(source, std::move(copy)); });
    findings_ = watch.findings();
    Objects outputs;
    try {
      outputs.push_back(call_function(entry, arguments));
      scope.raise_swallowed_refusal();
    } catch (const nb::python_error& error) {
      has_learned_ = entry.attr("learns_from")(error.value(), needs_numbers()).is(Py_True);
      if (has_learned_) scope.forget_refusals();
      if (watch.stop()) note_effects();
      throw;
    }
    if (watch.stop()) note_effects();
    result_->impurity = findings_.attr("impurity")();
    result_->is_transient = !result_->impurity.is_none() || !watch.has_heard();
    result_->reads_captures = trace_.read_known_values();
    result_->precedent.has_exact_bounds |= entry.attr("has_exact_bounds").is(Py_True);
    result_->needs_trimming = entry.attr("needs_trimming").is(Py_True);
    for (const nb::handle line : entry.attr("loops")())
      result_->source_loops.emplace_back(nb::str(line).c_str());
    add_guards(watch);

    ContainerSnapshots::Changes changes = before.changes();
    result_->assignments = std::move(changes.assignments);
    outputs.append(changes.children.begin(), changes.children.end());
    if (result_->effects) {
      require_one_route();
      outputs.append(result_->effects->escaped.begin(), result_->effects->escaped.end());
    }
    result_->outputs = JitOutputs(outputs, known_, results_);
    add_updates();
    add_captures(scope);
    result_->function.emplace(trace_, results_, options, &result_->precedent.constants);
    result_->is_transient |= result_->function->captures_traced_values();
    return result_;
  }

  /// Adds the inputs that the function needed as numbers. Returns whether there were any.
  bool add_needed_numbers(std::vector<std::size_t>& static_inputs) const {
    const std::size_t known = static_inputs.size();
    for (std::size_t i = 0; i < parameters_.size(); ++i) {
      if (trace_.was_needed(parameters_[i]) && call_.can_be_static(i)) static_inputs.push_back(i);
    }
    return static_inputs.size() > known;
  }

  /// Whether the function has failed in a way that another attempt may avoid.
  bool has_learned() const { return has_learned_; }

  /// Takes back the function's changes to Python state. Returns whether it could.
  bool undo() const { return !findings_.is_valid() || findings_.attr("undo")().is(Py_True); }

  /// When the function itself raises, its changes stay, unless they have left stand-ins outside.
  void abandon() const {
    if (result_->effects && !result_->effects->escaped.empty()) undo();
  }

 private:
  // An array from outside that has become a parameter.
  struct Captured {
    graph::NodePtr value;
    /// The NumPy array, if it is one.
    nb::object source;
    graph::NodePtr parameter;
    bool is_input = false;
  };

  bool needs_numbers() const {
    std::vector<std::size_t> inputs;
    return add_needed_numbers(inputs);
  }

  Objects make_arguments() {
    leaves_ = call_.leaves;
    for (std::size_t i = 0; i < parameters_.size(); ++i) {
      const auto [leaf, is_weak, is_small] = call_.inputs[i];
      leaves_[leaf] = wrap_like(call_.leaves[leaf], Array(parameters_[i], is_weak));
      as_handle(leaves_[leaf])->fix_shape();
      if (Dims strides = strides_taken_in(call_.leaves[leaf], parameters_[i]->type);
          !strides.empty())
        as_handle(leaves_[leaf])->set_strides(std::move(strides));
      known_[leaves_[leaf].ptr()] = {.from = From::Leaf, .index = leaf};
    }
    for (const auto [leaf, first] : call_.repeats) leaves_[leaf] = leaves_[first];
    for (std::size_t i = 0; const std::size_t input : result_->precedent.static_inputs) {
      known_.erase(leaves_[call_.inputs[input].leaf].ptr());
      leaves_[call_.inputs[input].leaf] = result_->static_numbers[i++];
    }
    for (std::size_t i = 0; i < call_.statics.size(); ++i) {
      if (keeps_identity(call_.statics[i]))
        known_.try_emplace(call_.statics[i].ptr(), From::Static, i);
    }
    return call_.signature.arguments.build(leaves_);
  }

  Objects others() const {
    Objects found = call_.signature.arguments.referents();
    for (const nb::object& each : call_.signature.static_trees.referents()) found.push_back(each);
    return found;
  }

  nb::object call_function(nb::handle entry, ObjectSpan arguments) const {
    const std::size_t count = arguments.size() - call_.keywords.size();
    const nb::dict keywords;
    for (std::size_t i = count; i < arguments.size(); ++i) {
      keywords[call_.keywords[i - count]] = arguments[i];
    }
    const nb::tuple positional = as_tuple(arguments.first(count));
    return checked(PyObject_Call(entry.ptr(), positional.ptr(), keywords.ptr()));
  }

  Array take_in(nb::handle source, Array copy) {
    if (!is_numpy_value(source) && offers_array(source)) {
      result_->labelled.push_back(nb::borrow(source));
      require_same_labels("jit", result_->labelled);
    }
    const nb::handle frame = reinterpret_cast<PyObject*>(PyEval_GetFrame());
    if (!is_numpy_value(source) || !frame.is_valid() ||
        !findings_.attr("take_in")(source, frame).is(Py_True))
      return copy;
    // The body of a loop is recorded a few times, and each call would copy the array as often.
    for (const Captured& each : captured_) {
      if (each.source.is(source) && has_same_elements(Array(each.value), copy))
        return Array(each.parameter);
    }
    captured_.push_back({copy.node(), nb::borrow(source), trace_.parameter_for(copy.node())});
    return Array(captured_.back().parameter);
  }

  void note_effects() {
    JitTrace::Effects& effects = result_->effects.emplace(findings_);
    findings_.attr("replace_in_changes")(nb::cpp_function(
        [&](nb::handle object) {
          const auto known = known_.find(object.ptr());
          const bool is_stand_in = known != known_.end() && known->second.from != From::Static;
          if (!is_stand_in && !holds_traced_value(object)) return nb::borrow(absent());
          effects.escaped.push_back(nb::borrow(object));
          return nb::borrow(object);
        },
        nb::arg().none()));
  }

  // The function has a copy of each container among its arguments, which the change has missed.
  void require_one_route() const {
    const Objects given = call_.containers(call_.trees);
    for (const nb::handle changed : findings_.attr("changed_objects")()) {
      if (std::ranges::any_of(given, [&](const nb::object& each) { return each.is(changed); }))
        fail_two_routes("jit", changed);
    }
  }

  void add_guards(const Watch& watch) {
    if (!result_->is_transient && !result_->reads_captures) {
      const nb::dict runs = watch.runs();
      for (Captured& each : captured_) {
        each.is_input =
            each.source.is_valid() && findings_.attr("make_input")(each.source, runs).is(Py_True);
      }
    }
    const nb::object found = findings_.attr("guards")();
    result_->guards = Guards(found[0]);
    result_->ran = found[2];
    result_->compares_identities = result_->ran.attr("compares_identities").is(Py_True);
    call_.outside.clear();
    for (const nb::handle object : found[1]) {
      guards_.try_emplace(object.ptr(), call_.outside.size());
      if (keeps_identity(object))
        known_.try_emplace(object.ptr(), From::Outside, call_.outside.size());
      call_.outside.push_back(nb::borrow(object));
    }
  }

  void add_updates() {
    for (std::size_t i = 0; i < parameters_.size(); ++i) {
      Handle* handle = as_handle(leaves_[call_.inputs[i].leaf]);
      if (handle == nullptr || !handle->was_written()) continue;
      result_->updates.push_back({i, results_.size()});
      results_.push_back(handle->read());
    }
  }

  void add_captures(const TraceScope& scope) {
    auto handle = scope.captures().begin();
    for (const auto& [value, source, parameter, is_input] : captured_) {
      JitTrace::Capture& capture = result_->captures.emplace_back();
      if (is_input) {
        capture = {.guard = guards_.at(source.ptr()), .dtype = value->dtype()};
      } else if (source.is_valid()) {
        capture.seen = value;
      } else {
        add_update_of(handle->handle, parameters_.size() + result_->captures.size() - 1);
        capture = capture_of((handle++)->handle);
      }
    }
  }

  void add_update_of(nb::handle captured, std::size_t input) {
    for (const auto& [handle, value] : TraceScope::updates()) {
      if (!handle.is(captured)) continue;
      result_->updates.push_back({input, results_.size()});
      results_.push_back(value);
    }
  }

  JitTrace::Capture capture_of(const nb::object& handle) {
    const graph::NodePtr own = as_handle(handle)->own_value().node();
    result_->is_transient |= own->trace != 0;
    JitTrace::Capture capture{.seen = result_->reads_captures ? own : nullptr};
    if (const auto guard = guards_.find(handle.ptr()); guard != guards_.end()) {
      capture.guard = guard->second;
    } else {
      capture.handle = handle;
    }
    return capture;
  }

  Call& call_;
  graph::Trace trace_;
  std::vector<graph::NodePtr> parameters_;
  std::vector<Captured> captured_;
  /// What the function gets for each leaf of the call.
  Objects leaves_;
  JitOutputs::Known known_;
  /// The first guard that finds each object.
  std::unordered_map<PyObject*, std::size_t> guards_;
  nb::object findings_;
  bool has_learned_ = false;
  Arrays results_;
  std::shared_ptr<JitTrace> result_ = std::make_shared<JitTrace>();
};

}  // namespace

std::shared_ptr<const JitTrace> trace_call(nb::handle function, Call& call, Precedent precedent,
                                           runtime::CompileOptions options, nb::handle on_death) {
  const nb::object entry =
      python_helper("_control.entry", "Entry")(function, true, precedent.wants_exact_bounds);
  while (true) {
    const std::size_t known = precedent.static_inputs.size();
    Tracer tracer(call, precedent, on_death);
    try {
      auto trace = tracer.run(function, entry, options);
      if (!tracer.add_needed_numbers(precedent.static_inputs)) return trace;
    } catch (const nb::python_error&) {
      if (!tracer.has_learned()) {
        tracer.abandon();
        throw;
      }
      tracer.add_needed_numbers(precedent.static_inputs);
    } catch (const Error&) {
      tracer.undo();
      throw;
    }
    if (tracer.undo()) continue;
    const bool needs_number = precedent.static_inputs.size() > known;
    fail(ErrorKind::Tracer, "jit: the function ",
         needs_number ? "needs the value of " +
                            call.leaf_name(call.inputs[precedent.static_inputs.back()].leaf)
                      : "has to fill a NumPy array or unroll a loop",
         ", but cannot be traced again for it, because it has moved an iterator on or changed a "
         "library's object. ",
         needs_number ? "Name that argument in static_argnums" : "Do that outside the function");
  }
}

}  // namespace frit::python
