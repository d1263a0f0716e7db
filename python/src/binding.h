#pragma once

#include <string_view>
#include <vector>

#include "convert.h"
#include "module.h"

/// What the tables of functions share. With the adapters below, a C++ function is bound in one
/// statement, and functions of one signature share their generated code.
namespace frit::python {

using nb::literals::operator""_a;

// A Python object that is passed on unchecked, and has the type `hint` in the stubs.
#define FRIT_HINTED_OBJECT(Class, hint)                         \
  struct Class : nb::object {                                   \
    static constexpr auto Name = nb::detail::const_name(hint);  \
    static bool check_(nb::handle /*object*/) { return true; }  \
    using object::object;                                       \
    Class(nb::object&& other) : nb::object(std::move(other)) {} \
  }
FRIT_HINTED_OBJECT(ArrayLike, "numpy.typing.ArrayLike");
FRIT_HINTED_OBJECT(ArrayObject, "Array");
FRIT_HINTED_OBJECT(ArrayList, "list[Array]");
FRIT_HINTED_OBJECT(Anything, "typing.Any");
#undef FRIT_HINTED_OBJECT

/// An attribute of one of the package's Python modules, as in ("_printing", "array_repr").
nb::object python_helper(const char* module, const char* name);

/// A `frit.Device`, or the name of one. One that cannot be used raises a device error.
Device to_device(nb::handle device);

/// What a creation function returns: `fresh` on `device`. If that is None, it stays on the device
/// of any array that it came from, or else goes to the default one.
Array on_device(Array fresh, nb::handle device);

/// `result` as a new array or, unless `out` is None, written into `out`.
nb::object deliver(const char* operation, Array result, nb::handle out);

/// `result` converted for `target`, under NumPy's rules for `+=` and `out=`.
Array fit_into(const char* operation, const Array& result, const Type& target);

/// Raises a type error unless NumPy's rule of that name, such as "safe", allows the conversion.
void check_cast(const char* operation, const Array& x, DType dtype, const char* casting);

/// `Handle::view` for any array-like object.
nb::object view_of(nb::handle source, FunctionRef<Array(const Array&)> select);
nb::object views_of(nb::handle source, FunctionRef<std::vector<Array>(const Array&)> select);

/// The array, made read-only.
inline ArrayObject frozen(nb::object array) {
  as_handle(array)->freeze();
  return array;
}

/// The position of `text` among `choices`, as an enumerator. Anything else is a value error.
int choice_index(const char* operation, std::string_view text,
                 std::initializer_list<std::string_view> choices);
template <class Enum>
Enum choose(const char* operation, std::string_view text,
            std::initializer_list<std::string_view> choices) {
  return static_cast<Enum>(choice_index(operation, text, choices));
}

/// Makes the result a view of the first argument.
template <class... Rest>
auto viewing(Array (*function)(const Array&, Rest...)) {
  return [function](const ArrayLike& source, Rest... rest) -> ArrayObject {
    return view_of(source, [&](const Array& x) { return function(x, rest...); });
  };
}
template <class... Rest>
auto viewing(std::vector<Array> (*function)(const Array&, Rest...)) {
  return [function](const ArrayLike& source, Rest... rest) -> ArrayList {
    return views_of(source, [&](const Array& x) { return function(x, rest...); });
  };
}

/// Adds a last parameter `device`, and gives an array that can be updated even if it has no axes.
template <class... Parameters>
auto creating(Array (*function)(Parameters...)) {
  return [function](Parameters... arguments, const Anything& device) -> ArrayObject {
    return wrap_mutable(on_device(function(std::forward<Parameters>(arguments)...), device));
  };
}

/// Adds a last parameter `out`.
template <class... Parameters>
auto with_out(const char* operation, Array (*function)(Parameters...)) {
  return [operation, function](Parameters... arguments, const Anything& out) -> ArrayObject {
    return deliver(operation, function(arguments...), out);
  };
}

/// The class `frit.Array`, for adding methods.
inline nb::class_<Handle> array_class() {
  return nb::borrow<nb::class_<Handle>>(reinterpret_cast<PyObject*>(handle_type));
}

/// Binds `function` both as `frit.name(a, ...)` and as `a.name(...)`.
template <class Function, class... Extras>
void def_with_method(nb::module_& module, const char* name, const Function& function,
                     const Extras&... extras) {
  module.def(name, function, "a"_a, extras...);
  array_class().def(name, function, extras...);
}

/// Binds a method that a function of the package's Python modules carries out.
void def_forwarded(nb::handle type, const char* name, const char* module, const char* function,
                   const char* signature, const char* doc = "");

}  // namespace frit::python
