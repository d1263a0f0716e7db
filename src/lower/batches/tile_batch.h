#pragma once

#include "graph/program_builder.h"
#include "lower/batches/find_batches.h"

namespace frit::compiler {

/// Adds a loop over tiles of `width` members, whose steps are independent, and returns what stands
/// for the results of `loop`. A tile runs the whole of that loop on arrays of its own, in which the
/// members are the last axis, so that vectors run across them.
///
/// If `width` does not divide the batch, the last tile overlaps the one before it. `asked` is what
/// `loop_operand_needs` gives.
graph::ValueIds tile_batch(graph::ProgramBuilder& builder, const graph::Instruction& loop,
                           std::span<const Need> asked, const Batch& batch, std::int64_t width);

}  // namespace frit::compiler
