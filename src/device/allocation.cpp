#include "device/allocation.h"

#include <algorithm>
#include <bit>
#include <list>
#include <map>

#include "base/counters.h"
#include "base/fail.h"
#include "base/locks.h"
#include "base/shape_math.h"
#include "device/last_uses.h"

namespace frit::device {
namespace {

// What drivers align allocations to anyway.
constexpr std::int64_t kSmallestBlock = 256;
// A GPU's large page.
constexpr std::int64_t kCoarsestStep = 2 << 20;
// Other libraries share the device, so idle blocks may take at most this part of it.
constexpr std::int64_t kIdleShareDivisor = 2;
constexpr std::size_t kMaxIdleBlocks = 1024;
// Idle blocks may raise the peak by this much. Freeing one waits for the device, so it is generous.
constexpr std::int64_t kPeakAllowance = 256 << 20;

// Up to this size, blocks are pieces of the driver's larger allocations, where it offers those.
// They come and go in a queue's order, without a wait.
constexpr std::int64_t kLargestPiece = 1 << 20;

struct Block {
  std::unique_ptr<Memory> memory;
  std::int64_t bytes = 0;
  bool is_piece = false;
  LastUses uses;
};

// Blocks move between lists by splicing, so giving one back cannot throw.
using Blocks = std::list<Block>;

// Guarded by Lock::DevicePool, under which no driver is called.
struct Pool {
  Blocks idle;  // oldest first
  std::int64_t idle_bytes = 0;
  std::int64_t bytes_in_use = 0;
  std::int64_t peak_in_use = 0;

  void count_idle(std::int64_t bytes) {
    idle_bytes += bytes;
    counters.bytes_pooled += bytes;
  }

  Blocks trim_to(std::int64_t bytes) {
    Blocks removed;
    while (!idle.empty() && (idle_bytes > bytes || idle.size() > kMaxIdleBlocks)) {
      count_idle(-idle.front().bytes);
      removed.splice(removed.end(), idle, idle.begin());
    }
    return removed;
  }
};

// Never destroyed: arrays may outlive the destructors of statics.
std::map<const Driver*, Pool>& pools() {
  static auto& instance = *new std::map<const Driver*, Pool>;
  return instance;
}

// A driver takes pieces back from its own pool only at a wait.
enum class Urgency : std::uint8_t { Eventually, Now };

void free_blocks(Blocks blocks, Urgency urgency = Urgency::Eventually) noexcept {
  for (Block& block : blocks) {
    if (block.is_piece) block.uses.free(*block.memory);
    if (!block.is_piece || urgency == Urgency::Now) block.uses.wait();
  }
}

// Sixteen sizes per doubling, so that nearly equal requests share blocks.
std::int64_t block_size(std::int64_t bytes) {
  const auto floor = static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(bytes)));
  return round_up(std::max(bytes, kSmallestBlock),
                  std::clamp(floor / 16, kSmallestBlock, kCoarsestStep));
}

Blocks take_idle(const Driver& driver, std::int64_t bytes) {
  const auto lock = hold(Lock::DevicePool);
  Pool& pool = pools()[&driver];
  Blocks taken;
  const auto newest = std::ranges::find(pool.idle.rbegin(), pool.idle.rend(), bytes, &Block::bytes);
  if (newest != pool.idle.rend()) {
    taken.splice(taken.end(), pool.idle, std::prev(newest.base()));
    pool.count_idle(-bytes);
  }
  return taken;
}

// The idle blocks that have to go before the pool grows by `bytes`.
Blocks take_surplus(const Driver& driver, std::int64_t bytes) {
  const auto lock = hold(Lock::DevicePool);
  Pool& pool = pools()[&driver];
  const std::int64_t in_use = pool.bytes_in_use + bytes;
  return pool.trim_to(std::max(pool.peak_in_use, in_use) + kPeakAllowance - in_use);
}

Blocks take_all_idle(const Driver& driver) {
  const auto lock = hold(Lock::DevicePool);
  return pools()[&driver].trim_to(0);
}

Block grow(Driver& driver, std::int64_t bytes) {
  free_blocks(take_surplus(driver, bytes));
  if (bytes <= kLargestPiece) {
    const std::shared_ptr<Queue> queue = current_queue(driver);
    if (Block piece{queue->allocate(bytes), bytes, /*is_piece=*/true}; piece.memory) {
      piece.uses.add(queue);
      return piece;
    }
  }
  try {
    return {driver.allocate(bytes), bytes};
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::Memory) throw;
  }
  free_blocks(take_all_idle(driver), Urgency::Now);
  return {driver.allocate(bytes), bytes};
}

