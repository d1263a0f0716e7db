#pragma once

#include <cstdint>

#include "frit/indexing.h"
#include "handle.h"

/// `x[key]` and `x[key] = value`.
namespace frit::python {

Indices to_indices(nb::handle key);

nb::object get_item(Handle& self, nb::handle key);
void set_item(Handle& self, nb::handle key, nb::handle value);

}  // namespace frit::python
