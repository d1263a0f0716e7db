#pragma once

#include "loops/queries.h"

/// What a nest asks of a GPU.
namespace frit::gpu {

using loops::Id;
using loops::Kind;
using loops::Nest;

/// How many elements one run of a Reduce joins, at most.
std::int64_t span_of(const Nest& nest, Id reduce);
/// Whether the order in which it joins them can change a result.
bool keeps_order(const Nest& nest, Id reduce);

/// The most threads that are worth sharing a Reduce among.
std::int64_t useful_threads(const Nest& nest, Id reduce);
/// The same for a whole run.
std::int64_t useful_threads(const Nest& nest);

/// The cost of one run of a block, in machine instructions.
double cost_of(const Nest& nest, const loops::Block& block);
/// The cost of the whole nest in one block, which has too few threads to hide a load's latency.
double block_work(const Nest& nest);

/// Int32 if sums of a few numbers up to `bound` fit in it, since 64 bits take twice the work.
DType index_dtype(std::int64_t bound);

/// The least that is not below `count`.
std::int64_t power_of_two_above(std::int64_t count);

}  // namespace frit::gpu
