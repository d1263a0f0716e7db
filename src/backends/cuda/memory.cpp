#include "backends/cuda/memory.h"

#include <algorithm>

#include "base/fail.h"

namespace frit::cuda {
namespace {

class MemoryAt : public device::Memory {
 public:
  explicit MemoryAt(std::uintptr_t start, std::shared_ptr<void> owner = nullptr)
      : start_(start), owner_(std::move(owner)) {}

  std::uintptr_t handle() const override { return start_; }
  std::unique_ptr<device::Memory> part(std::int64_t offset) const override {
    return memory_at(start_ + offset);
  }

 private:
  std::uintptr_t start_;
  std::shared_ptr<void> owner_;
};

class OwnMemory final : public MemoryAt {
 public:
  OwnMemory(const Context& context, DevicePointer start) : MemoryAt(start), context_(context) {}
  ~OwnMemory() override {
    if (is_freed_) return;
    release(context_, [&](const ContextScope& scope) {
      // NVIDIA does not promise that freeing waits for queued work.
      scope.call(api().synchronize_context);
      scope.call(api().free, handle());
    });
  }
  OwnMemory(const OwnMemory&) = delete;
  OwnMemory& operator=(const OwnMemory&) = delete;

  void free_after(device::Queue& queue) override {
    ContextScope(context_).call(api().free_in_order, handle(),
                                reinterpret_cast<Handle>(queue.handle()));
    is_freed_ = true;
  }

 private:
  const Context& context_;
  bool is_freed_ = false;
};

}  // namespace

std::unique_ptr<device::Memory> allocate_memory(const Context& context, std::int64_t bytes) {
  const ContextScope scope(context);
  DevicePointer start = 0;
  // The driver refuses an empty allocation.
  const Status status = api().allocate(&start, std::max<std::int64_t>(bytes, 1));
  if (status == kOutOfMemory) {
    fail(ErrorKind::Memory, context.name(), " has no room for ", bytes,
         " more bytes. Delete some of its arrays, or work in parts");
  }
  if (status != kSuccess) report(context.name(), api().allocate.symbol(), status);
  return std::make_unique<OwnMemory>(context, start);
}

std::unique_ptr<device::Memory> allocate_in_order(const Context& context, std::int64_t bytes,
                                                  Handle stream) {
  if (!context.has_memory_pools()) return nullptr;
  const ContextScope scope(context);
  DevicePointer start = 0;
  const Status status = api().allocate_in_order(&start, bytes, stream);
  // The pool grows in large steps, so an allocation of its own may still fit.
  if (status == kOutOfMemory) return nullptr;
  if (status != kSuccess) report(context.name(), api().allocate_in_order.symbol(), status);
  return std::make_unique<OwnMemory>(context, start);
}

std::unique_ptr<device::Memory> memory_at(std::uintptr_t start, std::shared_ptr<void> owner) {
  return std::make_unique<MemoryAt>(start, std::move(owner));
}

}  // namespace frit::cuda