class PooledAllocation final : public Allocation {
 public:
  PooledAllocation(Driver& driver, std::int64_t bytes)
      : driver_(driver), bytes_(bytes), held_(take_idle(driver, block_size(bytes))) {
    if (held_.empty()) held_.push_back(grow(driver, block_size(bytes)));
    const auto lock = hold(Lock::DevicePool);
    Pool& pool = pools()[&driver];
    pool.bytes_in_use += held_.front().bytes;
    pool.peak_in_use = std::max(pool.peak_in_use, pool.bytes_in_use);
    counters.bytes_in_use += bytes_;
  }
  ~PooledAllocation() override { free_blocks(give_back()); }

  Driver& driver() const override { return driver_; }
  const Memory& use_on(const std::shared_ptr<Queue>& queue) override {
    held_.front().uses.add(queue);
    return *held_.front().memory;
  }

 private:
  Blocks give_back() {
    held_.front().uses.settle();
    const std::int64_t cap = driver_.info().memory_bytes / kIdleShareDivisor;
    const auto lock = hold(Lock::DevicePool);
    Pool& pool = pools()[&driver_];
    counters.bytes_in_use -= bytes_;
    pool.bytes_in_use -= held_.front().bytes;
    pool.count_idle(held_.front().bytes);
    pool.idle.splice(pool.idle.end(), held_);
    return pool.trim_to(cap);
  }

  Driver& driver_;
  std::int64_t bytes_;
  Blocks held_;  // exactly one
};

class BorrowedAllocation final : public Allocation {
 public:
  BorrowedAllocation(Driver& driver, std::unique_ptr<Memory> memory)
      : driver_(driver), memory_(std::move(memory)) {}
  // The owner knows nothing of frit's queues, and may reuse the memory at once.
  ~BorrowedAllocation() override { uses_.wait(); }

  Driver& driver() const override { return driver_; }
  const Memory& use_on(const std::shared_ptr<Queue>& queue) override {
    uses_.add(queue);
    return *memory_;
  }

 private:
  Driver& driver_;
  std::unique_ptr<Memory> memory_;
  LastUses uses_;
};

}  // namespace

Storage allocate_on(Driver& driver, std::int64_t bytes) {
  const DriverInfo& info = driver.info();
  if (bytes > info.memory_bytes) {
    fail(ErrorKind::Memory, "unable to allocate ", bytes, " bytes for an array on ", info.name,
         ", which has ", info.memory_bytes, " in all");
  }
  auto allocation = std::make_shared<PooledAllocation>(driver, bytes);
  return {.buffer = std::make_shared<Buffer>(std::move(allocation), bytes, /*borrowed=*/false)};
}

Storage borrow_on(Driver& driver, std::unique_ptr<Memory> memory, std::int64_t bytes) {
  auto allocation = std::make_shared<BorrowedAllocation>(driver, std::move(memory));
  return {.buffer = std::make_shared<Buffer>(std::move(allocation), bytes, /*borrowed=*/true)};
}

void clear_device_pools() {
  Blocks idle;
  {
    const auto lock = hold(Lock::DevicePool);
    for (auto& [driver, pool] : pools()) {
      idle.splice(idle.end(), pool.trim_to(0));
      pool.peak_in_use = 0;
    }
  }
  free_blocks(std::move(idle), Urgency::Now);
}

Storage to_device(const Storage& host, std::int64_t bytes, Driver& driver) {
  Storage stored = allocate_on(driver, bytes);
  stored.fault = host.fault;
  if (bytes == 0) return stored;
  const std::shared_ptr<Queue> queue = current_queue(driver);
  queue->upload({.memory = &stored.buffer->allocation()->use_on(queue)}, host.data(), bytes);
  return stored;
}

Storage to_host(const Storage& stored, std::int64_t bytes) {
  Storage host = Storage::allocate(bytes);
  host.fault = stored.fault;
  if (bytes == 0) return host;
  Allocation& allocation = *stored.buffer->allocation();
  const std::shared_ptr<Queue> queue = current_queue(allocation.driver());
  queue->download(host.data(), {.memory = &allocation.use_on(queue), .offset = stored.offset},
                  bytes);
  return host;
}

}  // namespace frit::device
