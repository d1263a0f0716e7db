#pragma once

#include "base/function_ref.h"
#include "loops/nest_builder.h"

namespace frit::loops {

/// Writes a Reduce out, in the order of reduction_order.h. `elements(i)` writes the i-th element
/// of each result, and is asked just before that is needed, which keeps few values alive.
///
/// The elements go to `partials` partial results in turn. That is fewer than the order's own number
/// if they are every second, fourth or eighth element of a block, and so on.
///
/// A sum of -0 comes out as -0. See `from_identity`.
Ids fold(NestBuilder& builder, std::span<const graph::Combine> combines, std::int64_t count,
         std::int64_t partials, FunctionRef<Ids(std::int64_t)> elements);

/// Starting every partial from its identity only changes a sum of -0, so once is enough.
Id from_identity(NestBuilder& builder, graph::Combine combine, Id folded);

}  // namespace frit::loops
