#pragma once

#include <array>
#include <cstddef>

#include "backends/cuda/function.h"

/// The part of cuda.h that frit uses. A test compares every function here with NVIDIA's header, and
/// every constant with the one that its comment names.
namespace frit::cuda {

using DevicePointer = unsigned long long;

inline constexpr Status kInvalidValue = 1;        // CUDA_ERROR_INVALID_VALUE
inline constexpr Status kOutOfMemory = 2;         // CUDA_ERROR_OUT_OF_MEMORY
inline constexpr Status kNotInitialized = 3;      // CUDA_ERROR_NOT_INITIALIZED
inline constexpr Status kNoDevice = 100;          // CUDA_ERROR_NO_DEVICE
inline constexpr Status kMemoryFault = 214;       // CUDA_ERROR_ECC_UNCORRECTABLE
inline constexpr Status kNotFound = 500;          // CUDA_ERROR_NOT_FOUND
inline constexpr Status kNotReady = 600;          // CUDA_ERROR_NOT_READY
inline constexpr Status kIllegalAddress = 700;    // CUDA_ERROR_ILLEGAL_ADDRESS
inline constexpr Status kLaunchTimeout = 702;     // CUDA_ERROR_LAUNCH_TIMEOUT
inline constexpr Status kAssertion = 710;         // CUDA_ERROR_ASSERT
inline constexpr Status kFirstKernelFault = 714;  // CUDA_ERROR_HARDWARE_STACK_ERROR
inline constexpr Status kLastKernelFault = 719;   // CUDA_ERROR_LAUNCH_FAILED

inline constexpr int kBlockThreads = 1;  // CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK
inline constexpr int kBlockX = 2;        // CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X
inline constexpr int kBlockY = 3;        // CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y
inline constexpr int kBlockZ = 4;        // CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z
inline constexpr int kGridX = 5;         // CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X
inline constexpr int kGridY = 6;         // CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y
inline constexpr int kGridZ = 7;         // CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z
inline constexpr int kSharedBytes = 8;   // CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK
inline constexpr int kProcessors = 16;   // CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT
inline constexpr int kMajor = 75;        // CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR
inline constexpr int kMinor = 76;        // CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR
inline constexpr int kMostShared = 97;   // CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN
// CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES
inline constexpr int kHostPageTables = 100;
inline constexpr int kMemoryPools = 115;  // CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED

inline constexpr int kKernelThreads = 0;  // CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK
inline constexpr int kKernelShared = 1;   // CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES
inline constexpr int kKernelDynamic = 8;  // CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES

inline constexpr int kPointerDevice = 9;       // CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL
inline constexpr unsigned kBlocking = 0;       // CU_STREAM_DEFAULT
inline constexpr unsigned kWithoutTiming = 2;  // CU_EVENT_DISABLE_TIMING

/// CUDA_KERNEL_NODE_PARAMS_v2.
struct KernelNode {
  Handle function;
  std::array<unsigned, 3> grid;
  std::array<unsigned, 3> block;
  unsigned shared_bytes;
  void** parameters;
  void** extra = nullptr;
  Handle kernel = nullptr;
  Handle context = nullptr;
};

/// The names without a suffix are older functions with 32-bit sizes or other meanings.
struct DriverApi {
  SharedLibrary library;

  Function<Status(unsigned)> initialize{library, "cuInit"};
  Function<Status(int*)> version{library, "cuDriverGetVersion"};
  Function<Status(Status, const char**)> error_name{library, "cuGetErrorName"};
  Function<Status(Status, const char**)> error_text{library, "cuGetErrorString"};

  Function<Status(int*)> device_count{library, "cuDeviceGetCount"};
  Function<Status(int*, int)> device{library, "cuDeviceGet"};
  Function<Status(char*, int, int)> device_name{library, "cuDeviceGetName"};
  Function<Status(std::size_t*, int)> device_memory{library, "cuDeviceTotalMem_v2"};
  Function<Status(int*, int, int)> device_attribute{library, "cuDeviceGetAttribute"};

