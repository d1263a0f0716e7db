#include "routines/accumulate.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <vector>

#include "base/float_mode.h"
#include "base/shape_math.h"
#include "frit/runtime.h"
#include "graph/sequences.h"
#include "math/element_loop.h"

namespace frit::routines {
namespace {

using graph::Combine;
using graph::kScanRadix;

// This many elements, some 30 us, outweigh handing them to a thread.
constexpr std::int64_t kTaskElements = 1 << 15;
// From this many adjacent lines on, advancing them together beats following each one.
constexpr std::int64_t kSideBySideFrom = 8;
constexpr std::int64_t kTileBytes = 8192;
// Threads would fight over the cache lines of fewer interleaved results than this.
constexpr std::int64_t kInterleavedLines = 64;

template <Combine kCombine, class T>
T join(T total, T next) {
  if constexpr (kCombine == Combine::Add || kCombine == Combine::Multiply) {
    // Unsigned arithmetic wraps.
    using Wide = std::conditional_t<std::is_floating_point_v<T>, T, std::uint64_t>;
    const auto x = static_cast<Wide>(+total);
    const auto y = static_cast<Wide>(+next);
    return static_cast<T>(kCombine == Combine::Add ? x + y : x * y);
  } else {
    constexpr bool kIsMinimum = kCombine == Combine::Minimum;
    if constexpr (std::is_floating_point_v<T>) {
      if (std::isnan(next) || (next == total && std::signbit(next) == kIsMinimum)) return next;
    }
    return (kIsMinimum ? next < total : next > total) ? next : total;
  }
}

template <Combine kCombine, class T>
void follow_line(const Lines& lines, std::int64_t line, std::byte* result) {
  const T* source = reinterpret_cast<const T*>(lines.start(line));
  T* target = reinterpret_cast<T*>(result) + lines.result_start(line);
  T total = target[0] = source[0];
  for (std::int64_t i = 1; i < lines.length; ++i) {
    total = join<kCombine>(total, source[i * lines.stride]);
    target[i * lines.result_stride] = total;
  }
}

// The levels of groups above the smallest, in a line of this length.
int count_levels(std::int64_t length) {
  int levels = 0;
  for (; length > kScanRadix; length = divide_rounding_up(length, kScanRadix)) ++levels;
  return levels;
}

// The order of graph/sequences.h. A chunk is a group of the smallest groups. Their sums are
// independent, so the processor overlaps them, and the offsets of the chunk are added as vectors.
template <class T>
class GroupedSum {
 public:
  static void follow(const Lines& lines, std::int64_t line, std::byte* result) {
    const T* source = reinterpret_cast<const T*>(lines.start(line));
    T* target = reinterpret_cast<T*>(result) + lines.result_start(line);
    GroupedSum sum(lines.length);
    for (std::int64_t first = 0; first < lines.length; first += kChunk) {
      const std::int64_t count = std::min(kChunk, lines.length - first);
      T* const sums = lines.result_stride == 1 ? target + first : sum.spare_.data();
      const T total = sum_chunk(source + (first * lines.stride), lines.stride, count, sums);
      sum.add_offsets(sums, count, first / kChunk);
      sum.advance(total, first / kChunk);
      for (std::int64_t i = 0; i < count && lines.result_stride != 1; ++i)
        target[(first + i) * lines.result_stride] = sums[i];
    }
  }

 private:
  static constexpr std::int64_t kChunk = kScanRadix * kScanRadix;
  static constexpr T kNeutral = -0.0;

  explicit GroupedSum(std::int64_t length) : levels_(count_levels(length) - 1) {
    offsets_.fill(kNeutral);
  }

  static T sum_chunk(const T* source, std::int64_t stride, std::int64_t count, T* sums) {
    T offset = kNeutral;
    const auto sum_group = [&](std::int64_t first, std::int64_t length) {
      T within = source[first * stride];
      sums[first] = offset + within;
#pragma GCC unroll 16
      for (std::int64_t i = 1; i < length; ++i) {
        within += source[(first + i) * stride];
        sums[first + i] = offset + within;
      }
      offset += within;
    };
    std::int64_t first = 0;
    for (; first + kScanRadix <= count; first += kScanRadix) sum_group(first, kScanRadix);
    if (first < count) sum_group(first, count - first);
    return offset;
  }

  // The first member of a group has nothing before it.
  void add_offsets(T* sums, std::int64_t count, std::int64_t chunk) const {
    for (int level = 0; chunk > 0; ++level, chunk /= kScanRadix) {
      const T offset = offsets_[level];
      if (chunk % kScanRadix == 0) continue;
      // A fixed length lets the compiler use vectors.
      std::int64_t first = 0;
      for (; first + kScanRadix <= count; first += kScanRadix) {
#pragma GCC unroll 16
        for (std::int64_t i = 0; i < kScanRadix; ++i) sums[first + i] = offset + sums[first + i];
      }
      for (; first < count; ++first) sums[first] = offset + sums[first];
    }
  }

