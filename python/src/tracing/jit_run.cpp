#include <algorithm>

#include "base/fail.h"
#include "convert.h"
#include "foreign.h"
#include "frit/elementwise.h"
#include "loan.h"
#include "runtime/devices/transfer.h"
#include "runtime/lazy/evaluate.h"
#include "tracing/jit_trace.h"

namespace frit::python {
namespace {

// Copying a smaller array costs less than the rest of a call.
constexpr std::int64_t kDonationBytes = 16 << 10;

const nb::object& source_of(const JitTrace::Capture& capture, const Call& call) {
  return capture.guard ? call.outside[*capture.guard] : capture.handle;
}

const nb::object& target_of(const JitTrace& trace, const JitTrace::Update& update,
                            const Call& call) {
  const std::size_t count = call.inputs.size();
  return update.input < count ? call.leaves[call.inputs[update.input].leaf]
                              : source_of(trace.captures[update.input - count], call);
}

void require_no_twins(const Call& call) {
  Objects given = call.containers(call.trees);
  for (const Call::Input& input : call.inputs) {
    if (is_mutable_array(call.leaves[input.leaf])) given.push_back(call.leaves[input.leaf]);
  }
  for (const nb::object& object : given) {
    const auto is_it = [&](const nb::object& each) { return each.is(object); };
    if (PyTuple_Check(object.ptr()) || std::ranges::none_of(call.outside, is_it)) continue;
    fail(ErrorKind::Value, "jit: the function compares objects with `is`, and has a ",
         class_name(object), " both as an argument and by another route. Let it reach the ",
         "function in one way only");
  }
}

void add_captures(const JitTrace& trace, Call& call) {
  if (trace.compares_identities) require_no_twins(call);
  for (const JitTrace::Capture& capture : trace.captures) {
    const nb::object& source = source_of(capture, call);
    if (capture.dtype) {
      call.nodes.push_back(to_array(source, capture.dtype).node());
    } else {
      call.nodes.push_back(source.is_valid() ? as_handle(source)->read().node() : capture.seen);
    }
  }
  if (call.has_foreign && !trace.labelled.empty()) {
    Objects all = call.leaves;
    all.append(trace.labelled.begin(), trace.labelled.end());
    require_same_labels("jit", all);
  }
}

void require_distinct_updates(const JitTrace& trace, const Call& call) {
  Objects reachable;
  for (const Call::Input& input : call.inputs) reachable.push_back(call.leaves[input.leaf]);
  for (const JitTrace::Capture& capture : trace.captures) {
    reachable.push_back(source_of(capture, call).is_valid() ? source_of(capture, call)
                                                            : nb::none());
  }
  if (call.has_foreign)
    std::ranges::copy_if(call.outside, std::back_inserter(reachable), is_numpy_value);
  const auto name = [&](std::size_t i) {
    return i < call.inputs.size() ? call.leaf_name(call.inputs[i].leaf)
                                  : "an array that it captures";
  };
  for (const JitTrace::Update& update : trace.updates)
    require_updatable("jit", reachable, update.input, name);
}

void require_distinct_assignments(const JitTrace& trace, const Call& call, ObjectSpan containers) {
  for (const Assignment& assignment : trace.assignments) {
    const nb::object& container = containers[assignment.container];
    const auto is_it = [&](const nb::object& each) { return each.is(container); };
    if (std::ranges::any_of(call.outside, is_it) ||
        std::ranges::any_of(call.trees, [&](const auto& tree) {
          return tree.is(container) && call.is_static[&tree - call.trees.data()];
        }))
      fail_two_routes("jit", container);
  }
}

// The array that an update goes to, if another thread can give it a new value during the call.
Handle* contested_target(const JitTrace& trace, const JitTrace::Update& update, const Call& call) {
  Handle* handle = as_handle(target_of(trace, update, call));
  const bool is_contested =
      handle != nullptr && graph::Trace::current() == nullptr && !handle->is_borrowed();
  return is_contested ? handle : nullptr;
}

// Tracing lets other threads run, and so does waiting for one of the arrays.
void read_targets_again(const JitTrace& trace, Call& call) {
  for (bool is_current = false; !is_current;) {
    is_current = true;
    for (const JitTrace::Update& update : trace.updates) {
      Handle* handle = contested_target(trace, update, call);
      if (handle == nullptr) continue;
      graph::NodePtr now = handle->read().node();
      is_current &= handle->is_view() || now == call.nodes[update.input];
      call.nodes[update.input] = std::move(now);
    }
  }
}

// Another thread has written to the array, perhaps to elements that the function left alone.
void write_changed_elements(Handle& target, const Array& before, const Array& after) {
  const Array is_same = logical_or(equal(before, after), logical_and(isnan(before), isnan(after)));
  target.update([&](const Array& now) { return where(is_same, now, after); });
}

// An updated array stays where it is, even if the function has a device of its own.
void keep_targets_in_place(const JitTrace& trace, const Call& call, graph::Nodes& results) {
  for (const JitTrace::Update& update : trace.updates) {
    graph::NodePtr& result = results[update.result];
    const graph::Node& target = *call.nodes[update.input];
    if (graph::Trace::current() == nullptr && result->is_placed && result->device != target.device)
      result = runtime::place(result, target.device);
  }
}

// The updated arrays lend their values while the program runs, so that it can reuse their buffers.
graph::Nodes run_and_update(const JitTrace& trace, Call& call) {
  require_distinct_updates(trace, call);
  read_targets_again(trace, call);
  // The loans refer to the nodes, which must not move when the function adds its own.
  call.nodes.reserve(trace.function->argument_count());
  SmallVector<std::optional<Loan>, 4> loans;
  while (loans.size() < trace.updates.size()) loans.push_back(std::nullopt);
  for (std::size_t i = 0; i < loans.size(); ++i) {
    Handle* handle = as_handle(target_of(trace, trace.updates[i], call));
    if (handle != nullptr && handle->type().bytes() >= kDonationBytes)
      loans[i].emplace(*handle, call.nodes[trace.updates[i].input]);
  }
  // What each array that was not lent held, and how often it had been written.
  SmallVector<std::pair<graph::NodePtr, std::uint64_t>, 4> unlent;
  for (std::size_t i = 0; i < loans.size(); ++i) {
    Handle* handle = contested_target(trace, trace.updates[i], call);
    const bool is_unlent = handle != nullptr && !(loans[i] && loans[i]->is_open());
    unlent.push_back({is_unlent ? call.nodes[trace.updates[i].input] : nullptr,
                      is_unlent ? handle->root().writes() : 0});
  }
  graph::Nodes results = (*trace.function)(call.nodes);
  for (const graph::NodePtr& result : results) runtime::raise_fault(result);
  keep_targets_in_place(trace, call, results);
  for (std::size_t i = 0; i < loans.size(); ++i) {
    auto& [before, writes] = unlent[i];
    if (before && as_handle(target_of(trace, trace.updates[i], call))->root().writes() == writes)
      before.reset();
    if (loans[i] && !loans[i]->is_open()) loans[i].reset();
    if (loans[i]) loans[i]->repay(results[trace.updates[i].result]);
  }
  for (std::size_t i = 0; i < loans.size(); ++i) {
    const JitTrace::Update& update = trace.updates[i];
    if (loans[i]) continue;
    const nb::object& target = target_of(trace, update, call);
    const Array after(results[update.result]);
    if (unlent[i].first) {
      write_changed_elements(*as_handle(target), Array(unlent[i].first), after);
    } else {
      write_back(target, after);
    }
  }
  return results;
}

Objects run_trees(const JitTrace& trace, Call& call) {
  const bool uses_containers = trace.outputs.uses_containers() || !trace.assignments.empty();
  const Objects containers = uses_containers ? call.containers(call.trees) : Objects();
  require_distinct_assignments(trace, call, containers);
  const graph::Nodes results =
      trace.updates.empty() ? (*trace.function)(call.nodes) : run_and_update(trace, call);
  // Nothing else is to be returned, and a failed check must leave the caller's objects as they
  // were.
  if (!trace.assignments.empty() || trace.effects) {
    for (const graph::NodePtr& result : results) runtime::raise_fault(result);
  }
  Objects trees = trace.outputs.build(call, results, containers);
  assign(trace.assignments, containers, ObjectSpan(trees).subspan(1));
  return trees;
}

}  // namespace

void JitTrace::Effects::deliver(ObjectSpan real) const {
  if (escaped.empty()) return;
  std::unordered_map<PyObject*, nb::handle> replacements;
  for (std::size_t i = 0; i < escaped.size(); ++i) replacements[escaped[i].ptr()] = real[i];
  findings.attr("replace_in_changes")(nb::cpp_function(
      [&](nb::handle object) {
        const auto found = replacements.find(object.ptr());
        return nb::borrow(found != replacements.end() ? found->second : absent());
      },
      nb::arg().none()));
}

bool JitTrace::fits(const Call& call) const {
  const auto is_same = [](const Static& kept, const nb::object& given) {
    return kept.value.is_valid() ? is_same_value(kept.value, given) : kept.identity.is(given);
  };
  return signature == call.signature && std::ranges::equal(statics, call.statics, is_same);
}

bool JitTrace::has_numbers_of(const Call& call) const {
  const auto is_same = [&](std::size_t input, const nb::object& value) {
    return is_same_value(call.number(input), value);
  };
  return std::ranges::equal(precedent.static_inputs, static_numbers, is_same);
}

bool JitTrace::is_current(Call& call) const {
  if (!guards.hold(call.statics, call.outside)) return false;
  if (!reads_captures) return true;
  const auto is_unchanged = [&](const Capture& capture) {
    const nb::object& source = source_of(capture, call);
    if (!source.is_valid()) return true;
    Handle& array = *as_handle(source);
    return array.own_value().node() == capture.seen && !array.is_borrowed();
  };
  // An enclosing trace must see those reads for itself.
  return graph::Trace::current() == nullptr && std::ranges::all_of(captures, is_unchanged);
}

bool JitTrace::is_dead() const {
  return std::ranges::any_of(statics, [](const Static& each) { return each.identity.is_dead(); });
}

Report JitTrace::explain(Call& call) const {
  if (effects) effects->findings.attr("undo")();
  add_captures(*this, call);
  Report report = function->explain(call.nodes);
  report.source_loops = source_loops;
  return report;
}

nb::object JitTrace::run(Call& call) const {
  if (!effects) {
    add_captures(*this, call);
    if (updates.empty() && assignments.empty() && outputs.is_one_object() &&
        !outputs.uses_containers())
      return outputs.build_one(call, (*function)(call.nodes));
    return std::move(run_trees(*this, call)[0]);
  }
  Objects trees;
  try {
    add_captures(*this, call);
    trees = run_trees(*this, call);
  } catch (const std::exception&) {
    effects->findings.attr("undo")();
    throw;
  }
  effects->deliver(ObjectSpan(trees).last(effects->escaped.size()));
  return std::move(trees[0]);
}

int JitTrace::traverse(visitproc visit, void* arg) const {
  for (const Static& each : statics) {
    Py_VISIT(each.value.ptr());
    Py_VISIT(each.identity.held().ptr());
  }
  for (const nb::object& each : labelled) Py_VISIT(each.ptr());
  Py_VISIT(ran.ptr());
  if (const int result = guards.traverse(visit, arg)) return result;
  const int result = signature.traverse(visit, arg);
  return result != 0 ? result : outputs.traverse(visit, arg);
}

}  // namespace frit::python
