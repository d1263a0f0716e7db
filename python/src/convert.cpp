#include "convert.h"

#include <algorithm>
#include <array>
#include <complex>
#include <cstring>

#include "base/fail.h"
#include "base/scalar.h"
#include "binding.h"
#include "exchange.h"
#include "foreign.h"
#include "frit/creation.h"
#include "frit/manipulation.h"
#include "graph/node.h"
#include "runtime/lazy/evaluate.h"
#include "stable_abi.h"
#include "tracing/watch.h"

namespace frit::python {
namespace {

struct NumpyObjects {
  nb::handle module;
  nb::handle ndarray;
  nb::handle generic;
  std::array<nb::handle, kDTypeCountInAll> dtypes;
  std::array<nb::handle, kDTypeCountInAll> scalar_types;
};

// They are never released, since arrays may outlive the module.
NumpyObjects import_numpy() {
  NumpyObjects objects;
  objects.module = nb::module_::import_("numpy").release();
  objects.ndarray = nb::object(objects.module.attr("ndarray")).release();
  objects.generic = nb::object(objects.module.attr("generic")).release();
  for (int i = 0; i < kDTypeCountInAll; ++i) {
    if (static_cast<DType>(i) == DType::BFloat16) continue;
    const std::string_view text = name(static_cast<DType>(i));
    objects.dtypes[i] = objects.module.attr("dtype")(nb::str(text.data(), text.size())).release();
    objects.scalar_types[i] = nb::object(objects.dtypes[i].attr("type")).release();
  }
  return objects;
}

// First called while the module loads, so no thread ever waits here.
NumpyObjects& numpy_objects() {
  static NumpyObjects objects = import_numpy();
  return objects;
}

bool is_instance(nb::handle object, nb::handle type) {
  return PyObject_TypeCheck(object.ptr(), reinterpret_cast<PyTypeObject*>(type.ptr())) != 0;
}

Array from_integer(nb::handle object) {
  int overflow = 0;
  const std::int64_t value = PyLong_AsLongLongAndOverflow(object.ptr(), &overflow);
  if (overflow == 0) return value;
  const std::uint64_t large = PyLong_AsUnsignedLongLong(object.ptr());
  if (PyErr_Occurred() == nullptr) return large;
  PyErr_Clear();
  fail(ErrorKind::Overflow, "a Python integer does not fit in 64 bits. Convert it with float()");
}

bool is_nested(nb::handle object) {
  return PyList_Check(object.ptr()) || PyTuple_Check(object.ptr());
}

// What nested lists hold besides numbers and NumPy's plain arrays.
struct Contents {
  bool has_frit_array = false;
  std::vector<nb::object> foreign;
};

void survey(nb::handle object, Contents& contents, int depth = 0) {
  if (depth > kMaxRank) fail(ErrorKind::Value, "array: lists are nested more than 64 deep");
  if (as_handle(object) != nullptr) {
    contents.has_frit_array = true;
  } else if (is_nested(object)) {
    for (Py_ssize_t i = 0; i < Py_SIZE(object.ptr()); ++i) {
      const nb::handle item = sequence_item(object, i);
      if (!is_plain_number(item)) survey(item, contents, depth + 1);
    }
  } else if (may_mean_more(object)) {
    contents.foreign.push_back(nb::borrow(object));
  }
}

// NumPy reads the lists in one call, unless they hold an array that it cannot or must not read.
bool needs_stacking(nb::handle nested) {
  Contents contents;
  survey(nested, contents);
  require_same_labels("array", contents.foreign);
  std::ranges::for_each(contents.foreign, require_only_elements);
  const auto is_unreadable = [](nb::handle item) { return !nb::hasattr(item, "__array__"); };
  return contents.has_frit_array || std::ranges::any_of(contents.foreign, is_unreadable);
}

// `array([x[0] + 1, 2 * x[1]])` is common in small loops, and has nothing left to compute.
std::optional<Array> from_known_scalars(const std::vector<Array>& scalars) {
  const DType dtype = scalars[0].dtype();
  const auto is_known = [&](const Array& x) { return x.node()->literal && x.dtype() == dtype; };
  if (!std::ranges::all_of(scalars, is_known)) return std::nullopt;
  SmallVector<Bits, 8> elements;
  for (const Array& scalar : scalars) elements.push_back(scalar.node()->operation.bits());
  return copy_from(elements.data(), {dtype, {std::ssize(scalars)}}, {sizeof(Bits)});
}

Array stack_items(nb::handle nested, std::optional<DType> dtype) {
  std::vector<Array> rows;
  for (const nb::handle item : nested) rows.push_back(to_array(item, dtype));
  std::optional<Array> known = from_known_scalars(rows);
  return known ? *std::move(known) : stack(rows);
}

}  // namespace

Array to_array(nb::handle object) {
  if (Handle* handle = as_handle(object)) return handle->read();
  if (PyFloat_CheckExact(object.ptr())) return float_value(object);
  if (PyBool_Check(object.ptr())) return object.ptr() == Py_True;
  if (PyLong_Check(object.ptr())) return from_integer(object);
  if (PyComplex_CheckExact(object.ptr())) {
    return std::complex(PyComplex_RealAsDouble(object.ptr()), PyComplex_ImagAsDouble(object.ptr()));
  }
  return to_array(object, std::nullopt);
}

Array to_array(nb::handle object, std::optional<DType> dtype) {
  if (Handle* handle = as_handle(object)) return asarray(handle->read(), dtype);
  if (is_plain_number(object) && (!dtype || !is_huge_integer(object))) {
    return asarray(to_array(object), dtype);
  }
  if (is_nested(object)) {
    return needs_stacking(object) ? stack_items(object, dtype) : copy_from_host(object, dtype);
  }
  if (is_plain_numpy_value(object)) return Watch::take_in(object, copy_from_host(object, dtype));
  if (const std::optional<Array> shared = borrow_from_gpu(object))
    return to_array(wrap_mutable(*shared), dtype);
  note_labels(object);
  const nb::object elements = python_helper("_foreign", "elements_of")(object);
  return as_handle(elements) != nullptr ? to_array(elements, dtype)
                                        : Watch::take_in(object, copy_from_host(elements, dtype));
}

std::vector<Array> to_arrays(nb::handle items) {
  std::vector<Array> arrays;
  for (const nb::handle item : items) arrays.push_back(to_array(item));
  return arrays;
}

bool is_huge_integer(nb::handle object) {
  int overflow = 0;
  if (PyLong_CheckExact(object.ptr())) PyLong_AsLongLongAndOverflow(object.ptr(), &overflow);
  return overflow != 0;
}

bool is_ordinary_numpy_value(nb::handle object) {
  const NumpyObjects& objects = numpy_objects();
  const auto is_among = [](nb::handle sought, const auto& all) {
    return std::ranges::any_of(all, [&](nb::handle each) { return each.is(sought); });
  };
  return object.type().is(objects.ndarray) ? is_among(nb::getattr(object, "dtype"), objects.dtypes)
                                           : is_among(object.type(), objects.scalar_types);
}

std::optional<DType> numpy_scalar_dtype(nb::handle object) {
  for (const DType dtype : {DType::Int64, DType::Float64}) {
    if (object.type().is(numpy_objects().scalar_types[static_cast<int>(dtype)])) return dtype;
  }
  return std::nullopt;
}

bool is_plain_numpy_value(nb::handle object) {
  return object.type().is(numpy_objects().ndarray) || is_instance(object, numpy_objects().generic);
}

bool is_numpy_value(nb::handle object) {
  const NumpyObjects& objects = numpy_objects();
  return is_instance(object, objects.ndarray) || is_instance(object, objects.generic);
}

DType to_dtype(nb::handle object) {
  const NumpyObjects& objects = numpy_objects();
  for (int i = 0; i < kDTypeCountInAll; ++i) {
    if (object.is(objects.dtypes[i]) || object.is(objects.scalar_types[i])) {
      return static_cast<DType>(i);
    }
  }
  if (PyUnicode_Check(object.ptr()) && object.equal(nb::str("bfloat16"))) return DType::BFloat16;
  const nb::object dtype = objects.module.attr("dtype")(object);
  const nb::object native = dtype.attr("newbyteorder")("=");
  if (dtype.attr("name").equal(nb::str("bfloat16"))) numpy_dtype(DType::BFloat16);
  for (int i = 0; i < kDTypeCountInAll; ++i) {
    if (!objects.dtypes[i].is_valid() || !native.equal(objects.dtypes[i])) continue;
    if (native.equal(dtype)) return static_cast<DType>(i);
    fail(ErrorKind::Type, "frit has no dtype ", nb::str(dtype).c_str(),
         ", which has the other byte order. Use ", static_cast<DType>(i),
         ", and convert with numpy.asarray(x).astype(...) to write such bytes");
  }
  fail(ErrorKind::Type, "frit has no dtype ", nb::str(dtype).c_str(),
       ". Use bool, an integer of 8 to 64 bits, a float of 16 to 64, complex64 or complex128");
}

nb::handle numpy_dtype(DType dtype) {
  NumpyObjects& objects = numpy_objects();
  const int i = static_cast<int>(dtype);
  // NumPy has no bfloat16 of its own, and few programs should pay for the import.
  if (!objects.dtypes[i].is_valid()) {
    objects.scalar_types[i] =
        nb::object(nb::module_::import_("ml_dtypes").attr("bfloat16")).release();
    objects.dtypes[i] = objects.module.attr("dtype")(objects.scalar_types[i]).release();
  }
  return objects.dtypes[i];
}

nb::handle numpy() { return numpy_objects().module; }

std::int64_t to_integer(nb::handle object) {
  const Py_ssize_t value = PyNumber_AsSsize_t(object.ptr(), PyExc_OverflowError);
  if (value == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
  return value;
}

Dims to_dims(nb::handle object) {
  const bool is_array = as_handle(object) != nullptr || is_numpy_value(object);
  if (is_array ? nb::cast<int>(object.attr("ndim")) == 0 : PySequence_Check(object.ptr()) == 0) {
    return {to_integer(object)};
  }
  Dims dims;
  for (const nb::handle item : object) dims.push_back(to_integer(item));
  return dims;
}

Axes to_axes(nb::handle object) { return object.is_none() ? Axes() : Axes(to_dims(object)); }

nb::tuple to_tuple(const Dims& dims) {
  const nb::object tuple = checked(PyTuple_New(static_cast<Py_ssize_t>(dims.size())));
  for (std::size_t i = 0; i < dims.size(); ++i) {
    PyTuple_SetItem(tuple.ptr(), i, checked(PyLong_FromLongLong(dims[i])).release().ptr());
  }
  return nb::borrow<nb::tuple>(tuple);
}

nb::object to_number(const Array& array) {
  if (array.size() != 1) {
    fail(ErrorKind::Value, "item: an array of shape ", array.shape(),
         " is not one number. Index it, or use tolist()");
  }
  const DType dtype = array.dtype();
  if (is_complex(dtype)) {
    const auto number = array.item<std::complex<double>>();
    return checked(PyComplex_FromDoubles(number.real(), number.imag()));
  }
  Bits bits = 0;
  if (array.node()->is_immediate()) {
    bits = array.node()->operation.bits();
  } else {
    std::memcpy(&bits, runtime::read(array.node()).data(), item_size(dtype));
  }
  return to_number(dtype, bits);
}

nb::object to_number(DType dtype, Bits bits) {
  if (is_float(dtype)) return nb::float_(decode<double>(dtype, bits));
  if (is_signed(dtype)) return nb::int_(decode<std::int64_t>(dtype, bits));
  if (is_unsigned(dtype)) return nb::int_(bits);
  return nb::bool_(bits != 0);
}

namespace detail {

int parse(nb::handle object, int* /*type*/) {
  const std::int64_t value = to_integer(object);
  if (static_cast<int>(value) != value) fail(ErrorKind::Overflow, value, " does not fit in an int");
  return static_cast<int>(value);
}

double parse(nb::handle object, double* /*type*/) {
  const double value = PyFloat_AsDouble(object.ptr());
  if (value == -1.0 && PyErr_Occurred() != nullptr) throw nb::python_error();
  return value;
}

nb::object present(const std::vector<Array>& arrays) {
  nb::list list;
  for (const Array& array : arrays) list.append(wrap(array));
  return nb::tuple(list);
}

}  // namespace detail
}  // namespace frit::python
