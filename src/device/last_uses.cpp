#include "device/last_uses.h"

#include "base/locks.h"
#include "frit/error.h"

namespace frit::device {

std::vector<std::shared_ptr<Queue>> LastUses::remember(const std::shared_ptr<Queue>& queue) {
  const std::thread::id thread = std::this_thread::get_id();
  std::vector<std::shared_ptr<Queue>> others;
  const auto lock = hold(Lock::DevicePool);
  for (Use& use : uses_) {
    if (use.queue != queue) {
      others.push_back(use.queue);
      continue;
    }
    use.thread = use.is_settled || use.thread == thread ? thread : std::thread::id();
    use.is_settled = false;
  }
  if (others.size() == uses_.size()) uses_.push_back({.queue = queue, .thread = thread});
  return others;
}

void LastUses::add(const std::shared_ptr<Queue>& queue) {
  const std::vector<std::shared_ptr<Queue>> others = remember(queue);
  if (others.empty()) return;
  for (const std::shared_ptr<Queue>& other : others) queue->wait_for(*other->record());

  // Waiting for `queue` now covers those uses, except another thread's: it may have announced its
  // work and not yet queued it, so the event may have come too early.
  const auto lock = hold(Lock::DevicePool);
  std::erase_if(uses_, [&](const Use& use) {
    return use.queue != queue && (use.is_settled || use.thread == std::this_thread::get_id());
  });
}

void LastUses::settle() noexcept {
  for (Use& use : uses_) use.is_settled = true;
}

void LastUses::free(Memory& memory) noexcept {
  try {
    Queue& last = *uses_.back().queue;
    for (const Use& use : uses_) {
      if (use.queue.get() != &last) last.wait_for(*use.queue->record());
    }
    memory.free_after(last);
  } catch (const Error&) {
    return;  // Its destructor tries again.
  }
}

void LastUses::wait() noexcept {
  for (const Use& use : uses_) {
    try {
      use.queue->synchronize();
    } catch (const Error&) {
      continue;  // A failed device runs nothing more, and says so at its next use.
    }
  }
  uses_.clear();
}

}  // namespace frit::device
