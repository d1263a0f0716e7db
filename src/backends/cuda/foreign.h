#pragma once

#include <cstdint>
#include <memory>

#include "base/buffer.h"
#include "device/driver.h"

/// Memory and streams that other libraries use too. Every driver here is one of CUDA's.
namespace frit::cuda {

/// The index of the device. Raises a value error if none holds the address.
int device_holding(std::uintptr_t address);

/// The `bytes` from `address` on, which `owner` keeps alive.
Storage borrow_memory(device::Driver& driver, std::uintptr_t address, std::int64_t bytes,
                      std::shared_ptr<void> owner);

/// Makes later work on `follower` wait for what `leader` holds now.
void order_streams(const device::Driver& driver, std::uintptr_t leader, std::uintptr_t follower);

/// Makes frit's later uses of the memory wait for what all the device's streams hold now, whoever
/// made them. Only with a driver before CUDA 12.5 does the host wait.
void follow_all_streams(device::Allocation& allocation) noexcept;

}  // namespace frit::cuda
