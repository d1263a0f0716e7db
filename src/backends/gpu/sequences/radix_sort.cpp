// A stable radix sort from the lowest digit up, with a byte for a digit. Each line is cut into
// parts, one for each block. A digit takes three launches: the blocks count their digits, the
// counts become offsets, and the blocks move their elements. No block ever waits for another.

#include <algorithm>
#include <array>

#include "backends/gpu/kernels/spread.h"
#include "backends/gpu/sequences/sequence_call.h"
#include "backends/gpu/sequences/sort_keys.h"
#include "backends/gpu/source/atomics.h"
#include "base/shape_math.h"
#include "graph/sequences.h"

namespace frit::gpu {
namespace {

constexpr std::int64_t kDigits = 256;
// A thread holds this many elements in registers, if shared memory has room for them all.
constexpr std::int64_t kMostItems = 16;
constexpr std::int64_t kFewestItems = 4;
// A block counts in 32 bits.
constexpr std::int64_t kLongestPart = 1 << 30;

constexpr std::string_view kFindPart = R"(
const $index line = block / $parts, begin = block % $parts * $part_length;
const $index end = $length - begin < $part_length ? $length : begin + $part_length;
)";

constexpr std::string_view kCount = R"(
for (i32 digit = thread; digit < 256; digit += $threads) bins[digit] = 0;
$barrier
$unroll 8
for ($index at = begin + thread; at < end; at += $threads)
  $add(bins, (i32)($key($source) >> $shift) & 255, 1);
$barrier
for (i32 digit = thread; digit < 256; digit += $threads)
  $counts[(i64)block * 256 + digit] = bins[digit];
)";

// A block takes a few digits of one line, and shares the parts out among `segments` threads for
// each.
constexpr std::string_view kFindOffsets = R"(
const i32 width = $threads / $segments, segment = thread / width;
const i64 line = block / (256 / width);
const i32 digit = block % (256 / width) * width + thread % width;
const i32 share = ($parts + $segments - 1) / $segments, begin = segment * share;
const i32 end = begin + share < $parts ? begin + share : $parts;
$index total = 0;
for (i32 part = begin; part < end; ++part) total += $counts[(line * $parts + part) * 256 + digit];
sums[thread] = total;
$barrier
total = 0;
for (i32 other = thread % width; other < thread; other += width) total += sums[other];
for (i32 part = begin; part < end; ++part) {
  const $index count = $counts[(line * $parts + part) * 256 + digit];
  $counts[(line * $parts + part) * 256 + digit] = total;
  total += count;
}
if (segment == $segments - 1) $totals[line * 256 + digit] = total;
)";

// A tile is first sorted by its digits in shared memory, so that neighbouring threads store
// neighbouring elements. That takes two rounds of four bits, in which each thread counts its own
// items in 16 counters. Every 17th entry of an array is unused, which avoids bank conflicts.
constexpr std::string_view kMove = R"(
for (i32 digit = thread; digit < 256; digit += $threads) shifts[digit] = $totals[(i64)line * 256 + digit];
$barrier
for (i32 digit = thread; digit < 256; digit += $threads) {
  $index first = $counts[(i64)block * 256 + digit];
  for (i32 lower = 0; lower < digit; ++lower) first += shifts[lower];
  next[digit] = first;
}
for ($index first = begin; first < end; first += $items * $threads) {
  const i32 count = end - first < $items * $threads ? end - first : $items * $threads;
  $unroll
  for (i32 i = 0; i < $items; ++i) {
    const i32 slot = i * $threads + thread;
    const $index at = first + slot;
    const $raw item = slot < count ? $source : 0;
    items[slot + slot / 16] = item;
    digits[slot + slot / 16] = slot < count ? (u8)($key(item) >> $shift) : 255;
    $with_places places[slot + slot / 16] = slot < count ? $place : 0;
  }
  for (i32 bit = 0; bit < 8; bit += 4) {
    $raw own_items[$items];
    $with_places $index own_places[$items];
    i32 ranks[$items];
    $barrier
    $unroll
    for (i32 i = 0; i < 16; ++i) counters[i * $threads + thread + (i * $threads + thread) / 16] = 0;
    $unroll
    for (i32 i = 0; i < $items; ++i) {
      const i32 slot = thread * $items + i, digit = digits[slot + slot / 16];
      const i32 counter = (digit >> bit & 15) * $threads + thread;
      own_items[i] = items[slot + slot / 16];
      $with_places own_places[i] = places[slot + slot / 16];
      ranks[i] = counters[counter + counter / 16]++ * 256 + digit;
    }
    $barrier
    i32 total = 0, before = 0;
    $unroll
    for (i32 i = 0; i < 16; ++i) total += counters[thread * 17 + i];
    sums[thread] = total;
    $barrier
    for (i32 other = thread & ~15; other < thread; ++other) before += sums[other];
    if (thread % 16 == 15) sums[$threads + thread / 16] = before + total;
    $barrier
    for (i32 other = 0; other < thread / 16; ++other) before += sums[$threads + other];
    $unroll
    for (i32 i = 0; i < 16; ++i) {
      const i32 counted = counters[thread * 17 + i];
      counters[thread * 17 + i] = before;
      before += counted;
    }
    $barrier
    $unroll
    for (i32 i = 0; i < $items; ++i) {
      const i32 counter = (ranks[i] >> bit & 15) * $threads + thread;
      const i32 slot = counters[counter + counter / 16] + (ranks[i] >> 8);
      items[slot + slot / 16] = own_items[i];
      digits[slot + slot / 16] = (u8)ranks[i];
      $with_places places[slot + slot / 16] = own_places[i];
    }
  }
  $barrier
  for (i32 slot = thread; slot < count; slot += $threads) {
    const i32 digit = digits[slot + slot / 16];
    if (slot == 0 || digits[slot - 1 + (slot - 1) / 16] != digit) shifts[digit] = next[digit] - slot;
  }
  $barrier
  for (i32 slot = thread; slot < count; slot += $threads) {
    const i32 digit = digits[slot + slot / 16];
    const $index at = shifts[digit] + slot;
    $with_items $target = items[slot + slot / 16];
    $with_places $target_place = places[slot + slot / 16];
    if (slot + 1 == count || digits[slot + 1 + (slot + 1) / 16] != digit) next[digit] = at + 1;
  }
  $barrier
}
)";

