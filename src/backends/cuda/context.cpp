#include "backends/cuda/context.h"

#include <pthread.h>

#include "backends/cuda/library_search.h"
#include "base/fail.h"

namespace frit::cuda {
namespace {

constexpr std::string_view kAvoidFork =
    "CUDA does not work in a process forked from one that has used it. Start workers with "
    "multiprocessing's \"spawn\" or \"forkserver\" method";

bool is_forked_child = false;

std::string describe(const DriverApi& driver, Status status) {
  const char* name = nullptr;
  const char* text = nullptr;
  if (driver.error_name(status, &name) != kSuccess || driver.error_text(status, &text) != kSuccess)
    return concat("error ", status);
  return concat(name, " (", text, ")");
}

// After these, the driver fails every call in the context with the same status.
bool sticks(Status status) {
  return status == kMemoryFault || status == kIllegalAddress || status == kLaunchTimeout ||
         status == kAssertion || (status >= kFirstKernelFault && status <= kLastKernelFault);
}

DriverApi start_driver() {
  DriverApi driver{open_driver()};
  const Status status = driver.initialize(0);
  if (status == kNoDevice) {
    fail(ErrorKind::Device,
         "NVIDIA's driver finds no GPU. Check nvidia-smi and CUDA_VISIBLE_DEVICES");
  }
  if (status != kSuccess) {
    fail(ErrorKind::Device, "NVIDIA's driver did not start: ", describe(driver, status), ". ",
         status == kNotInitialized ? kAvoidFork : "Check nvidia-smi");
  }
  pthread_atfork(nullptr, nullptr, [] { is_forked_child = true; });
  return driver;
}

}  // namespace

const DriverApi& api() {
  if (is_forked_child) fail(ErrorKind::Device, kAvoidFork);
  // It is never destroyed, because arrays may be released at exit.
  static const auto* const driver = new DriverApi(start_driver());
  return *driver;
}

void report(std::string_view subject, const std::string& symbol, Status status) {
  if (status == kOutOfMemory) fail(ErrorKind::Memory, subject, " is out of memory in ", symbol);
  if (sticks(status)) {
    fail(ErrorKind::Device, subject, ": a kernel has failed with ", describe(api(), status),
         ". CUDA cannot recover from that: the arrays on this device are lost, and it is unusable "
         "until the process restarts. Set CUDA_LAUNCH_BLOCKING=1 to find the launch");
  }
  fail(ErrorKind::Device, subject, ": ", symbol, " failed with ", describe(api(), status));
}

Context::Context(int index) : name_(concat("cuda:", index)) {
  call(name_, api().device, &device_, index);
  limits_ = {.grid = {attribute(kGridX), attribute(kGridY), attribute(kGridZ)},
             .block = {attribute(kBlockX), attribute(kBlockY), attribute(kBlockZ)},
             .shared_bytes = attribute(kSharedBytes),
             .most_shared_bytes = attribute(kMostShared)};
  reads_host_memory_ = attribute(kHostPageTables) != 0;
  has_memory_pools_ = attribute(kMemoryPools) != 0;
}

int Context::attribute(int which) const {
  int value = 0;
  call(name_, api().device_attribute, &value, which, device_);
  return value;
}

Handle Context::handle() const {
  const std::scoped_lock lock(mutex_);
  if (handle_ == nullptr) {
    Handle retained = nullptr;
    call(name_, api().retain_primary_context, &retained, device_);
    handle_ = retained;
  }
  return handle_;
}

ContextScope::ContextScope(const Context& context) : context_(context), api_(api()) {
  call(api_.push_context, context.handle());
}

ContextScope::~ContextScope() {
  Handle popped = nullptr;
  static_cast<void>(api_.pop_context(&popped));
}

}  // namespace frit::cuda
