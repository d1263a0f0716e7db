#pragma once

#include <array>
#include <cstdint>
#include <mutex>
#include <string>

#include "backends/cuda/driver_api.h"

namespace frit::cuda {

/// Loads and starts the driver at the first call. Raises a device error if that fails, or if this
/// process was forked from one that had started it.
const DriverApi& api();

/// Raises a memory or a device error, whose message starts with `subject`.
[[noreturn]] void report(std::string_view subject, const std::string& symbol, Status status);

/// Calls a function of the driver, and raises if it fails.
template <class Signature, class... Arguments>
void call(std::string_view subject, const Function<Signature>& function, Arguments... arguments) {
  const Status status = function(arguments...);
  if (status != kSuccess) report(subject, function.symbol(), status);
}

struct LaunchLimits {
  std::array<int, 3> grid;
  std::array<int, 3> block;
  /// What a block has without asking, and the most that it can ask for.
  int shared_bytes;
  int most_shared_bytes;
};

/// A device, with its primary context: the one that PyTorch, CuPy and the CUDA runtime use too. The
/// context takes time and memory, so it is only set up when work first needs it.
class Context {
 public:
  explicit Context(int index);

  /// Such as "cuda:0".
  const std::string& name() const { return name_; }
  int device() const { return device_; }
  int attribute(int which) const;
  const LaunchLimits& limits() const { return limits_; }
  /// Whether it shares the host's page tables, as on Grace Hopper.
  bool reads_host_memory() const { return reads_host_memory_; }
  /// Whether it can allocate and free in a stream's order.
  bool has_memory_pools() const { return has_memory_pools_; }
  Handle handle() const;

 private:
  std::string name_;
  int device_ = 0;
  LaunchLimits limits_;
  bool reads_host_memory_ = false;
  bool has_memory_pools_ = false;
  mutable std::mutex mutex_;
  mutable Handle handle_ = nullptr;
};

/// Makes a context this thread's current one, and puts back the one before.
class ContextScope {
 public:
  explicit ContextScope(const Context& context);
  ~ContextScope();
  ContextScope(const ContextScope&) = delete;
  ContextScope& operator=(const ContextScope&) = delete;

  template <class Signature, class... Arguments>
  void call(const Function<Signature>& function, Arguments... arguments) const {
    cuda::call(context_.name(), function, arguments...);
  }

 private:
  const Context& context_;
  const DriverApi& api_;
};

/// Runs a destructor's calls. They fail in a forked child, after a kernel's fault and at exit, when
/// there is nothing left to release.
template <class Calls>
void release(const Context& context, const Calls& calls) noexcept {
  try {
    calls(ContextScope(context));
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
  }
}

}  // namespace frit::cuda
