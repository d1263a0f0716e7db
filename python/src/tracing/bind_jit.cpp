#include <nanobind/stl/string.h>

#include <algorithm>
#include <array>
#include <functional>
#include <utility>

#include "base/fail.h"
#include "binding.h"
#include "tracing/jit_trace.h"
#include "tracing/watch.h"
#include "transforms/jit/trace_cache.h"

namespace frit::python {
namespace {

using TracePointer = std::shared_ptr<const JitTrace>;
using Traces = transforms::TraceCache<JitTrace>;

// Enough for a program that switches between a few settings, and few enough to check at each call.
constexpr std::size_t kMostOutdatedTraces = 3;
// After this many values, a number that only bounds loops is traced.
constexpr int kMostExactBounds = 2;
// A function may set things up in its first calls.
constexpr int kImpureTracesBeforeWarning = 3;

// The part of a jitted function that a call goes through. The interpreter's lock guards it.
class Dispatcher {
 public:
  Dispatcher(nb::object function, const Dims& positions, const nb::frozenset& names,
             const std::string& device, bool fast_math)
      : function_(std::move(function)),
        statics_{{positions.begin(), positions.end()}, names},
        options_(transforms::compile_options({.device = device, .fast_math = fast_math})) {}

  nb::object call(nb::handle self, nb::handle positional, nb::handle keywords) {
    Call call(statics_, positional, keywords);
    Search search = find(call);
    if (!search.found && !search.similar && !last_transient_ &&
        graph::Trace::current() == nullptr) {
      if (!any_length_.is_valid()) any_length_ = self.attr("_for_any_length")();
      const nb::object any_length = any_length_;
      const nb::object found =
          any_length.attr("call")(positional, keywords.is_valid() ? keywords : nb::dict());
      if (!found.is_none()) return found[0];
    }
    const TracePointer trace = trace_for(call, std::move(search));
    nb::object result = trace->run(call);
    if (trace->needs_trimming) result = python_helper("_lengths.results", "trimmed")(result);
    // An enclosing jitted function is impure too, and warns for both.
    if (trace->impurity.is_none() || Watch::is_keeping()) return result;
    if (++impure_traces_ == kImpureTracesBeforeWarning) trace->impurity.attr("warn")(function_);
    return result;
  }

  // A tuple of the result. It is None, and nothing has run, if the function might notice that some
  // of its arguments are stand-ins for copies, or if it needs `may_update`.
  nb::object call_on_copies(const nb::tuple& positional, const nb::dict& keywords,
                            bool may_update) {
    Call call(statics_, positional, keywords);
    const TracePointer trace = trace_for(call, find(call));
    const bool can_update = trace->updates.empty() || (may_update && trace->captures.empty());
    if (can_update && !trace->is_transient && !trace->compares_identities &&
        trace->ran.attr("has_handlers").is(Py_False))
      return nb::make_tuple(trace->run(call));
    if (trace->effects) trace->effects->findings.attr("undo")();
    clear_cache();
    return nb::none();
  }

  Report explain(const nb::tuple& positional, const nb::dict& keywords) {
    Call call(statics_, positional, keywords);
    return trace_for(call, find(call))->explain(call);
  }

  std::size_t trace_count() const {
    return traces_->slots().size() +
           (any_length_.is_valid() ? nb::cast<std::size_t>(any_length_.attr("cache_size")()) : 0);
  }
  void clear_cache() {
    traces_->clear();
    last_transient_.reset();
    any_length_.reset();
  }

  int traverse(visitproc visit, void* arg) const {
    Py_VISIT(function_.ptr());
    Py_VISIT(any_length_.ptr());
    for (const auto& slot : traces_->slots()) {
      if (const int result = slot.entry->traverse(visit, arg)) return result;
    }
    return 0;
  }

  void clear() {
    clear_cache();
    function_ = nb::none();
  }

 private:
  struct Transient {
    std::uint64_t hash;
    decltype(Signature::words) words;
    Precedent precedent;
  };

  struct Search {
    TracePointer found;
    /// The latest trace for the same signature.
    TracePointer similar;
    int other_numbers = 0;
    SmallVector<TracePointer, kMostOutdatedTraces + 1> outdated;
  };

  Search find(Call& call) const {
    Search search;
    search.found = traces_->find(call.hash, [&](const TracePointer& each) {
      if (!each->fits(call)) return false;
      if (each->has_numbers_of(call)) {
        if (each->is_current(call)) return true;
        search.outdated.push_back(each);
      } else {
        ++search.other_numbers;
      }
      if (!search.similar || search.similar->serial < each->serial) search.similar = each;
      return false;
    });
    return search;
  }

