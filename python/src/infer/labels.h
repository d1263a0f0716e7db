#pragma once

#include <cstddef>
#include <span>

#include "binding.h"

namespace frit::python {

/// A call policy. A distribution remembers the labelled inputs that it was made from, such as
/// pandas's, and whatever meets them later must have labels that agree.
struct SameLabels {
  static void precall(PyObject** arguments, std::size_t count, nb::detail::cleanup_list* cleanup);
  static void postcall(PyObject** arguments, std::size_t count, nb::handle result);
};

}  // namespace frit::python
