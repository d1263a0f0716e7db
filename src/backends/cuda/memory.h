#pragma once

#include <memory>

#include "backends/cuda/context.h"
#include "device/driver.h"

namespace frit::cuda {

/// An allocation of its own. Freeing it waits for the whole device.
std::unique_ptr<device::Memory> allocate_memory(const Context& context, std::int64_t bytes);

/// As `device::Queue::allocate`, from the driver's pool for the device.
std::unique_ptr<device::Memory> allocate_in_order(const Context& context, std::int64_t bytes,
                                                  Handle stream);

/// Memory that something else owns. It holds `owner`, if there is one.
std::unique_ptr<device::Memory> memory_at(std::uintptr_t start,
                                          std::shared_ptr<void> owner = nullptr);

}  // namespace frit::cuda
