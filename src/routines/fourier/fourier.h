#pragma once

#include <span>

#include "base/strided_view.h"
#include "graph/operation.h"

namespace frit::routines::fourier {

/// The Fourier routines. The bits depend on the shape, and not on the threads or the vector width.
void run(const graph::Operation& operation, std::span<const StridedView> operands,
         std::span<std::byte* const> results);

}  // namespace frit::routines::fourier
