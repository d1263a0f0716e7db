#pragma once

#include <memory>
#include <thread>
#include <vector>

#include "device/driver.h"

namespace frit::device {

/// The queues that may still be using a piece of memory. No event is recorded until a second queue
/// comes, so work on one queue pays nothing.
class LastUses {
 public:
  /// Makes `queue` wait for the others, and remembers it. Any thread may call this.
  void add(const std::shared_ptr<Queue>& queue);
  /// Says that all the work has been queued. Only for the memory's last owner, as are the next two.
  void settle() noexcept;
  /// Frees memory from `Queue::allocate` after these uses, without waiting for them.
  void free(Memory& memory) noexcept;
  /// Returns when no queue uses the memory any more.
  void wait() noexcept;

 private:
  struct Use {
    std::shared_ptr<Queue> queue;
    /// The one thread that may be about to queue work there, or no id if there are several.
    std::thread::id thread;
    bool is_settled = false;
  };

  /// Returns the other queues.
  std::vector<std::shared_ptr<Queue>> remember(const std::shared_ptr<Queue>& queue);

  std::vector<Use> uses_;
};

}  // namespace frit::device
