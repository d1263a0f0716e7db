#pragma once

#include "graph/program.h"
#include "passes/target.h"

namespace frit::compiler {

/// Makes each float16 a UInt16 and each bfloat16 an Int16 with the same bits, and writes their
/// conversions as integer arithmetic. So no engine knows those types, and every device rounds them
/// alike.
graph::ProgramPtr halves_to_bits(const graph::ProgramPtr& program);

/// If the target multiplies halves, a MatrixProduct of two widened arrays of one such type takes
/// their bits instead. It must come before anything that simplifies those conversions. Null if it
/// does not apply.
graph::ProgramPtr multiply_halves_as_stored(const graph::Program& program, const Target& target);

}  // namespace frit::compiler
