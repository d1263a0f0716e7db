#include "backends/cuda/library_call.h"

#include <algorithm>
#include <limits>

#include "base/fail.h"
#include "base/shape_math.h"
#include "device/allocation.h"

namespace frit::cuda {
namespace {

// Enough to fill the device. Beyond that, each thread takes several elements.
constexpr std::int64_t kBlocksPerProcessor = 32;

Part opposite(Part part) {
  if (part == Part::Whole) return part;
  return part == Part::Lower ? Part::Upper : Part::Lower;
}

// The libraries destroy a handle in the context that is current.
std::shared_ptr<void> owned(Handle handle, const Function<Status(Handle)>& destroy,
                            const Context& context) {
  return {handle, [&destroy, &context](Handle kept) {
            release(context, [&](const ContextScope&) { static_cast<void>(destroy(kept)); });
          }};
}

// A handle takes device memory, which the pool may be holding idle.
Status create_handle(const Function<Status(Handle*)>& create, Handle& handle) {
  if (create(&handle) == kSuccess) return kSuccess;
  device::clear_device_pools();
  return create(&handle);
}

}  // namespace

MatrixLayout layout_of(const DeviceView& view) {
  MatrixLayout layout{.elements = view.type.size(), .rank = view.type.rank()};
  std::ranges::copy(view.type.shape, layout.lengths.begin());
  std::ranges::copy(view.strides, layout.strides.begin());
  return layout;
}

int fraction_bits(const DeviceView& view) {
  if (!holds_halves(view)) return 0;
  return holds_bfloat16(view) ? 7 : 10;
}

LibraryCall::LibraryCall(Stream& stream, DType dtype)
    : stream_(stream),
      dtype_(dtype),
      libraries_(stream.driver().libraries()),
      lock_(stream.library_handles().mutex),
      scope_(stream.driver().context()) {}

Handle LibraryCall::cublas_handle() {
  std::shared_ptr<void>& kept = stream_.library_handles().cublas;
  if (kept) return kept.get();
  const CublasApi& api = libraries_.cublas(dtype_);
  Handle handle = nullptr;
  check_cublas(api.create.symbol(), create_handle(api.create, handle));
  auto fresh = owned(handle, api.destroy, stream_.driver().context());
  check_cublas(api.set_stream.symbol(), api.set_stream(handle, stream_.native()));
  check_cublas(api.set_math_mode.symbol(), api.set_math_mode(handle, kFullPrecision));
  kept = std::move(fresh);
  return handle;
}

Handle LibraryCall::cusolver_handle() {
  std::shared_ptr<void>& kept = stream_.library_handles().cusolver;
  if (kept) return kept.get();
  const CusolverApi& api = libraries_.cusolver(dtype_);
  Handle handle = nullptr;
  check_cusolver(api.create.symbol(), create_handle(api.create, handle));
  auto fresh = owned(handle, api.destroy, stream_.driver().context());
  check_cusolver(api.set_stream.symbol(), api.set_stream(handle, stream_.native()));
  kept = std::move(fresh);
  return handle;
}

void LibraryCall::check_cublas(const std::string& symbol, Status status) {
  if (status == kSuccess) return;
  report_failure(symbol, libraries_.cublas(dtype_).error_name(status), status == kBlasOutOfMemory);
}

void LibraryCall::check_cusolver(const std::string& symbol, Status status) {
  if (status == kSuccess) return;
  report_failure(symbol, concat("cusolverStatus_t ", status), status == kSolverOutOfMemory);
}

void LibraryCall::check_cufft(const std::string& symbol, Status status) {
  if (status == kSuccess) return;
  report_failure(symbol, concat("cufftResult ", status), status == kFourierOutOfMemory);
}

void LibraryCall::report_failure(const std::string& symbol, std::string_view status,
                                 bool is_out_of_memory) {
  const std::string& device = stream_.driver().context().name();
  if (is_out_of_memory) report(device, symbol, kOutOfMemory);
  // The libraries have no status for an earlier kernel's fault, but the driver has.
  stream_.synchronize();
  fail(ErrorKind::Device, device, ": ", symbol, " failed with ", status,
       ". The device may be full, or the library too new for NVIDIA's driver");
}

std::shared_ptr<void> LibraryCall::settings(Function<Status(Handle*)> CusolverApi::* create,
                                            Function<Status(Handle)> CusolverApi::* destroy) {
  const CusolverApi& api = libraries_.cusolver(dtype_);
  Handle created = nullptr;
  check_cusolver((api.*create).symbol(), (api.*create)(&created));
  return owned(created, api.*destroy, stream_.driver().context());
}

const void* LibraryCall::one() const {
  static constexpr float kFloat32 = 1;
  static constexpr double kFloat64 = 1;
  if (dtype_ == DType::Float32) return &kFloat32;
  return &kFloat64;
}

const void* LibraryCall::zero() {
  static constexpr Bits kZero = 0;
  return &kZero;
}

void LibraryCall::launch_with(const std::string& kernel, std::int64_t threads, void** parameters) {
  const std::int64_t blocks = std::min(divide_rounding_up(threads, kMatrixKernelThreads),
                                       kBlocksPerProcessor * stream_.driver().info().compute_units);
  libraries_.kernel(dtype_, kernel)
      .launch(stream_.native(), {.grid = {blocks, 1, 1}, .block = {kMatrixKernelThreads, 1, 1}},
              parameters);
}

Address LibraryCall::scratch(std::int64_t bytes) {
  const Storage& stored = scratch_.emplace_back(device::allocate_on(stream_.driver(), bytes));
  return {.memory = &stored.buffer->allocation()->use_on(stream_.shared_from_this())};
}

DeviceView LibraryCall::column_major(const DeviceView& like, std::int64_t rows,
                                     std::int64_t columns) {
  return transposed(row_major(like, columns, rows));
}

DeviceView LibraryCall::row_major(const DeviceView& like, std::int64_t rows, std::int64_t columns) {
  return dense_like(like, scratch(corner(like, rows, columns).type.bytes()), rows, columns);
}

Address LibraryCall::list_members(const DeviceView& view) {
  const std::int64_t members = batch_size(view);
  const Address list = scratch(members * std::int64_t{sizeof(Data)});
  launch("list_members", members, data(list), members, data(view), *batch_stride(view));
  return list;
}

void LibraryCall::copy(const DeviceView& target, const DeviceView& source, Part part,
                       Address status, double filler) {
  if (!blas_layout(target)->is_in_rows)
    return copy(transposed(target), transposed(source), opposite(part), status, filler);
  launch("copy", source.type.size(), data(target), *batch_stride(target), data(source.address),
         layout_of(source), part, data(status), filler);
}

DeviceView LibraryCall::copy_in(const DeviceView& source, Part part, Address status) {
  DeviceView target = column_major(source, rows_of(source), columns_of(source));
  copy(target, source, part, status);
  return target;
}

void LibraryCall::copy_out(Address result, const DeviceView& source, Part part, Address status) {
  copy(dense_like(source, result, rows_of(source), columns_of(source)), source, part, status,
       std::numeric_limits<double>::quiet_NaN());
}

void LibraryCall::clear_status(Address status, std::int64_t members) {
  launch("clear_status", members, data(status), members);
}

void LibraryCall::fail_on_flaw(Address status, const DeviceView& view, Part part, Flaw flaw) {
  launch("fail_on_flaw", view.type.size(), data(status), data(view.address), layout_of(view), part,
         flaw);
}

void LibraryCall::skip_zero_tangents(Address product, const DeviceView& x, const DeviceView& y,
                                     graph::TangentSide side) {
  if (side == graph::TangentSide::Neither || x.type.size() == 0 || y.type.size() == 0) return;
  const std::int64_t elements = batch_size(x) * rows_of(x) * columns_of(y);
  launch("skip_zero_tangents", elements, data(product), elements, data(x.address), layout_of(x),
         data(y.address), layout_of(y), side == graph::TangentSide::Left, fraction_bits(x));
}

void LibraryCall::fail_on_info(Address status, std::int64_t members, Address info,
                               std::int64_t stride) {
  launch("fail_on_info", members, data(status), members, data(info), stride);
}

bool LibraryCall::has_failures(Address info, std::int64_t members) {
  std::vector<int> answers(members);
  stream_.download(reinterpret_cast<std::byte*>(answers.data()), info,
                   members * std::int64_t{sizeof(int)});
  return std::ranges::count(answers, 0) < members;
}

void LibraryCall::fill_with_zeros(Address target, std::int64_t bytes) {
  scope_.call(api().fill, pointer(target), 0, bytes, stream_.native());
}

}  // namespace frit::cuda
