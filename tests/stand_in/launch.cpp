#include <cstdio>

#include "host_module.h"
#include "limits_of_device.h"
#include "machine.h"
#include "threads.h"

namespace stand_in {
namespace {

struct Module {
  Device* device;
  std::map<std::string, HostKernel> kernels;
  std::vector<Clock::Time> launches;
};

struct Function {
  CUmodule module;
  HostKernel kernel;
  int most_dynamic_bytes;
};

Handles<Function>& functions() { return global<Handles<Function>>(); }

Module& module_at(CUmodule handle) {
  const Device& device = current_device();
  Module& module = global<Handles<Module>>().at(handle);
  require(module.device == &device, CUDA_ERROR_INVALID_HANDLE, "another context's module");
  return module;
}

Function& function_at(CUfunction handle) {
  module_at(functions().at(handle).module);
  return functions().at(handle);
}

bool is_within(Index3 size, Index3 largest) {
  return size.x - 1 < largest.x && size.y - 1 < largest.y && size.z - 1 < largest.z;
}

void check_size(const Function& function, const Launch& launch) {
  require(is_within(launch.grid, kLargestGrid), CUDA_ERROR_INVALID_VALUE, "a bad grid size");
  const int threads = static_cast<int>(launch.block.x * launch.block.y * launch.block.z);
  require(is_within(launch.block, kLargestBlock) && threads <= kMostThreads,
          CUDA_ERROR_INVALID_VALUE, "a bad block size");
  require(threads <= function.kernel.most_threads, CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES,
          "more threads than the kernel's registers or launch bounds allow");
  require(launch.dynamic_shared_bytes <= static_cast<unsigned>(function.most_dynamic_bytes),
          CUDA_ERROR_INVALID_VALUE, "more shared memory than the kernel has asked for");
}

void use_arguments(Work& work, const Entry& entry, void** arguments) {
  for (int i = 0; i < entry.parameter_count; ++i) {
    if (entry.parameters[i] == ParameterKind::Value) continue;
    const void* const pointer = *static_cast<void**>(arguments[i]);
    if (pointer != nullptr) work.use(pointer, 0, entry.parameters[i] == ParameterKind::Pointer);
  }
}

CUresult status_of(Outcome outcome) {
  switch (outcome) {
    case Outcome::Finished: return CUDA_SUCCESS;
    case Outcome::IllegalAddress: return CUDA_ERROR_ILLEGAL_ADDRESS;
    case Outcome::Misaligned: return CUDA_ERROR_MISALIGNED_ADDRESS;
    case Outcome::Trapped: break;
    case Outcome::Stuck:
      std::fputs("stand-in: threads wait at different barriers or shuffles\n", stderr);
  }
  return CUDA_ERROR_LAUNCH_FAILED;
}

void run(CUfunction handle, Launch launch, CUstream stream) {
  const Function& function = function_at(handle);
  launch.entry = function.kernel.entry;
  check_size(function, launch);
  Work work(stream);
  use_arguments(work, *launch.entry, launch.arguments);
  std::vector<Clock::Time>& launches = module_at(function.module).launches;
  std::erase_if(launches, [&](Clock::Time time) { return time.stream == work.time().stream; });
  launches.push_back(work.time());
  // As on a GPU, the launch itself succeeds, and later calls report the fault.
  current_device().fault = status_of(run_grid(launch));
}

// A graph copies its launches' arguments. The stand-in takes only chains.
struct Node {
  CUDA_KERNEL_NODE_PARAMS launch;
  std::vector<std::string> arguments;
};

struct Graph {
  std::vector<Node> nodes;
};

struct Instance : Graph {};

}  // namespace

extern "C" {

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  return enter(__func__, [&] {
    Device& device = current_device();
    global<Handles<Module>>().add(
        module, {&device, load_on_host(static_cast<const char*>(image), device.architecture)});
  });
}

CUresult cuModuleUnload(CUmodule module) {
  return enter(__func__, [&] {
    for (const Clock::Time launch : module_at(module).launches) {
      require(global<Machine>().waited.has_seen(launch), CUDA_ERROR_ILLEGAL_STATE,
              "no wait for a stream that runs this module");
    }
    global<Handles<Module>>().remove(module);
  });
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  return enter(__func__, [&] {
    const auto& kernels = module_at(module).kernels;
    if (!kernels.contains(name)) throw Answer{CUDA_ERROR_NOT_FOUND};
    const HostKernel& kernel = kernels.at(name);
    functions().add(function, {module, kernel, kDefaultSharedBytes - kernel.shared_bytes});
  });
}

CUresult cuFuncGetAttribute(int* value, CUfunction_attribute attribute, CUfunction function) {
  return enter(__func__, [&] {
    const HostKernel& kernel = function_at(function).kernel;
    const bool is_shared = attribute == CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES;
    require(is_shared || attribute == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK,
            CUDA_ERROR_INVALID_VALUE, "the stand-in lacks this attribute");
    *value = is_shared ? kernel.shared_bytes : kernel.most_threads;
  });
}

CUresult cuFuncSetAttribute(CUfunction handle, CUfunction_attribute attribute, int value) {
  return enter(__func__, [&] {
    Function& function = function_at(handle);
    require(attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, CUDA_ERROR_INVALID_VALUE,
            "the stand-in lacks this attribute");
    require(value >= 0 && value + function.kernel.shared_bytes <= kMostSharedBytes,
            CUDA_ERROR_INVALID_VALUE, "more shared memory than the device has");
    function.most_dynamic_bytes = value;
  });
}

CUresult cuLaunchKernel(CUfunction handle, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void** arguments, void**) {
  return enter(__func__, [&] {
    run(handle,
        {nullptr, {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes, arguments},
        stream);
  });
}

CUresult cuGraphCreate(CUgraph* graph, unsigned flags) {
  return enter(__func__, [&] {
    require(flags == 0, CUDA_ERROR_INVALID_VALUE, "the flags must be 0");
    global<Handles<Graph>>().add(graph, {});
  });
}

CUresult cuGraphDestroy(CUgraph graph) {
  return enter(__func__, [&] { global<Handles<Graph>>().remove(graph); });
}

CUresult cuGraphAddKernelNode(CUgraphNode* added, CUgraph graph, const CUgraphNode* before,
                              std::size_t count, const CUDA_KERNEL_NODE_PARAMS* launch) {
  return enter(__func__, [&] {
    std::vector<Node>& nodes = global<Handles<Graph>>().at(graph).nodes;
    require(nodes.empty() ? count == 0
                          : count == 1 && *before == reinterpret_cast<CUgraphNode>(nodes.size()),
            CUDA_ERROR_INVALID_VALUE, "a node that does not follow the one before");
    require(launch->extra == nullptr && launch->kern == nullptr && launch->ctx == nullptr,
            CUDA_ERROR_INVALID_VALUE, "the stand-in lacks these fields");
    const Entry& entry = *function_at(launch->func).kernel.entry;
    Node& node = nodes.emplace_back(Node{*launch});
    for (int i = 0; i < entry.parameter_count; ++i)
      node.arguments.emplace_back(static_cast<const char*>(launch->kernelParams[i]),
                                  entry.parameter_bytes[i]);
    *added = reinterpret_cast<CUgraphNode>(nodes.size());
  });
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* instance, CUgraph graph,
                                     unsigned long long flags) {
  return enter(__func__, [&] {
    require(flags == 0, CUDA_ERROR_INVALID_VALUE, "the stand-in lacks these flags");
    global<Handles<Instance>>().add(instance, {global<Handles<Graph>>().at(graph)});
  });
}

CUresult cuGraphExecDestroy(CUgraphExec instance) {
  return enter(__func__, [&] { global<Handles<Instance>>().remove(instance); });
}

CUresult cuGraphLaunch(CUgraphExec instance, CUstream stream) {
  return enter(__func__, [&] {
    for (auto& [launch, values] : global<Handles<Instance>>().at(instance).nodes) {
      std::vector<void*> arguments;
      arguments.reserve(values.size());
      for (std::string& value : values) arguments.push_back(value.data());
      run(launch.func,
          {nullptr,
           {launch.gridDimX, launch.gridDimY, launch.gridDimZ},
           {launch.blockDimX, launch.blockDimY, launch.blockDimZ},
           launch.sharedMemBytes,
           arguments.data()},
          stream);
    }
  });
}

}  // extern "C"
}  // namespace stand_in
