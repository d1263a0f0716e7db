#pragma once

#include "binding.h"
#include "frit/distributions.h"

/// What pickles hold of distributions and their supports. frit.storage builds them again.
namespace frit::python {

/// The family's name, its constructor's keywords, and the arguments of `expand`, `mask` and
/// `to_event`.
nb::tuple distribution_fields(const distributions::Distribution& distribution);

/// The arguments of an affine or a power transform. Others have none.
nb::list transform_parameters(const distributions::Transform& transform);

nb::tuple constraint_fields(const distributions::Constraint& set);
distributions::Constraint constraint_from_fields(std::string_view kind,
                                                 const std::optional<Array>& lower,
                                                 const std::optional<Array>& upper,
                                                 bool excludes_bounds, int event_rank,
                                                 int summed_axes);

}  // namespace frit::python
