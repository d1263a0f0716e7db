#include "stable_abi.h"

#include <structmember.h>

#include <algorithm>

#include "base/fail.h"
#include "errors.h"

namespace frit::python {
namespace {

namespace nb = nanobind;

template <class Definition>
const Definition* find(PyTypeObject* type, int slot, std::string_view name) {
  for (const auto* each = slot_of<const Definition*>(type, slot);
       each != nullptr && each->name != nullptr; ++each) {
    if (each->name == name) return each;
  }
  return nullptr;
}

// These run before nanobind has started.
PyTypeObject* standard_type(const char* name) {
  PyObject* types = PyImport_ImportModule("types");
  PyObject* type = PyObject_GetAttrString(types, name);
  Py_DECREF(types);
  return reinterpret_cast<PyTypeObject*>(type);
}

Py_ssize_t basic_size(PyTypeObject* type) {
  PyObject* number = PyObject_GetAttrString(reinterpret_cast<PyObject*>(type), "__basicsize__");
  const Py_ssize_t size = PyLong_AsSsize_t(number);
  Py_DECREF(number);
  return size;
}

}  // namespace

Field::Field(PyTypeObject* type, std::string_view name)
    : property_(find<PyGetSetDef>(type, Py_tp_getset, name)) {
  if (property_ != nullptr) return;
  const auto* member = find<PyMemberDef>(type, Py_tp_members, name);
  ensure(member != nullptr, "this Python's own classes lack a field");
  offset_ = member->offset;
}

nb::object Field::computed(nb::handle object) const {
  PyObject* value = property_->get(object.ptr(), property_->closure);
  if (value == nullptr) PyErr_Clear();
  return nb::steal(value);
}

Layouts::Layouts()
    : first_tuple_item(basic_size(&PyTuple_Type)),
      method_type(standard_type("MethodType")),
      slice_start(&PySlice_Type, "start"),
      slice_stop(&PySlice_Type, "stop"),
      slice_step(&PySlice_Type, "step"),
      method_function(method_type, "__func__"),
      method_self(method_type, "__self__"),
      function_closure(standard_type("FunctionType"), "__closure__"),
      function_code(standard_type("FunctionType"), "__code__"),
      cell_contents(standard_type("CellType"), "cell_contents") {}

const Layouts layouts;

nb::object class_attributes(nb::handle type) {
  const auto flags = PyType_GetFlags(reinterpret_cast<PyTypeObject*>(type.ptr()));
  if ((flags & Py_TPFLAGS_HEAPTYPE) == 0) return type.attr("__dict__");
  return checked(PyObject_GenericGetDict(type.ptr(), nullptr));
}

// Python has no call for this. A class that is made at run time holds all its slots itself.
void clear_slot(PyTypeObject* type, int slot) {
  auto* words = reinterpret_cast<void**>(type);
  std::replace(words, words + (basic_size(&PyType_Type) / sizeof(void*)),
               PyType_GetSlot(type, slot), static_cast<void*>(nullptr));
  ensure(PyType_GetSlot(type, slot) == nullptr, "a slot cannot be cleared");
}

bool holds_interpreter_lock() {
#ifdef Py_LIMITED_API
  // From Python 3.12, a thread has a current state only while it holds the lock.
  return PyThreadState_GetDict() != nullptr;
#else
  return PyGILState_Check() != 0;
#endif
}

}  // namespace frit::python
