#include "tracing/sameness.h"

#include <algorithm>
#include "base/scalar.h"
#include "convert.h"
#include "stable_abi.h"

namespace frit::python {
namespace {

bool has_same_bits(double first, double second) { return to_bits(first) == to_bits(second); }

bool has_same_items(nb::handle first, nb::handle second) {
  return std::ranges::equal(
      tuple_items(first), tuple_items(second),
      [](nb::handle one, nb::handle other) { return is_same_value(one, other); });
}

bool takes_weak_references(nb::handle object) {
  return nb::cast<Py_ssize_t>(object.type().attr("__weakrefoffset__")) != 0;
}

}  // namespace

bool is_same_value_of_one_type(nb::handle first, nb::handle second) {
  PyObject* const one = first.ptr();
  PyObject* const other = second.ptr();
  if (PyFloat_Check(one)) return has_same_bits(float_value(one), float_value(other));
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
  const bool has_own_text = !has_default_slot(first, Py_tp_repr);
  return !has_own_text || PyCallable_Check(one) != 0 || nb::hasattr(first, "__dict__") ||
         nb::repr(first).equal(nb::repr(second));
}

Identity::Identity(nb::handle object, nb::handle on_death)
    : address_(object.ptr()), is_weak_(takes_weak_references(object)) {
  held_ = is_weak_ ? checked(PyWeakref_NewRef(object.ptr(), on_death.ptr())) : nb::borrow(object);
}

}  // namespace frit::python
