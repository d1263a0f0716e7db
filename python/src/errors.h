#pragma once

#include <nanobind/nanobind.h>

#include <string>

#include "frit/error.h"

namespace frit::python {

/// The class of the exceptions for a kind of error.
nanobind::object python_type(ErrorKind kind);

/// Sets Python's error from the exception that is being handled.
void raise_current_exception() noexcept;

/// Runs the body of a type slot, which nanobind does not guard: an exception becomes Python's
/// error and the result `failure`.
template <class Result, class Body>
Result guard_slot(Result failure, const Body& body) noexcept {
  try {
    return body();
  } catch (...) {
    raise_current_exception();
    return failure;
  }
}

/// A `tp_new` slot for a class whose other slots must never see an object that is not initialised.
PyObject* refuse_construction(PyTypeObject* type, PyObject* arguments, PyObject* keywords);

/// The name of the object's type, for messages.
std::string class_name(nanobind::handle object);

/// Takes a new reference from Python's C interface, where null means an error.
nanobind::object checked(PyObject* result);

}  // namespace frit::python
