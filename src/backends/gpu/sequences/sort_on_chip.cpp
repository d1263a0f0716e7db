// A block sorts one or several lines in shared memory, with a bitonic network. The network is not
// stable by itself, so each key travels with its position, which breaks ties.

#include <algorithm>
#include <bit>

#include "backends/gpu/kernels/spread.h"
#include "backends/gpu/sequences/sequence_call.h"
#include "backends/gpu/sequences/sort_keys.h"
#include "base/shape_math.h"
#include "graph/sequences.h"

namespace frit::gpu {
namespace {

// Each thread makes two comparisons between barriers.
constexpr std::int64_t kKeysPerThread = 4;

constexpr std::string_view kKernel = R"(
for (i32 turn = thread; turn < $tile; turn += $threads) {
  const i32 slot = $loaded_slot;
  const $index line = ($index)block * ($tile / $width) + slot / $width, at = slot % $width;
  keys[slot] = line < $lines && at < $length ? $key($source) : ($raw)-1;
  places[slot] = at;
}
for (i32 size = 2; size <= $width; size *= 2) {
  for (i32 gap = size / 2; gap > 0; gap /= 2) {
    $barrier
    for (i32 pair = thread; pair < $tile / 2; pair += $threads) {
      const i32 low = 2 * pair - (pair & (gap - 1)), high = low + gap;
      const $raw low_key = keys[low], high_key = keys[high];
      const u16 low_place = places[low], high_place = places[high];
      const bool falls = low_key > high_key || (low_key == high_key && low_place > high_place);
      if (falls == ((low & size & ($width - 1)) == 0)) {
        keys[low] = high_key;
        keys[high] = low_key;
        places[low] = high_place;
        places[high] = low_place;
      }
    }
  }
}
$barrier
for (i32 turn = thread; turn < $tile; turn += $threads) {
  const i32 slot = $stored_slot;
  const $index line = ($index)block * ($tile / $width) + slot / $width, at = slot % $width;
  const $index from = places[slot];
  const $raw key = keys[slot];
  if (line < $lines && at < $length) $target = $sorted;
}
)";

// An expression for the bits of the element that has `key`. Only a zero or a NaN is loaded again.
std::string element_of_key(KernelWriter& kernel, const Lines& source, bool is_descending) {
  const auto number = [&](Bits bits) {
    return kernel.arithmetic().constant(raw_dtype(source.dtype), bits);
  };
  const Bits sign = sign_bit(source.dtype);
  const std::string_view ascending = is_descending ? "~key" : "key";
  if (!is_float(source.dtype))
    return concat(ascending, " ^ ", number(is_signed(source.dtype) ? sign : 0));
  return concat(ascending, " == ", number(sign), " || ~key == 0 ? ",
                raw_element(kernel, source, "from"), " : ", ascending, " > ", number(sign), " ? ",
                ascending, " - ", number(sign), " : -", ascending);
}

}  // namespace

std::int64_t longest_on_chip(const SequenceCall& call) {
  const std::int64_t entry_bytes = item_size(call.source().dtype) + item_size(DType::UInt16);
  return static_cast<std::int64_t>(
      std::bit_floor(static_cast<std::uint64_t>(call.settings().shared_bytes / entry_bytes)));
}

void sort_on_chip(SequenceCall& call) {
  const Lines& source = call.source();
  const Lines& result = call.result();
  const std::int64_t width = power_of_two_above(source.length);
  const int most_threads = call.settings().block_threads;
  const bool has_neighbours = std::max(source.neighbours(), result.neighbours()) > 1;
  const std::int64_t tile = std::min(
      {std::max(kKeysPerThread * most_threads, has_neighbours ? kSectorThreads * width : width),
       width * power_of_two_above(source.count()), longest_on_chip(call)});
  const std::int64_t per_block = tile / width;
  const auto slot_in = [&](const Lines& lines) {
    return lines.neighbours() > 1
               ? concat("turn % ", per_block, " * ", width, " + turn / ", per_block)
               : "turn";
  };

  KernelWriter kernel(call.destination(),
                      static_cast<int>(std::clamp<std::int64_t>(tile / 2, 1, most_threads)));
  const DType raw = raw_dtype(source.dtype);
  kernel.declare_shared("keys", raw, tile);
  kernel.declare_shared("places", DType::UInt16, tile);
  const bool gives_values = call.operation().routine == graph::Routine::Sort;
  kernel.write(
      kKernel,
      {{"tile", concat(tile)},
       {"width", concat(width)},
       {"index", concat(value_type(call.index()))},
       {"raw", concat(value_type(raw))},
       {"lines", kernel.count(source.count(), call.index()).text},
       {"length", kernel.count(source.length, call.index()).text},
       {"key", key_function(kernel.module(), source.dtype, is_descending(call.operation()))},
       {"loaded_slot", slot_in(source)},
       {"stored_slot", slot_in(result)},
       {"source", raw_element(kernel, source, "at")},
       {"target", raw_element(kernel, result, "at", /*is_written=*/true)},
       {"sorted",
        gives_values ? element_of_key(kernel, source, is_descending(call.operation())) : "from"}});
  call.add(kernel.finish(divide_rounding_up(source.count(), per_block)), "in shared memory",
           source.bytes(), result.bytes());
}

}  // namespace frit::gpu
