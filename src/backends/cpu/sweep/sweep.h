#pragma once

#include <array>
#include <cstdint>

#include "backends/cpu/sweep/cut.h"

namespace frit::cpu {

/// Runs consecutive nests together, tile by tile, so that one finds in the cache what the one
/// before has left there. It allocates nothing.
///
/// Each thread takes a region of the arrays. Where nests read their neighbours' elements, as the
/// steps of a stencil do, a region narrows from nest to nest like a trapezoid. The gaps between the
/// regions run afterwards, and last the gap where the two ends meet.
class Sweep {
 public:
  /// The nest runs by the next `finish`. It keeps a copy of `addresses`, and of the buffers that
  /// the nest has `copied`.
  void add(const SweptNest& nest, Task task, std::byte** addresses);
  void finish();

 private:
  static constexpr std::size_t kMaxAddresses = 8 * kMaxQueuedNests;

  std::uint8_t memory_number(std::byte* address);

  std::array<QueuedNest, kMaxQueuedNests> queue_{};
  std::size_t queued_ = 0;
  std::array<std::byte*, kMaxAddresses> addresses_{};
  std::array<std::uint8_t, kMaxAddresses> memory_numbers_{};
  std::size_t address_count_ = 0;
  std::array<std::byte*, kMaxSweptBuffers> memories_{};
  std::size_t memory_count_ = 0;
  std::array<Bits, 4 * kMaxQueuedNests> copies_{};
  std::size_t copied_words_ = 0;
};

}  // namespace frit::cpu
