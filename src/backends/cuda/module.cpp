#include "backends/cuda/module.h"

#include <algorithm>

#include "base/fail.h"

namespace frit::cuda {
namespace {

template <class Integer>
bool fits(const std::array<Integer, 3>& lengths, const std::array<int, 3>& limits) {
  return std::ranges::equal(
      lengths, limits, [](Integer length, int limit) { return length >= 1 && length <= limit; });
}

}  // namespace

Parameters::Parameters(std::span<const device::KernelArgument> arguments) {
  for (const device::KernelArgument& argument : arguments)
    values_.push_back(argument.memory != nullptr ? argument.memory->handle() : argument.bits);
  for (Bits& value : values_) pointers_.push_back(&value);
}

Kernel::Kernel(const Context& context, Handle module, std::string name)
    : context_(context), name_(std::move(name)) {
  const ContextScope scope(context);
  const Status status = api().find_kernel(&handle_, module, name_.c_str());
  if (status == kNotFound) fail(ErrorKind::Value, "the CUDA source has no kernel named ", name_);
  if (status != kSuccess) report(context.name(), api().find_kernel.symbol(), status);
  scope.call(api().kernel_attribute, &max_block_threads_, kKernelThreads, handle_);
  scope.call(api().kernel_attribute, &static_shared_bytes_, kKernelShared, handle_);
}

void Kernel::check_limits(const device::LaunchShape& shape) const {
  const LaunchLimits& limits = context_.limits();
  const auto refuse = [&](const auto&... pieces) {
    fail(ErrorKind::Value, "launch of ", name_, " on ", context_.name(), ": ", pieces...);
  };
  if (!fits(shape.grid, limits.grid)) {
    refuse("the grid (", join(shape.grid, ", "), ") must lie between (1, 1, 1) and (",
           join(limits.grid, ", "), ")");
  }
  if (!fits(shape.block, limits.block) ||
      shape.block[0] * shape.block[1] * shape.block[2] > max_block_threads_) {
    refuse("the block (", join(shape.block, ", "), ") must lie between (1, 1, 1) and (",
           join(limits.block, ", "), "), with at most ", max_block_threads_, " threads");
  }
  const int available = limits.most_shared_bytes - static_shared_bytes_;
  if (shape.dynamic_shared_bytes < 0 || shape.dynamic_shared_bytes > available) {
    refuse("it can have up to ", available, " bytes of dynamic shared memory, not ",
           shape.dynamic_shared_bytes);
  }
}

KernelNode Kernel::node(const device::LaunchShape& shape, void** parameters) const {
  check_limits(shape);
  const LaunchLimits& limits = context_.limits();
  if (static_shared_bytes_ + shape.dynamic_shared_bytes > limits.shared_bytes) {
    // Always the most, so that one thread's launch cannot lower it under another's.
    ContextScope(context_).call(api().set_kernel_attribute, handle_, kKernelDynamic,
                                limits.most_shared_bytes - static_shared_bytes_);
  }
  KernelNode node{.function = handle_,
                  .shared_bytes = static_cast<unsigned>(shape.dynamic_shared_bytes),
                  .parameters = parameters};
  std::ranges::copy(shape.grid, node.grid.begin());
  std::ranges::copy(shape.block, node.block.begin());
  return node;
}

void Kernel::launch(Handle stream, const device::LaunchShape& shape, void** parameters) const {
  const KernelNode launch = node(shape, parameters);
  ContextScope(context_).call(api().launch, handle_, launch.grid[0], launch.grid[1], launch.grid[2],
                              launch.block[0], launch.block[1], launch.block[2],
                              launch.shared_bytes, stream, parameters, nullptr);
}

Module::Module(const Context& context, std::string_view image) : context_(context), image_(image) {
  ContextScope(context).call(api().load_module, &handle_, image_.data());
}

Module::~Module() {
  release(context_, [&](const ContextScope& scope) {
    // NVIDIA does not promise that unloading waits for queued kernels.
    scope.call(api().synchronize_context);
    scope.call(api().unload_module, handle_);
  });
}

const Kernel& Module::kernel(const std::string& name) {
  const ContextScope scope(context_);
  const std::scoped_lock lock(mutex_);
  return kernels_.try_emplace(name, context_, handle_, name).first->second;
}

}  // namespace frit::cuda
