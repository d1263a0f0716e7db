#include <nanobind/nanobind.h>

#include <array>
#include <string_view>

#include "base/fail.h"
#include "frit/runtime.h"
#include "graph/trace.h"
#include "interpreter_lock.h"
#include "module.h"

namespace frit::python {
namespace {

using nb::literals::operator""_a;

constexpr std::array<const char*, 3> kEngineNames = {"auto", "reference", "compiled"};

void set_engine_by_name(const char* name) {
  for (std::size_t i = 0; i < kEngineNames.size(); ++i) {
    if (std::string_view(name) != kEngineNames[i]) continue;
    set_engine(static_cast<Engine>(i));
    return;
  }
  fail(ErrorKind::Value, "set_engine: '", name, "' is not 'auto', 'reference' or 'compiled'");
}

nb::typed<nb::dict, nb::str, int> stats_as_dict() {
  const Stats now = stats();
  nb::dict result;
  result["compiles"] = now.compiles;
  result["disk_cache_hits"] = now.disk_cache_hits;
  result["launches"] = now.launches;
  result["bytes_in_use"] = now.bytes_in_use;
  result["bytes_pooled"] = now.bytes_pooled;
  return result;
}

}  // namespace

void bind_runtime(nb::module_& module) {
  share_interpreter_lock();

  module.attr("_llvm_version") = FRIT_LLVM_VERSION;
  module.def("_is_tracing", [] { return graph::Trace::current() != nullptr; });
  module.def("stats", stats_as_dict,
             "Counts of compiles, disk cache hits and launches, and the bytes in use and pooled.");
  module.def("clear_memory_pool", clear_memory_pool,
             "Give the buffers that are kept for reuse back to the system.");
  module.def("num_threads", num_threads, "The number of threads that one kernel may use.");
  module.def("set_num_threads", set_num_threads, "count"_a,
             "Set the number of threads that one kernel may use. No result depends on it.");
  module.def(
      "engine", [] { return kEngineNames[static_cast<std::size_t>(engine())]; },
      "The engine in use: 'auto', 'reference' or 'compiled'.");
  module.def("set_engine", set_engine_by_name, "name"_a,
             "Choose 'reference', 'compiled', or 'auto' to compile when that pays.");
  module.def("wait_for_compiles", wait_for_compiles,
             "Wait for the compiles that are running in the background.");
  module.def("vector_bytes", vector_bytes, "The vector width that new kernels are generated for.");
  module.def("set_vector_bytes", set_vector_bytes, "bytes"_a,
             "Generate new kernels for vectors of 16, 32 or 64 bytes. No result depends on it.");
}

}  // namespace frit::python
