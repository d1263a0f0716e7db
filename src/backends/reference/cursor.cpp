#include "backends/reference/cursor.h"
#include "backends/reference/pieces.h"

#include <algorithm>
#include <cstring>
#include <limits>

namespace frit::reference {
namespace {

// Long enough for memcpy to bypass the cache, and short enough to poll after.
constexpr std::int64_t kLongestRun = 16 << 20;

template <class Item>
void copy_items(const std::byte* source, std::int64_t source_stride, std::byte* target,
                std::int64_t target_stride, std::int64_t count) {
  constexpr std::int64_t kWidth = sizeof(Item);
  if (source_stride == 0 && target_stride == 1) {
    Item item;
    std::memcpy(&item, source, kWidth);
    std::array<Item, 64 / kWidth> line;
    line.fill(item);
    for (; count >= std::ssize(line); count -= std::ssize(line), target += sizeof line)
      std::memcpy(target, line.data(), sizeof line);
  }
#pragma GCC unroll 4
  for (std::int64_t i = 0; i < count; ++i) {
    std::memcpy(target + (i * target_stride * kWidth), source + (i * source_stride * kWidth),
                kWidth);
  }
}

void copy_run(const std::byte* source, std::int64_t source_stride, std::byte* target,
              std::int64_t target_stride, std::int64_t count, int item_bytes) {
  if (source_stride == 1 && target_stride == 1) {
    std::memcpy(target, source, count * item_bytes);
    return;
  }
  visit_width(item_bytes, [&]<class Item>(Item) {
    copy_items<Item>(source, source_stride, target, target_stride, count);
  });
}

void count_run(std::int64_t first, std::int64_t step, std::byte* target, std::int64_t count) {
  for (std::int64_t i = 0; i < count; ++i) {
    const std::int64_t element = first + (i * step);
    std::memcpy(target + (i * sizeof element), &element, sizeof element);
  }
}

}  // namespace

Axes coalesce(const Shape& shape, const Dims& strides) {
  Axes axes;
  for (std::size_t axis = strides.size(); axis-- > 0;) {
    if (shape[axis] == 1) continue;
    if (!axes.empty() && strides[axis] == axes.back().stride * axes.back().length) {
      axes.back().length *= shape[axis];
    } else {
      axes.push_back({.length = shape[axis], .stride = strides[axis]});
    }
  }
  if (axes.empty()) axes.push_back({});
  return axes;
}

Cursor::Cursor(const View& view, const Shape& shape)
    : base_(view.base),
      offset_(view.offset),
      item_bytes_(view.item_bytes()),
      axes_(coalesce(shape, view.strides)) {
  if (is_uniform()) axes_[0].length = std::numeric_limits<std::int64_t>::max();
}

void Cursor::restart(std::int64_t offset) {
  offset_ = offset;
  repeats_in_scratch_ = 0;
  for (Axis& axis : axes_) axis.position = 0;
}

void Cursor::skip(std::int64_t count) {
  for (Axis& axis : axes_) {
    if (count == 0) return;
    axis.position = count % axis.length;
    offset_ += axis.position * axis.stride;
    count /= axis.length;
  }
}

void Cursor::read(std::int64_t count, std::byte* target) {
  while (count > 0) {
    const std::int64_t length = run_length(count);
    if (base_ == nullptr) {
      count_run(offset_, axes_[0].stride, target, length);
    } else {
      copy_run(base_ + (offset_ * item_bytes_), axes_[0].stride, target, 1, length, item_bytes_);
    }
    advance(length);
    target += length * item_bytes_;
    count -= length;
  }
}

const std::byte* Cursor::next(std::int64_t count, std::byte* scratch) {
  if (base_ != nullptr && (count == 1 || (axes_[0].stride == 1 && run_length(count) == count))) {
    const std::byte* elements = base_ + (offset_ * item_bytes_);
    advance(count);
    return elements;
  }
  if (count <= repeats_in_scratch_) {
    pacer_.count(count);
    return scratch;
  }
  read(count, scratch);
  if (is_uniform()) repeats_in_scratch_ = count;
  return scratch;
}

void Cursor::write(std::int64_t count, const std::byte* source) {
  auto* base = const_cast<std::byte*>(base_);  // NOLINT(*-const-cast)
  while (count > 0) {
    const std::int64_t length = run_length(count);
    copy_run(source, 1, base + (offset_ * item_bytes_), axes_[0].stride, length, item_bytes_);
    advance(length);
    source += length * item_bytes_;
    count -= length;
  }
}

std::int64_t Cursor::run_length(std::int64_t count) const {
  return std::min({count, axes_[0].length - axes_[0].position, kLongestRun});
}

void Cursor::advance(std::int64_t count) {
  pacer_.count(count);
  for (Axis& axis : axes_) {
    axis.position += count;
    offset_ += count * axis.stride;
    if (axis.position < axis.length) return;
    offset_ -= axis.length * axis.stride;
    axis.position = 0;
    count = 1;
  }
}

void copy_elements(const View& source, const View& target) {
  in_pieces(source.type.size(), 1, [&](std::int64_t begin, std::int64_t end) {
    Cursor reader(source);
    reader.skip(begin);
    if (target.is_dense())
      return reader.read(end - begin, target.writable_data() + (begin * target.item_bytes()));
    Cursor writer(target);
    writer.skip(begin);
    Chunk chunk;
    for (std::int64_t done = begin; done < end; done += kChunkLength) {
      const std::int64_t count = std::min(kChunkLength, end - done);
      writer.write(count, reader.next(count, chunk.data()));
    }
  });
}

}  // namespace frit::reference
