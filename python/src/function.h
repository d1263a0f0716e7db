#pragma once

#include "module.h"

namespace frit::python {

/// Binds `function`, the wrapper of frit's namesakes of NumPy's functions. It calls what it wraps,
/// unless `hand_over` answers.
void bind_function_class(nb::module_& module);

/// Checks NumPy's argument `like`, which names the kind of array to make.
void require_own_kind(nb::handle like);

/// Whether an argument is, or lists, another library's array that may mean more than its elements.
bool has_foreign_argument(PyObject* const* arguments, std::size_t count);

/// For a call with such an argument: NumPy's result if that keeps the meaning, or else null once it
/// is clear that frit may take the elements by position.
nb::object hand_over(nb::handle function, nb::handle arguments, nb::handle keywords);

}  // namespace frit::python
