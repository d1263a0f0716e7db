#include "sectors.h"

#include <bit>
#include <tuple>
#include <utility>

#include "kernel_interface.h"
#include "machine.h"

namespace stand_in {
namespace {

constexpr CUdeviceptr kSectorBytes = 32;

struct Sectors {
  bool is_counting = false;
  /// How often each thread has passed each site.
  std::map<std::pair<int, const void*>, int> visits;
  /// By warp, site, visit and sector: a bit for each byte that is used.
  std::map<std::tuple<int, const void*, int, CUdeviceptr>, std::uint32_t> touched;
  long long used = 0;
  long long fetched = 0;
};

bool is_on_device(CUdeviceptr address) {
  const auto& allocations = global<Machine>().allocations;
  auto found = allocations.upper_bound(address);
  if (found == allocations.begin()) return false;
  --found;
  return address < found->first + found->second.bytes;
}

}  // namespace

bool counts_sectors() { return global<Sectors>().is_counting; }

void note_access(int thread, const void* site, const void* address, int bytes) {
  const auto first = reinterpret_cast<CUdeviceptr>(address);
  if (!is_on_device(first)) return;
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

extern "C" {

void stand_in_count_sectors(bool counts) { global<Sectors>().is_counting = counts; }

/// The part of the bytes fetched since the last call that threads asked for. NaN if none were.
double stand_in_take_used_share() {
  auto& sectors = global<Sectors>();
  return static_cast<double>(std::exchange(sectors.used, 0)) /
         static_cast<double>(std::exchange(sectors.fetched, 0));
}

}  // extern "C"
}  // namespace stand_in
