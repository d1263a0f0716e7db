#pragma once

#include <map>
#include <set>
#include <span>
#include <vector>

#include "backends/gpu/kernels/kernel_writer.h"

namespace frit::gpu {

/// Which of a kernel's buffers the rest of the plan uses.
struct Liveness {
  /// Those that may hold something when it starts, and those that may be needed after it.
  std::set<BufferId> before;
  std::set<BufferId> after;
};

/// Keeps the buffers of one block's steps as near to its threads as they fit: scalars in registers,
/// and arrays in shared memory. If the one step is a Map, each of several blocks gets its own copy
/// of what a run allocates.
class BlockMemory {
 public:
  BlockMemory(KernelWriter& kernel, const compiler::Plan& plan, compiler::Steps steps,
              Liveness liveness);

  /// The device memory that each block needs for itself.
  std::int64_t own_bytes() const;

  /// Before the steps, and after them. Between strips, all that it writes waits in device memory.
  void move_in(std::int64_t blocks);
  void move_out();

 private:
  /// Buffers that are swapped with each other, and so must be in one space. Most are alone.
  struct Family {
    std::vector<BufferId> members;
    bool is_written = false;
    bool is_used_in_loop = false;
    /// Whether some thread writes an element that the others do not compute.
    bool is_written_apart = false;
    Space space = Space::Global;
  };

  void find_families(const compiler::Plan& plan, compiler::Steps steps);
  void choose_spaces(std::int64_t shared_bytes);
  void keep_own_only(std::span<const BufferId> own);
  std::int64_t bytes_of(const Family& family, std::int64_t alignment) const;
  bool has_own_memory(const Family& family) const;
  Place home(BufferId buffer, bool is_written);
  Place declare(const Family& family, BufferId buffer, std::int64_t blocks);
  bool is_moved(const Family& family) const;
  static bool is_saved(const Family& family);
  void restore();
  void copy_results_out(bool has_waited);
  void copy(std::span<const BufferId> buffers, bool is_outward);

  KernelWriter& kernel_;
  Liveness liveness_;
  bool is_map_;
  std::vector<Family> families_;
  /// The block's part of device memory, for a Map's buffers.
  std::map<BufferId, Place> own_memory_;
};

}  // namespace frit::gpu
