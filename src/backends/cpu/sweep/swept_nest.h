#pragma once

#include <cstdint>
#include <vector>

#include "loops/plan.h"
#include "passes/target.h"

namespace frit::cpu {

/// Unit u of a nest stays within the bytes from `low + u * stride` up to `high + u * stride`.
struct Footprint {
  /// The buffer's place in the task's table.
  std::size_t buffer = 0;
  bool is_written = false;
  std::int64_t low = 0;
  std::int64_t high = 0;
  std::int64_t stride = 0;
};

/// What a sweep needs to know about a nest, to run part of it before the nests ahead have finished.
struct SweptNest {
  std::int64_t units = 1;
  std::int64_t shares = 1;
  bool is_further_piece = false;
  /// Whether it is a small piece that joins the two ends of the arrays, as a periodic border does.
  /// It then runs after all that is between the ends.
  bool wraps_around = false;
  /// Unit u lies at `start + u * step` on the way through the arrays, which runs from 0 to 1.
  double start = 0;
  double step = 1;
  std::vector<std::int64_t> buffer_bytes;
  /// The places in the task's table of the buffers that are copied, and have no footprints.
  std::vector<std::size_t> copied;
  std::vector<Footprint> footprints;
};

/// The most buffers in one sweep, and the most bytes of them that one nest has copied.
inline constexpr std::size_t kMaxSweptBuffers = 64;
inline constexpr std::int64_t kMaxCopiedBytes = 1024;

/// Which steps of a plan go through a sweep.
class SweptSteps {
 public:
  explicit SweptSteps(const compiler::Plan& plan);

  /// The kernels that are worth sweeping: neighbours that pass over large arrays.
  const std::vector<loops::Id>& kernels() const { return kernels_; }
  /// Whether the step can run while nests wait in a sweep. A sweep notes the addresses of its
  /// nests' buffers, so it goes on past a swap of addresses.
  bool lets_sweep_go_on(loops::Id step) const;
  /// Whether one sweep can take several steps of the loop.
  bool spans_steps_of(loops::Id loop) const;
  /// Whether a nest that waits takes a copy of the buffer. That holds for the small ones, such as
  /// a loop's counter, which no nest that may wait writes.
  bool is_copied(loops::BufferId buffer) const { return is_copied_[buffer]; }

 private:
  bool can_be_swept(loops::Id step) const;
  void add_kernels(compiler::Steps steps);
  void add_swept(compiler::Steps block);

  const compiler::Plan& plan_;
  std::vector<bool> is_copied_;
  std::vector<loops::Id> kernels_;
};

/// One for each of the swept kernels.
std::vector<SweptNest> swept_nests(const compiler::Plan& plan, const compiler::Target& target);

}  // namespace frit::cpu
