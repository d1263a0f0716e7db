#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "frit/array.h"

/// Sharing GPU memory with other CUDA code in the process. frit works in each device's primary
/// context, as the CUDA runtime does.
namespace frit {

/// A `cudaStream_t` as a number. 0 and 1 are the legacy default stream, and 2 the per-thread one.
using CudaStream = std::uintptr_t;

/// The stream that this thread's work for a CUDA device goes to.
CudaStream cuda_stream(Device device);

/// An array on the CUDA device that holds `data`. It shares the memory if that is row-major, and
/// copies it otherwise; no strides mean row-major. frit's work waits for what `writer`
/// holds now. `owner` is released when that work has finished and the array is gone.
Array borrow_cuda(const void* data, const Type& type, const std::optional<Dims>& byte_strides = {},
                  std::shared_ptr<void> owner = {}, std::optional<CudaStream> writer = {});

/// The row-major elements of an array on a CUDA device, which stay as they are while the pointer is
/// held. Later work on `reader` waits until they are ready; without one, this call waits. Only a
/// `copy` may be written to. Dropping the pointer waits for the device, which may still be reading.
std::shared_ptr<const void> lend_cuda(const Array& x, std::optional<CudaStream> reader = {},
                                      bool copy = false);

}  // namespace frit
