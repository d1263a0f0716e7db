#include "backends/cuda/driver.h"

#include <algorithm>

#include "backends/cuda/memory.h"
#include "backends/cuda/routines.h"
#include "backends/cuda/stream.h"
#include "base/fail.h"

namespace frit::cuda {
namespace {

// CUDA 13 dropped the GPUs before Turing.
constexpr int kOldestForNewestRelease = 75;

device::DriverInfo describe(const Context& context, int index, std::string toolchain) {
  std::array<char, 256> name = {};
  call(context.name(), api().device_name, name.data(), name.size() - 1, context.device());
  std::size_t memory_bytes = 0;
  call(context.name(), api().device_memory, &memory_bytes, context.device());
  return {.dialect = device::Dialect::Cuda,
          .index = index,
          .name = name.data(),
          .memory_bytes = static_cast<std::int64_t>(memory_bytes),
          .compute_units = context.attribute(kProcessors),
          .max_block_threads = context.attribute(kBlockThreads),
          .shared_bytes = context.limits().shared_bytes,
          .toolchain = std::move(toolchain)};
}

}  // namespace

Driver::Driver(int index, int driver_release)
    : context_(index),
      architecture_((10 * context_.attribute(kMajor)) + context_.attribute(kMinor)),
      release_(architecture_ < kOldestForNewestRelease ? kOldestRelease
                                                       : std::min(driver_release, kNewestRelease)),
      nvrtc_(release_),
      target_(nvrtc_.architecture_for(architecture_)),
      info_(describe(context_, index, concat(nvrtc_.description(), ", sm_", target_))) {}

std::unique_ptr<device::Memory> Driver::allocate(std::int64_t bytes) {
  return allocate_memory(context_, bytes);
}

std::shared_ptr<device::Queue> Driver::make_queue() { return std::make_shared<Stream>(*this); }

bool Driver::has_library_for(graph::Routine routine) const { return has_routine(routine); }

std::string Driver::compile(std::string_view source, bool fast_math) {
  return nvrtc_.compile(source, target_, fast_math).image;
}

std::unique_ptr<device::Module> Driver::load(std::string_view binary) {
  return std::make_unique<Module>(context_, binary);
}

}  // namespace frit::cuda
