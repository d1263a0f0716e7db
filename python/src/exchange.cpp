#include "exchange.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <string_view>

#include "base/fail.h"
#include "binding.h"
#include "frit/creation.h"
#include "frit/elementwise.h"
#include "graph/build.h"
#include "ops/manipulation/strided_copy.h"
#include "recipe.h"
#include "runtime/lazy/evaluate.h"
#include "stable_abi.h"

namespace frit::python {
namespace {

// An object's elements, through Python's buffer protocol.
class HostBuffer {
 public:
  explicit HostBuffer(nb::handle object) {
    is_open_ = PyObject_GetBuffer(object.ptr(), &buffer_, PyBUF_RECORDS_RO) == 0;
    if (!is_open_) PyErr_Clear();
  }
  ~HostBuffer() {
    if (is_open_) PyBuffer_Release(&buffer_);
  }
  HostBuffer(const HostBuffer&) = delete;
  HostBuffer& operator=(const HostBuffer&) = delete;

  // Has no value if frit cannot read the elements as they are.
  std::optional<Type> type() const {
    if (!is_open_) return std::nullopt;
    std::string_view format = buffer_.format;
    if (format.starts_with('=')) format.remove_prefix(1);
    const Shape shape(buffer_.shape, buffer_.shape + buffer_.ndim);
    if (format == "Zf") return Type{DType::Complex64, shape};
    if (format == "Zd") return Type{DType::Complex128, shape};
    if (format.size() != 1) return std::nullopt;
    const int bytes = static_cast<int>(buffer_.itemsize);
    const auto is_among = [&](std::string_view codes) {
      return codes.find(format) != std::string_view::npos;
    };
    if (is_among("e")) return Type{DType::Float16, shape};
    if (is_among("fd")) return Type{bytes == 4 ? DType::Float32 : DType::Float64, shape};
    if (is_among("bhilqBHILQ")) return Type{integer_dtype(bytes, is_among("bhilq")), shape};
    if (is_among("?")) return Type{DType::Bool, shape};
    return std::nullopt;
  }
  const void* data() const { return buffer_.buf; }
  Dims byte_strides() const { return {buffer_.strides, buffer_.strides + buffer_.ndim}; }
  bool is_writable() const { return buffer_.readonly == 0; }
  bool can_be_shared() const {
    return PyBuffer_IsContiguous(&buffer_, 'C') != 0 &&
           reinterpret_cast<std::uintptr_t>(buffer_.buf) % item_size(real_dtype(type()->dtype)) ==
               0;
  }

