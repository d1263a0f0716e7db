#pragma once

#include <nanobind/ndarray.h>

#include <optional>

#include "base/buffer.h"
#include "handle.h"
#include "layout.h"

/// Elements on their way from and to other libraries.
namespace frit::python {

/// A copy of whatever `numpy.asarray(object, dtype)` gives.
Array copy_from_host(nb::handle object, std::optional<DType> dtype);

/// An array that shares the object's memory, if that is row-major and aligned, or else an invalid
/// object. It is read-only if the memory is.
nb::object share_host_memory(nb::handle object);

/// The same for an object with `__cuda_array_interface__`, but what cannot be shared is copied.
nb::object share_gpu_memory(nb::handle object);

/// The array for memory that `borrow` takes in as a given dtype.
nb::object wrap_borrowed(DType dtype, bool is_writable, FunctionRef<Array(DType)> borrow);

/// The elements of an object with `__cuda_array_interface__`, in its memory if that can be shared.
std::optional<Array> borrow_from_gpu(nb::handle object);

/// A reference to the object that any thread may drop.
std::shared_ptr<void> keep_alive(nb::handle object);

nb::dlpack::dtype dlpack_dtype(DType dtype);

/// A read-only NumPy array in host memory, which it keeps alive.
nb::object to_numpy(Storage storage, const Type& type, const Layout& layout);

/// The same, in memory that other arrays may share. Users get what export.h gives them instead.
nb::object to_numpy(const Array& array);

/// The flags of a DLPack capsule that has not been used, or null before version 1.
std::uint64_t* dlpack_flags(nb::handle capsule);
inline constexpr std::uint64_t kDLPackReadOnly = 1;
inline constexpr std::uint64_t kDLPackIsCopied = 2;

}  // namespace frit::python
