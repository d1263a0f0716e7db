#pragma once

#include <vector>

#include "loops/queries.h"

/// Questions about a nest on a GPU. A "run" is one run of the body of its innermost Map.
namespace frit::gpu {

using loops::Id;
using loops::Kind;
using loops::Nest;

/// Its Maps, outermost first.
std::vector<Id> maps_of(const Nest& nest);
inline Id variable_of(const Nest& nest, Id map) { return nest.body(map).variables[0]; }
/// The body of its innermost Map, or else its outermost block.
loops::BlockId innermost_block(const Nest& nest);
std::int64_t runs_of(const Nest& nest);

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
