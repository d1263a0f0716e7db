#pragma once

#include <span>

#include "graph/program_builder.h"
#include "lower/batches/find_batches.h"

namespace frit::compiler {

/// Adjacent members of a batch, in a program that is being built. The tile's part of an array has
/// the shape of one member and then an axis of the tile's members.
struct Tile {
  graph::ProgramBuilder& builder;
  std::int64_t batch_size;
  std::int64_t width;
  /// The number of its first member.
  graph::ValueId start = graph::kNoValue;

  /// For an array whose members lie along the axis with `stride`, or are absent if that is 0.
  Type type_of(const Type& whole, std::int64_t stride) const;
  graph::ValueId part_of(graph::ValueId whole, std::int64_t stride) const;
};

/// Adds what meets the `need` of an instruction, from `operands` that meet what it `asked` of them.
graph::ValueId tile_instruction(const Tile& tile, const graph::Program& body, graph::ValueId value,
                                const Need& need, std::span<const Need> asked,
                                graph::ValueIds operands);

graph::ValueId transposed(graph::ProgramBuilder& builder, graph::ValueId x, const Dims& axes);

}  // namespace frit::compiler
