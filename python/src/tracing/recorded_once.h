#pragma once

#include <string_view>

#include "tracing/leaves.h"

namespace frit::python {

/// Returns `record(rewritten)`, which calls that form of the user's `function` once for all the
/// steps of a loop, or all the members of a batch. If that changes Python state or draws from a
/// host generator, which would then happen only once, this takes the change back and raises.
/// `others` are the objects that the function gets as they are. A function that fills a cache is
/// recorded twice.
Arrays record_once(std::string_view caller, nb::handle function, ObjectSpan others,
                   FunctionRef<Arrays(nb::handle rewritten)> record);

}  // namespace frit::python
