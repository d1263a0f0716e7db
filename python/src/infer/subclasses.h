#pragma once

#include "binding.h"
#include "frit/distributions.h"

/// Python subclasses of Distribution.
namespace frit::python {

/// Whether it is an instance of a user's subclass.
bool is_users_distribution(nb::handle object);

/// An argument that is one of frit's distributions, or a user's.
struct AnyDistribution : nb::object {
  static constexpr auto Name = nb::detail::const_name<distributions::Distribution>();
  static bool check_(nb::handle object) {
    return nb::isinstance(object, nb::type<distributions::Distribution>());
  }
  using object::object;

  /// For a user's, it calls the instance's methods, and keeps the instance alive.
  distributions::Distribution get() const;
};

/// What a pickle holds of a user's distribution: its attributes, and the shapes that it was given.
nb::dict users_state(const AnyDistribution& distribution);

}  // namespace frit::python
