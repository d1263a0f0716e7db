#include "backends/gpu/settings.h"

#include <algorithm>
#include <bit>

namespace frit::gpu {
namespace {

// A block of this size leaves each thread the most registers that it can have.
constexpr unsigned kMaxBlockThreads = 256;
// CUDA's limit for arrays that a kernel declares.
constexpr std::int64_t kMaxSharedBytes = 48 << 10;
// An OpenCL compiler may keep a few bytes of its own there.
constexpr std::int64_t kReservedSharedBytes = 256;
// With a floor, a CPU that runs OpenCL gives its loops the forms that a GPU would.
constexpr int kMinComputeUnits = 16;
// Every device takes 4,096 and 1,024 bytes of parameters.
constexpr int kCudaParameters = 512;
constexpr int kOpenClParameters = 128;

}  // namespace

Settings settings_for(const device::DriverInfo& info) {
  const unsigned threads = std::min<unsigned>(info.max_block_threads, kMaxBlockThreads);
  const bool is_cuda = info.dialect == device::Dialect::Cuda;
  Settings settings{{.has_int64_atomics = info.has_int64_atomics,
                     .keeps_scatter_order = !info.is_gpu,
                     .multiplies_halves = is_cuda,
                     .compute_units = std::max(info.compute_units, kMinComputeUnits),
                     .block_threads = static_cast<int>(std::bit_floor(threads)),
                     .max_parameters = is_cuda ? kCudaParameters : kOpenClParameters}};
  settings.dialect = info.dialect;
  settings.device_name = info.name;
  settings.has_float64 = info.has_float64;
  settings.unrolls = info.is_gpu;
  // On a CPU one core runs a block anyway, and PoCL 6 hangs or errs on the barriers of such loops.
  settings.shares_loops = info.is_gpu;
  settings.shared_bytes = std::min(info.shared_bytes, kMaxSharedBytes) - kReservedSharedBytes;
  return settings;
}

}  // namespace frit::gpu