class RadixSort {
 public:
  explicit RadixSort(SequenceCall& call)
      : call_(call),
        index_(call.index()),
        raw_(raw_dtype(call.source().dtype)),
        has_places_(call.operation().routine == graph::Routine::ArgSort),
        threads_(call.settings().block_threads),
        lines_(call.source().count()),
        length_(call.source().length) {
    while (items_ > kFewestItems && shared_bytes() > call.settings().shared_bytes) items_ /= 2;
    const std::int64_t wanted = divide_rounding_up(call.wanted_blocks(), lines_);
    part_length_ =
        round_up(std::min(divide_rounding_up(length_, wanted), kLongestPart), items_ * threads_);
    parts_ = divide_rounding_up(length_, part_length_);
    counts_ = call.scratch(counts_bytes());
    totals_ = call.scratch(totals_bytes());
  }

  void run() && {
    const Lines& result = call_.result();
    const int passes = item_size(raw_);
    // The last pass but one writes the second of each pair, so a dense result can be the first.
    std::array<Arrays, 2> spares;
    for (int i = 0; i < std::min(passes - 1, 2); ++i) {
      const bool is_result = i == 1 && !has_places_ && result.stride == 1;
      spares[1 - i].items = is_result ? result : spare(raw_);
      if (has_places_) spares[1 - i].places = spare(index_);
    }
    Arrays from{.items = call_.source()};
    for (int pass = 0; pass < passes; ++pass) {
      const Arrays last = has_places_ ? Arrays{.places = result} : Arrays{.items = result};
      const Arrays to = pass + 1 == passes ? last : spares[(passes - 1 - pass) % 2];
      count(*from.items, pass);
      find_offsets();
      move(from, to, pass);
      from = to;
    }
  }

 private:
  struct Arrays {
    std::optional<Lines> items;
    /// Where in its line each item began.
    std::optional<Lines> places;

    std::int64_t bytes() const {
      return (items ? items->bytes() : 0) + (places ? places->bytes() : 0);
    }
  };

  static std::int64_t padded(std::int64_t count) { return count + (count / 16); }
  std::int64_t totals_bytes() const { return lines_ * kDigits * item_size(index_); }
  std::int64_t counts_bytes() const { return parts_ * totals_bytes(); }

  std::int64_t shared_bytes() const {
    const std::int64_t per_item = item_size(raw_) + 1 + (has_places_ ? item_size(index_) : 0);
    return (padded(items_ * threads_) * per_item) + (2 * padded(17 * threads_)) +
           (2 * kDigits * item_size(index_));
  }

  Lines spare(DType dtype) {
    return call_.source().dense_in(call_.scratch(lines_ * length_ * item_size(dtype)), dtype);
  }

