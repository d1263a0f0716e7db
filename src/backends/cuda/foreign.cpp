#include "backends/cuda/foreign.h"

#include "backends/cuda/memory.h"
#include "backends/cuda/stream.h"
#include "base/fail.h"
#include "device/allocation.h"

namespace frit::cuda {
namespace {

// Kernels count on this for the start of any Memory, and every allocation of the driver has it.
constexpr std::uintptr_t kAlignment = 256;

const Context& context_of(const device::Driver& driver) {
  return static_cast<const Driver&>(driver).context();
}

}  // namespace

int device_holding(std::uintptr_t address) {
  int index = 0;
  const Status status = api().pointer_attribute(&index, kPointerDevice, address);
  if (status == kInvalidValue)
    fail(ErrorKind::Value, "borrow_cuda: the memory has been freed, or is not on a CUDA device");
  if (status != kSuccess) report("CUDA", api().pointer_attribute.symbol(), status);
  return index;
}

Storage borrow_memory(device::Driver& driver, std::uintptr_t address, std::int64_t bytes,
                      std::shared_ptr<void> owner) {
  const auto offset = static_cast<std::int64_t>(address % kAlignment);
  Storage storage =
      device::borrow_on(driver, memory_at(address - offset, std::move(owner)), offset + bytes);
  storage.offset = offset;
  return storage;
}

void order_streams(const device::Driver& driver, std::uintptr_t leader, std::uintptr_t follower) {
  if (leader == follower) return;
  Event(context_of(driver), reinterpret_cast<Handle>(leader))
      .hold_back(reinterpret_cast<Handle>(follower));
}

void follow_all_streams(device::Allocation& allocation) noexcept {
  const Context& context = context_of(allocation.driver());
  release(context, [&](const ContextScope& scope) {
    if (!api().record_context.is_present()) return scope.call(api().synchronize_context);
    const std::shared_ptr<device::Queue> queue = device::current_queue(allocation.driver());
    allocation.use_on(queue);
    const Event event(context);
    scope.call(api().record_context, context.handle(), event.native());
    queue->wait_for(event);
  });
}

}  // namespace frit::cuda
