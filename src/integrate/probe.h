#pragma once

#include "solvers/parts.h"

/// Steps that suit a solution need not suit its derivatives: a forcing of size 0 is never resolved.
/// So derivatives come from a second solve, whose tolerances also watch a probe, which is the
/// derivative along one arbitrary direction. A program that takes no derivative drops that solve.
namespace frit::integrate {

/// A change of each element, of about its own size.
Array probe_direction(const Array& x, std::int64_t seed);

/// Such a change for each parameter.
flat::Arrays probe_directions(const flat::Arrays& parameters);
/// The same, but parameters that are computed from the same values change together.
flat::Arrays linked_probe_directions(const flat::Arrays& parameters);

/// The derivative of `function` along the `directions` of its parameters, and `change` of its last
/// argument. What is not finite in it is 0.
Array probe(const solvers::Recorded& function, const flat::Arrays& directions,
            flat::Arrays arguments, const Array& change);

/// The `values`, with the derivatives of `refine()`, which approximates the same. They keep their
/// own if that needs a forward derivative that a function lacks.
flat::Arrays with_derivatives_of(const flat::Arrays& values, FunctionRef<flat::Arrays()> refine);

}  // namespace frit::integrate
