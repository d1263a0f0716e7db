#include "lower/buffers/buffer_pool.h"

#include <algorithm>
#include <bit>

#include "base/shape_math.h"

namespace frit::compiler {
namespace {

// Sizes within a sixteenth of each other share buffers, so that an array which grows or shrinks a
// little at each step needs only a few.
std::int64_t size_class(std::int64_t bytes) {
  const auto floor = static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(bytes)));
  return divide_rounding_up(bytes - floor, floor / 16) + (floor / 4);
}

}  // namespace

BufferId BufferPool::add(const PlannedBuffer& buffer) {
  buffers_.push_back(buffer);
  return static_cast<BufferId>(buffers_.size()) - 1;
}

BufferId BufferPool::add_input(const Type& type) {
  ++input_count_;
  return add({.bytes = type.bytes(), .dtype = type.dtype});
}

BufferId BufferPool::take(const Type& type) {
  const PlannedBuffer wanted{.bytes = type.bytes(), .dtype = type.dtype};
  if (wanted.is_small()) return add(wanted);
  std::vector<BufferId>& idle = idle_[size_class(wanted.bytes)];
  if (idle.empty()) return add(wanted);
  const BufferId buffer = idle.back();
  idle.pop_back();
  buffers_[buffer].bytes = std::max(buffers_[buffer].bytes, wanted.bytes);
  return buffer;
}

BufferId BufferPool::take_in_place_of(BufferId input) {
  PlannedBuffer buffer = buffers_[input];
  if (!buffer.is_small()) buffer.may_reuse = input;
  return add(buffer);
}

void BufferPool::give_back(BufferId buffer) {
  if (is_input(buffer) || buffers_[buffer].is_small()) return;
  idle_[size_class(buffers_[buffer].bytes)].push_back(buffer);
}

void BufferPool::reclaim(BufferId buffer) {
  if (!buffers_[buffer].is_small()) std::erase(idle_[size_class(buffers_[buffer].bytes)], buffer);
}

void BufferPool::finish(Plan& plan) && {
  const std::span<PlannedBuffer> own = std::span(buffers_).subspan(input_count_);
  std::map<std::int64_t, std::int64_t> largest;
  for (const PlannedBuffer& buffer : own) {
    if (buffer.is_small()) continue;
    std::int64_t& bytes = largest[size_class(buffer.bytes)];
    bytes = std::max(bytes, buffer.bytes);
  }
  for (PlannedBuffer& buffer : own) {
    if (buffer.is_small()) continue;
    buffer.bytes = largest[size_class(buffer.bytes)];
    if (buffer.may_reuse && buffers_[*buffer.may_reuse].bytes != buffer.bytes)
      buffer.may_reuse.reset();
  }
  plan.buffers = std::move(buffers_);
  plan.input_count = input_count_;
}

}  // namespace frit::compiler
