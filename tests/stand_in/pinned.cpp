#include "pinned.h"

#include <algorithm>
#include <cstring>
#include <list>

namespace stand_in {
namespace {

struct Copy {
  char* host;
  std::string bytes;
  Clock::Time time;
  bool is_download;
};

struct Pinned {
  std::map<const char*, std::vector<char>> allocations;
  std::list<Copy> unfinished;
};

bool is_pinned(const char* address, std::size_t bytes) {
  const auto& allocations = global<Pinned>().allocations;
  auto found = allocations.upper_bound(address);
  if (found == allocations.begin()) return false;
  --found;
  const char* end = found->first + found->second.size();
  if (address >= end) return false;
  require(address + bytes <= end, CUDA_ERROR_INVALID_VALUE, "past the end of pinned memory");
  return true;
}

}  // namespace

void upload(void* target, const void* source, std::size_t bytes, Clock::Time time) {
  std::memcpy(target, source, bytes);
  char* host = static_cast<char*>(const_cast<void*>(source));
  if (is_pinned(host, bytes))
    global<Pinned>().unfinished.push_back({host, {host, bytes}, time, false});
}

void download(void* target, const void* source, std::size_t bytes, Clock::Time time) {
  char* host = static_cast<char*>(target);
  if (is_pinned(host, bytes)) {
    global<Pinned>().unfinished.push_back(
        {host, {static_cast<const char*>(source), bytes}, time, true});
  } else {
    std::memcpy(target, source, bytes);
  }
}

void finish_copies() {
  bool has_changed = false;
  global<Pinned>().unfinished.remove_if([&](const Copy& copy) {
    if (!global<Machine>().waited.has_seen(copy.time)) return false;
    if (copy.is_download) std::ranges::copy(copy.bytes, copy.host);
    has_changed |= std::string_view(copy.host, copy.bytes.size()) != copy.bytes;
    return true;
  });
  require(!has_changed, CUDA_ERROR_ILLEGAL_STATE, "no wait for an upload from pinned memory");
}

extern "C" {

CUresult cuMemHostAlloc(void** address, std::size_t bytes, unsigned flags) {
  return enter(__func__, [&] {
    current_device();
    require(flags == 0 && bytes > 0, CUDA_ERROR_INVALID_VALUE, "bad flags or an empty allocation");
    std::vector<char> memory(bytes);
    *address = memory.data();
    global<Pinned>().allocations.emplace(static_cast<char*>(*address), std::move(memory));
  });
}

CUresult cuMemFreeHost(void* address) {
  return enter(__func__, [&] {
    auto& pinned = global<Pinned>();
    require(std::ranges::count(pinned.unfinished, address, &Copy::host) == 0,
            CUDA_ERROR_ILLEGAL_STATE, "no wait for a copy with this memory");
    require(pinned.allocations.erase(static_cast<char*>(address)) == 1, CUDA_ERROR_INVALID_VALUE,
            "not pinned memory");
  });
}

}  // extern "C"
}  // namespace stand_in
