#pragma once

#include <cstdint>
#include <limits>
#include <optional>

namespace frit::compiler {

/// What the schedule needs to know about a GPU. Only `keeps_scatter_order` and
/// `multiplies_halves` can change a result.
struct GpuLimits {
  bool has_int64_atomics = true;
  /// Whether a floating-point scatter-add runs in order, on one thread, and not with atomics.
  bool keeps_scatter_order = false;
  /// Whether its library multiplies matrices of float16 and bfloat16, with sums in float32.
  bool multiplies_halves = false;
  int compute_units = 1;
  /// The largest block that is launched: a power of two.
  int block_threads = 256;
  /// The memory that a block's threads share.
  std::int64_t shared_bytes = 32 << 10;
  /// How many parameters of 8 bytes a kernel may have.
  int max_parameters = 128;
  /// The `block_work` that one block does in the time of a launch, a few microseconds.
  double launch_work = 1e6;
  /// The operations, one after another, that a thread does in about a tenth of a second.
  double strip_work = 2e7;
};

/// What the compiler needs to know about a device. It changes speed, never results.
struct Target {
  /// How many tasks the device runs at once.
  int workers = 1;
  /// The work, in scalar operations, from which a nest is worth a parallel launch of its own.
  double parallel_work = 0;
  /// The width of a vector register and how many there are, or 0 where threads take the place of
  /// vectors.
  int vector_bytes = 0;
  int vector_registers = 0;
  /// Whether the user has allowed reassociation and contraction.
  bool fast_math = false;
  /// Whether the CPU's code may give up at a check that fails in a loop, in place of recording the
  /// fault and going on. Its loops then carry no faults.
  bool may_give_up = false;
  /// Unless this is 0, schedules are drawn at random from it instead of being chosen by cost. That
  /// lets small programs test every pass.
  unsigned schedule_seed = 0;
  std::optional<GpuLimits> gpu;
};

/// What is left of a device inside one run of a Map: nothing is worth spreading further.
inline Target within_map(Target target) {
  target.workers = 1;
  target.parallel_work = std::numeric_limits<double>::infinity();
  return target;
}

}  // namespace frit::compiler
