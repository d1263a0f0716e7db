#include "errors.h"

#include <exception>
#include <new>

#include "binding.h"
#include "error_state.h"
#include "frit/error.h"
#include "module.h"
#include "trace_scope.h"

namespace frit::python {
namespace {

nb::handle tracer_error;
nb::handle device_error;

}  // namespace

nb::object python_type(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::Value: return nb::borrow(PyExc_ValueError);
    case ErrorKind::Type: return nb::borrow(PyExc_TypeError);
    case ErrorKind::Index: return nb::borrow(PyExc_IndexError);
    case ErrorKind::Axis: return nb::module_::import_("numpy.exceptions").attr("AxisError");
    case ErrorKind::Overflow: return nb::borrow(PyExc_OverflowError);
    case ErrorKind::ZeroDivision: return nb::borrow(PyExc_ZeroDivisionError);
    case ErrorKind::Memory: return nb::borrow(PyExc_MemoryError);
    case ErrorKind::LinearAlgebra: return nb::module_::import_("numpy.linalg").attr("LinAlgError");
    case ErrorKind::FloatingPoint:
    case ErrorKind::NotANumber: return nb::borrow(PyExc_FloatingPointError);
    case ErrorKind::Tracer: return nb::borrow(tracer_error);
    case ErrorKind::Device: return nb::borrow(device_error);
    case ErrorKind::Raised:
    case ErrorKind::Internal: break;
  }
  return nb::borrow(PyExc_RuntimeError);
}

namespace {

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    // A message may hold a file's name, which need not be UTF-8.
    const std::string text = error.what();
    const nb::object message =
        nb::steal(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "backslashreplace"));
    if (!message.is_valid()) return;
    const nb::object maker = error.kind() == ErrorKind::Raised
                                 ? python_helper("_control.raises", "exception_from")
                                 : python_type(error.kind());
    const nb::object exception =
        nb::steal(PyObject_CallFunctionObjArgs(maker.ptr(), message.ptr(), nullptr));
    if (!exception.is_valid()) return;
    if (error.kind() == ErrorKind::Tracer) TraceScope::note_refusal(exception);
    PyErr_SetObject(exception.type().ptr(), exception.ptr());
  }
}

nb::handle add_exception(nb::module_& module, const std::string& name, PyObject* base,
                         const char* doc) {
  nb::object type =
      checked(PyErr_NewExceptionWithDoc(("frit." + name).c_str(), doc, base, nullptr));
  module.attr(name.c_str()) = type;
  return type.release();
}

}  // namespace

void raise_current_exception() noexcept {
  try {
    translate(std::current_exception(), nullptr);
  } catch (nb::python_error& error) {
    error.restore();
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_RuntimeError, error.what());
  }
}

PyObject* refuse_construction(PyTypeObject* type, PyObject* /*arguments*/, PyObject* /*keywords*/) {
  return PyErr_Format(PyExc_TypeError, "%U has no constructor. To make an array, use frit.asarray",
                      nb::type_name(reinterpret_cast<PyObject*>(type)).ptr());
}

// As in Python's own messages, only a native class is named with its module.
std::string class_name(nb::handle object) {
  const nb::handle type = object.type();
  std::string name = nb::str(type.attr("__name__")).c_str();
  const bool is_static = (PyType_GetFlags(Py_TYPE(object.ptr())) & Py_TPFLAGS_HEAPTYPE) == 0;
  if (!is_static && !nb::type_check(type)) return name;
  const std::string module = nb::str(type.attr("__module__")).c_str();
  return module == "builtins" ? name : module + '.' + name;
}

nb::object checked(PyObject* result) {
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

void bind_errors(nb::module_& module) {
  tracer_error = add_exception(module, "TracerError", PyExc_TypeError,
                               "A traced function did something that tracing cannot record.");
  device_error = add_exception(module, "DeviceError", PyExc_RuntimeError,
                               "A device or a library is missing or has failed.");
  nb::register_exception_translator(translate);
  watch_error_state();
}

}  // namespace frit::python
