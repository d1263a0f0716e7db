#include <limits>

#include "backends/cuda/routines.h"
#include "base/shape_math.h"

namespace frit::cuda {
namespace {

// syrk does half of gemm's work, but a smaller triangle has too few tiles to fill the device.
constexpr std::int64_t kSmallestSyrk = 1024;
// Ampere's major version. cuBLAS need not multiply bfloat16 on an older GPU.
constexpr int kFirstWithBFloat16 = 8;

// Column-major BLAS sees the transpose of what lies in rows, so `form` is the flag that gives it
// the transpose of the matrix. Then y' x' in columns is x y in rows.
struct Operand {
  DeviceView view;
  int form;
  int pitch;
  std::int64_t batch_stride;
};

DeviceView as_floats(DeviceView view) {
  if (holds_halves(view)) view.type.dtype = DType::Float32;
  return view;
}

DeviceView widened(LibraryCall& call, const DeviceView& view) {
  DeviceView dense = call.row_major(as_floats(view), rows_of(view), columns_of(view));
  call.launch("widen_halves", view.type.size(), data(dense), data(view.address), layout_of(view),
              fraction_bits(view));
  return dense;
}

DeviceView packed(LibraryCall& call, const DeviceView& view) {
  DeviceView dense = call.row_major(view, rows_of(view), columns_of(view));
  if (holds_halves(view)) {
    call.launch("pack_halves", view.type.size(), data(dense), data(view.address), layout_of(view));
  } else {
    call.copy(dense, view);
  }
  return dense;
}

Operand prepare(LibraryCall& call, const DeviceView& view) {
  if (holds_bfloat16(view) &&
      call.stream().driver().context().attribute(kMajor) < kFirstWithBFloat16)
    return prepare(call, widened(call, view));
  const std::optional<device::BlasLayout> layout = blas_layout(view);
  if (!layout || layout->pitch > std::numeric_limits<int>::max())
    return prepare(call, packed(call, view));
  return {view, layout->is_in_rows ? kAsStored : kTransposed, static_cast<int>(layout->pitch),
          layout->batch_stride};
}

DeviceView first_member(const DeviceView& view) {
  return {.address = view.address,
          .type = {view.type.dtype, {rows_of(view), columns_of(view)}},
          .strides = {row_stride(view), column_stride(view)}};
}

// The rows of all the members as one matrix, if they are evenly spaced.
std::optional<DeviceView> stacked(const DeviceView& view) {
  const std::optional<std::int64_t> stride = batch_stride(view);
  const std::int64_t rows = batch_size(view) * rows_of(view);
  if (!stride || rows > std::numeric_limits<int>::max()) return std::nullopt;
  if (rows_of(view) > 1 && *stride != rows_of(view) * row_stride(view)) return std::nullopt;
  DeviceView matrix = corner(first_member(view), rows, columns_of(view));
  matrix.strides[0] = *stride / rows_of(view);
  return matrix;
}

// Returns whether one operand is the same for the whole batch, as `vmap` makes an unmapped one, and
// one large product has done the work.
bool multiply_by_shared(LibraryCall& call, const DeviceView& x, const DeviceView& y,
                        Address result) {
  if (const auto rows = stacked(x); rows && batch_stride(y) == 0) {
    multiply(call, *rows, first_member(y), result);
    return true;
  }
  if (const auto rows = stacked(transposed(y));
      rows && batch_stride(x) == 0 && columns_of(y) == 1) {
    multiply(call, *rows, transposed(first_member(x)), result);
    return true;
  }
  return false;
}

bool is_transpose_of(const DeviceView& x, const DeviceView& y) {
  const DeviceView turned = transposed(y);
  return pointer(x.address) == pointer(y.address) && x.type == turned.type &&
         x.strides == turned.strides;
}

// The result is float32, so that it is rounded to 16 bits only once, and with what follows it.
void multiply_halves(LibraryCall& call, const Operand& x, const Operand& y,
                     const DeviceView& product) {
  const std::int64_t rows = rows_of(product);
  const std::int64_t columns = columns_of(product);
  const std::int64_t inner = columns_of(x.view);
  const int half = holds_bfloat16(x.view) ? kOfBFloat16 : kOfFloat16;
  if (batch_size(product) == 1) {
    return call.cublas(&CublasApi::gemm_mixed, y.form, x.form, columns, rows, inner, call.one(),
                       data(y.view), half, y.pitch, data(x.view), half, x.pitch,
                       LibraryCall::zero(), data(product), kOfFloat32, columns, kFloat32Sums,
                       kAnyAlgorithm);
  }
  in_runs(batch_size(product), [&](std::int64_t first, int count) {
    call.cublas(&CublasApi::gemm_mixed_batched, y.form, x.form, columns, rows, inner, call.one(),
                data(y.view, first), half, y.pitch, y.batch_stride, data(x.view, first), half,
                x.pitch, x.batch_stride, LibraryCall::zero(), data(product, first), kOfFloat32,
                columns, rows * columns, count, kFloat32Sums, kAnyAlgorithm);
  });
}

void multiply_in_general(LibraryCall& call, const Operand& x, const Operand& y,
                         const DeviceView& product) {
  if (holds_halves(x.view)) return multiply_halves(call, x, y, product);
  const std::int64_t rows = rows_of(product);
  const std::int64_t columns = columns_of(product);
  const std::int64_t inner = columns_of(x.view);
  if (batch_size(product) == 1) {
    return call.cublas(&CublasApi::gemm, y.form, x.form, columns, rows, inner, call.one(),
                       data(y.view), y.pitch, data(x.view), x.pitch, LibraryCall::zero(),
                       data(product), columns);
  }
  in_runs(batch_size(product), [&](std::int64_t first, int count) {
    call.cublas(&CublasApi::gemm_batched, y.form, x.form, columns, rows, inner, call.one(),
                data(y.view, first), y.pitch, y.batch_stride, data(x.view, first), x.pitch,
                x.batch_stride, LibraryCall::zero(), data(product, first), columns, rows * columns,
                count);
  });
}

// x @ x.T, which is exactly symmetric as on the host.
void multiply_by_transpose(LibraryCall& call, const Operand& x, const DeviceView& product) {
  const std::int64_t side = rows_of(product);
  const std::int64_t members = batch_size(product);
  if (side < kSmallestSyrk || holds_halves(x.view)) {
    multiply_in_general(call, x, prepare(call, transposed(x.view)), product);
  } else {
    for (std::int64_t member = 0; member < members; ++member) {
      call.cublas(&CublasApi::syrk, kLower, x.form == kAsStored ? kTransposed : kAsStored, side,
                  columns_of(x.view), call.one(), data(x.view, member), x.pitch,
                  LibraryCall::zero(), data(product, member), side);
    }
  }
  const std::int64_t tiles_across = divide_rounding_up(side, kMirrorTile);
  const std::int64_t tiles = members * tiles_across * tiles_across;
  call.launch("mirror", tiles * kMatrixKernelThreads, data(product), side, tiles_across, tiles);
}

}  // namespace

void multiply(LibraryCall& call, const DeviceView& x, const DeviceView& y, Address result) {
  const DeviceView product = dense_like(as_floats(x), result, rows_of(x), columns_of(y));
  if (product.type.size() == 0) return;
  if (columns_of(x) == 0) return call.fill_with_zeros(result, product.type.bytes());
  if (rows_of(x) > 1 && is_transpose_of(x, y))
    return multiply_by_transpose(call, prepare(call, x), product);
  if (batch_size(x) > 1 && multiply_by_shared(call, x, y, result)) return;
  multiply_in_general(call, prepare(call, x), prepare(call, y), product);
}

}  // namespace frit::cuda
