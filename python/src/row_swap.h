#pragma once

#include "handle.h"

/// NumPy's generators shuffle an object that is not their own array by `x[i], x[j] = x[j], x[i]`.
/// Rows are views, so that would write one row to both places. In Python code it does so for
/// NumPy's arrays too, but from compiled code it can only be meant as a swap, and is made one.
namespace frit::python {

/// Whether the innermost Python frame is at a call, and not at an assignment of its own.
bool is_called_from_compiled_code();

/// Call when a row is taken as a view.
void note_row_taken();

/// Call for `array[row] = source`, where both have one root. Returns the value to write.
Array row_to_write(Handle& array, std::int64_t row, Handle& source);

}  // namespace frit::python
