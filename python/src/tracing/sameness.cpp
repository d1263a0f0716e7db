#include "tracing/sameness.h"

#include "base/scalar.h"
#include "convert.h"

namespace frit::python {
namespace {

bool has_same_bits(double first, double second) { return to_bits(first) == to_bits(second); }

bool has_same_items(nb::handle first, nb::handle second) {
  const Py_ssize_t count = PyTuple_GET_SIZE(first.ptr());
  if (count != PyTuple_GET_SIZE(second.ptr())) return false;
  for (Py_ssize_t i = 0; i < count; ++i) {
    if (!is_same_value(PyTuple_GET_ITEM(first.ptr(), i), PyTuple_GET_ITEM(second.ptr(), i)))
      return false;
  }
  return true;
}

}  // namespace

bool is_same_value_of_one_type(nb::handle first, nb::handle second) {
  PyObject* const one = first.ptr();
  PyObject* const other = second.ptr();
  if (PyFloat_Check(one)) return has_same_bits(PyFloat_AS_DOUBLE(one), PyFloat_AS_DOUBLE(other));
  if (PyComplex_Check(one)) {
    return has_same_bits(PyComplex_RealAsDouble(one), PyComplex_RealAsDouble(other)) &&
           has_same_bits(PyComplex_ImagAsDouble(one), PyComplex_ImagAsDouble(other));
  }
  if (PyLong_Check(one) || PyUnicode_Check(one) || PyBytes_Check(one)) return first.equal(second);
  if (PyTuple_Check(one)) return has_same_items(first, second);
  if (PyFrozenSet_Check(one))
    return has_same_items(checked(PySequence_Tuple(one)), checked(PySequence_Tuple(other)));
  if (as_handle(first) != nullptr) return false;
  if (is_numpy_value(first)) {
    return first.attr("dtype").equal(second.attr("dtype")) &&
           first.attr("tobytes")().equal(second.attr("tobytes")());
  }
  if (!first.equal(second)) return false;
  // Decimals, ranges and times can be equal and still differ. Guards check what has attributes.
  const bool has_own_text = Py_TYPE(one)->tp_repr != PyBaseObject_Type.tp_repr;
  return !has_own_text || PyCallable_Check(one) != 0 || nb::hasattr(first, "__dict__") ||
         nb::repr(first).equal(nb::repr(second));
}

Identity::Identity(nb::handle object, nb::handle on_death)
    : address_(object.ptr()), is_weak_(PyType_SUPPORTS_WEAKREFS(Py_TYPE(object.ptr())) != 0) {
  held_ = is_weak_ ? checked(PyWeakref_NewRef(object.ptr(), on_death.ptr())) : nb::borrow(object);
}

}  // namespace frit::python
