#pragma once

#include <span>

#include "base/strided_view.h"
#include "graph/operation.h"

namespace frit::routines {

/// Routine::Callback.
void call_back(const graph::Operation& operation, std::span<const StridedView> operands,
               std::span<std::byte* const> results);

}  // namespace frit::routines
