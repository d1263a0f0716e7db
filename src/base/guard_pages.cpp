#include "base/guard_pages.h"

#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <map>
#include <span>

#include "base/fail.h"
#include "base/locks.h"
#include "base/shape_math.h"

namespace frit {
namespace {

std::atomic<bool> is_on = false;
// By the address of the buffer. Made on first use; its entries are guarded by Lock::MemoryPool.
std::atomic<std::map<std::byte*, std::span<std::byte>>*> mappings = nullptr;
bool guards_end = false;

}  // namespace

void use_guard_pages(bool on) {
  const auto lock = hold(Lock::MemoryPool);
  if (mappings == nullptr) mappings = new std::map<std::byte*, std::span<std::byte>>;
  is_on = on;
}

std::byte* allocate_guarded(std::int64_t bytes) {
  if (!is_on) return nullptr;
  const std::int64_t page = sysconf(_SC_PAGESIZE);
  const std::int64_t inside = round_up(bytes, page);
  const std::int64_t whole = inside + (2 * page);
  auto* const start =
      static_cast<std::byte*>(mmap(nullptr, whole, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  if (start == MAP_FAILED ||
      (inside > 0 && mprotect(start + page, inside, PROT_READ | PROT_WRITE) != 0)) {
    fail(ErrorKind::Memory, "unable to allocate ", bytes, " bytes between guard pages");
  }
  const auto lock = hold(Lock::MemoryPool);
  guards_end = !guards_end;
  std::byte* data = start + page + (guards_end ? inside - bytes : 0);
  (*mappings)[data] = std::span(start, whole);
  return data;
}

bool release_guarded(std::byte* data) noexcept {
  if (mappings == nullptr) return false;
  const auto lock = hold(Lock::MemoryPool);
  const auto entry = mappings.load()->extract(data);
  return entry && munmap(entry.mapped().data(), entry.mapped().size()) == 0;
}

}  // namespace frit
