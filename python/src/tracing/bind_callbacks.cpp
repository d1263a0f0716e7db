#include "binding.h"
#include "exchange.h"
#include "frit/callback.h"
#include "tracing/leaves.h"

// frit/_callbacks.py deals with trees, and with NumPy's arrays.
namespace frit::python {
namespace {

// It may be called, and dropped, on any thread.
HostFunction on_host(const nb::callable& function) {
  return [owner = keep_alive(function), callee = nb::handle(function)](ArraySpan arguments) {
    const nb::gil_scoped_acquire interpreter;
    Objects handles;
    for (const Array& argument : arguments) handles.push_back(wrap(argument));
    return to_arrays(call_with(callee, handles));
  };
}

}  // namespace

void bind_callbacks(nb::module_& module) {
  module.def("_pure_callback",
             [](const nb::callable& function, const nb::list& like, const Arrays& arguments) {
               std::vector<Type> types;
               for (const nb::handle each : like)
                 types.push_back({to_dtype(each[0]), to_dims(each[1])});
               return pure_callback(on_host(function), types, arguments);
             });
  module.def("_debug_callback", [](const nb::callable& function, const Arrays& arguments) {
    debug_callback(on_host(function), arguments);
  });
}

}  // namespace frit::python