  std::string table(KernelWriter& kernel, BufferId buffer, bool is_written) const {
    kernel.rename(buffer, buffer == counts_ ? "counts" : "totals");
    return kernel.pointer(kernel.home(buffer, is_written), index_);
  }

  // Writes the start of a kernel that has a block for each part.
  Blanks find_part(KernelWriter& kernel, const Lines& source, int pass) const {
    kernel.rename(source.buffer, "source");
    const Blanks blanks = {{"index", concat(value_type(index_))},
                           {"shift", kernel.count(std::int64_t{8} * pass, DType::Int32).text},
                           {"parts", kernel.count(parts_, DType::Int32).text},
                           {"part_length", kernel.count(part_length_, index_).text},
                           {"length", kernel.count(length_, index_).text},
                           {"key", key_function(kernel.module(), call_.source().dtype,
                                                is_descending(call_.operation()))},
                           {"source", raw_element(kernel, source, "at")}};
    kernel.write(kFindPart, blanks);
    return blanks;
  }

  void count(const Lines& source, int pass) {
    KernelWriter kernel(call_.destination(), threads_);
    Blanks blanks = find_part(kernel, source, pass);
    blanks["add"] = atomic_function(kernel.module(), graph::Combine::Add, DType::Int32, true);
    blanks["counts"] = table(kernel, counts_, true);
    kernel.declare_shared("bins", DType::Int32, kDigits);
    kernel.write(kCount, blanks);
    call_.add(kernel.finish(lines_ * parts_), "count digits", source.bytes(), counts_bytes());
  }

  void find_offsets() {
    KernelWriter kernel(call_.destination(), threads_);
    const std::int64_t segments =
        std::clamp<std::int64_t>(threads_ / kSectorThreads, 1, power_of_two_above(parts_));
    kernel.declare_shared("sums", index_, threads_);
    kernel.write(kFindOffsets, {{"index", concat(value_type(index_))},
                                {"segments", concat(segments)},
                                {"parts", kernel.count(parts_, DType::Int32).text},
                                {"counts", table(kernel, counts_, true)},
                                {"totals", table(kernel, totals_, true)}});
    call_.add(kernel.finish(lines_ * kDigits * segments / threads_), "find offsets", counts_bytes(),
              counts_bytes() + totals_bytes());
  }

  void move(const Arrays& from, const Arrays& to, int pass) {
    KernelWriter kernel(call_.destination(), threads_);
    Blanks blanks = find_part(kernel, *from.items, pass);
    const auto element = [&](const std::optional<Lines>& lines, const char* name, bool is_written) {
      if (!lines) return std::string("at");
      kernel.rename(lines->buffer, name);
      return raw_element(kernel, *lines, "at", is_written);
    };
    blanks.insert({{"raw", concat(value_type(raw_))},
                   {"items", concat(items_)},
                   {"counts", table(kernel, counts_, false)},
                   {"totals", table(kernel, totals_, false)},
                   {"with_items", only_if(to.items.has_value())},
                   {"with_places", only_if(has_places_)},
                   {"place", element(from.places, "source_places", false)},
                   {"target", element(to.items, "target", true)},
                   {"target_place", element(to.places, "target_places", true)}});
    const std::int64_t tile = padded(items_ * threads_);
    kernel.declare_shared("items", raw_, tile);
    if (has_places_) kernel.declare_shared("places", index_, tile);
    kernel.declare_shared("next", index_, kDigits);
    kernel.declare_shared("shifts", index_, kDigits);
    kernel.declare_shared("counters", DType::UInt16, padded(16 * std::int64_t{threads_}));
    kernel.declare_shared("sums", DType::UInt16, padded(threads_));
    kernel.declare_shared("digits", DType::UInt8, tile);
    kernel.write(kMove, blanks);
    call_.add(kernel.finish(lines_ * parts_), "move by digit",
              from.bytes() + counts_bytes() + totals_bytes(), to.bytes());
  }

  SequenceCall& call_;
  DType index_;
  DType raw_;
  bool has_places_;
  int threads_;
  std::int64_t lines_;
  std::int64_t length_;
  std::int64_t items_ = kMostItems;
  std::int64_t part_length_ = 0;
  std::int64_t parts_ = 0;
  /// For each part and digit, its count, and then how many of that digit the earlier parts have.
  BufferId counts_ = kNoBuffer;
  /// For each line and digit.
  BufferId totals_ = kNoBuffer;
};

}  // namespace

void radix_sort(SequenceCall& call) { RadixSort(call).run(); }

}  // namespace frit::gpu
