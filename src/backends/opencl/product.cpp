#include "backends/opencl/product.h"

#include <algorithm>
#include <limits>
#include <optional>

#include "backends/opencl/library.h"
#include "base/environment.h"
#include "base/fail.h"
#include "base/shape_math.h"
#include "base/shared_library.h"
#include "device/matrix_views.h"

namespace frit::opencl {
namespace {

using device::DeviceView;

constexpr int kHelperThreads = 64;
// `layout` has a length and a stride for each axis, the last axis first. `skip_zero_tangents` sums
// a NaN of the product x @ y again, without the terms whose tangent is 0.
constexpr std::string_view kHelperSource = R"(
#define PACK(name, Element)                                                           \
  kernel void name(global Element* packed, global const Element* source, long offset, \
                   global const long* layout, long rank, long count) {                \
    const long element = get_global_id(0);                                            \
    if (element >= count) return;                                                     \
    for (long axis = 0, rest = element; axis < rank; ++axis) {                        \
      offset += rest % layout[2 * axis] * layout[2 * axis + 1];                       \
      rest /= layout[2 * axis];                                                       \
    }                                                                                 \
    packed[element] = source[offset];                                                 \
  }
PACK(pack4, uint)
PACK(pack8, ulong)

#define MATRICES(Float, m) \
  global const Float* m, long m##_first, long m##_member, long m##_row, long m##_column
#define AT(m, i, j) m[m##_first + member * m##_member + (i) * m##_row + (j) * m##_column]
#define SKIP_ZERO_TANGENTS(name, Float)                                                \
  kernel void name(MATRICES(Float, x), MATRICES(Float, y), global Float* product,      \
                   long first, long count, long rows, long inner, long columns,        \
                   long is_left) {                                                     \
    const long element = get_global_id(0);                                             \
    if (element >= count || !isnan(product[first + element])) return;                  \
    const long member = element / columns / rows;                                      \
    Float sum = 0;                                                                     \
    for (long k = 0; k < inner && !isnan(sum); ++k) {                                  \
      const Float a = AT(x, element / columns % rows, k), b = AT(y, k, element % columns); \
      if ((is_left ? a : b) != 0) sum += a * b;                                        \
    }                                                                                  \
    product[first + element] = sum;                                                    \
  }
SKIP_ZERO_TANGENTS(skip_zero_tangents4, float)
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
SKIP_ZERO_TANGENTS(skip_zero_tangents8, double)
#endif
)";

SharedLibrary open_clblast() {
  std::string problem;
  const std::array name = {environment_path("FRIT_CLBLAST_LIBRARY").value_or("libclblast.so.1")};
  if (const auto library = SharedLibrary::open(name, problem)) return *library;
  fail(ErrorKind::Device, "matmul: large products on an OpenCL device need CLBlast (", problem,
       "). Install it (Debian and Ubuntu: libclblast1), or set FRIT_CLBLAST_LIBRARY");
}

template <class Float>
struct Clblast {
  Gemm<Float>* gemm = nullptr;
  GemmStridedBatched<Float>* gemm_batched = nullptr;

  Clblast() {
    const SharedLibrary library = open_clblast();
    const std::string name = sizeof(Float) == 4 ? "CLBlastSgemm" : "CLBlastDgemm";
    library.bind(gemm, name.c_str());
    library.bind(gemm_batched, (name + "StridedBatched").c_str());
  }
};

// An operand as CLBlast takes it. Distances count elements.
struct Matrices {
  const device::Memory* memory;
  Size offset;
  int transpose;
  Size pitch;
  Size batch_stride;
  std::unique_ptr<device::Memory> packed;

