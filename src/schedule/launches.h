#pragma once

#include "loops/plan.h"
#include "passes/target.h"

namespace frit::compiler {

/// Puts every kernel into a Launch, and reports the forms that this gives the plan's loops.
///
/// A launch is a Map, or a parallel kernel with those that belong to it, or a run of serial kernels
/// and of loops that hold only such. On a GPU, the kernels of a parallel launch are independent.
void form_launches(Plan& plan, const Target& target);

}  // namespace frit::compiler
