#pragma once

#include <cstdint>

#include "frit/array.h"

/// NumPy's `errstate` and `seterr`. The modes "ignore" and "warn" cost nothing and report nothing.
namespace frit::python {

/// 0 unless some exception has another mode. What a trace records depends on it.
std::uint64_t error_state();

/// Every result passes through this on its way to Python. It reports the floating-point exceptions
/// of the steps that were recorded since the last one: at once or, in a trace, by a check.
void apply_error_state(Array& value);

/// Extends that to results that are computed as they are recorded, such as those of borrowed
/// memory.
void watch_error_state();

}  // namespace frit::python
