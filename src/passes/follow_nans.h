#pragma once

#include <cstdint>

#include "graph/program.h"

namespace frit::compiler {

/// If any operation has an origin, gives each float output a Check of the kind NotANumber, whose
/// fault names the earliest operation behind the NaNs in that output. A NaN that reaches no output,
/// such as one that `where` leaves out, fails no check. No value changes.
graph::ProgramPtr follow_nans(const graph::ProgramPtr& program);

/// Whether the operation that such a fault names only passed on a NaN of an input or a constant.
bool was_given_nan(std::int64_t fault);

Error nan_error(std::int64_t fault);

}  // namespace frit::compiler
