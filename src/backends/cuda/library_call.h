#pragma once

#include <vector>

#include "backends/cuda/libraries.h"
#include "backends/cuda/matrix_kernels.h"
#include "backends/cuda/stream.h"
#include "base/buffer.h"
#include "device/matrix_views.h"

namespace frit::cuda {

using device::Address;
using device::DeviceView;

/// Null for an address with no memory.
inline Data data(Address address, std::int64_t bytes_further = 0) {
  if (address.memory == nullptr) return nullptr;
  return reinterpret_cast<Data>(pointer(address) + bytes_further);
}

/// Matrix number `member` of a batch that is evenly spaced.
inline Data data(const DeviceView& view, std::int64_t member = 0) {
  return data(view.address, member * batch_stride(view).value_or(0) * item_size(view.type.dtype));
}

/// Entry number `index` of an array of int, such as LAPACK's pivots and `info`.
inline Data integer_at(Address integers, std::int64_t index) {
  return data(integers, index * std::int64_t{sizeof(int)});
}

MatrixLayout layout_of(const DeviceView& view);

/// A product's operands may be the bits of halves: see passes/halves_to_bits.h.
inline bool holds_halves(const DeviceView& view) { return !is_float(view.type.dtype); }
inline bool holds_bfloat16(const DeviceView& view) { return view.type.dtype == DType::Int16; }
/// The bits after the point in such a half, or 0 for other elements.
int fraction_bits(const DeviceView& view);

/// The means to carry out one Library operation on a stream. Only `has_failures` waits for the
/// device.
class LibraryCall {
 public:
  LibraryCall(Stream& stream, DType dtype);

  Stream& stream() const { return stream_; }

  /// Calls a function with the stream's handle before the arguments, and raises if it fails.
  template <class Member, class... Arguments>
  void cublas(Member CublasApi::* member, Arguments... arguments) {
    const auto& function = libraries_.cublas(dtype_).*member;
    check_cublas(function.symbol(), function(cublas_handle(), arguments...));
  }
  template <class Member, class... Arguments>
  void cusolver(Member CusolverApi::* member, Arguments... arguments) {
    const auto& function = libraries_.cusolver(dtype_).*member;
    check_cusolver(function.symbol(), function(cusolver_handle(), arguments...));
  }
  /// Its plan is among the arguments.
  template <class Member, class... Arguments>
  void cufft(Member CufftApi::* member, Arguments... arguments) {
    const auto& function = libraries_.cufft().*member;
    check_cufft(function.symbol(), function(arguments...));
  }
  /// One of cuSOLVER's objects of settings.
  std::shared_ptr<void> settings(Function<Status(Handle*)> CusolverApi::* create,
                                 Function<Status(Handle)> CusolverApi::* destroy);
  /// Numbers on the host, in the call's precision.
  const void* one() const;
  static const void* zero();

  /// Launches one of matrix_kernels.h with about this many threads. The arguments must have the
  /// sizes of its parameters.
  template <class... Arguments>
  void launch(const std::string& kernel, std::int64_t threads, Arguments... arguments) {
    std::array<void*, sizeof...(Arguments)> parameters = {&arguments...};
    launch_with(kernel, threads, parameters.data());
  }

  /// Memory from the pool, until the call ends.
  Address scratch(std::int64_t bytes);
  Address integers(std::int64_t count) { return scratch(count * std::int64_t{sizeof(int)}); }
  Data workspace(int elements) { return data(scratch(std::int64_t{elements} * item_size(dtype_))); }
  /// Dense column-major matrices, with the batch of `like`.
  DeviceView column_major(const DeviceView& like, std::int64_t rows, std::int64_t columns);
  DeviceView row_major(const DeviceView& like, std::int64_t rows, std::int64_t columns);
  /// A pointer to each member of a batch, as the batched functions take it.
  Address list_members(const DeviceView& view);

  /// Copies a part of each matrix into dense ones, with 0 outside the part. With a `status`, the
  /// members that have failed get `filler` throughout.
  void copy(const DeviceView& target, const DeviceView& source, Part part = Part::Whole,
            Address status = {}, double filler = 0);
  /// A column-major copy for a library to overwrite. Members that have failed are 0.
  DeviceView copy_in(const DeviceView& source, Part part = Part::Whole, Address status = {});
  /// Writes a row-major result. Members that have failed are NaN.
  void copy_out(Address result, const DeviceView& source, Part part = Part::Whole,
                Address status = {});

  /// These set a routine's status: see graph/routine.h.
  void clear_status(Address status, std::int64_t members);
  void fail_on_flaw(Address status, const DeviceView& view, Part part, Flaw flaw);
  /// `info` has an int for each member, or with a stride of 0 one for all.
  void fail_on_info(Address status, std::int64_t members, Address info, std::int64_t stride = 1);

  /// Whether any member's `info` is not 0.
  bool has_failures(Address info, std::int64_t members);

  /// `product` holds x @ y. Corrects it where a zero of the tangent met an infinity or a NaN.
  void skip_zero_tangents(Address product, const DeviceView& x, const DeviceView& y,
                          graph::TangentSide side);

  void fill_with_zeros(Address target, std::int64_t bytes);

 private:
  Handle cublas_handle();
  Handle cusolver_handle();
  void check_cublas(const std::string& symbol, Status status);
  void check_cusolver(const std::string& symbol, Status status);
  void check_cufft(const std::string& symbol, Status status);
  [[noreturn]] void report_failure(const std::string& symbol, std::string_view status,
                                   bool is_out_of_memory);
  void launch_with(const std::string& kernel, std::int64_t threads, void** parameters);

  Stream& stream_;
  DType dtype_;
  Libraries& libraries_;
  std::vector<Storage> scratch_;
  std::scoped_lock<std::mutex> lock_;
  ContextScope scope_;
};

}  // namespace frit::cuda
