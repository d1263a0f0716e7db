#pragma once

#include <map>
#include <mutex>
#include <string>

#include "backends/cuda/context.h"
#include "device/driver.h"

namespace frit::cuda {

/// A launch's arguments, as the driver takes them.
class Parameters {
 public:
  explicit Parameters(std::span<const device::KernelArgument> arguments);
  Parameters(const Parameters&) = delete;
  Parameters& operator=(const Parameters&) = delete;

  void** pointers() { return pointers_.data(); }

 private:
  /// The driver reads as many bytes of each as the kernel declares.
  SmallVector<Bits, 16> values_;
  SmallVector<void*, 16> pointers_;
};

class Kernel final : public device::Kernel {
 public:
  Kernel(const Context& context, Handle module, std::string name);

  int max_block_threads() const override { return max_block_threads_; }

  /// Each of `parameters` points at a value. A shape past the device's limits is a value error.
  void launch(Handle stream, const device::LaunchShape& shape, void** parameters) const;
  /// The same launch, for a graph.
  KernelNode node(const device::LaunchShape& shape, void** parameters) const;

 private:
  void check_limits(const device::LaunchShape& shape) const;

  const Context& context_;
  std::string name_;
  Handle handle_ = nullptr;
  int max_block_threads_ = 0;
  int static_shared_bytes_ = 0;
};

class Module final : public device::Module {
 public:
  Module(const Context& context, std::string_view image);
  ~Module() override;
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;

  const Kernel& kernel(const std::string& name) override;

 private:
  const Context& context_;
  /// The driver loads kernels lazily, so the image stays as long as the module.
  std::string image_;
  Handle handle_ = nullptr;
  std::mutex mutex_;
  std::map<std::string, Kernel> kernels_;
};

}  // namespace frit::cuda
