#include "operators.h"

#include <array>
#include <cmath>

#include "base/fail.h"
#include "binding.h"
#include "foreign.h"
#include "frit/creation.h"
#include "frit/elementwise.h"
#include "frit/products.h"
#include "frit/reductions.h"
#include "graph/node.h"
#include "immediate/numbers.h"
#include "immediate/operations.h"
#include "order.h"
#include "python_numbers.h"
#include "stable_abi.h"
#include "subscript.h"
#include "trace_scope.h"
#include "transforms/autodiff/derivative_trace.h"

namespace frit::python {
namespace {

using Unary = Array (*)(const Array&);
using Binary = ops::ArrayFunction;
using ops::Operator;

template <class Body>
PyObject* guard_object(const Body& body) noexcept {
  return guard_slot<PyObject*>(nullptr, [&] { return body().release().ptr(); });
}

Handle& handle_of(PyObject* self) { return *nb::inst_ptr<Handle>(self); }

nb::object not_implemented() { return nb::borrow(Py_NotImplemented); }

// Other types, such as a pandas Series or a masked array, get their turn to handle the operator.
bool is_operand(nb::handle object) {
  PyObject* raw = object.ptr();
  if (as_handle(object) != nullptr || is_plain_number(object)) return true;
  if (is_numpy_value(object)) {
    return PySequence_Check(raw) == 0 || object.type().is(numpy().attr("ndarray"));
  }
  return PyList_Check(raw) || PyTuple_Check(raw) || PyRange_Check(raw) || PyComplex_Check(raw);
}

Array to_operand_beside(nb::handle huge, const Array& other) {
  return to_array(is_inexact(other.dtype()) ? checked(PyNumber_Float(huge.ptr()))
                                            : nb::borrow(huge));
}

// `[0] * n` repeats the list, also when n is an integer scalar.
bool is_repetition(nb::handle sequence, nb::handle count) {
  const Handle* handle = as_handle(count);
  return (PyList_Check(sequence.ptr()) || PyTuple_Check(sequence.ptr())) && handle != nullptr &&
         handle->is_scalar() && is_integer(handle->type().dtype);
}

// Another library's own operator could not take a traced array.
bool is_array_beside_traced(nb::handle object, nb::handle other) {
  Handle* handle = as_handle(other);
  if (handle == nullptr || handle->read().node()->trace == 0 || !offers_array(object)) return false;
  // Any other class that overrides NumPy's operators, as one for units does, may wrap the array.
  const bool overrides = nb::hasattr(object.type(), "__array_ufunc__") && !is_numpy_value(object);
  if (overrides && !nb::hasattr(object.type(), "__pandas_priority__")) return false;
  require_replaceable("operator", std::array{nb::borrow(object)});
  return true;
}

bool are_operands(nb::handle left, nb::handle right) {
  return (is_operand(left) || is_array_beside_traced(left, right)) &&
         (is_operand(right) || is_array_beside_traced(right, left));
}

nb::object apply_to_arrays(Binary function, nb::handle left, nb::handle right) {
  if (!are_operands(left, right)) return not_implemented();
  if (function == multiply && (is_repetition(left, right) || is_repetition(right, left))) {
    return not_implemented();
  }
  const auto [x, y] = to_operands(left, right);
  if (function == matmul) return wrap(matmul(x, y));
  return wrap_elementwise(function(x, y), std::array{left.ptr(), right.ptr()});
}

Formulas& formulas_of(Operator op) {
  static std::array<Formulas, static_cast<int>(Operator::GreaterEqual) + 1> all;
  return all[static_cast<int>(op)];
}

nb::object apply_binary(Operator op, nb::handle left, nb::handle right) {
  nb::object result = immediate::apply(formulas_of(op), ops::array_function(op), left, right);
  if (result.is_valid()) return result;
  if (is_number(left) && is_number(right)) return number_operator(op, left, right);
  return apply_to_arrays(ops::array_function(op), left, right);
}

nb::object apply_in_place(Binary function, nb::handle self, nb::handle other) {
  const Array y = to_operands(self, other).second;
  handle_of(self.ptr()).update([&](const Array& x) {
    return fit_into("in-place operator", function(x, y), x.type());
  });
  return nb::borrow(self);
}

// Outside a trace, a bool that came from one is NumPy's.
PyObject* invert_in_python(PyObject* number) {
  return PyBool_Check(number) ? PyBool_FromLong(number == Py_False ? 1 : 0)
                              : PyNumber_Invert(number);
}

template <Unary function, Unary on_number, unaryfunc in_python>
PyObject* unary_slot(PyObject* self) {
  static Formulas formulas;
  return guard_object([&] {
    if (nb::object result = immediate::apply(formulas, function, self); result.is_valid())
      return result;
    const Array x = handle_of(self).read();
    if (x.weak()) return number_operator(on_number, in_python, x);
    return wrap_elementwise(function(x), {&self, 1});
  });
}

template <Operator op>
PyObject* binary_slot(PyObject* left, PyObject* right) {
  return guard_object([&] {
    nb::object result = immediate::on_numbers(op, left, right);
    return result.is_valid() ? std::move(result) : apply_binary(op, left, right);
  });
}

template <Operator op>
PyObject* in_place_slot(PyObject* self, PyObject* other) {
  if (handle_of(self).is_scalar()) return binary_slot<op>(self, other);
  return guard_object([&] {
    const Binary function = ops::array_function(op);
    if (immediate::apply_in_place(formulas_of(op), function, handle_of(self), other))
      return nb::borrow(self);
    return apply_in_place(function, self, other);
  });
}

PyObject* matmul_slot(PyObject* left, PyObject* right) {
  return guard_object([&] {
    nb::object result = immediate::product(left, right);
    return result.is_valid() ? result : apply_to_arrays(matmul, left, right);
  });
}

PyObject* in_place_matmul_slot(PyObject* self, PyObject* other) {
  if (handle_of(self).is_scalar()) return matmul_slot(self, other);
  return guard_object([&] { return apply_in_place(matmul, self, other); });
}

template <binaryfunc slot>
PyObject* power_slot(PyObject* base, PyObject* exponent, PyObject* modulus) {
  if (modulus == Py_None) return slot(base, exponent);
  return guard_object([&] {
    const bool are_numbers = is_number(base) && is_number(exponent) && is_number(modulus);
    return are_numbers ? modular_power(base, exponent, modulus) : not_implemented();
  });
}

PyObject* divmod_slot(PyObject* left, PyObject* right) {
  return guard_object([&]() -> nb::object {
    if (!are_operands(left, right)) return not_implemented();
    return nb::make_tuple(apply_binary(Operator::FloorDivide, left, right),
                          apply_binary(Operator::Remainder, left, right));
  });
}

// NumPy compares each element with any object. A scalar leaves that to Python, as a number does.
nb::object compare_with_object(nb::handle self, nb::handle other, int comparison) {
  Handle& handle = handle_of(self.ptr());
  if (handle.is_scalar() || (comparison != Py_EQ && comparison != Py_NE)) return not_implemented();
  if (const auto own = slot_of<richcmpfunc>(Py_TYPE(other.ptr()), Py_tp_richcompare)) {
    nb::object result = checked(own(other.ptr(), self.ptr(), comparison));
    if (!result.is(Py_NotImplemented)) return result;
  }
  if (PyNumber_Check(other.ptr()) == 0 &&
      (PySequence_Check(other.ptr()) == 0 || PyUnicode_Check(other.ptr()) ||
       PyBytes_Check(other.ptr())))
    return wrap_mutable(full_like(handle.read(), comparison == Py_NE, DType::Bool));
  const nb::object elements = numpy().attr("asarray")(self);
  return wrap(to_array(checked(PyObject_RichCompare(elements.ptr(), other.ptr(), comparison))));
}

// It compares with any integer of 64 bits as infinity does.
nb::object comparable(nb::handle object, nb::handle other) {
  const Handle* handle = as_handle(other);
  if (handle == nullptr || !is_huge_integer(object) || is_number(other) ||
      is_inexact(handle->type().dtype))
    return nb::borrow(object);
  const bool is_negative = object < nb::int_(0);
  if (!is_negative && nb::cast<int>(object.attr("bit_length")()) <= 64) return nb::borrow(object);
  return nb::float_(is_negative ? -HUGE_VAL : HUGE_VAL);
}

PyObject* compare_slot(PyObject* self, PyObject* other, int comparison) {
  static_assert(Py_LT == 0 && Py_LE == 1 && Py_EQ == 2 && Py_NE == 3 && Py_GT == 4 && Py_GE == 5);
  const auto op = static_cast<Operator>(static_cast<int>(Operator::Less) + comparison);
  return guard_object([&] {
    nb::object result = immediate::on_numbers(op, self, other);
    if (result.is_valid()) return result;
    result = apply_binary(op, self, comparable(other, self));
    return result.is(Py_NotImplemented) ? compare_with_object(self, other, comparison) : result;
  });
}

// The value of a real scalar that is known. In a trace, reading it is part of the record.
nb::object known_number(PyObject* self) {
  const Handle& handle = handle_of(self);
  const DType dtype = handle.type().dtype;
  if (handle.number() == nullptr || is_complex(dtype) || TraceScope::innermost_id() != 0) return {};
  return to_number(dtype, *handle.number());
}

nb::object only_number(const char* conversion, PyObject* self) {
  if (nb::object number = known_number(self); number.is_valid()) return number;
  const Array x = handle_of(self).read();
  if (x.size() != 1) {
    fail(ErrorKind::Type, conversion, ": an array of shape ", x.shape(),
         " is not one number. Index or reduce it first");
  }
  return to_number(x);
}

PyObject* float_slot(PyObject* self) {
  return guard_object([&] {
    if (handle_of(self).number() == nullptr || TraceScope::innermost_id() != 0)
      refuse_lost_derivative("float", handle_of(self).read());
    return checked(PyNumber_Float(only_number("float", self).ptr()));
  });
}

PyObject* int_slot(PyObject* self) {
  return guard_object([&] { return checked(PyNumber_Long(only_number("int", self).ptr())); });
}

PyObject* index_slot(PyObject* self) {
  return guard_object([&] {
    const Type& type = handle_of(self).type();
    if (type.rank() != 0 || !is_integer(type.dtype)) {
      fail(ErrorKind::Type, "an integer is needed here, not a ", type, " array");
    }
    return only_number("index", self);
  });
}

int bool_slot(PyObject* self) {
  return guard_slot(-1, [&] {
    if (const nb::object number = known_number(self); number.is_valid())
      return number.is(Py_True) ? 1 : PyObject_IsTrue(number.ptr());
    const Array x = handle_of(self).read();
    if (x.size() != 1) {
      fail(ErrorKind::Value, "the truth value of an array of shape ", x.shape(),
           " is ambiguous. Use any(), all() or size");
    }
    return PyObject_IsTrue(to_number(x).ptr());
  });
}

Py_hash_t hash_slot(PyObject* self) {
  return guard_slot<Py_hash_t>(-1, [&] {
    if (!handle_of(self).is_scalar()) return PyObject_HashNotImplemented(self);
    const Array x = handle_of(self).read();
    // A cache would answer with what it computed from another scalar of the same value.
    refuse_lost_derivative("hash", x);
    const nb::object number = to_number(x);
    // Python hashes a NaN by its address, which here would differ from call to call.
    return number.not_equal(number) ? 0 : PyObject_Hash(number.ptr());
  });
}

Py_ssize_t length_slot(PyObject* self) {
  return guard_slot<Py_ssize_t>(-1, [&] {
    const Shape& shape = handle_of(self).type().shape;
    if (shape.empty()) fail(ErrorKind::Type, "len: an array with no axes has no length");
    return shape[0];
  });
}

PyObject* subscript_slot(PyObject* self, PyObject* key) {
  return guard_object([&] { return get_item(handle_of(self), key); });
}

// Every loop over an array ends here with an IndexError, which is too common to be thrown.
PyObject* row_slot(PyObject* self, Py_ssize_t row) {
  const Shape& shape = handle_of(self).type().shape;
  if (row < 0 || shape.empty() || row >= shape[0]) {
    PyErr_SetString(PyExc_IndexError, "index is out of bounds for axis 0");
    return nullptr;
  }
  return guard_object([&] { return get_item(handle_of(self), nb::int_(row)); });
}

int assign_slot(PyObject* self, PyObject* key, PyObject* value) {
  return guard_slot(-1, [&] {
    if (value == nullptr) fail(ErrorKind::Value, "cannot delete array elements. Use frit.delete");
    set_item(handle_of(self), key, value);
    return 0;
  });
}

// All the rows will be needed, so they are computed together.
PyObject* iterate_slot(PyObject* self) {
  return guard_object([&] {
    const Array x = handle_of(self).read();
    if (x.ndim() == 0) fail(ErrorKind::Type, "iteration over an array with no axes");
    eval(x);
    return checked(PySeqIter_New(self));
  });
}

int contains_slot(PyObject* self, PyObject* item) {
  return guard_slot(-1, [&] {
    if (!is_operand(item)) return 0;
    const auto [x, y] = to_operands(self, item);
    return PyObject_IsTrue(to_number(any(equal(x, y))).ptr());
  });
}

PyObject* new_slot(PyTypeObject* /*type*/, PyObject* arguments, PyObject* keywords) {
  return guard_object([&] {
    return checked(PyObject_Call(python_helper("_layout", "ndarray").ptr(), arguments, keywords));
  });
}

int init_slot(PyObject* /*self*/, PyObject* /*arguments*/, PyObject* /*keywords*/) { return 0; }

template <class Function>
PyType_Slot slot(int id, Function* function) {
  return {id, reinterpret_cast<void*>(function)};
}

template <Operator op>
void add_operator(std::vector<PyType_Slot>& slots, int id, int in_place_id) {
  slots.push_back(slot(id, binary_slot<op>));
  slots.push_back(slot(in_place_id, in_place_slot<op>));
}

}  // namespace

void refuse_lost_derivative(const char* conversion, const Array& x) {
  if (!transforms::carries_derivative(x.node())) return;
  if (nb::cast<bool>(python_helper("_callers", "only_shows_or_tests")())) return;
  fail(ErrorKind::Tracer, conversion,
       ": a Python number has no derivative, so the gradient through this value would be lost. Use "
       "frit's functions in the place of math's, or item() to drop the derivative on purpose");
}

std::pair<Array, Array> to_operands(nb::handle left, nb::handle right) {
  if (is_huge_integer(left)) {
    Array y = to_array(right);
    return {to_operand_beside(left, y), y};
  }
  Array x = to_array(left);
  Array y = is_huge_integer(right) ? to_operand_beside(right, x) : to_array(right);
  return {std::move(x), std::move(y)};
}

std::vector<PyType_Slot> array_slots() {
  std::vector<PyType_Slot> slots = {
      slot(Py_tp_new, new_slot),
      slot(Py_tp_init, init_slot),
      slot(Py_nb_negative, unary_slot<negative, ops::python_negative, PyNumber_Negative>),
      slot(Py_nb_positive, unary_slot<positive, ops::python_positive, PyNumber_Positive>),
      slot(Py_nb_absolute, unary_slot<frit::abs, ops::python_abs, PyNumber_Absolute>),
      slot(Py_nb_invert, unary_slot<invert, ops::python_invert, invert_in_python>),
      slot(Py_nb_power, power_slot<binary_slot<Operator::Power>>),
      slot(Py_nb_inplace_power, power_slot<in_place_slot<Operator::Power>>),
      slot(Py_nb_divmod, divmod_slot),
      slot(Py_nb_matrix_multiply, matmul_slot),
      slot(Py_nb_inplace_matrix_multiply, in_place_matmul_slot),
      slot(Py_tp_richcompare, compare_slot),
      slot(Py_nb_float, float_slot),
      slot(Py_nb_int, int_slot),
      slot(Py_nb_index, index_slot),
      slot(Py_nb_bool, bool_slot),
      slot(Py_tp_hash, hash_slot),
      slot(Py_mp_length, length_slot),
      slot(Py_sq_length, length_slot),
      slot(Py_mp_subscript, subscript_slot),
      slot(Py_sq_item, row_slot),
      slot(Py_mp_ass_subscript, assign_slot),
      slot(Py_tp_iter, iterate_slot),
      slot(Py_sq_contains, contains_slot),
  };
  add_operator<Operator::Add>(slots, Py_nb_add, Py_nb_inplace_add);
  add_operator<Operator::Subtract>(slots, Py_nb_subtract, Py_nb_inplace_subtract);
  add_operator<Operator::Multiply>(slots, Py_nb_multiply, Py_nb_inplace_multiply);
  add_operator<Operator::Divide>(slots, Py_nb_true_divide, Py_nb_inplace_true_divide);
  add_operator<Operator::FloorDivide>(slots, Py_nb_floor_divide, Py_nb_inplace_floor_divide);
  add_operator<Operator::Remainder>(slots, Py_nb_remainder, Py_nb_inplace_remainder);
  add_operator<Operator::And>(slots, Py_nb_and, Py_nb_inplace_and);
  add_operator<Operator::Or>(slots, Py_nb_or, Py_nb_inplace_or);
  add_operator<Operator::Xor>(slots, Py_nb_xor, Py_nb_inplace_xor);
  add_operator<Operator::ShiftLeft>(slots, Py_nb_lshift, Py_nb_inplace_lshift);
  add_operator<Operator::ShiftRight>(slots, Py_nb_rshift, Py_nb_inplace_rshift);
  slots.push_back({0, nullptr});
  return slots;
}

}  // namespace frit::python
