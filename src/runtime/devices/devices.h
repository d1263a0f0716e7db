#pragma once

#include "base/buffer.h"
#include "device/driver.h"
#include "frit/device.h"

namespace frit::runtime {

/// For any device but the CPU. The first call for a platform loads its driver. Raises a device
/// error with the cause if there is no such device.
device::Driver& driver_of(Device device);

Device device_of(const device::Driver& driver);

/// Where the elements are now.
Device device_of(const Storage& storage);

}  // namespace frit::runtime
