#include "backends/cuda/stream.h"

#include "backends/cuda/graph.h"
#include "backends/cuda/memory.h"
#include "backends/cuda/routines.h"

namespace frit::cuda {
namespace {

// The driver knows only host memory that some library has pinned.
bool is_pinned(const std::byte* host) {
  int device = 0;
  return api().pointer_attribute(&device, kPointerDevice, reinterpret_cast<DevicePointer>(host)) ==
         kSuccess;
}

}  // namespace

Stream::Stream(Driver& driver) : driver_(driver), staging_(driver.context()) {
  ContextScope(driver.context()).call(api().create_stream, &handle_, kBlocking);
}

Stream::~Stream() {
  release(driver_.context(), [&](const ContextScope& scope) {
    // Queued calls still use the handles' workspaces.
    if (library_handles_.cublas || library_handles_.cusolver ||
        !library_handles_.fourier_plans.empty())
      synchronize();
    library_handles_.fourier_plans.clear();
    library_handles_.cusolver.reset();
    library_handles_.cublas.reset();
    scope.call(api().destroy_stream, handle_);
  });
}

void Stream::upload(device::Address target, const std::byte* source, std::int64_t bytes) {
  if (bytes == 0) return;
  const ContextScope scope(driver_.context());
  // The device reads such memory where it lies, and later.
  const bool is_direct = driver_.context().reads_host_memory() || is_pinned(source);
  if (!is_direct && staging_.upload(pointer(target), source, bytes, handle_)) return;
  scope.call(api().upload, pointer(target), source, bytes, handle_);
  if (is_direct) synchronize();
}

void Stream::download(std::byte* target, device::Address source, std::int64_t bytes) {
  if (bytes == 0) return;
  const ContextScope scope(driver_.context());
  if (!driver_.context().reads_host_memory() &&
      staging_.download(target, pointer(source), bytes, handle_))
    return;
  scope.call(api().download, target, pointer(source), bytes, handle_);
  synchronize();
}

void Stream::copy(device::Address target, device::Address source, std::int64_t bytes) {
  if (bytes == 0) return;
  ContextScope(driver_.context())
      .call(api().copy, pointer(target), pointer(source), bytes, handle_);
}

void Stream::launch(const device::Kernel& kernel, const device::LaunchShape& shape,
                    std::span<const device::KernelArgument> arguments) {
  static_cast<const Kernel&>(kernel).launch(handle_, shape, Parameters(arguments).pointers());
}

std::unique_ptr<device::Memory> Stream::allocate(std::int64_t bytes) {
  return allocate_in_order(driver_.context(), bytes, handle_);
}

std::unique_ptr<device::LaunchGraph> Stream::make_graph() {
  return cuda::make_graph(driver_.context(), handle_);
}

bool Stream::run_library(const graph::Operation& operation,
                         std::span<const device::DeviceView> operands,
                         std::span<const device::Address> results) {
  return run_routine(*this, operation, operands, results);
}

std::shared_ptr<device::Event> Stream::record() {
  return std::make_shared<Event>(driver_.context(), handle_);
}

void Stream::wait_for(const device::Event& event) {
  static_cast<const Event&>(event).hold_back(handle_);
}

void Stream::synchronize() {
  ContextScope(driver_.context()).call(api().synchronize_stream, handle_);
}

}  // namespace frit::cuda
