#pragma once

/// Counts what kernels ask of device memory. A request is one load or store of a warp's threads
/// together. It fetches every sector of 32 bytes that it touches, as if there were no cache.
/// Integers' atomics, which go where the data sends them, are left out.
namespace stand_in {

/// Whether modules that are loaded now should report their accesses.
bool counts_sectors();
void note_access(int thread, const void* site, const void* address, int bytes);
/// Adds up the requests of the block that has just ended.
void count_block();
void count_launch();

}  // namespace stand_in
