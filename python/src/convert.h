#pragma once

#include <nanobind/nanobind.h>

#include <cstdint>
#include <optional>
#include <vector>

#include "errors.h"
#include "frit/array.h"
#include "handle.h"

/// Conversions between Python objects and frit's types. With this header, `module.def` takes
/// functions of Array, DType, Dims, Axes, their optionals and `std::vector<Array>` as they are.
namespace frit::python {

/// A frit array's value, a weak scalar for a Python number, or a copy of whatever else NumPy can
/// make an array of. Lists may hold frit arrays, traced ones too.
Array to_array(nb::handle object);
/// As `to_array`, converted as `asarray(object, dtype)` converts. The result is never weak.
Array to_array(nb::handle object, std::optional<DType> dtype);
/// Each item of an iterable.
std::vector<Array> to_arrays(nb::handle items);

/// Whether it is a Python bool, int, float or complex, and not one of NumPy's scalars.
inline bool is_plain_number(nb::handle object) {
  return PyFloat_CheckExact(object.ptr()) || PyLong_Check(object.ptr()) ||
         PyComplex_CheckExact(object.ptr());
}
/// Whether it is a NumPy array or a NumPy scalar.
bool is_numpy_value(nb::handle object);
/// Whether it is also of no subclass, and has one of frit's dtypes.
bool is_ordinary_numpy_value(nb::handle object);
/// The dtype of one of NumPy's scalars, if it is int64 or float64.
std::optional<DType> numpy_scalar_dtype(nb::handle object);
/// Whether it is a Python integer beyond the range of int64.
bool is_huge_integer(nb::handle object);

/// Whatever `numpy.dtype` accepts, if frit has that type.
DType to_dtype(nb::handle object);
/// The `numpy.dtype`. frit has no dtype class of its own.
nb::handle numpy_dtype(DType dtype);
/// The module `numpy`.
nb::handle numpy();

/// Anything with `__index__`.
std::int64_t to_integer(nb::handle object);
/// An integer or a sequence of them.
Dims to_dims(nb::handle object);
/// None, an integer or a sequence of them.
Axes to_axes(nb::handle object);
nb::tuple to_tuple(const Dims& dims);

/// The one element of an array of size 1, as a Python number.
nb::object to_number(const Array& array);
/// One real element as a Python number.
nb::object to_number(DType dtype, Bits bits);

namespace detail {

inline Array parse(nb::handle object, Array* /*type*/) { return to_array(object); }
inline DType parse(nb::handle object, DType* /*type*/) { return to_dtype(object); }
inline Dims parse(nb::handle object, Dims* /*type*/) { return to_dims(object); }
inline Axes parse(nb::handle object, Axes* /*type*/) { return to_axes(object); }
inline std::int64_t parse(nb::handle object, std::int64_t* /*type*/) { return to_integer(object); }
int parse(nb::handle object, int* /*type*/);
double parse(nb::handle object, double* /*type*/);
inline std::vector<Array> parse(nb::handle object, std::vector<Array>* /*type*/) {
  return to_arrays(object);
}
template <class T>
std::optional<T> parse(nb::handle object, std::optional<T>* /*type*/) {
  if (object.is_none()) return std::nullopt;
  return parse(object, static_cast<T*>(nullptr));
}

inline nb::object present(Array array) { return wrap(std::move(array)); }
inline nb::object present(DType dtype) { return nb::borrow(numpy_dtype(dtype)); }
inline nb::object present(const Dims& dims) { return to_tuple(dims); }
inline nb::object present(std::int64_t number) { return nb::int_(number); }
inline nb::object present(int number) { return nb::int_(number); }
inline nb::object present(double number) { return nb::float_(number); }
/// A tuple.
nb::object present(const std::vector<Array>& arrays);
template <class T>
nb::object present(const std::optional<T>& value) {
  return value ? present(*value) : nb::none();
}

/// nanobind's casters cannot throw, and report only that no overload matched. This one accepts
/// anything and converts as the function is called, so that its own error reaches the user. It
/// must not be used inside nanobind's casters for containers, nor to choose between overloads.
template <class T>
struct LateCaster {
  using Value = T;
  template <class>
  using Cast = T;
  template <class>
  static constexpr bool can_cast() {
    return true;
  }

  bool from_python(nb::handle object, std::uint32_t /*flags*/,
                   nb::detail::cleanup_list* /*cleanup*/) noexcept {
    source = object;
    return true;
  }
  explicit operator T() const { return parse(source, static_cast<T*>(nullptr)); }

  static nb::handle from_cpp(T value, nb::rv_policy /*policy*/,
                             nb::detail::cleanup_list* /*cleanup*/) noexcept {
    return guard_slot(nb::handle(), [&] { return present(std::move(value)).release(); });
  }

  nb::handle source;
};

}  // namespace detail
}  // namespace frit::python

// The two names are what type stubs show for a parameter and for a result.
#define FRIT_LATE_CASTER(Type, parameter, result)                                       \
  template <>                                                                           \
  struct nanobind::detail::type_caster<Type> : frit::python::detail::LateCaster<Type> { \
    static constexpr auto Name = io_name(parameter, result);                            \
  }

FRIT_LATE_CASTER(frit::Array, "numpy.typing.ArrayLike", "Array");
FRIT_LATE_CASTER(frit::DType, "numpy.typing.DTypeLike", "numpy.dtype[typing.Any]");
FRIT_LATE_CASTER(frit::Dims,
                 "typing.SupportsIndex | collections.abc.Sequence[typing.SupportsIndex]",
                 "tuple[int, ...]");
FRIT_LATE_CASTER(frit::Axes, "int | collections.abc.Sequence[int]", "tuple[int, ...]");
FRIT_LATE_CASTER(std::vector<frit::Array>, "collections.abc.Iterable[numpy.typing.ArrayLike]",
                 "tuple[Array, ...]");
FRIT_LATE_CASTER(std::optional<frit::Array>, "numpy.typing.ArrayLike", "Array | None");
FRIT_LATE_CASTER(std::optional<frit::DType>, "numpy.typing.DTypeLike",
                 "numpy.dtype[typing.Any] | None");
FRIT_LATE_CASTER(std::optional<frit::Dims>,
                 "typing.SupportsIndex | collections.abc.Sequence[typing.SupportsIndex]",
                 "tuple[int, ...] | None");
FRIT_LATE_CASTER(std::optional<int>, "int", "int | None");
FRIT_LATE_CASTER(std::optional<std::int64_t>, "int", "int | None");
FRIT_LATE_CASTER(std::optional<double>, "float", "float | None");
#undef FRIT_LATE_CASTER
