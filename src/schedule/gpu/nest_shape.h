#pragma once

#include "loops/queries.h"

/// What a nest asks of a GPU.
namespace frit::gpu {

using loops::Id;
using loops::Kind;
using loops::Nest;

/// Memory is fetched in sectors of 32 bytes, which this many neighbouring threads fill.
inline constexpr std::int64_t kSectorThreads = 8;
/// A compute unit runs this many threads as fast as it runs one.
inline constexpr std::int64_t kThreadsAtFullSpeed = 512;
/// A fold across threads takes two rows of shared memory for each result, and this many at once.
inline constexpr std::size_t kResultsPerFold = 4;

/// How many elements one run of a Reduce joins, at most.
std::int64_t span_of(const Nest& nest, Id reduce);
/// Whether the order in which it joins them can change a result.
bool keeps_order(const Nest& nest, Id reduce);

/// The most threads that are worth sharing a Reduce among.
std::int64_t useful_threads(const Nest& nest, Id reduce);
/// The same for a whole run.
std::int64_t useful_threads(const Nest& nest);

/// Those of its Maps, outermost first.
std::vector<Id> map_variables(const Nest& nest);

/// If each run moves the position on by the same distance from the run before: that distance.
/// Otherwise 0. `variables` count the runs.
std::int64_t row_width(const Nest& nest, const loops::Index& position,
                       std::span<const Id> variables);

/// The shared memory that the nest's reductions need in a block of `threads`.
std::int64_t fold_bytes(const Nest& nest, int threads);
/// The bytes that each run keeps on chip: see fuse_rows.h. An Alloc's `number` counts its elements.
std::int64_t row_bytes(const Nest& nest);

/// The cost of one run of a block, in machine instructions.
double cost_of(const Nest& nest, const loops::Block& block);
/// The cost of the whole nest in one block, which has too few threads to hide a load's latency.
double block_work(const Nest& nest);

/// Outside a loop, a block's loads miss its cache, and take this much longer.
inline constexpr double kColdSlowdown = 4;

/// Int32 if sums of a few numbers up to `bound` fit in it, since 64 bits take twice the work.
DType index_dtype(std::int64_t bound);

/// The least that is not below `count`.
std::int64_t power_of_two_above(std::int64_t count);

}  // namespace frit::gpu
