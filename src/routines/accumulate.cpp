#include "routines/accumulate.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "base/float_mode.h"
#include "base/shape_math.h"
#include "frit/runtime.h"
#include "graph/sequences.h"
#include "math/element_loop.h"

namespace frit::routines {
namespace {

using graph::Combine;
using graph::kScanBlockLength;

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
  const std::int64_t read_step = lines.stride;
  const std::int64_t write_step = lines.result_stride;
  const std::int64_t block =
      graph::scans_in_blocks(kCombine, dtype_of<T>()) ? kScanBlockLength : lines.length;
  for (std::int64_t begin = 0; begin < lines.length; begin += block) {
    const std::int64_t end = std::min(begin + block, lines.length);
    const T offset = begin == 0 ? T{} : target[(begin - 1) * write_step];
    const auto emit = [&](std::int64_t i, T total) {
      target[i * write_step] = begin == 0 ? total : join<kCombine>(offset, total);
    };
    T total = source[begin * read_step];
    emit(begin, total);
    for (std::int64_t i = begin + 1; i < end; ++i) {
      total = join<kCombine>(total, source[i * read_step]);
      emit(i, total);
    }
  }
}

using LineLoop = void (*)(const Lines&, std::int64_t, std::byte*);

LineLoop line_loop(Combine combine, DType dtype) {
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
  alignas(double) std::array<std::byte, kTileBytes> within;
  for (std::int64_t row = 0; row < lines.length; ++row) {
    const std::byte* next = source + (row * lines.stride * item);
    std::byte* totals = target + (row * row_bytes);
    const std::int64_t in_block = row % kScanBlockLength;
    if (row == 0) {
      std::memcpy(totals, next, width * item);
    } else if (row < kScanBlockLength || !graph::scans_in_blocks(combine, dtype)) {
      join_rows(totals, totals - row_bytes, next);
    } else {
      if (in_block == 0) {
        std::memcpy(within.data(), next, width * item);
      } else {
        join_rows(within.data(), within.data(), next);
      }
      join_rows(totals, totals - ((in_block + 1) * row_bytes), within.data());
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
  const LineLoop loop = line_loop(combine, lines.dtype());
  const auto follow = [&](std::int64_t begin, std::int64_t end, int /*worker*/) {
    for (std::int64_t line = begin; line < end; ++line) loop(lines, line, result);
  };
  const std::int64_t piece = std::max(divide_rounding_up(kTaskElements, lines.length),
                                      std::min(lines.result_stride, kInterleavedLines));
  for_each_piece(lines.count, piece, num_threads(), follow);
}

}  // namespace frit::routines