 private:
  Py_buffer buffer_ = {};
  bool is_open_;
};

Array copy_scalar(const void* data, DType dtype) {
  Bits bits = 0;
  std::memcpy(&bits, data, item_size(dtype));
  return Array(graph::literal(dtype, dtype == DType::Bool ? Bits{bits != 0} : bits));
}

Array copy_buffer(const HostBuffer& buffer, const Type& type) {
  if (type.rank() > 0) return copy_from(buffer.data(), type, buffer.byte_strides());
  if (is_complex(type.dtype)) {
    const auto* parts = static_cast<const std::byte*>(buffer.data());
    const DType part = real_dtype(type.dtype);
    return make_complex(copy_scalar(parts, part), copy_scalar(parts + item_size(part), part));
  }
  return copy_scalar(buffer.data(), type.dtype);
}

int release_object(void* object) {
  Py_DECREF(static_cast<PyObject*>(object));
  return 0;
}

}  // namespace

// frit may drop a buffer on any thread and under its own locks, where waiting for the interpreter's
// lock could deadlock. So a thread that lacks it leaves the release to the interpreter; if that
// has ended, or its queue is full, the object stays alive.
std::shared_ptr<void> keep_alive(nb::handle object) {
  return {object.inc_ref().ptr(), [](void* kept) {
            if (Py_IsInitialized() == 0) return;
            if (holds_interpreter_lock()) {
              release_object(kept);
            } else {
              Py_AddPendingCall(release_object, kept);
            }
          }};
}

nb::dlpack::dtype dlpack_dtype(DType dtype) {
  using nb::dlpack::dtype_code;
  dtype_code code = dtype_code::Bool;
  if (is_float(dtype)) code = dtype_code::Float;
  if (dtype == DType::BFloat16) code = dtype_code::Bfloat;
  if (is_complex(dtype)) code = dtype_code::Complex;
  if (is_signed(dtype)) code = dtype_code::Int;
  if (is_unsigned(dtype)) code = dtype_code::UInt;
  return {static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(8 * item_size(dtype)), 1};
}

Array copy_from_host(nb::handle object, std::optional<DType> dtype) {
  if (is_numpy_value(object)) {
    const HostBuffer buffer(object);
    // A NumPy scalar of a type that has no format, such as a date, shows its raw bytes.
    const auto type = buffer.type();
    if (type && type->rank() == nb::cast<int>(object.attr("ndim"))) {
      return asarray(copy_buffer(buffer, *type), dtype);
    }
  }
  const nb::object loose = numpy().attr("asarray")(object, dtype);
  if (const HostBuffer buffer(loose); const auto type = buffer.type())
    return copy_buffer(buffer, *type);
  const DType known = to_dtype(loose.attr("dtype").attr("newbyteorder")("="));
  // The buffer protocol has no format for it.
  if (known == DType::BFloat16)
    return bitcast(copy_from_host(loose.attr("view")("uint16"), std::nullopt), known);
  const HostBuffer buffer(numpy().attr("asarray")(loose, known));
  const auto type = buffer.type();
  if (!type) fail(ErrorKind::Type, "asarray: cannot read the elements of a ", class_name(object));
  return copy_buffer(buffer, *type);
}

// Other libraries take any byte but 0 for true, so frit reads theirs through a view.
nb::object wrap_borrowed(DType dtype, bool is_writable, FunctionRef<Array(DType)> borrow) {
  nb::object array = wrap_shared(borrow(dtype == DType::Bool ? DType::UInt8 : dtype));
  Handle& root = *as_handle(array);
  if (!is_writable) root.freeze();
  return dtype == DType::Bool ? root.view_like(Recipe::view_as(root.type(), dtype)) : array;
}

nb::object share_host_memory(nb::handle object) {
  // A memoryview also keeps the object from being resized.
  const nb::object memory = nb::steal(PyMemoryView_FromObject(object.ptr()));
  if (!memory.is_valid()) {
    PyErr_Clear();
    return {};
  }
  const HostBuffer buffer(memory);
  const auto type = buffer.type();
  if (!type || !buffer.can_be_shared()) return {};
  return wrap_borrowed(type->dtype, buffer.is_writable(), [&](DType dtype) {
    return borrow(buffer.data(), {dtype, type->shape}, keep_alive(memory)).to_device(Device());
  });
}

nb::object share_gpu_memory(nb::handle object) {
  if (is_numpy_value(object) || PyList_Check(object.ptr()) || PyTuple_Check(object.ptr()))
    return {};
  const nb::object interface = nb::getattr(object, "__cuda_array_interface__", nb::none());
  if (interface.is_none()) return {};
  return python_helper("_cuda", "from_interface")(object, interface);
}

std::optional<Array> borrow_from_gpu(nb::handle object) {
  const nb::object array = share_gpu_memory(object);
  return array.is_valid() ? std::optional(to_array(array)) : std::nullopt;
}

std::uint64_t* dlpack_flags(nb::handle capsule) {
  struct VersionedTensor {
    std::array<std::uint32_t, 2> version;
    void* context;
    void (*deleter)(void*);
    std::uint64_t flags;
  };
  constexpr const char* kName = "dltensor_versioned";
  if (PyCapsule_IsValid(capsule.ptr(), kName) == 0) return nullptr;
  return &static_cast<VersionedTensor*>(PyCapsule_GetPointer(capsule.ptr(), kName))->flags;
}

nb::object to_numpy(const Array& array) {
  return to_numpy(runtime::read(array.node()), array.type(),
                  {.strides = ops::row_major_byte_strides(array.type())});
}

nb::object to_numpy(Storage storage, const Type& type, const Layout& layout) {
  const std::byte* data = storage.data() + layout.offset;
  const nb::capsule owner(new Storage(std::move(storage)),
                          [](void* kept) noexcept { delete static_cast<Storage*>(kept); });
  const SmallVector<std::size_t, 4> shape(type.shape.begin(), type.shape.end());
  Dims strides = layout.strides;
  for (std::int64_t& stride : strides) stride /= item_size(type.dtype);
  nb::object result =
      nb::ndarray<nb::numpy, nb::ro>(data, shape.size(), shape.data(), owner, strides.data(),
                                     dlpack_dtype(is_half(type.dtype) ? DType::UInt16 : type.dtype))
          .cast();
  // nanobind exports these as C's long long, whose scalars NumPy does not take for its int64.
  const bool is_long = type.dtype == DType::Int64 || type.dtype == DType::UInt64;
  return is_long || is_half(type.dtype) ? result.attr("view")(numpy_dtype(type.dtype)) : result;
}

}  // namespace frit::python
