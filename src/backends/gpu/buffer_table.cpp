#include "backends/gpu/buffer_table.h"

#include <algorithm>
#include <cstring>

#include "base/fail.h"
#include "base/small_part.h"
#include "device/allocation.h"

namespace frit::gpu {

BufferTable::BufferTable(const DevicePlan& device_plan, device::Driver& driver,
                         std::span<const device::Argument> arguments)
    : device_plan_(device_plan),
      driver_(driver),
      queue_(device::current_queue(driver)),
      entries_(device_plan.buffers.size()) {
  for (BufferId id = 0; id < std::ssize(entries_); ++id) {
    const ScheduledBuffer& buffer = device_plan.buffers[id];
    if (!buffer.needs_memory) continue;
    if (id < device_plan.input_count) {
      entries_[id] = take_argument(id, arguments[id]);
    } else if (buffer.may_reuse && arguments[*buffer.may_reuse].donated &&
               entries_[*buffer.may_reuse].buffer && !entries_[*buffer.may_reuse].part) {
      entries_[id] = entries_[*buffer.may_reuse];
      overwrites_input_ = true;
    } else if (!buffer.may_be_literal) {
      entries_[id] = allocate(id);
    }
  }
  for (const BufferId output : device_plan.outputs) address(output);
}

BufferTable::Entry BufferTable::entry_of(std::shared_ptr<Buffer> buffer) const {
  const device::Memory& memory = buffer->allocation()->use_on(queue_);
  return {.buffer = std::move(buffer), .memory = &memory};
}

BufferTable::Entry BufferTable::part_of(const Entry& whole, std::int64_t offset) {
  const std::shared_ptr<device::Memory> part = whole.memory->part(offset);
  return {.buffer = whole.buffer, .memory = part.get(), .part = part};
}

void BufferTable::place_within(BufferId buffer, BufferId other, std::int64_t offset) {
  entries_[buffer] = part_of(entries_[other], offset);
  ensure(entries_[buffer].part != nullptr, "a device with graphs cannot point into its memory");
}

BufferTable::Entry BufferTable::allocate(BufferId buffer) const {
  return entry_of(device::allocate_on(driver_, device_plan_.buffers[buffer].bytes).buffer);
}

BufferTable::Entry BufferTable::take_argument(BufferId input,
                                              const device::Argument& argument) const {
  const ScheduledBuffer& wanted = device_plan_.buffers[input];
  if (argument.storage == nullptr || argument.storage->is_on_host()) {
    if (wanted.may_be_literal) {
      Bits bits = 0;
      std::memcpy(&bits, argument.data, wanted.bytes);
      return {.literal = bits};
    }
    Entry uploaded = allocate(input);
    if (wanted.bytes > 0) queue_->upload({uploaded.memory}, argument.data, wanted.bytes);
    return uploaded;
  }
  const auto& [buffer, offset, fault] = *argument.storage;
  ensure(&buffer->allocation()->driver() == &driver_, "an argument is on another device");
  Entry stored = entry_of(buffer);
  // An output must not follow changes to borrowed memory, nor keep a far larger array alive.
  const bool is_output = std::ranges::count(device_plan_.outputs, input) > 0;
  if (offset == 0 && !(is_output && (buffer->borrowed() || is_small_part(wanted.bytes, *buffer))))
    return stored;
  if (!is_output &&
      offset % std::max<std::int64_t>(wanted.alignment, item_size(wanted.dtype)) == 0) {
    if (Entry within = part_of(stored, offset); within.part) return within;
  }
  Entry copy = allocate(input);
  if (wanted.bytes > 0) queue_->copy({copy.memory}, {stored.memory, offset}, wanted.bytes);
  return copy;
}

device::Address BufferTable::address(BufferId buffer) {
  if (const std::optional<Bits> bits = literal(buffer)) {
    entries_[buffer] = allocate(buffer);
    queue_->upload({memory(buffer)}, reinterpret_cast<const std::byte*>(&*bits),
                   device_plan_.buffers[buffer].bytes);
  }
  return {.memory = memory(buffer)};
}

Bits BufferTable::read(BufferId buffer) {
  if (const std::optional<Bits>& known = literal(buffer)) return *known;
  Bits bits = 0;
  queue_->download(reinterpret_cast<std::byte*>(&bits), address(buffer),
                   device_plan_.buffers[buffer].bytes);
  return bits;
}

device::Outputs BufferTable::outputs() const {
  device::Outputs outputs;
  for (const BufferId output : device_plan_.outputs) outputs.push_back({entries_[output].buffer});
  return outputs;
}

}  // namespace frit::gpu
