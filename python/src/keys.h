#pragma once

#include "base/fail.h"
#include "binding.h"
#include "foreign.h"
#include "frit/random.h"

namespace frit::python {

struct KeyLike : nb::object {
  static constexpr auto Name =
      nb::detail::const_name("frit._core.random.Key | numpy.typing.ArrayLike");
  static bool check_(nb::handle /*object*/) { return true; }
  using object::object;
};

inline bool is_typed_key_of_jax(nb::handle object) {
  const nb::str dtype(nb::getattr(object, "dtype", nb::none()));
  return std::string_view(dtype.c_str()).starts_with("key<");
}

/// Any library's array of two uint32 words is a key too, as in JAX.
inline random::Key to_key(nb::handle object) {
  if (nb::isinstance<random::Key>(object)) return nb::cast<const random::Key&>(object);
  if (as_handle(object) == nullptr && !is_numpy_value(object)) {
    if (is_typed_key_of_jax(object)) {
      fail(ErrorKind::Type,
           "random: expected a key of frit's, got one of JAX's. Convert a Threefry key with "
           "frit.random.wrap_key_data(jax.random.key_data(key))");
    }
    if (!offers_array(object)) {
      fail(ErrorKind::Type, "random: expected a key, got ", nb::inst_name(object).c_str(),
           ". Make one with frit.random.key(seed)");
    }
  }
  return {to_array(object)};
}

}  // namespace frit::python
