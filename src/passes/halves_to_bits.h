#pragma once

#include "graph/program.h"

namespace frit::compiler {

/// Makes each float16 and bfloat16 a UInt16 with the same bits, and writes their conversions as
/// integer arithmetic. So no engine knows those types, and every device rounds them alike.
graph::ProgramPtr halves_to_bits(const graph::ProgramPtr& program);

}  // namespace frit::compiler
