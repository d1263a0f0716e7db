#pragma once

#include <utility>
#include <vector>

#include "handle.h"

namespace frit::python {

/// The type slots of `frit.Array`. They are what Python calls for operators, conversions and
/// indexing, with no lookup by name and no parsing of arguments.
std::vector<PyType_Slot> array_slots();

/// Call it before `x` becomes a Python number. Raises if a derivative flows through `x`, unless the
/// calling line only shows or tests the number.
void refuse_lost_derivative(const char* conversion, const Array& x);

/// The operands of a binary function. Beside a float, a Python integer may be of any size.
std::pair<Array, Array> to_operands(nb::handle left, nb::handle right);

}  // namespace frit::python
