#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "base/text.h"
#include "binding.h"
#include "frit/flat.h"
#include "graph/origin.h"

namespace frit::python {
namespace {

const char* form_name(const LoopReport& loop) {
  switch (loop.form) {
    case LoopForm::LaneWise: return "lane-wise";
    case LoopForm::SingleKernel: return "single kernel";
    case LoopForm::KernelPerStep: break;
  }
  return "kernel per step";
}

nb::str timing_text(const Timing& timing) {
  return nb::str("Timing(first={:.3g} s, median={:.3g} s, minimum={:.3g} s, runs={})")
      .format(timing.first, timing.median, timing.minimum, timing.runs);
}

nb::str report_html(nb::pointer_and_handle<Report> report) {
  return nb::str(nb::module_::import_("frit._report_table").attr("to_html")(report.h));
}

void bind_report(nb::module_& module) {
  nb::class_<Report> report(
      module, "Report",
      "What the compiler makes of a function. Print it, or show it in a notebook.");
  nb::class_<LoopReport>(report, "Loop")
      .def_prop_ro("form", form_name, "'lane-wise', 'single kernel' or 'kernel per step'.")
      .def_ro("reason", &LoopReport::reason, "Why it has this form and not a better one.")
      .def("__repr__",
           [](const LoopReport& loop) { return concat(form_name(loop), ": ", loop.reason); });
  nb::class_<KernelReport>(report, "Kernel")
      .def_ro("description", &KernelReport::description)
      .def_ro("launches", &KernelReport::launches)
      .def_ro("bytes_read", &KernelReport::bytes_read)
      .def_ro("bytes_written", &KernelReport::bytes_written)
      .def("__repr__", [](const KernelReport& kernel) { return kernel.description; });
  report.def_ro("device", &Report::device)
      .def_ro("placement", &Report::placement, "Why device='auto' chose that device, or ''.")
      .def_ro("kernels", &Report::kernels)
      .def_ro("loops", &Report::loops)
      .def_ro("source_loops", &Report::source_loops,
              "What became of each `for` and `while`, and why.")
      .def_ro("launches", &Report::launches, "Kernel launches and library calls in one call.")
      .def_ro("bytes_moved", &Report::bytes_moved)
      .def_ro("temporary_bytes", &Report::temporary_bytes)
      .def_ro("graph", &Report::graph, "The program, as text.")
      .def_ro("kernel_ir", &Report::kernel_ir)
      .def_ro("source", &Report::source, "The generated code.")
      .def_ro("assembly", &Report::assembly)
      .def("__repr__", [](const Report& self) { return to_string(self); })
      .def("_repr_html_", report_html);
}

// `debug_nans` sets the function that names the running line, and puts the old one back.
nb::object exchange_locator(nb::handle function) {
  static thread_local nb::handle current = Py_None;
  static const graph::Locator locator = [] {
    const nb::gil_scoped_acquire acquired;
    return nb::cast<std::string>(current());
  };
  graph::exchange_locator(function.is_none() ? nullptr : &locator);
  return nb::borrow(std::exchange(current, function));
}

}  // namespace

void bind_reports(nb::module_& module) {
  bind_report(module);
  nb::class_<Timing>(module, "Timing", "Seconds for one call, with its work finished.")
      .def_ro("first", &Timing::first, "The first call, which includes tracing and compiling.")
      .def_ro("median", &Timing::median)
      .def_ro("minimum", &Timing::minimum)
      .def_ro("runs", &Timing::runs, "The number of calls after the first.")
      .def("__repr__", timing_text);
  module.def("_exchange_locator", exchange_locator, "function"_a.none());
  module.def("_timeit", [](const nb::object& run) { return flat::timeit([&] { run(); }); });
}

}  // namespace frit::python
