#pragma once

#include <cstdint>

#include "base/function_ref.h"
#include "frit/array.h"

/// NumPy's `errstate` and `seterr`. The modes "ignore" and "warn" cost nothing and report nothing.
namespace frit::python {

/// 0 unless some exception has another mode. What a trace records depends on it.
std::uint64_t error_state();

/// Every result passes through this on its way to Python. It reports the floating-point exceptions
/// of the steps that were recorded since the last one: at once or, in a trace, by a check.
Array with_error_state(Array value);

/// `with_error_state(compute())`, which also sees the steps that would run as they are recorded,
/// such as those on borrowed memory.
Array computed_with_error_state(FunctionRef<Array()> compute);

}  // namespace frit::python
