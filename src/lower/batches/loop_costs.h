#pragma once

#include "lower/batches/lay_out_lanes.h"
#include "passes/target.h"

/// The time of one step of a loop in each of its forms, in instructions of one worker.
namespace frit::compiler {

/// How many steps a loop takes, or a guess.
double guess_trips(const graph::Program& program, graph::ValueId loop);

/// How many members of a loop's batch fill a vector.
std::int64_t vector_lanes(const graph::Operation& loop, const Target& target);

double cost_in_registers(const graph::Operation& loop, const LaneCandidate& candidate,
                         const Target& target);

/// Each step passes over the whole state.
double cost_in_arrays(const graph::Operation& loop, const Target& target);

/// Each tile of `width` members takes all `trips` steps on arrays of its own. See tile_batch.h.
double cost_in_tiles(const graph::Operation& loop, const Batch& batch, std::int64_t width,
                     double trips, const Target& target);

}  // namespace frit::compiler
