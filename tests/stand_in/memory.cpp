// Device memory. It is inaccessible except during an operation that names it, it ends at a page
// that never is accessible, and its addresses are not used again.

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "machine.h"
#include "pinned.h"

namespace stand_in {
namespace {

constexpr std::size_t kAlignment = 256;
// As a float it is a NaN, so reading what was never written shows.
constexpr int kGarbage = 0xff;

std::size_t round_up(std::size_t count, std::size_t step) {
  return (count + step - 1) / step * step;
}
void* on_host(CUdeviceptr address) { return reinterpret_cast<void*>(address); }

struct Pages {
  void* first;
  std::size_t bytes;
};

Pages pages_of(CUdeviceptr start, std::size_t bytes) {
  const std::size_t before = start % getpagesize();
  return {on_host(start - before), round_up(before + bytes, getpagesize())};
}

void protect(CUdeviceptr start, int access) {
  const Pages pages = pages_of(start, global<Machine>().allocations.at(start).bytes);
  mprotect(pages.first, pages.bytes, access);
}

// Null if the address is neither in an allocation nor at its end.
std::pair<const CUdeviceptr, Allocation>* find_allocation(CUdeviceptr address) {
  auto& allocations = global<Machine>().allocations;
  auto found = allocations.upper_bound(address);
  if (found == allocations.begin()) return nullptr;
  --found;
  return address <= found->first + found->second.bytes ? &*found : nullptr;
}

bool has_seen_reads(const Clock& clock, const Allocation& allocation) {
  return std::ranges::all_of(allocation.reads, [&](auto time) { return clock.has_seen(time); });
}

void require_host(const void* address) {
  require(find_allocation(reinterpret_cast<CUdeviceptr>(address)) == nullptr,
          CUDA_ERROR_INVALID_VALUE, "device memory where host memory belongs");
}

void allocate(CUdeviceptr* address, std::size_t bytes) {
  Device& device = current_device();
  require(bytes > 0, CUDA_ERROR_INVALID_VALUE, "an empty allocation");
  if (bytes > device.memory_bytes - device.used_bytes) throw Answer{CUDA_ERROR_OUT_OF_MEMORY};
  const std::size_t open_bytes = round_up(bytes, getpagesize());
  void* const pages =
      mmap(nullptr, open_bytes + getpagesize(), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) throw Answer{CUDA_ERROR_OUT_OF_MEMORY};
  *address = reinterpret_cast<CUdeviceptr>(pages) + open_bytes - round_up(bytes, kAlignment);
  global<Machine>().allocations.emplace(*address, Allocation{&device, bytes});
  device.used_bytes += bytes;
  protect(*address, PROT_READ | PROT_WRITE);
  std::memset(pages, kGarbage, open_bytes);
  protect(*address, PROT_NONE);
}

// `clock` has what is known to have finished.
void free_after(const Clock& clock, CUdeviceptr address, bool is_in_order) {
  current_device();
  auto* const found = find_allocation(address);
  require(found != nullptr && found->first == address, CUDA_ERROR_INVALID_VALUE,
          "not an allocation");
  Allocation& allocation = found->second;
  require(!allocation.is_freed, CUDA_ERROR_INVALID_VALUE, "freed memory");
  require(allocation.is_pooled || !is_in_order, CUDA_ERROR_INVALID_VALUE, "not from a pool");
  require(clock.has_seen(allocation.last_write) && has_seen_reads(clock, allocation),
          CUDA_ERROR_ILLEGAL_STATE, "no wait for a stream that uses this memory");
  allocation.is_freed = true;
  allocation.device->used_bytes -= allocation.bytes;
  const Pages pages = pages_of(address, allocation.bytes);
  madvise(pages.first, pages.bytes, MADV_DONTNEED);
}

}  // namespace

Work::Work(CUstream handle) : stream_(stream_at(handle)) {
  stream_.clock.join(global<Machine>().waited);
  time_ = stream_.clock.advance(stream_.number);
  stream_.device->queued.join(stream_.clock);
  if (stream_.is_blocking) stream_.device->queued_on_blocking_streams.join(stream_.clock);
}

Work::~Work() {
  for (const CUdeviceptr start : opened_) protect(start, PROT_NONE);
}

void Work::use(const void* first, std::size_t bytes, bool writes) {
  const auto address = reinterpret_cast<CUdeviceptr>(first);
  auto* const found = find_allocation(address);
  require(found != nullptr, CUDA_ERROR_INVALID_VALUE, "not device memory");
  auto& [start, allocation] = *found;
  require(!allocation.is_freed, CUDA_ERROR_INVALID_VALUE, "freed memory");
  require(allocation.device == stream_.device, CUDA_ERROR_INVALID_VALUE, "another device's memory");
  require(bytes <= start + allocation.bytes - address, CUDA_ERROR_INVALID_VALUE,
          "past the end of an allocation");
  require(stream_.clock.has_seen(allocation.last_write) &&
              (!writes || has_seen_reads(stream_.clock, allocation)),
          CUDA_ERROR_ILLEGAL_STATE, "no wait for another stream that uses this memory");

  std::erase_if(allocation.reads, [&](auto time) { return stream_.clock.has_seen(time); });
  allocation.reads.push_back(time_);
  if (writes) allocation.last_write = time_;
  if (std::ranges::find(opened_, start) != opened_.end()) return;
  opened_.push_back(start);
  protect(start, PROT_READ | PROT_WRITE);
}

extern "C" {

CUresult cuMemAlloc(CUdeviceptr* address, std::size_t bytes) {
  return enter(__func__, [&] { allocate(address, bytes); });
}

CUresult cuMemAllocAsync(CUdeviceptr* address, std::size_t bytes, CUstream stream) {
  return enter(__func__, [&] {
    Work work(stream);
    allocate(address, bytes);
    global<Machine>().allocations.at(*address).is_pooled = true;
    work.use(on_host(*address), bytes, /*writes=*/true);
  });
}

CUresult cuMemFree(CUdeviceptr address) {
  return enter(__func__,
               [&] { free_after(global<Machine>().waited, address, /*is_in_order=*/false); });
}

CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream) {
  return enter(__func__, [&] {
    const Work work(stream);
    free_after(stream_at(stream).clock, address, /*is_in_order=*/true);
  });
}

CUresult cuPointerGetAttribute(void* value, CUpointer_attribute attribute, CUdeviceptr address) {
  return enter(__func__, [&] {
    require(attribute == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CUDA_ERROR_INVALID_VALUE,
            "the stand-in lacks this attribute");
    const auto* const found = find_allocation(address);
    if (found == nullptr || found->second.is_freed) throw Answer{CUDA_ERROR_INVALID_VALUE};
    *static_cast<int*>(value) = found->second.device->index;
  });
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr target, const void* source, std::size_t bytes,
                           CUstream stream) {
  return enter(__func__, [&] {
    Work work(stream);
    require_host(source);
    work.use(on_host(target), bytes, /*writes=*/true);
    upload(on_host(target), source, bytes, work.time());
  });
}

CUresult cuMemcpyDtoHAsync(void* target, CUdeviceptr source, std::size_t bytes, CUstream stream) {
  return enter(__func__, [&] {
    Work work(stream);
    require_host(target);
    work.use(on_host(source), bytes, /*writes=*/false);
    download(target, on_host(source), bytes, work.time());
  });
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr target, CUdeviceptr source, std::size_t bytes,
                           CUstream stream) {
  return enter(__func__, [&] {
    Work work(stream);
    require(target + bytes <= source || source + bytes <= target, CUDA_ERROR_INVALID_VALUE,
            "the source and the target overlap");
    work.use(on_host(source), bytes, /*writes=*/false);
    work.use(on_host(target), bytes, /*writes=*/true);
    std::memcpy(on_host(target), on_host(source), bytes);
  });
}

CUresult cuMemsetD8Async(CUdeviceptr target, unsigned char value, std::size_t bytes,
                         CUstream stream) {
  return enter(__func__, [&] {
    Work work(stream);
    work.use(on_host(target), bytes, /*writes=*/true);
    std::memset(on_host(target), value, bytes);
  });
}

}  // extern "C"
}  // namespace stand_in
