#include "backends/opencl/library.h"

#include <pthread.h>

#include <array>
#include <atomic>

#include "base/environment.h"
#include "base/fail.h"
#include "base/shared_library.h"

namespace frit::opencl {
namespace {

constinit std::atomic<bool> forked = false;
constinit Api functions;

SharedLibrary open_loader() {
  std::string problem;
  const std::optional<std::string> chosen = environment_path("FRIT_OPENCL_LIBRARY");
  if (!chosen) {
    // The empty name is the program itself. Tools such as Oclgrind preload their OpenCL there.
    const auto program = SharedLibrary::open(std::array{std::string()}, problem);
    if (program && program->find("clGetPlatformIDs") != nullptr) return *program;
  }
  const auto loader = SharedLibrary::open(std::array{chosen.value_or("libOpenCL.so.1")}, problem);
  if (loader) return *loader;
  fail(ErrorKind::Device, "the OpenCL loader cannot be loaded (", problem,
       "). Install it (Debian and Ubuntu: ocl-icd-libopencl1), or set FRIT_OPENCL_LIBRARY");
}

bool load_functions() {
  const SharedLibrary loader = open_loader();
#define FRIT_BIND(name, ...) loader.bind(functions.name, "cl" #name);
  FRIT_OPENCL_FUNCTIONS(FRIT_BIND)
#undef FRIT_BIND
  pthread_atfork(nullptr, nullptr, [] { forked = true; });
  return true;
}

std::string_view meaning(Status status) {
  switch (status) {
    case kMemObjectAllocationFailure: return "the device is out of memory";
    case kOutOfHostMemory: return "the host is out of memory";
    case kInvalidBufferSize: return "the device cannot hold a buffer of this size";
    case kOutOfResources: return "the device is out of resources, or a kernel has faulted";
    case kInvalidBinary: return "the driver rejects the compiled program";
    case kInvalidArgSize:
    case kInvalidKernelArgs: return "the arguments do not match the kernel's parameters";
    case kInvalidWorkGroupSize:
    case kInvalidWorkItemSize: return "the kernel cannot run with this block";
    case kInvalidGlobalWorkSize: return "the grid is too large for the device";
    default: return "see the error codes in cl.h";
  }
}

// A destructor cannot raise, and a device that has failed says so at its next use.
template <class Id>
void release(Status (*function)(Id), Id object) noexcept {
  if (!forked) function(object);
}

}  // namespace

const Api& cl() {
  if (forked) {
    fail(
        ErrorKind::Device,
        "OpenCL cannot be used in a process that was forked after its parent had used it. Start "
        "processes with the \"spawn\" or \"forkserver\" method, or fork before looking at devices");
  }
  [[maybe_unused]] static const bool kIsLoaded = load_functions();
  return functions;
}

bool is_forked_child() { return forked; }

void check(Status status, std::string_view call) {
  if (status == kSuccess) return;
  const bool is_full = status == kMemObjectAllocationFailure || status == kOutOfHostMemory ||
                       status == kInvalidBufferSize;
  fail(is_full ? ErrorKind::Memory : ErrorKind::Device, "OpenCL: ", call, " failed with status ",
       status, ": ", meaning(status));
}

void Release::operator()(QueueId queue) const noexcept {
  release(functions.ReleaseCommandQueue, queue);
}
void Release::operator()(MemoryId memory) const noexcept {
  release(functions.ReleaseMemObject, memory);
}
void Release::operator()(ProgramId program) const noexcept {
  release(functions.ReleaseProgram, program);
}
void Release::operator()(KernelId kernel) const noexcept {
  release(functions.ReleaseKernel, kernel);
}
void Release::operator()(EventId event) const noexcept { release(functions.ReleaseEvent, event); }

}  // namespace frit::opencl
