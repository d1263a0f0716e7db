#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "backends/reference/value.h"
#include "base/interrupts.h"

namespace frit::reference {

/// Elements handled in one call: enough to hide the call, and few enough to stay in the L1 cache.
inline constexpr std::int64_t kChunkLength = 512;

/// Uninitialised room for `Length` elements of any type.
template <std::int64_t Length>
struct Scratch {
  alignas(64) std::array<std::byte, Length * sizeof(std::int64_t)> bytes;
  std::byte* data() { return bytes.data(); }
};
using Chunk = Scratch<kChunkLength>;

struct Axis {
  std::int64_t length = 1;
  std::int64_t stride = 0;
  std::int64_t position = 0;
};
using Axes = SmallVector<Axis, 4>;

/// The fewest axes that visit the same elements in the same order: at least one, innermost first.
Axes coalesce(const Shape& shape, const Dims& strides);

/// Walks the elements of a view in row-major order, and polls for interrupts as it goes.
class Cursor {
 public:
  explicit Cursor(const View& view) : Cursor(view, view.type.shape) {}
  /// Walks only the leading `shape` corner. A view of rank 0 repeats its element without end.
  Cursor(const View& view, const Shape& shape);

  /// Whether every element is the same one.
  bool is_uniform() const { return axes_.size() == 1 && axes_[0].stride == 0; }

  /// Starts again, with the first element at `offset`.
  void restart(std::int64_t offset);

  /// For a cursor at its start: passes over the first `count` elements.
  void skip(std::int64_t count);

  /// Copies the next `count` elements to `target`.
  void read(std::int64_t count, std::byte* target);
  /// The next `count` elements: where they lie if they are adjacent, or else copied to `scratch`.
  /// Pass the same scratch each time, and leave it as it is.
  const std::byte* next(std::int64_t count, std::byte* scratch);
  /// Overwrites the next `count` elements.
  void write(std::int64_t count, const std::byte* source);

 private:
  /// How many of the next `count` elements lie along the innermost axis.
  std::int64_t run_length(std::int64_t count) const;
  void advance(std::int64_t count);

  const std::byte* base_;
  std::int64_t offset_;
  int item_bytes_;
  Axes axes_;
  /// The copies of a uniform view's element that the scratch already holds.
  std::int64_t repeats_in_scratch_ = 0;
  Pacer pacer_;
};

/// The views have one type and do not overlap.
void copy_elements(const View& source, const View& target);

/// Calls `visitor` with a zero of the unsigned type that is `bytes` wide.
template <class Visitor>
void visit_width(int bytes, const Visitor& visitor) {
  switch (bytes) {
    case 1: return visitor(std::uint8_t{});
    case 2: return visitor(std::uint16_t{});
    case 4: return visitor(std::uint32_t{});
    default: return visitor(std::uint64_t{});
  }
}

}  // namespace frit::reference
