#include "backends/opencl/program.h"

#include <algorithm>
#include <map>

#include "backends/opencl/library.h"
#include "base/fail.h"

namespace frit::opencl {
namespace {

class Kernel final : public device::Kernel {
 public:
  Kernel(Owned<KernelId> kernel, const Driver& driver)
      : kernel_(std::move(kernel)),
        max_block_threads_(
            static_cast<int>(query<Size>("clGetKernelWorkGroupInfo", cl().GetKernelWorkGroupInfo,
                                         kernel_.get(), driver.id(), kKernelWorkGroupSize))) {}

  int max_block_threads() const override { return max_block_threads_; }

  void enqueue(QueueId queue, const device::LaunchShape& shape,
               std::span<const device::KernelArgument> arguments) const {
    const Api& api = cl();
    std::array<Size, 3> block{};
    std::array<Size, 3> threads{};
    for (Size axis = 0; axis < block.size(); ++axis) {
      block[axis] = shape.block[axis];
      threads[axis] = block[axis] * shape.grid[axis];
      if (threads[axis] == 0) return;
    }
    // Arguments are state of the kernel object until the launch is queued.
    const std::scoped_lock lock(mutex_);
    for (Word i = 0; i < arguments.size(); ++i) set_argument(i, arguments[i]);
    check(api.EnqueueNDRangeKernel(queue, kernel_.get(), threads.size(), nullptr, threads.data(),
                                   block.data(), 0, nullptr, nullptr),
          "clEnqueueNDRangeKernel");
  }

 private:
  void set_argument(Word position, const device::KernelArgument& argument) const {
    const bool is_buffer = argument.memory != nullptr;
    const Bits bits = is_buffer ? argument.memory->handle() : argument.bits;
    check(cl().SetKernelArg(kernel_.get(), position, is_buffer ? sizeof(void*) : argument.bytes,
                            &bits),
          "clSetKernelArg");
  }

  Owned<KernelId> kernel_;
  int max_block_threads_;
  mutable std::mutex mutex_;
};

class Module final : public device::Module {
 public:
  Module(Owned<ProgramId> program, const Driver& driver)
      : program_(std::move(program)), driver_(driver) {}

  const device::Kernel& kernel(const std::string& name) override {
    const Api& api = cl();
    const std::scoped_lock lock(mutex_);
    if (const auto found = kernels_.find(name); found != kernels_.end()) return found->second;
    Status status = kSuccess;
    Owned<KernelId> kernel(api.CreateKernel(program_.get(), name.c_str(), &status));
    if (status == kInvalidKernelName) fail(ErrorKind::Value, "the program has no kernel ", name);
    check(status, "clCreateKernel");
    return kernels_.try_emplace(name, std::move(kernel), driver_).first->second;
  }

 private:
  Owned<ProgramId> program_;
  const Driver& driver_;
  std::mutex mutex_;
  std::map<std::string, Kernel> kernels_;
};

}  // namespace

std::string compile_program(Driver& driver, std::string_view source, const std::string& options) {
  const Api& api = cl();
  const char* text = source.data();
  const Size length = source.size();
  const Owned<ProgramId> program(create("clCreateProgramWithSource", api.CreateProgramWithSource,
                                        driver.context(), 1, &text, &length));
  const Status status =
      api.BuildProgram(program.get(), 0, nullptr, options.c_str(), nullptr, nullptr);
  if (status == kBuildProgramFailure) {
    fail(ErrorKind::Value, "the OpenCL C source does not compile for ", driver.info().name, ":\n",
         query<std::string>("clGetProgramBuildInfo", api.GetProgramBuildInfo, program.get(),
                            driver.id(), kProgramBuildLog));
  }
  check(status, "clBuildProgram");

  std::string binary(
      query<Size>("clGetProgramInfo", api.GetProgramInfo, program.get(), kProgramBinarySizes), 0);
  char* target = binary.data();
  check(api.GetProgramInfo(program.get(), kProgramBinaries, sizeof target,
                           static_cast<void*>(&target), nullptr),
        "clGetProgramInfo");
  return concat(options, '\n', binary);
}

std::unique_ptr<device::Module> load_program(Driver& driver, std::string_view binary) {
  const Api& api = cl();
  const std::string options(binary.substr(0, binary.find('\n')));
  binary.remove_prefix(std::min(options.size() + 1, binary.size()));
  const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
  const Size length = binary.size();
  DeviceId id = driver.id();
  Owned<ProgramId> program(create("clCreateProgramWithBinary", api.CreateProgramWithBinary,
                                  driver.context(), 1, &id, &length, &bytes, nullptr));
  check(api.BuildProgram(program.get(), 0, nullptr, options.c_str(), nullptr, nullptr),
        "clBuildProgram");
  return std::make_unique<Module>(std::move(program), driver);
}

void enqueue_kernel(QueueId queue, const device::Kernel& kernel, const device::LaunchShape& shape,
                    std::span<const device::KernelArgument> arguments) {
  static_cast<const Kernel&>(kernel).enqueue(queue, shape, arguments);
}

}  // namespace frit::opencl
