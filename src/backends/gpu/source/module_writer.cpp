#include "backends/gpu/source/module_writer.h"

#include "base/fail.h"

namespace frit::gpu {
namespace {

constexpr Spelling kCuda = {.typedefs = R"(typedef signed char i8; typedef unsigned char u8;
typedef short i16; typedef unsigned short u16;
typedef int i32; typedef unsigned u32;
typedef long long i64; typedef unsigned long long u64;
typedef float f32;
)",
                            .kernel_before = R"(extern "C" __global__ void __launch_bounds__()",
                            .kernel_after = ") ",
                            .alone = ", 1",
                            .inlined_function = "__device__ __forceinline__ ",
                            .rare_function = "__device__ __noinline__ ",
                            .table = "__device__ const ",
                            .shared_array = "__shared__ ",
                            .unaliased = "__restrict__ ",
                            .aligned_before = "alignas(",
                            .aligned_after = ") ",
                            .thread = "threadIdx.x",
                            .block = "blockIdx.x",
                            .blocks = "gridDim.x",
                            .barrier = "__syncthreads();",
                            .shared_barrier = "__syncthreads();"};

// One buffer may hold several types in turn. A barrier lies between, but a compiler for a CPU
// removes barriers before it has finished optimising.
constexpr Spelling kOpenCl = {.typedefs = R"(#define TYPE typedef __attribute__((may_alias))
TYPE char i8; TYPE uchar u8;
TYPE short i16; TYPE ushort u16;
TYPE int i32; TYPE uint u32;
TYPE long i64; TYPE ulong u64;
TYPE float f32;
)",
                              .kernel_before = "kernel __attribute__((reqd_work_group_size(",
                              .kernel_after = ", 1, 1))) void ",
                              .inlined_function = "static inline ",
                              .rare_function = "__attribute__((noinline)) ",
                              .table = "constant ",
                              .shared_array = "local ",
                              .global_pointer = "global ",
                              .shared_pointer = "local ",
                              .unaliased = "restrict ",
                              .aligned_before = "__attribute__((aligned(",
                              .aligned_after = "))) ",
                              .thread = "get_local_id(0)",
                              .block = "get_group_id(0)",
                              .blocks = "get_num_groups(0)",
                              .barrier = "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);",
                              .shared_barrier = "barrier(CLK_LOCAL_MEM_FENCE);"};

}  // namespace

ModuleWriter::ModuleWriter(const Settings& settings, bool fast_math)
    : settings_(settings), spelling_(is_cuda() ? kCuda : kOpenCl), fast_math_(fast_math) {}

void ModuleWriter::require(const std::string& name, FunctionRef<std::string()> define) {
  if (!names_.insert(name).second) return;
  const std::string text = define();
  append(definitions_, '\n', text);
}

int ModuleWriter::add_kernel(std::string_view before, std::string_view after) {
  const int number = kernels_.try_emplace(concat(before, after), kernel_count()).first->second;
  require(kernel_name(number), [&] { return concat(before, kernel_name(number), after); });
  return number;
}

std::string ModuleWriter::kernel_name(int number) { return concat("kernel_", number); }

std::string ModuleWriter::finish() const {
  if (definitions_.empty()) return {};
  const bool uses_float64 = definitions_.find("double") != std::string::npos;
  if (uses_float64 && !settings_.has_float64) {
    fail(ErrorKind::Device, settings_.device_name,
         " has no float64, which this computation uses. float64 is the default type: use "
         "float32, or another device");
  }
  std::string text(fast_math_ ? kFastMathLine : "");
  if (!is_cuda() && uses_float64) text += "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n";
  return concat(text, spelling_.typedefs, definitions_);
}

}  // namespace frit::gpu
