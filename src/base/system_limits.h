#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace frit {

/// The tightest limits of the process's control groups and their ancestors, version 1 or 2.
struct ContainerLimits {
  /// The CPU quota, rounded up.
  std::optional<std::int64_t> cores;
  std::optional<std::int64_t> memory_bytes;
};

/// `root` is put before /proc and /sys.
ContainerLimits container_limits(const std::string& root = "");

/// The cores that affinity and the container's quota allow.
int usable_cores();

/// Memory and swap, as far as the container allows. Touching more gets the process killed.
std::int64_t usable_memory_bytes();

/// Raises a memory error if `ulimit` does not leave `bytes` to map. For libraries that end the
/// process when they run out. `purpose` completes "unable to allocate so many bytes".
void require_headroom(std::int64_t bytes, std::string_view purpose);

/// While it lives, this thread does not ask the system for its limits again if there were none.
class SteadyLimits {
 public:
  SteadyLimits();
  ~SteadyLimits();
  SteadyLimits(const SteadyLimits&) = delete;
  SteadyLimits& operator=(const SteadyLimits&) = delete;

 private:
  bool was_unlimited_;
};

}  // namespace frit
