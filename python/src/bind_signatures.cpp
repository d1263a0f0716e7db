#include "binding.h"
#include "stable_abi.h"

namespace frit::python {
namespace {

// Python code cannot add to nanobind's types. Those of this extension are its own: see NB_DOMAIN.
void add_signature(nb::handle callable) {
  const nb::object getter = nb::cpp_function(
      [](nb::handle self) { return python_helper("_signatures", "signature_of")(self); });
  auto* type = Py_TYPE(callable.ptr());
  class_attributes(callable.type())["__signature__"] =
      nb::module_::import_("builtins").attr("property")(getter);
  PyType_Modified(type);
}

}  // namespace

void bind_signatures(nb::module_& module) {
  const nb::object method = array_class().attr("sum");
  add_signature(module.attr("add"));
  add_signature(module.attr("sum"));
  add_signature(method);
  add_signature(method.attr("__get__")(module));
}

}  // namespace frit::python
