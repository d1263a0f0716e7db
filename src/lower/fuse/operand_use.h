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

/// An axis of a value that schedule/unroll will write out. What does not vary along it is then
/// computed once.
struct UnrolledAxis {
  std::int64_t extent = 1;
  std::int64_t stride = 0;
};

/// How often a value is computed.
struct Demand {
  double elements = 0;
  UnrolledAxis unrolled;
};

/// The shortest axis of a long Reduce's results, if it is short enough.
UnrolledAxis unrolled_axis(const graph::Program& program, graph::ValueId reduce);

/// The demand for an operand, given that for the value.
Demand operand_demand(const graph::Program& program, graph::ValueId value, std::size_t position,
                      const Demand& demand);

/// The path to an operand, given the `path` to the value.
Path operand_path(const graph::Program& program, graph::ValueId value, std::size_t position,
                  Path path);

/// Whether a reduction reads a large array down its columns. Its order is fixed, so only a pass of
/// its own can read that array in strips.
bool reduces_across_transpose(const graph::Program& program, graph::ValueId reduce);

}  // namespace frit::compiler
