#pragma once

#include "transforms/control_flow/loop_parts.h"

namespace frit::transforms {

/// A program from the operands of a loop to its results, in which that loop is one with those
/// inside it that carry a large array for an unknown number of steps. A step of the new loop runs
/// the next few basic blocks. So a derivative can space its checkpoints by the work between them.
graph::ProgramPtr flatten_loops(const Operation& loop, std::span<const Type> operand_types);

/// Whether an array is large enough for its copies to matter.
inline bool is_worth_flattening_for(const Type& type) { return type.size() >= 64; }

}  // namespace frit::transforms
