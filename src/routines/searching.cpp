#include "routines/searching.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <vector>

#include "base/float_mode.h"
#include "base/scalar.h"
#include "base/shape_math.h"
#include "frit/runtime.h"
#include "routines/lines.h"

namespace frit::routines {
namespace {

// Only one block is read twice, and it is still short beside the search for it.
constexpr std::int64_t kBlockLength = 512;
// This many elements, some 50 us, outweigh handing them to a thread.
constexpr std::int64_t kTaskElements = 1 << 18;

// NOLINTBEGIN(misc-redundant-expression): only NaN differs from itself, in a vector too.
template <class T>
bool is_nan(T value) {
  return value != value;
}

template <class T, bool kIsMinimum>
struct Search {
  static bool beats(T challenger, T holder) {
    return !is_nan(holder) &&
           (is_nan(challenger) || (kIsMinimum ? challenger < holder : challenger > holder));
  }

  static std::int64_t one_by_one(const T* x, std::int64_t begin, std::int64_t end) {
    std::int64_t best = begin;
    for (std::int64_t i = begin + 1; i < end; ++i) best = beats(x[i], x[best]) ? i : best;
    return best;
  }

  // NaN if the block has one. Fetching `ahead` keeps memory busy while the lanes are folded.
  template <int kBytes>
  [[gnu::always_inline]] static T extreme_of_block(const T* x, std::int64_t ahead) {
    using Vector [[gnu::vector_size(kBytes)]] = T;
    constexpr int kLanes = kBytes / sizeof(T);
    constexpr int kChains = 4;
    const auto improve = [](Vector& best, const Vector& next) {
      best = (kIsMinimum ? next < best : next > best) ? next : best;
    };
    Vector best[kChains];  // NOLINT(*-avoid-c-arrays): a template argument loses its vector size.
    std::memcpy(&best, x, sizeof best);
    Vector nans[kChains] = {};  // NOLINT(*-avoid-c-arrays)
    for (std::int64_t i = 0; i < kBlockLength; i += std::int64_t{kChains} * kLanes) {
#pragma GCC unroll 4
      for (std::int64_t chain = 0; chain < kChains; ++chain) {
        Vector next;
        std::memcpy(&next, x + i + (chain * kLanes), sizeof next);
        __builtin_prefetch(x + i + (chain * kLanes) + ahead);
        improve(best[chain], next);
        nans[chain] = next != next ? next : nans[chain];
      }
    }
    improve(best[0], best[1]);
    improve(best[2], best[3]);
    improve(best[0], best[2]);
    for (const Vector& each : nans) nans[0] = each != each ? each : nans[0];
    T extreme = best[0][0];
    for (int lane = 0; lane < kLanes; ++lane) {
      if (is_nan<T>(nans[0][lane])) return nans[0][lane];
      extreme =
          kIsMinimum ? std::min<T>(extreme, best[0][lane]) : std::max<T>(extreme, best[0][lane]);
    }
    return extreme;
  }

  template <int kBytes>
  [[gnu::always_inline]] static std::int64_t by_blocks(const T* x, std::int64_t begin,
                                                       std::int64_t end) {
    T extreme = x[begin];
    std::int64_t found = begin;
    // The last block overlaps the one before it.
    for (std::int64_t next = begin; next < end && !is_nan(extreme); next += kBlockLength) {
      const std::int64_t block = std::min(next, end - kBlockLength);
      const T challenger =
          extreme_of_block<kBytes>(x + block, std::min(kBlockLength, end - kBlockLength - block));
      if (!beats(challenger, extreme)) continue;
      extreme = challenger;
      found = block;
    }
    while (x[found] != extreme && !is_nan(x[found])) ++found;
    return found;
  }

#ifdef __x86_64__
  [[gnu::target("avx2")]] static std::int64_t with_avx2(const T* x, std::int64_t begin,
                                                        std::int64_t end) {
    return by_blocks<32>(x, begin, end);
  }
  [[gnu::target("avx512f,avx512bw,avx512dq")]] static std::int64_t with_avx512(const T* x,
                                                                               std::int64_t begin,
                                                                               std::int64_t end) {
    return by_blocks<64>(x, begin, end);
  }
#endif

  static std::int64_t within(const T* x, std::int64_t begin, std::int64_t end) {
    if (end - begin < kBlockLength) return one_by_one(x, begin, end);
#ifdef __x86_64__
    if (vector_bytes() >= 64 && __builtin_cpu_supports("avx512bw") &&
        __builtin_cpu_supports("avx512dq")) {
      return with_avx512(x, begin, end);
    }
    if (vector_bytes() >= 32 && __builtin_cpu_supports("avx2")) return with_avx2(x, begin, end);
#endif
    return by_blocks<16>(x, begin, end);
  }

  static std::int64_t run(const T* x, std::int64_t count) {
    if (count <= kTaskElements) return within(x, 0, count);
    std::vector<std::int64_t> found(divide_rounding_up(count, kTaskElements), 0);
    for_each_piece(count, kTaskElements, num_threads(),
                   [&](std::int64_t begin, std::int64_t end, int /*worker*/) {
                     found[begin / kTaskElements] = within(x, begin, end);
                   });
    std::int64_t best = found[0];
    for (const std::int64_t each : found) best = beats(x[each], x[best]) ? each : best;
    return best;
  }
};
// NOLINTEND(misc-redundant-expression)

// All the values take each step together, so that their reads overlap.
template <class T>
void bisect(const T* sorted, std::int64_t length, const T* values, std::int64_t count,
            bool counts_equals, std::int64_t* result) {
  const auto is_before = [](T x, T y) { return int{x < y} | (int{is_nan(y)} & int{!is_nan(x)}); };
  std::fill_n(result, count, 0);
  auto stride = static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(length)));
  for (; stride > 0; stride /= 2) {
    for (std::int64_t i = 0; i < count; ++i) {
      const T last = sorted[std::min(result[i] + stride, length) - 1];
      const int goes_on =
          counts_equals ? 1 - is_before(values[i], last) : is_before(last, values[i]);
      result[i] = std::min(result[i] + (goes_on * stride), length);
    }
  }
}

