#include "tracing/recorded_once.h"

#include "base/fail.h"
#include "binding.h"
#include "graph/trace.h"
#include "trace_scope.h"
#include "tracing/watch.h"
#include "transforms/arrays.h"

namespace frit::python {
namespace {

struct Recording {
  Arrays results;
  nb::object findings;
  /// None, or what it did that cannot be recorded.
  nb::object effect = nb::none();
};

[[noreturn]] void refuse_effect(std::string_view caller, const Recording& recording) {
  recording.findings.attr("undo")();
  fail(ErrorKind::Tracer, caller, ": ", nb::str(recording.effect.attr("refusal")()).c_str());
}

Recording record_watched(std::string_view caller, nb::handle function, ObjectSpan others,
                         FunctionRef<Arrays(nb::handle)> record) {
  const nb::object entry = python_helper("_control.entry", "Entry")(function);
  while (true) {
    Watch watch(function, {}, others);
    Recording recording{.findings = watch.findings()};
    const TraceScope scope{std::string(caller)};
    try {
      recording.results = record(entry);
      scope.raise_swallowed_refusal();
    } catch (const nb::python_error& error) {
      if (!entry.attr("learns_from")(error.value()).is(Py_True)) throw;
      watch.stop();
      if (!recording.findings.attr("undo")().is(Py_True)) throw;
      scope.forget_refusals();
      continue;
    }
    watch.stop();
    recording.effect = recording.findings.attr("effect")();
    return recording;
  }
}

Digest digest_of_results(ArraySpan results) {
  const graph::Trace* trace = graph::Trace::current();
  if (trace == nullptr) return {};
  return trace->close(transforms::nodes_of(results), graph::Literals::MakeConstant).program->digest;
}

}  // namespace

Arrays record_once(std::string_view caller, nb::handle function, ObjectSpan others,
                   FunctionRef<Arrays(nb::handle)> record) {
  const Recording first = record_watched(caller, function, others, record);
  if (first.effect.is_none()) return first.results;
  if (first.findings.attr("has_filled_caches")().is(Py_True)) {
    const Recording second = record_watched(caller, function, others, record);
    if (second.effect.is_none() &&
        digest_of_results(first.results) == digest_of_results(second.results))
      return second.results;
    second.findings.attr("undo")();
  }
  refuse_effect(caller, first);
}

}  // namespace frit::python
