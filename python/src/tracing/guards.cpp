#include "tracing/guards.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "binding.h"
#include "stable_abi.h"

namespace frit::python {
namespace {

using Step = Guards::Step;
using Check = Guards::Check;

PyObject* nothing = nullptr;

nb::object or_absent(PyObject* borrowed) {
  if (borrowed == nullptr && PyErr_Occurred() != nullptr) throw nb::python_error();
  return nb::borrow(borrowed != nullptr ? borrowed : nothing);
}

nb::object item_of(PyObject* source, PyObject* key, std::intptr_t position) {
  if (PyDict_Check(source)) return or_absent(PyDict_GetItemWithError(source, key));
  if (PyType_Check(source)) {
    const nb::object attributes = class_attributes(source);
    if (PyDict_Check(attributes.ptr())) return item_of(attributes.ptr(), key, 0);
    return attributes.attr("get")(nb::handle(key), nb::handle(nothing));
  }
  if (!PyList_Check(source) && !PyTuple_Check(source)) return nb::borrow(nothing);
  const Py_ssize_t count = Py_SIZE(source);
  if (position < -count || position >= count) return nb::borrow(nothing);
  return nb::borrow(sequence_item(source, position < 0 ? position + count : position));
}

nb::object attribute_of(PyObject* source, PyObject* name) {
  if (PyObject* value = PyObject_GenericGetAttr(source, name)) return nb::steal(value);
  if (PyErr_ExceptionMatches(PyExc_AttributeError) == 0) throw nb::python_error();
  PyErr_Clear();
  return nb::borrow(nothing);
}

nb::object contents_of(nb::handle cell) {
  nb::object contents = layouts.cell_contents.computed(cell);
  return contents.is_valid() ? std::move(contents) : nb::borrow(nothing);
}

// The source's own guard has made sure of its type.
nb::object take_step(Step step, nb::handle source, nb::handle key, std::intptr_t position) {
  PyObject* const from = source.ptr();
  switch (step) {
    case Step::Item: return item_of(from, key.ptr(), position);
    case Step::Attribute: return attribute_of(from, key.ptr());
    case Step::Cell: return contents_of(tuple_items(layouts.function_closure(source))[position]);
    case Step::Code: return layouts.function_code.computed(source);
    case Step::Length: return nb::int_(nb::len(source));
    case Step::Referent: return source();
    case Step::Root: return nb::borrow(as_handle(source)->root().object());
    case Step::Self: return nb::borrow(source);
    case Step::Constant:
    case Step::Globals:
    case Step::Static: break;
  }
  return nb::borrow(key);
}

std::intptr_t as_position(nb::handle key) {
  return PyLong_CheckExact(key.ptr()) ? PyNumber_AsSsize_t(key.ptr(), nullptr) : 0;
}

nb::handle part(nb::handle tuple, Py_ssize_t position) { return tuple_items(tuple)[position]; }

bool is_expected_item(nb::handle item, nb::handle expected) {
  return expected.is(nothing) || is_same_value(item, expected);
}

bool has_entries(nb::handle dict, nb::handle keys, nb::handle values) {
  if (PyDict_Size(dict.ptr()) != Py_SIZE(values.ptr())) return false;
  if (PyDict_Size(dict.ptr()) == 0) return true;
  // An OrderedDict keeps an order of its own.
  if (!is_same_value(checked(PySequence_Tuple(dict.ptr())), keys)) return false;
  for (Py_ssize_t i = 0; i < Py_SIZE(keys.ptr()); ++i) {
    if (!is_expected_item(item_of(dict.ptr(), part(keys, i).ptr(), 0), part(values, i)))
      return false;
  }
  return true;
}

bool has_items(nb::handle container, nb::handle expected) {
  if (!container.type().is(part(expected, 0))) return false;
  const nb::handle values = part(expected, 2);
  if (PyDict_Check(container.ptr())) return has_entries(container, part(expected, 1), values);
  const Py_ssize_t count = Py_SIZE(values.ptr());
  if (Py_SIZE(container.ptr()) != count) return false;
  for (Py_ssize_t i = 0; i < count; ++i) {
    if (!is_expected_item(item_of(container.ptr(), nullptr, i), part(values, i))) return false;
  }
  return true;
}

bool has_bytes(nb::handle array, const Py_buffer& buffer, bool is_by_columns, nb::handle bytes) {
  const char* order = is_by_columns ? "F" : "C";
  if (PyBuffer_IsContiguous(&buffer, *order) == 0) return array.attr("tobytes")(order).equal(bytes);
  return buffer.len == PyBytes_Size(bytes.ptr()) &&
         std::memcmp(buffer.buf, PyBytes_AsString(bytes.ptr()), buffer.len) == 0;
}

// `expected` is (shape, dtype, whether the bytes go by columns, the bytes or None).
bool has_elements(nb::handle array, nb::handle expected) {
  static PyObject* const ndarray = nb::object(numpy().attr("ndarray")).release().ptr();
  static PyObject* const dtype_name = PyUnicode_InternFromString("dtype");
  if (array.type().ptr() != ndarray) return false;
  const nb::object dtype = attribute_of(array.ptr(), dtype_name);
  if (!dtype.is(part(expected, 1)) && !dtype.equal(part(expected, 1))) return false;
  Py_buffer buffer;
  if (PyObject_GetBuffer(array.ptr(), &buffer, PyBUF_STRIDES) != 0) throw nb::python_error();
  const std::unique_ptr<Py_buffer, void (*)(Py_buffer*)> release(&buffer, PyBuffer_Release);
  const nb::handle shape = part(expected, 0);
  if (buffer.ndim != Py_SIZE(shape.ptr())) return false;
  for (int axis = 0; axis < buffer.ndim; ++axis) {
    if (buffer.shape[axis] != as_position(part(shape, axis))) return false;
  }
  const nb::handle bytes = part(expected, 3);
  return bytes.is_none() || has_bytes(array, buffer, part(expected, 2).is(Py_True), bytes);
}

std::intptr_t kind_of(Handle& array) {
  return array.is_scalar() ? (array.own_value().weak() ? 2 : 1) : 0;
}

}  // namespace

nb::handle absent() { return nothing; }

Guards::Guards(nb::handle rows) {
  for (const nb::handle row : rows) {
    Guard guard{.step = nb::cast<Step>(row[0]),
                .check = nb::cast<Check>(row[3]),
                .source = nb::cast<std::uint32_t>(row[1]),
                .key = row[2],
                .expected = row[4]};
    guard.position = as_position(guard.key);
    guard.number = as_position(guard.expected);
    if (guard.check == Check::Identity) {
      guard.number = reinterpret_cast<std::intptr_t>(guard.expected.type().ptr());
      guard.identity = Identity(std::exchange(guard.expected, {}));
    } else if (guard.check == Check::Unwritten) {
      guard.number = as_handle(std::exchange(guard.expected, {}))->root().writes();
    } else if (guard.check == Check::Array) {
      const nb::object array = std::exchange(guard.expected, {});
      guard.type = as_handle(array)->type();
      guard.number = kind_of(*as_handle(array));
    }
    keep_copies_ |= guard.check == Check::Predicate ||
                    (guard.check == Check::Elements && !part(guard.expected, 3).is_none());
    guards_.push_back(std::move(guard));
  }
}

bool Guards::accepts(const Guard& guard, nb::handle object, const Found& found) {
  switch (guard.check) {
    case Check::Nothing: break;
    case Check::Value: return is_same_value(object, guard.expected);
    case Check::Identity:
      return guard.identity.is(object) &&
             reinterpret_cast<std::intptr_t>(object.type().ptr()) == guard.number;
    case Check::Unwritten:
      return as_handle(object) != nullptr &&
             std::cmp_equal(as_handle(object)->root().writes(), guard.number);
    case Check::Address: return reinterpret_cast<std::intptr_t>(object.ptr()) == guard.number;
    case Check::Same: return object.is(found[guard.number]);
    case Check::Type: return object.type().is(guard.expected);
    case Check::Items: return has_items(object, guard.expected);
    case Check::Array: {
      Handle* array = as_handle(object);
      return array != nullptr && !array->is_view() && array->type() == *guard.type &&
             kind_of(*array) == guard.number;
    }
    case Check::Elements: return has_elements(object, guard.expected);
    case Check::Predicate: return guard.expected(object).is(Py_True);
  }
  return true;
}

bool Guards::hold(ObjectSpan statics, Found& found) const {
  found.clear();
  for (const Guard& guard : guards_) {
    const nb::handle source = found.empty() ? nb::handle() : found[guard.source];
    found.push_back(guard.step == Step::Static
                        ? statics[guard.position]
                        : take_step(guard.step, source, guard.key, guard.position));
    if (!accepts(guard, found.back(), found)) return false;
  }
  return true;
}

int Guards::traverse(visitproc visit, void* arg) const {
  for (const Guard& guard : guards_) {
    Py_VISIT(guard.key.ptr());
    Py_VISIT(guard.expected.ptr());
    Py_VISIT(guard.identity.held().ptr());
  }
  return 0;
}

void def_guards(nb::module_& module) {
  nothing = nb::handle(reinterpret_cast<PyObject*>(&PyBaseObject_Type))().release().ptr();
  module.attr("ABSENT") = absent();
  nb::enum_<Step>(module, "Step", nb::is_arithmetic())
      .value("CONSTANT", Step::Constant)
      .value("GLOBALS", Step::Globals)
      .value("STATIC", Step::Static)
      .value("SELF", Step::Self)
      .value("ITEM", Step::Item)
      .value("ATTRIBUTE", Step::Attribute)
      .value("CELL", Step::Cell)
      .value("CODE", Step::Code)
      .value("LENGTH", Step::Length)
      .value("REFERENT", Step::Referent)
      .value("ROOT", Step::Root);
  nb::enum_<Check>(module, "Check")
      .value("NOTHING", Check::Nothing)
      .value("VALUE", Check::Value)
      .value("IDENTITY", Check::Identity)
      .value("ADDRESS", Check::Address)
      .value("SAME", Check::Same)
      .value("TYPE", Check::Type)
      .value("ITEMS", Check::Items)
      .value("ARRAY", Check::Array)
      .value("UNWRITTEN", Check::Unwritten)
      .value("ELEMENTS", Check::Elements)
      .value("PREDICATE", Check::Predicate);
  module.def(
      "fetch",
      [](const Anything& source, Step step, const Anything& key) -> Anything {
        return take_step(step, source, key, as_position(key));
      },
      "source"_a.none(), "step"_a, "key"_a.none());
  module.def(
      "is_same_value",
      [](const Anything& first, const Anything& second) { return is_same_value(first, second); },
      "first"_a.none(), "second"_a.none());
}

}  // namespace frit::python