// Every item is written, and only a true one advances, which needs no branch. Ending at the last
// true one keeps those writes inside the result.
template <class Item, class Source>
void compact_with(const std::byte* mask, std::int64_t count, const Source& source,
                  std::byte* result) {
  while (count > 0 && mask[count - 1] == std::byte{0}) --count;
  const auto visit = [&](std::int64_t i) {
    const Item item = source(i);
    std::memcpy(result, &item, sizeof item);
    result += mask[i] != std::byte{0} ? sizeof item : 0;
  };
  std::array<std::uint64_t, 4> words{};
  constexpr std::int64_t kRun = sizeof words;
  constexpr std::uint64_t kAllTrue = 0x0101010101010101;
  std::int64_t done = 0;
  for (; done + kRun <= count; done += kRun) {
    std::memcpy(words.data(), mask + done, kRun);
    if ((words[0] | words[1] | words[2] | words[3]) == 0) continue;
    if ((words[0] & words[1] & words[2] & words[3]) == kAllTrue) {
#pragma GCC unroll 32
      for (std::int64_t i = 0; i < kRun; ++i) {
        const Item item = source(done + i);
        std::memcpy(result + (i * sizeof item), &item, sizeof item);
      }
      result += kRun * sizeof(Item);
      continue;
    }
#pragma GCC unroll 8
    for (std::int64_t i = 0; i < kRun; ++i) visit(done + i);
  }
  for (; done < count; ++done) visit(done);
}

template <class Item>
void compact_items(const std::byte* mask, std::int64_t count, const std::byte* items,
                   std::byte* result) {
  const auto load = [items](std::int64_t i) {
    Item item;
    std::memcpy(&item, items + (i * sizeof item), sizeof item);
    return item;
  };
  compact_with<Item>(mask, count, load, result);
}

}  // namespace

std::int64_t find_extreme(graph::Combine combine, DType dtype, const std::byte* elements,
                          std::int64_t count) {
  const StandardFloatMode mode;
  return visit_dtype(dtype, [&]<class Element>(Element /*zero*/) {
    using T = std::conditional_t<std::is_same_v<Element, bool>, std::uint8_t, Element>;
    const T* x = reinterpret_cast<const T*>(elements);
    return combine == graph::Combine::Minimum ? Search<T, true>::run(x, count)
                                              : Search<T, false>::run(x, count);
  });
}

void search_sorted(DType dtype, const std::byte* sorted, std::int64_t length,
                   const std::byte* values, std::int64_t count, bool counts_equals,
                   std::int64_t* result) {
  const StandardFloatMode mode;
  visit_dtype(dtype, [&]<class T>(T /*zero*/) {
    bisect(reinterpret_cast<const T*>(sorted), length, reinterpret_cast<const T*>(values), count,
           counts_equals, result);
  });
}

bool ascends(DType dtype, const std::byte* elements, std::int64_t count) {
  const StandardFloatMode mode;
  return visit_dtype(dtype, [&]<class T>(T /*zero*/) {
    const T* x = reinterpret_cast<const T*>(elements);
    const auto is_out_of_order = [](T first, T second) { return !(first <= second); };
    return (count == 0 || !is_nan(x[0])) &&
           std::adjacent_find(x, x + count, is_out_of_order) == x + count;
  });
}

void merge_ranks(DType dtype, const std::byte* sorted, std::int64_t length, const std::byte* values,
                 std::int64_t count, bool counts_equals, std::int64_t* result) {
  const StandardFloatMode mode;
  visit_dtype(dtype, [&]<class T>(T /*zero*/) {
    const T* x = reinterpret_cast<const T*>(values);
    std::int64_t done = 0;
    for (std::int64_t rank = 0; rank < length; ++rank) {
      const T next = reinterpret_cast<const T*>(sorted)[rank];
      while (done < count && (counts_equals ? x[done] < next : x[done] <= next))
        result[done++] = rank;
    }
    std::fill(result + done, result + count, length);
  });
}

std::int64_t count_true(const std::byte* mask, std::int64_t count) {
  // A run of fixed length vectorises, and its total fits a byte.
  constexpr std::int64_t kRun = 128;
  std::int64_t total = 0;
  std::int64_t done = 0;
  for (; done + kRun <= count; done += kRun) {
    std::uint8_t in_run = 0;
    for (std::int64_t i = 0; i < kRun; ++i) in_run += mask[done + i] != std::byte{0} ? 1 : 0;
    total += in_run;
  }
  for (; done < count; ++done) total += mask[done] != std::byte{0} ? 1 : 0;
  return total;
}

void compact(const std::byte* mask, std::int64_t count, const std::byte* items, int item_bytes,
             std::byte* result) {
  if (items == nullptr) {
    return compact_with<std::int64_t>(mask, count, [](std::int64_t i) { return i; }, result);
  }
  switch (item_bytes) {
    case 1: return compact_items<std::uint8_t>(mask, count, items, result);
    case 2: return compact_items<std::uint16_t>(mask, count, items, result);
    case 4: return compact_items<std::uint32_t>(mask, count, items, result);
    default: return compact_items<std::uint64_t>(mask, count, items, result);
  }
}

}  // namespace frit::routines
