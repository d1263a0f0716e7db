#pragma once

#include <nanobind/nanobind.h>

#include <span>
#include <string_view>

/// Other libraries' arrays, some of which mean more than their elements.
namespace frit::python {

namespace nb = nanobind;

/// Whether it is one of NumPy's scalars, or one of its arrays and of no subclass.
bool is_plain_numpy_value(nb::handle object);

/// Whether it is another library's array or scalar: its class offers `__array__`, an array
/// interface or DLPack. Strings, classes, and frit's arrays and keys are not. It runs no Python.
bool offers_array(nb::handle object);

/// Whether it offers an array, and is not one of NumPy's plain arrays or scalars.
bool may_mean_more(nb::handle object);

/// Raises if the elements alone would misrepresent the object, as they would a masked array or a
/// quantity with a unit. `to_array` calls it.
void require_only_elements(nb::handle object);

/// Raises unless the inputs can be taken by position: where two have labels, these must agree.
/// Objects without labels are skipped, at almost no cost.
void require_same_labels(std::string_view operation, std::span<const nb::object> inputs);

/// The same for the arguments of a call, some of which may be null.
void require_same_labels(std::string_view operation, std::span<PyObject* const> arguments);

/// A call policy for a function that pairs the elements of its arguments.
template <const std::string_view& operation>
struct Paired {
  static void precall(PyObject** arguments, std::size_t count, nb::detail::cleanup_list* /*list*/) {
    require_same_labels(operation, {arguments, count});  // NOLINT(*-redundant-parentheses)
  }
  static void postcall(PyObject** /*arguments*/, std::size_t /*count*/, nb::handle /*result*/) {}
};

/// For the arguments that a transformation replaces with frit arrays. As `require_same_labels`, and
/// it also refuses a `numpy.matrix`, whose operators would change their meaning.
void require_replaceable(std::string_view operation, std::span<const nb::object> inputs);

/// Says that a traced function has got the object's elements by position. Raises if another one
/// that it has got has some of the same labels in other places. Outside a trace it does nothing.
void note_labels(nb::handle object);
/// For the end of the outermost trace.
void forget_labels();

}  // namespace frit::python
