#include "python_numbers.h"

#include <array>
#include <cstring>

#include "base/fail.h"
#include "binding.h"
#include "graph/trace.h"
#include "operators.h"
#include "ops/python_numbers/ranges.h"
#include "runtime/lazy/evaluate.h"
#include "stable_abi.h"

namespace frit::python {
namespace {

using ops::Operator;

constexpr ops::Range kSmall = {1 - 0x1p31L, 0x1p31L - 1};

bool is_tracing() { return graph::Trace::current() != nullptr; }

nb::object plain(nb::handle number) {
  return as_handle(number) != nullptr ? to_number(to_array(number)) : nb::borrow(number);
}

// An int that no array can hold stays Python's own.
nb::object from_plain(nb::object number) {
  return is_huge_integer(number) ? std::move(number) : wrap(to_array(number));
}

PyObject* in_python(Operator op, PyObject* x, PyObject* y) {
  switch (op) {
    case Operator::Add: return PyNumber_Add(x, y);
    case Operator::Subtract: return PyNumber_Subtract(x, y);
    case Operator::Multiply: return PyNumber_Multiply(x, y);
    case Operator::Divide: return PyNumber_TrueDivide(x, y);
    case Operator::FloorDivide: return PyNumber_FloorDivide(x, y);
    case Operator::Remainder: return PyNumber_Remainder(x, y);
    case Operator::Power: return PyNumber_Power(x, y, Py_None);
    case Operator::And: return PyNumber_And(x, y);
    case Operator::Or: return PyNumber_Or(x, y);
    case Operator::Xor: return PyNumber_Xor(x, y);
    case Operator::ShiftLeft: return PyNumber_Lshift(x, y);
    case Operator::ShiftRight: return PyNumber_Rshift(x, y);
    default:
      return PyObject_RichCompare(x, y, static_cast<int>(op) - static_cast<int>(Operator::Less));
  }
}

// One of any size is put together from its words.
Array to_traced_integer(nb::handle number) {
  if (!is_huge_integer(number)) return to_array(number);
  const nb::object upper = number >> nb::int_(64);
  Array lowest = to_array(number & nb::int_(~std::uint64_t{0}));
  if (upper.equal(nb::int_(0))) return lowest;
  return ops::python_operator(
      Operator::Add, ops::python_operator(Operator::ShiftLeft, to_traced_integer(upper), 64),
      lowest);
}

bool is_inexact_number(nb::handle number) {
  const Handle* handle = as_handle(number);
  return handle != nullptr ? is_inexact(handle->type().dtype) : !PyLong_Check(number.ptr());
}

// Whether NumPy's arithmetic is Python's, so that nothing has to be computed now.
bool may_stay_pending(Operator op, nb::handle left, nb::handle right) {
  if (!is_inexact_number(left) && !is_inexact_number(right)) return false;
  if (op == Operator::Divide) return is_plain_number(right) && PyObject_IsTrue(right.ptr()) == 1;
  return op == Operator::Add || op == Operator::Subtract || op == Operator::Multiply;
}

bool is_traced_number(nb::handle self) {
  return is_number(self) && (is_tracing() || as_handle(self)->own_value().node()->trace != 0);
}

nb::object class_of(nb::handle self) {
  const DType dtype = as_handle(self)->type().dtype;
  if (!is_traced_number(self)) return numpy_dtype(dtype).attr("type");
  PyTypeObject* type = is_integer(dtype) ? &PyLong_Type : &PyBool_Type;
  if (is_inexact(dtype)) type = is_float(dtype) ? &PyFloat_Type : &PyComplex_Type;
  return nb::borrow(reinterpret_cast<PyObject*>(type));
}

PyObject* get_class(PyObject* self, void* /*name*/) {
  return guard_slot<PyObject*>(nullptr, [&] { return class_of(self).release().ptr(); });
}

// An attribute of the number that a scalar stands for. Reading it needs the value.
PyObject* get_from_number(PyObject* self, void* closure) {
  return guard_slot<PyObject*>(nullptr, [&] {
    const auto* name = static_cast<const char*>(closure);
    if (!nb::hasattr(class_of(self), name))
      return PyErr_Format(PyExc_AttributeError, "this scalar has no attribute '%s'", name);
    const Array x = to_array(self);
    refuse_lost_derivative(name, x);
    return PyObject_GetAttrString(to_number(x).ptr(), name);
  });
}

PyObject* get_example(PyObject* self, void* /*name*/) {
  return guard_slot<PyObject*>(nullptr, [&] {
    graph::NodePtr example = graph::Trace::example_of(to_array(self).node());
    return (example ? to_number(Array(std::move(example))) : nb::none()).release().ptr();
  });
}

PyGetSetDef of_number(const char* name) {
  return {name, get_from_number, nullptr, nullptr, const_cast<char*>(name)};
}

}  // namespace

nb::object number_operator(Operator op, nb::handle left, nb::handle right) {
  if (!is_tracing()) {
    if (!may_stay_pending(op, left, right))
      return from_plain(checked(in_python(op, plain(left).ptr(), plain(right).ptr())));
    const auto [x, y] = to_operands(left, right);
    return wrap(ops::array_function(op)(x, y).with_weak(true));
  }
  if (!is_inexact_number(left) && !is_inexact_number(right))
    return wrap(ops::python_operator(op, to_traced_integer(left), to_traced_integer(right)));
  const auto [x, y] = to_operands(left, right);
  return wrap(ops::python_operator(op, x, y));
}

nb::object number_operator(Array (*traced)(const Array&), unaryfunc in_python, const Array& x) {
  return is_tracing() ? wrap(traced(x)) : from_plain(checked(in_python(to_number(x).ptr())));
}

nb::object modular_power(nb::handle base, nb::handle exponent, nb::handle modulus) {
  if (!is_tracing()) {
    return from_plain(
        checked(PyNumber_Power(plain(base).ptr(), plain(exponent).ptr(), plain(modulus).ptr())));
  }
  return wrap(ops::python_power(to_traced_integer(base), to_traced_integer(exponent),
                                to_traced_integer(modulus)));
}

nb::object rounded_number(const Array& x, int digits) {
  if (is_tracing()) {
    if (std::optional<Array> rounded = ops::python_round(x, digits))
      return wrap(*std::move(rounded));
  }
  return from_plain(to_number(x).attr("__round__")(digits));
}

bool is_small_integer(const Array& x) {
  if (!ops::is_python_int(x)) return false;
  const graph::NodePtr& node = x.node();
  if (node->is_immediate() || node->trace != 0) return kSmall.holds(ops::range_of(x));
  if (!is_tracing()) runtime::evaluate({&node, 1});
  if (!node->is_stored() || !node->storage.is_on_host() || !is_signed(x.dtype())) return false;
  std::int64_t value = 0;
  std::memcpy(&value, node->storage.data(), sizeof value);
  return kSmall.holds(static_cast<long double>(value));
}

void assume_small(const Array& parameter) { ops::assume(parameter, {kSmall}); }

void bind_scalar_type(nb::module_& module) {
  static auto attributes = std::to_array<PyGetSetDef>({
      {"__class__", get_class},
      {"_example", get_example},
      of_number("as_integer_ratio"),
      of_number("bit_count"),
      of_number("bit_length"),
      of_number("denominator"),
      of_number("hex"),
      of_number("numerator"),
      of_number("to_bytes"),
      {},
  });
  const auto slots =
      std::to_array<PyType_Slot>({{Py_tp_getset, attributes.data()},
                                  {Py_tp_new, reinterpret_cast<void*>(refuse_construction)},
                                  {0, nullptr}});
  const nb::class_<ScalarHandle, Handle> type(module, "_Scalar", nb::is_final(), nb::pooled(),
                                              nb::type_slots(slots.data()),
                                              "An array that stands for one number.");
  scalar_type = reinterpret_cast<PyTypeObject*>(type.ptr());
  // The classes of `collections.abc` look here. The slots stay, for the sake of their errors.
  for (const char* name : {"__contains__", "__iter__", "__len__"})
    class_attributes(type)[name] = nb::none();
  // NumPy hides the error from `float` of what looks like a sequence.
  clear_slot(scalar_type, Py_sq_item);
  PyType_Modified(scalar_type);
  array_class().def_static("__init_subclass__", [](const nb::kwargs& /*options*/) {
    fail(ErrorKind::Type, "type 'frit.Array' is not an acceptable base type");
  });
}

}  // namespace frit::python
