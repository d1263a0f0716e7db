#pragma once

/// What the stand-in and the kernels that it compiles know of each other. It includes nothing, so
/// that kernels compile quickly.
namespace stand_in {

inline constexpr int kWarpSize = 32;
inline constexpr int kMostSharedBytes = 64 << 10;

struct Index3 {
  unsigned x, y, z;
};

/// What a lane gets when the lanes of a mask meet.
struct Exchanged {
  /// The value of the lane that it asked for.
  unsigned long long value;
  /// The lanes whose value is not 0.
  unsigned ballot;
};

/// The thread that is running.
struct ThreadState {
  Index3 thread, block, block_size, grid_size;
  int lane;
  /// Waits for the block, and returns how many of its threads voted.
  int (*barrier)(int line, bool vote);
  Exchanged (*exchange)(unsigned mask, unsigned long long value, int source_lane);
  void (*trap)();
  /// Notes a load or a store. `site` tells the instruction.
  void (*access)(const void* site, const void* address, int bytes);
};

enum class ParameterKind { Value, ConstPointer, Pointer };

struct Entry {
  int parameter_count;
  const ParameterKind* parameters;
  const int* parameter_bytes;
  void (*run)(const ThreadState* state, void** arguments);
  /// Fills the block's shared memory with NaNs.
  void (*spoil_shared)(int dynamic_bytes);
};

}  // namespace stand_in