  TracePointer trace_for(Call& call, Search&& search) {
    TracePointer trace = std::move(search.found);
    if (!trace) {
      trace = make_trace(call, search.similar, search.other_numbers < kMostExactBounds);
      drop_outdated(search.outdated);
    }
    if (graph::Trace::current() != nullptr) Watch::adopt(trace->ran);
    return trace;
  }

  TracePointer make_trace(Call& call, const TracePointer& similar, bool wants_exact_bounds) {
    Precedent precedent;
    if (last_transient_ && last_transient_->hash == call.hash &&
        std::ranges::equal(last_transient_->words, call.signature.words)) {
      precedent = last_transient_->precedent;
    } else if (similar) {
      precedent = similar->precedent;
    }
    if (!wants_exact_bounds) {
      if (std::exchange(precedent.has_exact_bounds, false)) precedent.static_inputs.clear();
      precedent.wants_exact_bounds = false;
    }
    if (!drop_dead_.is_valid() && !call.statics.empty()) {
      drop_dead_ = nb::cpp_function([weak = std::weak_ptr(traces_)](nb::handle /*reference*/) {
        if (const auto traces = weak.lock()) traces->drop_if(std::mem_fn(&JitTrace::is_dead));
      });
    }
    TracePointer trace = trace_call(function_, call, std::move(precedent), options_, drop_dead_);
    last_transient_.reset();
    if (trace->is_transient) {
      last_transient_ = {call.hash, call.signature.words, trace->precedent};
    } else {
      traces_->add(call.hash, trace);
    }
    return trace;
  }

  // These were made for the same arguments, and for other values outside.
  void drop_outdated(std::span<TracePointer> outdated) {
    if (outdated.empty()) return;
    std::ranges::sort(outdated, std::greater(), &JitTrace::serial);
    traces_->drop_if([&](const JitTrace& trace) {
      const auto age = std::ranges::find(outdated, &trace, &TracePointer::get) - outdated.begin();
      const bool keeps_data = trace.guards.keep_copies() || trace.reads_captures;
      return age < std::ssize(outdated) &&
             (keeps_data || std::cmp_greater_equal(age, kMostOutdatedTraces));
    });
  }

  nb::object function_;
  StaticArguments statics_;
  runtime::CompileOptions options_;
  std::shared_ptr<Traces> traces_ = std::make_shared<Traces>();
  /// The callback for weak references to static objects.
  nb::object drop_dead_;
  /// A `frit._lengths.arguments.AnyLength`.
  nb::object any_length_;
  std::optional<Transient> last_transient_;
  std::int64_t impure_traces_ = 0;
};

PyObject* call_slot(PyObject* self, PyObject* positional, PyObject* keywords) {
  return guard_slot<PyObject*>(nullptr, [&] {
    if (!nb::inst_ready(self)) fail(ErrorKind::Type, "jit: make a jitted function with frit.jit");
    return nb::inst_ptr<Dispatcher>(self)->call(self, positional, keywords).release().ptr();
  });
}

int traverse_slot(PyObject* self, visitproc visit, void* arg) {
  Py_VISIT(Py_TYPE(self));
  return nb::inst_ready(self) ? nb::inst_ptr<Dispatcher>(self)->traverse(visit, arg) : 0;
}

int clear_slot(PyObject* self) {
  if (nb::inst_ready(self)) nb::inst_ptr<Dispatcher>(self)->clear();
  return 0;
}

}  // namespace

void bind_jit(nb::module_& module) {
  nb::module_ guards = module.def_submodule("_guards");
  def_guards(guards);
  nb::enum_<Watch::Author>(guards, "Author")
      .value("USER", Watch::Author::User)
      .value("FRIT", Watch::Author::Frit)
      .value("LIBRARY", Watch::Author::Library)
      .value("IGNORED", Watch::Author::Ignored);
  const std::array<PyType_Slot, 4> slots = {
      {{Py_tp_call, reinterpret_cast<void*>(call_slot)},
       {Py_tp_traverse, reinterpret_cast<void*>(traverse_slot)},
       {Py_tp_clear, reinterpret_cast<void*>(clear_slot)},
       {0, nullptr}}};
  nb::class_<Dispatcher>(module, "_Dispatcher", nb::type_slots(slots.data()))
      .def(nb::init<nb::object, Dims, const nb::frozenset&, const std::string&, bool>())
      .def("_call_on_copies", &Dispatcher::call_on_copies)
      .def("_explain", &Dispatcher::explain)
      .def("cache_size", &Dispatcher::trace_count, "The number of traces that are kept.")
      .def("clear_cache", &Dispatcher::clear_cache, "Forget the traces.");
}

}  // namespace frit::python
