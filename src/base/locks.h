#pragma once

#include <cstdint>
#include <mutex>

namespace frit {

/// The process-wide locks. Take them in this order. `fork` waits for all of them, so a child never
/// inherits one that is held. Run no foreign code under them: it may want Python's lock.
enum class Lock : std::uint8_t {
  Graph,
  ExecutableCache,
  Compiler,
  Origins,
  Callbacks,
  Library,
  Devices,
  DevicePool,
  MemoryPool,
};

[[nodiscard]] std::unique_lock<std::mutex> hold(Lock lock);

}  // namespace frit
