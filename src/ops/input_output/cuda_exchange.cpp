#include "frit/cuda_exchange.h"

#include "backends/cuda/foreign.h"
#include "base/fail.h"
#include "base/shape_math.h"
#include "device/allocation.h"
#include "frit/creation.h"
#include "frit/elementwise.h"
#include "frit/manipulation.h"
#include "frit/strided.h"
#include "runtime/devices/devices.h"
#include "runtime/devices/transfer.h"
#include "runtime/lazy/evaluate.h"

namespace frit {
namespace {

device::Driver& cuda_driver(const char* operation, Device device) {
  if (device.platform() != Platform::Cuda)
    fail(ErrorKind::Device, operation, ": needs a CUDA device, not ", to_string(device));
  return runtime::driver_of(device);
}

// In elements. An axis of length 1 gets the row-major stride, as its own means nothing.
Dims element_strides(const Type& type, const std::optional<Dims>& byte_strides) {
  Dims strides = row_major_strides(type.shape);
  if (!byte_strides) return strides;
  if (byte_strides->size() != strides.size()) {
    fail(ErrorKind::Value, "borrow_cuda: strides ", *byte_strides, " do not match shape ",
         type.shape);
  }
  for (int axis = 0; axis < type.rank(); ++axis) {
    if (type.shape[axis] == 1) continue;
    if ((*byte_strides)[axis] % item_size(type.dtype) != 0) {
      fail(ErrorKind::Value, "borrow_cuda: strides ", *byte_strides, " are not aligned for ",
           type.dtype, ". Make the array contiguous first");
    }
    strides[axis] = (*byte_strides)[axis] / item_size(type.dtype);
  }
  return strides;
}

Array borrow_dense(std::uintptr_t address, const Type& type, std::shared_ptr<void> owner,
                   std::optional<CudaStream> writer) {
  device::Driver& driver = runtime::driver_of({Platform::Cuda, cuda::device_holding(address)});
  Storage storage = cuda::borrow_memory(driver, address, type.bytes(), std::move(owner));
  const std::shared_ptr<device::Queue> queue = device::current_queue(driver);
  if (writer) cuda::order_streams(driver, *writer, queue->handle());
  // frit's other streams will wait for this one, and so for the writer.
  storage.buffer->allocation()->use_on(queue);
  return Array(runtime::placed_storage(type, std::move(storage)));
}

// Nobody says which streams the borrower reads on, and the pool must not reuse the memory early.
struct Loan {
  explicit Loan(Storage lent) : storage(std::move(lent)) {}
  ~Loan() { cuda::follow_all_streams(*storage.buffer->allocation()); }
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;

  Storage storage;
};

}  // namespace

CudaStream cuda_stream(Device device) {
  return device::current_queue(cuda_driver("cuda_stream", device))->handle();
}

Array borrow_cuda(const void* data, const Type& type, const std::optional<Dims>& byte_strides,
                  std::shared_ptr<void> owner, std::optional<CudaStream> writer) {
  check_representable(type);
  const Dims strides = element_strides(type, byte_strides);
  const auto address = reinterpret_cast<std::uintptr_t>(data);
  if (type.size() == 0) {
    const Device device(Platform::Cuda, address == 0 ? 0 : cuda::device_holding(address));
    return zeros(type.shape, type.dtype).to_device(device);
  }
  if (address % item_size(real_dtype(type.dtype)) != 0)
    fail(ErrorKind::Value, "borrow_cuda: the memory is not aligned for ", type.dtype);
  if (strides == row_major_strides(type.shape))
    return borrow_dense(address, type, std::move(owner), writer);
  if (is_complex(type.dtype)) {
    const Type of_parts = {real_dtype(type.dtype), concatenated(type.shape, {2})};
    Dims distances = strides;
    for (std::int64_t& distance : distances) distance *= item_size(type.dtype);
    distances.push_back(item_size(of_parts.dtype));
    const std::vector<Array> parts =
        unstack(borrow_cuda(data, of_parts, distances, std::move(owner), writer), -1);
    return make_complex(parts[0], parts[1]);
  }

  std::int64_t before = 0;
  std::int64_t after = 0;
  for (int axis = 0; axis < type.rank(); ++axis)
    (strides[axis] < 0 ? before : after) += std::abs(strides[axis]) * (type.shape[axis] - 1);
  const Array span = borrow_dense(address - (before * item_size(type.dtype)),
                                  {type.dtype, {before + 1 + after}}, std::move(owner), writer);
  return as_strided(span, type.shape, strides, before);
}

std::shared_ptr<const void> lend_cuda(const Array& x, std::optional<CudaStream> reader, bool copy) {
  device::Driver& driver = cuda_driver("lend_cuda", x.device());
  if (is_complex(x.dtype()))
    return lend_cuda(stack({real(x), imag(x)}, -1).to_device(x.device()), reader);
  Storage storage = runtime::read_on_device(x.node());
  if (copy) storage = runtime::duplicate(storage, x.type().bytes());
  const std::shared_ptr<device::Queue> queue = device::current_queue(driver);
  const std::uintptr_t address =
      storage.buffer->allocation()->use_on(queue).handle() + storage.offset;
  if (reader) {
    cuda::order_streams(driver, queue->handle(), *reader);
  } else {
    runtime::wait_for(storage);
  }
  return {std::make_shared<Loan>(std::move(storage)), reinterpret_cast<const void*>(address)};
}

}  // namespace frit
