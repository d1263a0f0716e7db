#pragma once

#include <nanobind/nanobind.h>

#include <span>
#include <string_view>

/// Quick access to Python's own objects. The stable ABI hides their layouts, so the places of their
/// fields are asked of the running interpreter, once.
namespace frit::python {

/// A member or a property of one of Python's own classes.
class Field {
 public:
  Field(PyTypeObject* type, std::string_view name);

  /// Of a member. The reference is borrowed.
  PyObject* operator()(nanobind::handle object) const {
    return *reinterpret_cast<PyObject**>(reinterpret_cast<std::byte*>(object.ptr()) + offset_);
  }
  /// Of a property. Null, with no error set, if it has no value.
  nanobind::object computed(nanobind::handle object) const;

 private:
  Py_ssize_t offset_ = 0;
  const PyGetSetDef* property_ = nullptr;
};

/// They are read as the extension is loaded.
struct Layouts {
  Layouts();

  Py_ssize_t first_tuple_item;
  PyTypeObject* method_type;
  Field slice_start, slice_stop, slice_step;
  Field method_function, method_self;
  Field function_closure, function_code, cell_contents;
};
extern const Layouts layouts;

inline std::span<PyObject* const> tuple_items(nanobind::handle tuple) {
  const auto* first = reinterpret_cast<std::byte*>(tuple.ptr()) + layouts.first_tuple_item;
  return {reinterpret_cast<PyObject* const*>(first),
          static_cast<std::size_t>(Py_SIZE(tuple.ptr()))};
}

/// Of a list or a tuple, whose length is `Py_SIZE`. The reference is borrowed.
inline PyObject* sequence_item(nanobind::handle sequence, Py_ssize_t position) {
  return PyList_Check(sequence.ptr()) ? PyList_GetItem(sequence.ptr(), position)
                                      : tuple_items(sequence)[position];
}

inline double float_value(nanobind::handle number) {
#ifdef Py_LIMITED_API
  return PyFloat_AsDouble(number.ptr());
#else
  return PyFloat_AS_DOUBLE(number.ptr());
#endif
}

/// The class's own attributes. For a class that was made at run time it is the dict itself, and
/// `PyType_Modified` must follow a change.
nanobind::object class_attributes(nanobind::handle type);

/// Takes away a slot's function that a class has inherited.
void clear_slot(PyTypeObject* type, int slot);

template <class Function>
Function slot_of(PyTypeObject* type, int slot) {
  return reinterpret_cast<Function>(PyType_GetSlot(type, slot));
}

/// Whether the object's class has the slot's function that `object` has.
inline bool has_default_slot(nanobind::handle object, int slot) {
  return PyType_GetSlot(Py_TYPE(object.ptr()), slot) == PyType_GetSlot(&PyBaseObject_Type, slot);
}

bool holds_interpreter_lock();

}  // namespace frit::python
