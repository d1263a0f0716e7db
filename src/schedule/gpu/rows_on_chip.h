#pragma once

#include <optional>
#include <span>

#include "loops/index.h"
#include "loops/plan.h"

namespace frit::gpu {

/// A position inside the part of a buffer that belongs to one run.
struct PlaceInRow {
  std::int64_t width;
  loops::Index within;
};

/// `variables` are those of the nest's Maps. It has no value if runs may meet at the position.
std::optional<PlaceInRow> place_in_row(const loops::Nest& nest, const loops::Index& position,
                                       std::span<const loops::Id> variables);

/// Whether anything reads what a kernel leaves in a buffer.
using IsNeeded = FunctionRef<bool(loops::BufferId)>;

/// Where a Reduce of a run loads a row that an earlier one has loaded or stored, gives the run a
/// copy of the row, by an Alloc of `number` elements. The copies take at most `bytes`. Stores that
/// nothing needs any more are dropped.
void keep_rows_on_chip(loops::Nest& nest, compiler::Plan& plan, std::int64_t bytes,
                       IsNeeded is_needed);

}  // namespace frit::gpu
