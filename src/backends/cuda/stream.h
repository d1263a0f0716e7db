#pragma once

#include <memory>

#include "backends/cuda/driver.h"
#include "backends/cuda/event.h"
#include "backends/cuda/staging.h"

namespace frit::cuda {

inline DevicePointer pointer(device::Address address) {
  return address.memory->handle() + address.offset;
}

/// It keeps its order with the legacy default stream, where PyTorch and CuPy work unless told
/// otherwise. So their writes to memory that frit has borrowed cannot race with frit's reads.
// NOLINTNEXTLINE(misc-multiple-inheritance): Queue is an interface with two defaults.
class Stream final : public device::Queue, public std::enable_shared_from_this<Stream> {
 public:
  explicit Stream(Driver& driver);
  ~Stream() override;
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;

  void upload(device::Address target, const std::byte* source, std::int64_t bytes) override;
  void download(std::byte* target, device::Address source, std::int64_t bytes) override;
  void copy(device::Address target, device::Address source, std::int64_t bytes) override;
  void launch(const device::Kernel& kernel, const device::LaunchShape& shape,
              std::span<const device::KernelArgument> arguments) override;
  bool run_library(const graph::Operation& operation, std::span<const device::DeviceView> operands,
                   std::span<const device::Address> results) override;

  std::unique_ptr<device::Memory> allocate(std::int64_t bytes) override;
  std::unique_ptr<device::LaunchGraph> make_graph() override;

  std::shared_ptr<device::Event> record() override;
  void wait_for(const device::Event& event) override;
  void synchronize() override;
  std::uintptr_t handle() const override { return reinterpret_cast<std::uintptr_t>(handle_); }

  Handle native() const { return handle_; }
  Driver& driver() const { return driver_; }
  LibraryHandles& library_handles() { return library_handles_; }

 private:
  Driver& driver_;
  Handle handle_ = nullptr;
  LibraryHandles library_handles_;
  Staging staging_;
};

}  // namespace frit::cuda
