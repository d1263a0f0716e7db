// What frit/_cuda.py builds the exchange protocols from.

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "backends/cuda/library_search.h"
#include "base/fail.h"
#include "binding.h"
#include "exchange.h"
#include "export.h"
#include "frit/cuda_exchange.h"
#include "runtime/devices/transfer.h"

namespace frit::python {
namespace {

using Tensor = nb::ndarray<nb::ro>;

template <class Held>
nb::capsule holding(Held held) {
  return {new Held(std::move(held)), [](void* kept) noexcept { delete static_cast<Held*>(kept); }};
}

// The first element's address, the strides, whether it is a copy, and an object with __dlpack__
// that keeps the elements there.
Anything lend(Handle& array, const Exported& exported, std::optional<std::int64_t> reader) {
  const Array memory(runtime::placed_storage({DType::UInt8, {exported.bytes}}, exported.storage));
  const std::shared_ptr<const void> elements = lend_cuda(memory, reader);
  const std::uintptr_t address =
      reinterpret_cast<std::uintptr_t>(elements.get()) + exported.layout.offset;
  const Type& type = array.type();
  const SmallVector<std::size_t, 4> shape(type.shape.begin(), type.shape.end());
  Dims steps = exported.layout.strides;
  for (std::int64_t& step : steps) step /= item_size(type.dtype);
  const nb::object exporter =
      nb::ndarray<nb::array_api>(reinterpret_cast<void*>(address), shape.size(), shape.data(),
                                 holding(elements), steps.data(), dlpack_dtype(type.dtype),
                                 nb::device::cuda::value, memory.device().index())
          .cast();
  return nb::make_tuple(address, exported.layout.strides, exported.is_copy, exporter);
}

ArrayObject borrow_address(std::uintptr_t address, const Shape& shape, DType dtype,
                           const std::optional<Dims>& byte_strides, nb::handle owner,
                           std::optional<std::int64_t> writer, bool is_writable) {
  return wrap_borrowed(dtype, is_writable, [&](DType stored) {
    return borrow_cuda(reinterpret_cast<const void*>(address), {stored, shape}, byte_strides,
                       keep_alive(owner), writer);
  });
}

DType dtype_of(const Tensor& tensor) {
  for (int code = 0; code < kDTypeCountInAll; ++code) {
    const auto dtype = static_cast<DType>(code);
    if (dlpack_dtype(dtype) == tensor.dtype()) return dtype;
  }
  fail(ErrorKind::Type, "from_dlpack: frit has no dtype for these ", int{tensor.dtype().bits},
       "-bit elements. Convert the array to float32 first");
}

// The producer has already made frit's stream wait.
ArrayObject borrow_capsule(nb::handle capsule) {
  // Before version 1, a capsule cannot say that it may be written.
  const std::uint64_t* flags = dlpack_flags(capsule);
  const bool is_writable = flags != nullptr && (*flags & kDLPackReadOnly) == 0;
  Tensor tensor;
  if (!nb::try_cast(capsule, tensor, /*convert=*/false))
    throw nb::buffer_error("from_dlpack: __dlpack__ did not give an unused DLPack capsule");
  const DType dtype = dtype_of(tensor);
  const Shape shape(tensor.shape_ptr(), tensor.shape_ptr() + tensor.ndim());
  Dims strides(tensor.stride_ptr(), tensor.stride_ptr() + tensor.ndim());
  for (std::int64_t& stride : strides) stride *= item_size(dtype);
  return borrow_address(reinterpret_cast<std::uintptr_t>(tensor.data()), shape, dtype, strides,
                        holding(tensor), std::nullopt, is_writable);
}

}  // namespace

void bind_cuda(nb::module_& module) {
  module.def("_set_cuda_wheel_folders", cuda::set_wheel_folders);
  module.def("_cuda_stream", cuda_stream);
  module.def(
      "_lend_cuda",
      [](Handle& array, std::int64_t reader, const Anything& copy) {
        return lend(array, export_to_dlpack(array, copy), reader);
      },
      "x"_a, "reader"_a, "copy"_a.none());
  module.def("_show_cuda",
             [](Handle& array) { return lend(array, export_for_good(array), std::nullopt); });
  module.def("_borrow_cuda_address", borrow_address, "address"_a, "shape"_a, "dtype"_a,
             "strides"_a.none(), "owner"_a, "writer"_a.none(), "is_writable"_a);
  module.def("_borrow_cuda_capsule", borrow_capsule);
  array_class().def_prop_ro("_is_borrowed", &Handle::is_borrowed);
  array_class().def_prop_ro(
      "__cuda_array_interface__",
      [](Handle& self) -> Anything {
        return python_helper("_cuda", "interface_of")(self.object());
      },
      "Only on a CUDA device: where the elements are, for CuPy and Numba.");
}

}  // namespace frit::python
