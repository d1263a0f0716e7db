#pragma once

#include <cstdint>

#include "graph/program.h"

/// Where and how often an instruction reads the elements of an operand.
namespace frit::compiler {

/// Names the function from a group's positions to a value's.
using Path = std::uint64_t;
inline constexpr Path kSamePosition = 0;
inline constexpr Path kUnknownPositions = 1;

/// About how many times slower code is without vectors.
inline constexpr double kScalarPenalty = 8;

/// How many elements of an operand are computed for each element of the value.
double demand_ratio(const graph::Program& program, graph::ValueId value, std::size_t position);

/// The path to an operand, given the `path` to the value.
Path operand_path(const graph::Program& program, graph::ValueId value, std::size_t position,
                  Path path);

/// Whether a reduction reads a large array down its columns. Its order is fixed, so only a pass of
/// its own can read that array in strips.
bool reduces_across_transpose(const graph::Program& program, graph::ValueId reduce);

}  // namespace frit::compiler
