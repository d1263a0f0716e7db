#pragma once

#include <optional>
#include <span>
#include <vector>

#include "backends/gpu/device_plan.h"
#include "device/argument.h"
#include "device/driver.h"

namespace frit::gpu {

/// Where each buffer of a plan is during one run. Every one starts at the start of a Memory.
class BufferTable {
 public:
  /// Allocates all that the kernels need, so a full device changes no array.
  BufferTable(const DevicePlan& device_plan, device::Driver& driver,
              std::span<const device::Argument> arguments);

  device::Queue& queue() const { return *queue_; }
  bool overwrites_input() const { return overwrites_input_; }

  /// The element of a buffer that the host knows, and that has no memory.
  const std::optional<Bits>& literal(BufferId buffer) const { return entries_[buffer].literal; }
  void set_literal(BufferId buffer, Bits bits) { entries_[buffer] = {.literal = bits}; }
  /// Puts a buffer that is only read at `offset` in another's memory. The device must have parts.
  void place_within(BufferId buffer, BufferId other, std::int64_t offset);
  /// Null for a literal.
  const device::Memory* memory(BufferId buffer) const { return entries_[buffer].memory; }
  /// Gives a literal memory first.
  device::Address address(BufferId buffer);
  /// The one element of a buffer. It waits for the device, unless that is a literal.
  Bits read(BufferId buffer);
  void swap(BufferId first, BufferId second) { std::swap(entries_[first], entries_[second]); }

  device::Outputs outputs() const;

 private:
  struct Entry {
    std::shared_ptr<Buffer> buffer;
    const device::Memory* memory = nullptr;
    std::optional<Bits> literal;
    /// Owns `memory`, if that is only a part of the buffer's.
    std::shared_ptr<device::Memory> part;
  };

  Entry entry_of(std::shared_ptr<Buffer> buffer) const;
  static Entry part_of(const Entry& whole, std::int64_t offset);
  Entry allocate(BufferId buffer) const;
  Entry take_argument(BufferId input, const device::Argument& argument) const;

  const DevicePlan& device_plan_;
  device::Driver& driver_;
  std::shared_ptr<device::Queue> queue_;
  std::vector<Entry> entries_;
  bool overwrites_input_ = false;
};

}  // namespace frit::gpu
