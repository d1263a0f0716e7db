#pragma once

#include <nanobind/nanobind.h>

namespace frit::python {

/// The views that are more than slices, transposes and reshapes.
void bind_views(nanobind::module_& module);

}  // namespace frit::python