  MemoryId buffer() const { return id_of(*memory); }
};

device::KernelArgument number(std::int64_t value) {
  return {.bits = to_bits(value), .bytes = sizeof value};
}

// The kernel's name ends with the width of its elements.
void launch_helper(Driver& driver, device::Queue& queue, std::string_view name,
                   const Type& elements, std::span<const device::KernelArgument> arguments) {
  const device::Kernel& kernel =
      driver.helpers(kHelperSource).kernel(concat(name, item_size(elements.dtype)));
  const int threads = std::min(kHelperThreads, kernel.max_block_threads());
  queue.launch(
      kernel,
      {.grid = {divide_rounding_up(elements.size(), threads), 1, 1}, .block = {threads, 1, 1}},
      arguments);
}

std::int64_t first_element(const DeviceView& view) {
  return view.address.offset / item_size(view.type.dtype);
}

bool is_within_32_bits(const DeviceView& view) {
  std::int64_t last = first_element(view);
  for (int axis = 0; axis < view.type.rank(); ++axis)
    last += (view.type.shape[axis] - 1) * std::max<std::int64_t>(view.strides[axis], 0);
  return std::max(last, view.type.size()) < std::numeric_limits<std::int32_t>::max();
}

// A row-major copy. OpenCL keeps a released buffer until its queued uses are over.
std::unique_ptr<device::Memory> pack(Driver& driver, device::Queue& queue, const DeviceView& view) {
  std::vector<std::int64_t> layout;
  for (int axis = view.type.rank() - 1; axis >= 0; --axis)
    layout.insert(layout.end(), {view.type.shape[axis], view.strides[axis]});
  const std::span layout_bytes = std::as_bytes(std::span(layout));
  const auto stored_layout = driver.allocate(std::ssize(layout_bytes));
  queue.upload({.memory = stored_layout.get()}, layout_bytes.data(), std::ssize(layout_bytes));

  auto packed = driver.allocate(view.type.bytes());
  const std::array<device::KernelArgument, 6> arguments = {{{.memory = packed.get()},
                                                            {.memory = view.address.memory},
                                                            number(first_element(view)),
                                                            {.memory = stored_layout.get()},
                                                            number(view.type.rank()),
                                                            number(view.type.size())}};
  launch_helper(driver, queue, "pack", view.type, arguments);
  return packed;
}

Matrices prepare(Driver& driver, device::Queue& queue, const DeviceView& view) {
  if (const std::optional<device::BlasLayout> layout = blas_layout(view)) {
    return {view.address.memory, static_cast<Size>(first_element(view)),
            layout->is_in_rows ? kClblastTransposeNo : kClblastTransposeYes,
            static_cast<Size>(layout->pitch), static_cast<Size>(layout->batch_stride)};
  }
  auto packed = pack(driver, queue, view);
  Matrices matrices =
      prepare(driver, queue, dense_like(view, {packed.get()}, rows_of(view), columns_of(view)));
  matrices.packed = std::move(packed);
  return matrices;
}

void skip_zero_tangents(Driver& driver, device::Queue& queue, const Matrices& x, const Matrices& y,
                        std::int64_t inner, const DeviceView& product, graph::TangentSide side) {
  std::vector<device::KernelArgument> arguments;
  for (const Matrices* each : {&x, &y}) {
    const bool is_in_rows = each->transpose == kClblastTransposeNo;
    arguments.push_back({.memory = each->memory});
    for (const Size distance : {each->offset, each->batch_stride, is_in_rows ? each->pitch : 1,
                                is_in_rows ? 1 : each->pitch}) {
      arguments.push_back(number(static_cast<std::int64_t>(distance)));
    }
  }
  arguments.insert(arguments.end(), {{.memory = product.address.memory},
                                     number(first_element(product)),
                                     number(product.type.size()),
                                     number(rows_of(product)),
                                     number(inner),
                                     number(columns_of(product)),
                                     number(side == graph::TangentSide::Left ? 1 : 0)});
  launch_helper(driver, queue, "skip_zero_tangents", product.type, arguments);
}

template <class Float>
void enqueue_product(Driver& driver, device::Queue& queue, const DeviceView& x, const DeviceView& y,
                     const DeviceView& result, graph::TangentSide side) {
  static const Clblast<Float> clblast;
  const Matrices a = prepare(driver, queue, x);
  const Matrices b = prepare(driver, queue, y);
  const Matrices c = prepare(driver, queue, result);
  const Size rows = rows_of(x);
  const Size inner = columns_of(x);
  const Size columns = columns_of(y);
  const Size batch = batch_size(x);
  QueueId queue_id = id_of(queue);
  const int status =
      batch == 1
          ? clblast.gemm(kClblastLayoutRowMajor, a.transpose, b.transpose, rows, columns, inner, 1,
                         a.buffer(), a.offset, a.pitch, b.buffer(), b.offset, b.pitch, 0,
                         c.buffer(), c.offset, c.pitch, &queue_id, nullptr)
          : clblast.gemm_batched(kClblastLayoutRowMajor, a.transpose, b.transpose, rows, columns,
                                 inner, 1, a.buffer(), a.offset, a.pitch, a.batch_stride,
                                 b.buffer(), b.offset, b.pitch, b.batch_stride, 0, c.buffer(),
                                 c.offset, c.pitch, c.batch_stride, batch, &queue_id, nullptr);
  check(status, "CLBlast's matrix product");
  if (side != graph::TangentSide::Neither)
    skip_zero_tangents(driver, queue, a, b, columns_of(x), result, side);
}

}  // namespace

bool multiply(Driver& driver, device::Queue& queue, const DeviceView& x, const DeviceView& y,
              device::Address result, graph::TangentSide side) {
  const Api& api = cl();
  const DeviceView product = dense_like(x, result, rows_of(x), columns_of(y));
  if (product.type.size() == 0) return true;
  if (columns_of(x) == 0) {
    const std::byte zero{};
    check(api.EnqueueFillBuffer(id_of(queue), id_of(*result.memory), &zero, 1, result.offset,
                                product.type.bytes(), 0, nullptr, nullptr),
          "clEnqueueFillBuffer");
    return true;
  }
  if (!is_within_32_bits(x) || !is_within_32_bits(y) || !is_within_32_bits(product)) return false;
  if (x.type.dtype == DType::Float32)
    enqueue_product<float>(driver, queue, x, y, product, side);
  else
    enqueue_product<double>(driver, queue, x, y, product, side);
  return true;
}

}  // namespace frit::opencl
