#include "frit/raw_kernel.h"

#include <algorithm>
#include <cstring>

#include "base/counters.h"
#include "base/fail.h"
#include "device/allocation.h"
#include "graph/trace.h"
#include "ops/core/operands.h"
#include "ops/raw_kernels/kernel_signature.h"
#include "runtime/blocking.h"
#include "runtime/cache/disk_cache.h"
#include "runtime/devices/devices.h"
#include "runtime/devices/transfer.h"
#include "runtime/lazy/evaluate.h"

namespace frit {

using ops::KernelParameter;

struct RawKernel::State {
  Device device;
  /// How messages start.
  std::string title;
  std::vector<KernelParameter> parameters;
  std::unique_ptr<device::Module> module;
  const device::Kernel* kernel = nullptr;

  void check(std::size_t position, const Argument& argument) const;
  device::LaunchShape shape_of(const Launch& launch) const;
};

namespace {

ops::KernelSignature signature_of(device::Driver& driver, std::string_view source,
                                  std::string_view name) {
  try {
    return ops::read_signature(source, name, driver.info().dialect);
  } catch (const Error&) {
    driver.compile(source, false);  // The compiler explains a broken source better.
    throw;
  }
}

bool takes(const KernelParameter& parameter, const Array& value) {
  const DType dtype = value.dtype();
  if (!parameter.is_pointer) {
    if (value.ndim() != 0) return false;
    if (!value.weak()) return dtype == parameter.dtype;
    if (is_float(*parameter.dtype)) return !is_complex(dtype);
    return dtype == DType::Bool || (is_integer(dtype) && is_integer(*parameter.dtype));
  }
  if (value.weak() || is_complex(dtype)) return false;
  // OpenCL has no pointers to bool.
  return !parameter.dtype || dtype == parameter.dtype ||
         (dtype == DType::Bool && item_size(*parameter.dtype) == 1);
}

device::KernelArgument by_value(std::string_view title, const Array& number, DType dtype) {
  device::KernelArgument argument{.bytes = item_size(dtype)};
  const Storage element = runtime::read(ops::coerce(title, number, dtype));
  std::memcpy(&argument.bits, element.data(), argument.bytes);
  return argument;
}

// The elements at the start of a buffer, which is the array's alone if the kernel writes to it.
Storage buffer_for(const graph::NodePtr& node, Device device, bool is_written) {
  runtime::raise_fault(node);
  const std::int64_t bytes = node->type.bytes();
  Storage storage =
      runtime::moved(node->is_stored() ? node->storage : runtime::read(node), bytes, device);
  const auto holders = storage.buffer.use_count();
  const bool is_own =
      holders == 1 || (holders == 2 && node.use_count() == 1 && !storage.buffer->borrowed());
  if (storage.offset == 0 && (is_own || !is_written)) return storage;
  return runtime::duplicate(storage, bytes);
}

void queue_pending(std::span<const RawKernel::Argument> arguments) {
  graph::Nodes nodes;
  for (const RawKernel::Argument& argument : arguments) nodes.push_back(argument.value().node());
  runtime::enqueue(nodes);
}

}  // namespace

void RawKernel::State::check(std::size_t position, const Argument& argument) const {
  const KernelParameter& parameter = parameters[position];
  const Array& value = argument.value();
  if (!takes(parameter, value)) {
    const std::string wanted = parameter.dtype ? concat(*parameter.dtype, ' ') : "";
    const bool is_number = value.weak() || (value.ndim() == 0 && !parameter.is_pointer);
    fail(ErrorKind::Type, title, ": argument ", position, " is `", parameter.text,
         "`, which takes ", wanted, parameter.is_pointer ? "arrays" : "numbers", ", and got a ",
         is_number ? concat("number of type ", value.dtype()) : concat(value.type(), " array"),
         ". Convert it, or change the kernel");
  }
  if (parameter.is_written && argument.target() == nullptr) {
    fail(ErrorKind::Value, title, ": argument ", position, " cannot be updated, and `",
         parameter.text, "` may write to it. Pass a copy, or declare the elements const");
  }
  if (parameter.is_pointer && value.node()->is_placed && value.device() != device) {
    fail(ErrorKind::Device, title, ": the kernel is on the device ", to_string(device),
         " and argument ", position, " on ", to_string(value.device()), ". Move it with to_device");
  }
}

device::LaunchShape RawKernel::State::shape_of(const Launch& launch) const {
  constexpr std::int64_t kLongestGrid = (std::int64_t{1} << 31) - 1;
  const auto is_within = [](const Dims& lengths, std::int64_t most) {
    return !lengths.empty() && lengths.size() <= 3 &&
           std::ranges::all_of(lengths, [&](auto length) { return length >= 1 && length <= most; });
  };
  if (!is_within(launch.grid, kLongestGrid)) {
    fail(ErrorKind::Value, title, ": the grid ", launch.grid,
         " must be one to three numbers from 1 to ", kLongestGrid);
  }
  const int most_threads = kernel->max_block_threads();
  if (!is_within(launch.block, most_threads) || Type{.shape = launch.block}.size() > most_threads) {
    fail(ErrorKind::Value, title, ": the block ", launch.block,
         " must be one to three positive numbers, with at most ", most_threads, " threads in all");
  }
  if (launch.shared_bytes != 0 && device.platform() != Platform::Cuda) {
    fail(ErrorKind::Value, title, ": shared_bytes is for CUDA. Declare local memory in the kernel");
  }
  device::LaunchShape shape{.dynamic_shared_bytes = launch.shared_bytes};
  std::ranges::copy(launch.grid, shape.grid.begin());
  std::ranges::copy(launch.block, shape.block.begin());
  return shape;
}

RawKernel::RawKernel(std::string_view source, std::string_view name, Device device,
                     bool fast_math) {
  if (device.is_cpu()) {
    fail(ErrorKind::Device, "RawKernel: the device cpu runs neither CUDA C nor OpenCL C. Use ",
         "'gpu', or a name such as 'cuda:0' or 'opencl:0'");
  }
  const runtime::BlockingScope blocking;
  device::Driver& driver = runtime::driver_of(device);
  ops::KernelSignature signature = signature_of(driver, source, name);
  const std::string binary = runtime::cached_binary(
      {driver.info().toolchain, fast_math ? "raw, fast" : "raw", signature.source},
      [&] { return driver.compile(signature.source, fast_math); });
  State state{.device = device,
              .title = concat("RawKernel ", name),
              .parameters = std::move(signature.parameters),
              .module = driver.load(binary)};
  state.kernel = &state.module->kernel(signature.symbol);
  state_ = std::make_shared<const State>(std::move(state));
}

Device RawKernel::device() const { return state_->device; }

bool RawKernel::updates(std::size_t position) const {
  return position < state_->parameters.size() && state_->parameters[position].is_written;
}

void RawKernel::operator()(std::span<const Argument> arguments, const Launch& launch) const {
  const auto& [device, title, parameters, module, kernel] = *state_;
  if (graph::Trace::current() != nullptr) {
    fail(ErrorKind::Tracer, title, ": cannot be launched inside jit, grad, vmap or a traced loop. ",
         "Launch it outside, and pass its arrays in");
  }
  if (arguments.size() != parameters.size()) {
    fail(ErrorKind::Type, title, ": takes ", parameters.size(), " arguments (",
         join(parameters, ", ", [](const auto& each) { return each.text; }), "), and got ",
         arguments.size());
  }
  for (std::size_t i = 0; i < arguments.size(); ++i) state_->check(i, arguments[i]);
  const device::LaunchShape shape = state_->shape_of(launch);
  queue_pending(arguments);

  // An array that is passed twice is one buffer, so those that are written come first.
  std::vector<Storage> buffers(arguments.size());
  for (const bool is_written : {true, false}) {
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      if (!parameters[i].is_pointer || updates(i) != is_written || buffers[i].buffer) continue;
      buffers[i] = buffer_for(arguments[i].value().node(), device, is_written);
      for (std::size_t other = 0; is_written && other < arguments.size(); ++other) {
        if (arguments[other].target() == arguments[i].target()) buffers[other] = buffers[i];
      }
    }
  }
  const std::shared_ptr<device::Queue> queue = device::current_queue(runtime::driver_of(device));
  std::vector<device::KernelArgument> passed;
  passed.reserve(arguments.size());
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    passed.push_back(
        parameters[i].is_pointer
            ? device::KernelArgument{.memory = &buffers[i].buffer->allocation()->use_on(queue)}
            : by_value(title, arguments[i].value(), *parameters[i].dtype));
  }
  queue->launch(*kernel, shape, passed);
  ++counters.launches;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (!updates(i)) continue;
    Array& target = *arguments[i].target();
    target = Array(runtime::placed_storage(target.type(), std::move(buffers[i])));
  }
}

}  // namespace frit
