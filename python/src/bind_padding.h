#pragma once

#include "module.h"

namespace frit::python {

/// Binds `pad`, with all of NumPy's modes.
void def_pad(nb::module_& module);

}  // namespace frit::python
