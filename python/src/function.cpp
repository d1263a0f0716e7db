#include "function.h"

#include <structmember.h>

#include <algorithm>
#include <array>
#include <span>

#include "base/fail.h"
#include "binding.h"
#include "foreign.h"
#include "graph/node.h"
#include "stable_abi.h"

namespace frit::python {
namespace {

// Instances are globals of modules, so the collector need not know them.
struct Function {
  PyObject base;
  vectorcallfunc call;
  PyObject* wrapped;
  PyObject* attributes;
  PyObject* weak_references;
};

Function& function_of(PyObject* self) { return *reinterpret_cast<Function*>(self); }

bool holds_foreign(PyObject* object) {
  if (as_handle(object) != nullptr || is_plain_number(object)) return false;
  if (!PyList_Check(object) && !PyTuple_Check(object)) return may_mean_more(object);
  for (Py_ssize_t i = 0; i < Py_SIZE(object); ++i) {
    if (may_mean_more(sequence_item(object, i))) return true;
  }
  return false;
}

nb::object call_without_like(PyObject* self, PyObject* const* arguments, std::size_t count,
                             nb::handle names) {
  nb::list positional;
  nb::dict keywords;
  for (std::size_t i = 0; i < count; ++i) positional.append(nb::handle(arguments[i]));
  for (const nb::handle name : names) keywords[name] = nb::handle(arguments[count++]);
  require_own_kind(keywords.attr("pop")("like"));
  return nb::handle(self)(*positional, **keywords);
}

PyObject* call_slot(PyObject* self, PyObject* const* arguments, std::size_t flags,
                    PyObject* names) {
  return guard_slot<PyObject*>(nullptr, [&] {
    const std::size_t count = PyVectorcall_NARGS(flags);
    const std::size_t named = names == nullptr ? 0 : Py_SIZE(names);
    for (std::size_t i = 0; i < named; ++i) {
      if (PyUnicode_CompareWithASCIIString(tuple_items(names)[i], "like") == 0)
        return call_without_like(self, arguments, count, names).release().ptr();
    }
    if (has_foreign_argument(arguments, count + named)) {
      nb::list positional;
      nb::dict keywords;
      for (std::size_t i = 0; i < count; ++i) positional.append(nb::handle(arguments[i]));
      for (std::size_t i = 0; i < named; ++i) {
        keywords[nb::handle(tuple_items(names)[i])] = nb::handle(arguments[count + i]);
      }
      nb::object result = hand_over(self, nb::tuple(positional), keywords);
      if (result.is_valid()) return result.release().ptr();
    }
    return PyObject_Vectorcall(function_of(self).wrapped, arguments, flags, names);
  });
}

PyObject* new_slot(PyTypeObject* type, PyObject* arguments, PyObject* /*keywords*/) {
  PyObject* wrapped = nullptr;
  if (PyArg_UnpackTuple(arguments, "function", 1, 1, &wrapped) == 0) return nullptr;
  PyObject* self = PyType_GenericAlloc(type, 0);
  if (self == nullptr) return nullptr;
  function_of(self).call = call_slot;
  function_of(self).wrapped = Py_NewRef(wrapped);
  return self;
}

void free_slot(PyObject* self) {
  PyTypeObject* type = Py_TYPE(self);
  PyObject_ClearWeakRefs(self);
  Py_XDECREF(function_of(self).wrapped);
  Py_XDECREF(function_of(self).attributes);
  slot_of<freefunc>(type, Py_tp_free)(self);
  Py_DECREF(type);
}

// With this, `help` and `inspect` take it for a routine.
PyObject* get_slot(PyObject* self, PyObject* /*instance*/, PyObject* /*owner*/) {
  return Py_NewRef(self);
}

PyObject* repr_slot(PyObject* self) {
  return guard_slot<PyObject*>(nullptr, [&] {
    const nb::handle function(self);
    return nb::str("<function {}.{}>")
        .format(function.attr("__module__"), function.attr("__name__"))
        .release()
        .ptr();
  });
}

PyObject* reduce_method(PyObject* self, PyObject* /*nothing*/) {
  return PyObject_GetAttrString(self, "__qualname__");
}

// The extension's functions write theirs out when asked, which would slow the import.
PyObject* get_doc(PyObject* self, void* /*closure*/) {
  return PyObject_GetAttrString(function_of(self).wrapped, "__doc__");
}

void def_hooks_for_pandas() {
  // An operand of higher priority gets an operator. pandas cannot compute with a traced one.
  constexpr int kAbovePandas = 5000;
  array_class().def_prop_ro("__pandas_priority__", [](Handle& self) {
    return self.read().node()->trace != 0 ? kAbovePandas : 0;
  });
  // pandas knows masks by their class, or else by this mark, on which it calls `to_numpy`. It would
  // take any other bools for labels, or for the positions 0 and 1.
  array_class().def_prop_ro("_typ", [](const Handle& self) {
    return self.type().dtype == DType::Bool && self.type().rank() > 0 ? "npy_extension" : "";
  });
}

}  // namespace

void bind_function_class(nb::module_& module) {
  static std::array<PyMemberDef, 4> members = {
      {{"__vectorcalloffset__", T_PYSSIZET, offsetof(Function, call), READONLY, nullptr},
       {"__dictoffset__", T_PYSSIZET, offsetof(Function, attributes), READONLY, nullptr},
       {"__weaklistoffset__", T_PYSSIZET, offsetof(Function, weak_references), READONLY, nullptr},
       {}}};
  static std::array<PyMethodDef, 2> methods = {
      {{"__reduce__", reduce_method, METH_NOARGS, nullptr}, {}}};
  static std::array<PyGetSetDef, 3> properties = {
      {{"__dict__", PyObject_GenericGetDict, nullptr, nullptr, nullptr},
       {"__doc__", get_doc, nullptr, nullptr, nullptr},
       {}}};
  static std::array<PyType_Slot, 9> slots = {
      {{Py_tp_new, reinterpret_cast<void*>(new_slot)},
       {Py_tp_dealloc, reinterpret_cast<void*>(free_slot)},
       {Py_tp_call, reinterpret_cast<void*>(PyVectorcall_Call)},
       {Py_tp_descr_get, reinterpret_cast<void*>(get_slot)},
       {Py_tp_repr, reinterpret_cast<void*>(repr_slot)},
       {Py_tp_members, members.data()},
       {Py_tp_methods, methods.data()},
       {Py_tp_getset, properties.data()},
       {}}};
  static PyType_Spec spec = {"frit._core._function", sizeof(Function), 0,
                             Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_VECTORCALL, slots.data()};
  module.attr("_function") = checked(PyType_FromSpec(&spec));

  def_hooks_for_pandas();
}

void require_own_kind(nb::handle like) {
  if (like.is_none() || as_handle(like) != nullptr || is_ordinary_numpy_value(like)) return;
  fail(ErrorKind::Type, "like: frit makes only its own arrays, and not a ", class_name(like),
       ". Call NumPy's function");
}

bool has_foreign_argument(PyObject* const* arguments, std::size_t count) {
  return std::ranges::any_of(std::span(arguments, count), holds_foreign);
}

nb::object hand_over(nb::handle function, nb::handle arguments, nb::handle keywords) {
  nb::object result = python_helper("_hand_over", "hand_over")(function, arguments, keywords);
  return result.is(Py_NotImplemented) ? nb::object() : result;
}

}  // namespace frit::python
