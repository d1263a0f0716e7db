#include "sectors.h"

#include <bit>
#include <cmath>
#include <tuple>
#include <utility>

#include "kernel_interface.h"
#include "machine.h"

namespace stand_in {
namespace {

constexpr CUdeviceptr kSectorBytes = 32;
// Scalars and small tables stay in the cache.
constexpr std::size_t kCachedBytes = 1 << 10;
// A launch that uses less than this is not bound by memory.
constexpr long long kStreamedBytes = 32 << 10;

struct Sectors {
  bool is_counting = false;
  /// How often each thread has passed each site.
  std::map<std::pair<int, const void*>, int> visits;
  /// By warp, site, visit and sector: a bit for each byte that is used.
  std::map<std::tuple<int, const void*, int, CUdeviceptr>, std::uint32_t> touched;
  long long used = 0;
  long long fetched = 0;
  double least_share = NAN;
};

bool is_in_large_array(CUdeviceptr address) {
  const auto& allocations = global<Machine>().allocations;
  auto found = allocations.upper_bound(address);
  if (found == allocations.begin()) return false;
  --found;
  return found->second.bytes > kCachedBytes && address < found->first + found->second.bytes;
}

}  // namespace

bool counts_sectors() { return global<Sectors>().is_counting; }

void note_access(int thread, const void* site, const void* address, int bytes) {
  const auto first = reinterpret_cast<CUdeviceptr>(address);
  if (!is_in_large_array(first)) return;
  auto& sectors = global<Sectors>();
  const int visit = sectors.visits[{thread, site}]++;
  for (CUdeviceptr byte = first; byte < first + bytes; ++byte)
    sectors.touched[{thread / kWarpSize, site, visit, byte / kSectorBytes}] |=
        1U << (byte % kSectorBytes);
}

void count_block() {
  auto& sectors = global<Sectors>();
  for (const auto& [sector, bytes] : sectors.touched) {
    sectors.used += std::popcount(bytes);
    sectors.fetched += kSectorBytes;
  }
  sectors.touched.clear();
  sectors.visits.clear();
}

void count_launch() {
  auto& sectors = global<Sectors>();
  if (sectors.used >= kStreamedBytes) {
    sectors.least_share = std::fmin(sectors.least_share, static_cast<double>(sectors.used) /
                                                             static_cast<double>(sectors.fetched));
  }
  sectors.used = sectors.fetched = 0;
}

extern "C" {

void stand_in_count_sectors(bool counts) { global<Sectors>().is_counting = counts; }

/// The least part of its fetched bytes that a streaming launch has used since the last call. NaN if
/// there was no such launch.
double stand_in_take_used_share() { return std::exchange(global<Sectors>().least_share, NAN); }

}  // extern "C"
}  // namespace stand_in
