#pragma once

#include <cstddef>

#include "loops/plan.h"

namespace frit::compiler {

/// The most times that one run of a Map, Reduce or Loop can run its body. It is infinite where
/// values decide.
double most_trips(const loops::Nest& nest, loops::Id id);
double most_trips(const RepeatStep& step);

/// The first step that may write into a donated input, or the number of steps. From there on, a run
/// with such an input must not be stopped.
std::size_t first_overwrite(const Plan& plan);

/// Takes `may_reuse` from the buffers that are written with too much work still to come. A run can
/// then be interrupted until shortly before its end, and leave its inputs whole.
void keep_inputs_while_interruptible(Plan& plan);

}  // namespace frit::compiler
