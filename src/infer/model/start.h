#pragma once

#include <optional>
#include <string_view>

#include "infer/model/density.h"

namespace frit::infer {

/// A random point where the log density and its gradient are finite, unless none is found.
std::optional<Probe> random_start(Density& density, RandomStream& random);

/// The same with the values of `init` for the sites that it names. If it finds none, its error
/// names the site at fault.
Probe find_start(Density& density, const Named& init, RandomStream& random);

/// Raises the error of the first site that fails at this position, if one does, after `opening`.
void raise_failing_site(const TracedModel& model, const Numbers& position,
                        std::string_view opening);

}  // namespace frit::infer
