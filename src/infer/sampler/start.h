#pragma once

#include "infer/model/traced_model.h"
#include "infer/sampler/hamiltonian.h"

namespace frit::infer {

/// A location where the log density and its gradient are finite: the starting values that were
/// given, and random ones for the other sites. If it finds none, its error names the site at fault.
Location find_start(const TracedModel& model, Hamiltonian& system, RandomStream& random);

/// Raises the error of the first site that fails at this position, if one does, after `opening`.
void raise_failing_site(const TracedModel& model, const std::vector<double>& position,
                        std::string_view opening);

}  // namespace frit::infer