  Function<Status(Handle*, int)> retain_primary_context{library, "cuDevicePrimaryCtxRetain"};
  Function<Status(Handle)> push_context{library, "cuCtxPushCurrent_v2"};
  Function<Status(Handle*)> pop_context{library, "cuCtxPopCurrent_v2"};
  Function<Status()> synchronize_context{library, "cuCtxSynchronize"};
  Function<Status(Handle, Handle)> record_context{library, "cuCtxRecordEvent", IfPresent()};

  Function<Status(DevicePointer*, std::size_t)> allocate{library, "cuMemAlloc_v2"};
  Function<Status(DevicePointer)> free{library, "cuMemFree_v2"};
  Function<Status(DevicePointer*, std::size_t, Handle)> allocate_in_order{library,
                                                                          "cuMemAllocAsync"};
  Function<Status(DevicePointer, Handle)> free_in_order{library, "cuMemFreeAsync"};
  Function<Status(void**, std::size_t, unsigned)> allocate_pinned{library, "cuMemHostAlloc"};
  Function<Status(void*)> free_pinned{library, "cuMemFreeHost"};
  Function<Status(void*, int, DevicePointer)> pointer_attribute{library, "cuPointerGetAttribute"};
  Function<Status(DevicePointer, const void*, std::size_t, Handle)> upload{library,
                                                                           "cuMemcpyHtoDAsync_v2"};
  Function<Status(void*, DevicePointer, std::size_t, Handle)> download{library,
                                                                       "cuMemcpyDtoHAsync_v2"};
  Function<Status(DevicePointer, DevicePointer, std::size_t, Handle)> copy{library,
                                                                           "cuMemcpyDtoDAsync_v2"};
  Function<Status(DevicePointer, unsigned char, std::size_t, Handle)> fill{library,
                                                                           "cuMemsetD8Async"};

  Function<Status(Handle*, unsigned)> create_stream{library, "cuStreamCreate"};
  Function<Status(Handle)> destroy_stream{library, "cuStreamDestroy_v2"};
  Function<Status(Handle)> synchronize_stream{library, "cuStreamSynchronize"};
  Function<Status(Handle, Handle, unsigned)> stream_wait{library, "cuStreamWaitEvent"};

  Function<Status(Handle*, unsigned)> create_event{library, "cuEventCreate"};
  Function<Status(Handle)> destroy_event{library, "cuEventDestroy_v2"};
  Function<Status(Handle, Handle)> record_event{library, "cuEventRecord"};
  Function<Status(Handle)> query_event{library, "cuEventQuery"};
  Function<Status(Handle)> synchronize_event{library, "cuEventSynchronize"};

  Function<Status(Handle*, const void*)> load_module{library, "cuModuleLoadData"};
  Function<Status(Handle)> unload_module{library, "cuModuleUnload"};
  Function<Status(Handle*, Handle, const char*)> find_kernel{library, "cuModuleGetFunction"};
  Function<Status(int*, int, Handle)> kernel_attribute{library, "cuFuncGetAttribute"};
  Function<Status(Handle, int, int)> set_kernel_attribute{library, "cuFuncSetAttribute"};
  Function<Status(Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                  Handle, void**, void**)>
      launch{library, "cuLaunchKernel"};

  Function<Status(Handle*, unsigned)> create_graph{library, "cuGraphCreate"};
  Function<Status(Handle)> destroy_graph{library, "cuGraphDestroy"};
  Function<Status(Handle*, Handle, const void*, std::size_t, const void*)> add_kernel_node{
      library, "cuGraphAddKernelNode_v2"};
  Function<Status(Handle*, Handle, unsigned long long)> instantiate_graph{
      library, "cuGraphInstantiateWithFlags"};
  Function<Status(Handle)> destroy_instance{library, "cuGraphExecDestroy"};
  Function<Status(Handle, Handle)> launch_graph{library, "cuGraphLaunch"};
};

}  // namespace frit::cuda
