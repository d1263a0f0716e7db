#pragma once

#include "graph/program.h"
#include "loops/plan.h"
#include "passes/target.h"

namespace frit::compiler {

/// The whole device-independent pipeline. The program has no Checks: see lift_checks.h.
Plan compile(const graph::Program& program, const Target& target);

}  // namespace frit::compiler