  void advance(T total, std::int64_t chunk) {
    for (int level = 0; level < levels_; ++level, chunk /= kScanRadix) {
      total = offsets_[level] += total;
      if (chunk % kScanRadix != kScanRadix - 1) return;
      offsets_[level] = kNeutral;
    }
  }

  int levels_;
  /// For each level above the chunks, the total of the earlier members of the current group.
  std::array<T, kScanRadix> offsets_;
  std::array<T, kChunk> spare_;
};

using LineLoop = void (*)(const Lines&, std::int64_t, std::byte*);

LineLoop line_loop(Combine combine, DType dtype, std::int64_t length) {
  if (graph::scans_in_groups(combine, dtype) && length > kScanRadix)
    return dtype == DType::Float32 ? GroupedSum<float>::follow : GroupedSum<double>::follow;
  return visit_dtype(dtype, [&]<class T>(T /*zero*/) -> LineLoop {
    if (combine == Combine::Add) return follow_line<Combine::Add, T>;
    if (combine == Combine::Multiply) return follow_line<Combine::Multiply, T>;
    if (combine == Combine::Minimum) return follow_line<Combine::Minimum, T>;
    return follow_line<Combine::Maximum, T>;
  });
}

// Whether the lines that are neighbours in the result are neighbours in the operand too.
bool lie_side_by_side(const Lines& lines) {
  const auto& [data, type, strides] = lines.array;
  std::int64_t expected = 1;
  for (int axis = type.rank() - 1; axis > lines.axis; --axis) {
    if (type.shape[axis] > 1 && strides[axis] != expected) return false;
    expected *= type.shape[axis];
  }
  return expected >= kSideBySideFrom;
}

// Advances `width` lines, from `first` on, one row at a time.
void advance_tile(Combine combine, const Lines& lines, std::int64_t first, std::int64_t width,
                  std::byte* result) {
  const DType dtype = lines.dtype();
  const math::ElementLoop loop = math::element_loop(scalar_op(combine), dtype, dtype);
  const auto join_rows = [&](std::byte* joined, const void* x, const void* y) {
    loop(joined, std::array{x, y}.data(), width);
  };
  const std::int64_t item = item_size(dtype);
  const std::int64_t row_bytes = lines.result_stride * item;
  const std::byte* source = lines.start(first);
  std::byte* target = result + (lines.result_start(first) * item);
  const std::int64_t bytes = width * item;
  const int levels = graph::scans_in_groups(combine, dtype) ? count_levels(lines.length) : 0;
  // The sums within the smallest group, and then the offsets of each level.
  std::vector<std::byte> partial(levels == 0 ? 0 : (levels + 1) * bytes);
  for (std::int64_t row = 0; row < lines.length; ++row) {
    const std::byte* next = source + (row * lines.stride * item);
    std::byte* totals = target + (row * row_bytes);
    const bool is_grouped = levels > 0 && row >= kScanRadix;
    std::byte* value = is_grouped ? partial.data() : totals;
    if (row == 0 || (is_grouped && row % kScanRadix == 0)) {
      std::memcpy(value, next, bytes);
    } else {
      join_rows(value, is_grouped ? value : totals - row_bytes, next);
    }
    std::int64_t member = row;
    bool is_last = true;
    for (int level = 1; level <= levels; ++level) {
      std::byte* offsets = partial.data() + (level * bytes);
      is_last &= member % kScanRadix == kScanRadix - 1;
      member /= kScanRadix;
      if (member % kScanRadix != 0) join_rows(totals, offsets, std::exchange(value, totals));
      if (is_last) std::memcpy(offsets, value, bytes);
    }
  }
}

void advance_side_by_side(Combine combine, const Lines& lines, std::byte* result) {
  const std::int64_t row = lines.result_stride;
  const std::int64_t tiles = divide_rounding_up(row * item_size(lines.dtype()), kTileBytes);
  const std::int64_t width = divide_rounding_up(row, tiles);
  const auto advance = [&](std::int64_t begin, std::int64_t end, int /*worker*/) {
    for (std::int64_t tile = begin; tile < end; ++tile) {
      const std::int64_t column = tile % tiles * width;
      advance_tile(combine, lines, (tile / tiles * row) + column, std::min(width, row - column),
                   result);
    }
  };
  for_each_piece(lines.count / row * tiles, divide_rounding_up(kTaskElements, width * lines.length),
                 num_threads(), advance);
}

}  // namespace

void accumulate(Combine combine, const Lines& lines, std::byte* result) {
  const StandardFloatMode mode;
  if (lie_side_by_side(lines)) return advance_side_by_side(combine, lines, result);
  const LineLoop loop = line_loop(combine, lines.dtype(), lines.length);
  const auto follow = [&](std::int64_t begin, std::int64_t end, int /*worker*/) {
    for (std::int64_t line = begin; line < end; ++line) loop(lines, line, result);
  };
  const std::int64_t piece = std::max(divide_rounding_up(kTaskElements, lines.length),
                                      std::min(lines.result_stride, kInterleavedLines));
  for_each_piece(lines.count, piece, num_threads(), follow);
}

}  // namespace frit::routines
