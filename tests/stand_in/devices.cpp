// Devices and their primary contexts. These variables describe the machine:
//
//   STAND_IN_GPUS     how many GPUs it has: 2. They are sm_90, sm_75 without memory pools, and so
//   on STAND_IN_SM       the architecture in place of sm_90: 90 STAND_IN_BYTES    the memory of
//   each: 2^30 STAND_IN_VERSION  what cuDriverGetVersion says: 13000

#include <cstdio>
#include <cstdlib>

#include "limits_of_device.h"
#include "machine.h"

namespace stand_in {
namespace {

// Never destroyed, as frit releases things while a thread ends.
thread_local auto& context_stack = *new std::vector<Device*>;

long long setting(const char* variable, long long otherwise) {
  const char* text = std::getenv(variable);
  return text == nullptr ? otherwise : std::stoll(text);
}

std::vector<Device>& devices() {
  require(!global<Machine>().devices.empty(), CUDA_ERROR_NOT_INITIALIZED, "cuInit has not run");
  return global<Machine>().devices;
}

Device& device_at(int index) {
  require(index >= 0 && index < std::ssize(devices()), CUDA_ERROR_INVALID_DEVICE, "no such device");
  return devices()[index];
}

int attribute_of(const Device& device, CUdevice_attribute attribute) {
  switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK: return kMostThreads;
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X: return kLargestBlock.x;
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y: return kLargestBlock.y;
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z: return kLargestBlock.z;
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X: return kLargestGrid.x;
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y: return kLargestGrid.y;
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z: return kLargestGrid.z;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK: return kDefaultSharedBytes;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: return kMostSharedBytes;
    case CU_DEVICE_ATTRIBUTE_WARP_SIZE: return kWarpSize;
    // Few, so that grids which fill the device stay cheap.
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: return 2;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: return device.architecture / 10;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: return device.architecture % 10;
    case CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES: return 0;
    case CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED: return device.index % 2 == 0 ? 1 : 0;
    default: throw Rejection{CUDA_ERROR_INVALID_VALUE, "the stand-in lacks this attribute"};
  }
}

}  // namespace

Device& current_device() {
  devices();
  require(!context_stack.empty(), CUDA_ERROR_INVALID_CONTEXT, "this thread has no context");
  Device& device = *context_stack.back();
  if (device.fault != CUDA_SUCCESS) throw Answer{device.fault};
  return device;
}

extern "C" {

CUresult cuInit(unsigned flags) {
  return enter(__func__, [&] {
    require(flags == 0, CUDA_ERROR_INVALID_VALUE, "the flags must be 0");
    std::vector<Device>& all = global<Machine>().devices;
    if (!all.empty()) return;
    const auto bytes = static_cast<std::size_t>(setting("STAND_IN_BYTES", 1 << 30));
    for (int index = 0; index < setting("STAND_IN_GPUS", 2); ++index)
      all.push_back(
          {index, static_cast<int>(index % 2 == 0 ? setting("STAND_IN_SM", 90) : 75), bytes});
    if (all.empty()) throw Answer{CUDA_ERROR_NO_DEVICE};
  });
}

CUresult cuDriverGetVersion(int* version) {
  *version = static_cast<int>(setting("STAND_IN_VERSION", 13000));
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int* count) {
  return enter(__func__, [&] { *count = static_cast<int>(devices().size()); });
}

CUresult cuDeviceGet(CUdevice* device, int index) {
  return enter(__func__, [&] { *device = device_at(index).index; });
}

CUresult cuDeviceGetName(char* name, int length, CUdevice device) {
  return enter(__func__, [&] {
    std::snprintf(name, length, "Stand-in sm_%d", device_at(device).architecture);
  });
}

CUresult cuDeviceTotalMem(std::size_t* bytes, CUdevice device) {
  return enter(__func__, [&] { *bytes = device_at(device).memory_bytes; });
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  return enter(__func__, [&] { *value = attribute_of(device_at(device), attribute); });
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  return enter(__func__, [&] {
    device_at(device).is_retained = true;
    *context = reinterpret_cast<CUcontext>(&device_at(device));
  });
}

CUresult cuCtxPushCurrent(CUcontext context) {
  return enter(__func__, [&] {
    for (Device& device : devices()) {
      if (device.is_retained && reinterpret_cast<CUcontext>(&device) == context)
        return context_stack.push_back(&device);
    }
    throw Rejection{CUDA_ERROR_INVALID_CONTEXT, "an unknown context"};
  });
}

CUresult cuCtxPopCurrent(CUcontext* context) {
  return enter(__func__, [&] {
    require(!context_stack.empty(), CUDA_ERROR_INVALID_CONTEXT, "this thread has no context");
    if (context != nullptr) *context = reinterpret_cast<CUcontext>(context_stack.back());
    context_stack.pop_back();
  });
}

CUresult cuCtxGetCurrent(CUcontext* context) {
  *context = context_stack.empty() ? nullptr : reinterpret_cast<CUcontext>(context_stack.back());
  return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize() {
  return enter(__func__, [] { global<Machine>().waited.join(current_device().queued); });
}

}  // extern "C"
}  // namespace stand_in
