#include "ops/core/at_once.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <numeric>
#include <span>
#include <vector>

#include "base/float_mode.h"
#include "base/shape_math.h"
#include "frit/runtime.h"
#include "graph/build.h"
#include "graph/placement.h"
#include "graph/trace.h"
#include "ops/core/operands.h"
#include "ops/mathematical/float_product.h"
#include "routines/searching.h"
#include "routines/sort.h"
#include "runtime/blocking.h"
#include "runtime/lazy/direct.h"
#include "runtime/lazy/evaluate.h"

namespace frit::ops {
namespace {

// Looking at more positions takes longer than recording their check, which fuses with their use.
constexpr std::int64_t kSeenPositions = 2048;
// A larger result may gain from fusing with its user, or from never being computed.
constexpr std::int64_t kSmallBytes = 2048;
// From here on, recording a product and running it in vectors is quicker.
constexpr std::int64_t kMultipliedElements = 1 << 16;
// A pass over this many elements is long enough to let other threads of an interpreter run.
constexpr std::int64_t kBlockingElements = 1 << 19;

// A chosen engine runs everything itself, so that tests can compare the engines and these passes.
bool may_run_at_once() {
  return graph::Trace::current() == nullptr && engine() == Engine::Auto && graph::home().is_cpu();
}

bool is_at_hand(const Array& x) {
  const graph::Node& node = *x.node();
  return node.is_stored() && node.device.is_cpu() && node.storage.is_on_host() &&
         !node.storage.fault && !is_complex(node.dtype());
}

// A few steps on few positions take less time than recording their check would. Without a check,
// a write of what they select can stay pending.
bool can_see_positions(const Array& positions) {
  return positions.dtype() == DType::Int64 && runtime::run_steps_directly(*positions.node()) &&
         is_at_hand(positions);
}

const std::byte* elements(const Array& x) { return x.node()->storage.data(); }

std::span<const std::int64_t> as_integers(const Array& x) {
  return {reinterpret_cast<const std::int64_t*>(elements(x)), static_cast<std::size_t>(x.size())};
}

Array computed(graph::NodePtr fresh, const Array& x, const Array& y) {
  fresh->is_placed = x.node()->is_placed || y.node()->is_placed;
  return Array(std::move(fresh));
}

Array under_mask(const Array& x, const Array& mask) {
  const std::int64_t size = x.size();
  const runtime::BlockingScope blocking(size > kBlockingElements);
  Type type{x.dtype(), {routines::count_true(elements(mask), size)}};
  Storage storage = Storage::allocate(type.bytes());
  routines::compact(elements(mask), size, elements(x), item_size(type.dtype), storage.data());
  return computed(graph::stored(std::move(type), std::move(storage)), x, mask);
}

std::optional<Array> few_rows(const Array& x, const Array& positions) {
  const Type& whole = x.type();
  if (whole.size() == 0 || positions.ndim() + whole.rank() > kMaxRank) return std::nullopt;
  const std::int64_t length = whole.shape[0];
  const std::int64_t row_bytes = whole.bytes() / length;
  const std::span<const std::int64_t> rows = as_integers(positions);
  if (std::ssize(rows) > kSmallBytes / row_bytes) return std::nullopt;
  Storage storage = Storage::allocate(std::ssize(rows) * row_bytes);
  const std::byte* source = elements(x);
  std::byte* target = storage.data();
  for (const std::int64_t row : rows) {
    if (row < -length || row >= length) return std::nullopt;
    const std::byte* picked = source + ((row < 0 ? row + length : row) * row_bytes);
    // The commonest width becomes one move, and not a call.
    if (row_bytes == sizeof(double)) {
      std::memcpy(target, picked, sizeof(double));
    } else {
      std::memcpy(target, picked, row_bytes);
    }
    target += row_bytes;
  }
  Type type{whole.dtype, positions.shape()};
  type.shape.append(whole.shape.begin() + 1, whole.shape.end());
  return computed(graph::stored(std::move(type), std::move(storage)), x, positions);
}

// Taking factors apart is exact, so while all products are normal, only the order decides the bits.
template <class T>
std::optional<T> product_in_range(std::span<const T> factors) {
  const StandardFloatMode mode;
  if (std::ssize(factors) <= kChainLength) {
    return std::accumulate(factors.begin(), factors.end(), T{1}, std::multiplies());
  }
  std::vector<T> level(factors.begin(), factors.end());
  bool is_in_range = true;
  while (level.size() > 1) {
    const std::int64_t groups = divide_rounding_up(std::ssize(level), kGroupLength);
    level.resize(groups * kGroupLength, 1);
    for (std::int64_t group = 0; group < groups; ++group) {
      T* partials = &level[group * kGroupLength];
      for (std::int64_t half = kGroupLength / 2; half > 0; half /= 2) {
        for (std::int64_t i = 0; i < half; ++i) {
          partials[i] *= partials[i + half];
          is_in_range &= std::isnormal(partials[i]);
        }
      }
      level[group] = partials[0];
    }
    level.resize(groups);
  }
  return is_in_range ? std::optional(level[0]) : std::nullopt;
}

template <class T>
std::optional<Array> multiplied(const Array& x) {
  const std::optional<T> product = product_in_range<T>(
      {reinterpret_cast<const T*>(elements(x)), static_cast<std::size_t>(x.size())});
  if (!product) return std::nullopt;
  return computed(graph::literal(x.dtype(), encode(x.dtype(), *product)), x, x);
}

}  // namespace

std::optional<Array> multiply_at_once(const Array& x) {
  if (!is_at_hand(x) || x.size() > kMultipliedElements || !may_run_at_once()) return std::nullopt;
  return x.dtype() == DType::Float32 ? multiplied<float>(x) : multiplied<double>(x);
}

std::optional<Array> find_extreme_at_once(graph::Combine combine, const Array& x) {
  const std::int64_t size = x.size();
  if (!is_at_hand(x) || size == 0 || !may_run_at_once()) return std::nullopt;
  const runtime::BlockingScope blocking(size > kBlockingElements);
  const std::int64_t position = routines::find_extreme(combine, x.dtype(), elements(x), size);
  return Array(graph::literal(DType::Int64, to_bits(position)));
}

std::optional<Array> select_at_once(const Array& x, const Array& key) {
  if (!is_at_hand(x) || x.ndim() == 0 || !may_run_at_once()) return std::nullopt;
  const bool is_mask = key.dtype() == DType::Bool && key.shape() == x.shape();
  if (!is_mask) return can_see_positions(key) ? few_rows(x, key) : std::nullopt;
  // A mask decides the result's shape, so it is needed now in any case.
  runtime::evaluate({&key.node(), 1});
  return is_at_hand(key) ? std::optional(under_mask(x, key)) : std::nullopt;
}

std::optional<Array> search_at_once(const Array& sorted, const Array& values, bool counts_equals) {
  const DType dtype = sorted.dtype();
  if (!is_at_hand(sorted) || values.size() > kSeenPositions || !may_run_at_once() ||
      promote_types(dtype, values.dtype()) != dtype) {
    return std::nullopt;
  }
  const Array sought(convert(values, dtype));
  const auto search = [&](const std::byte* first, std::int64_t* result) {
    routines::search_sorted(dtype, elements(sorted), sorted.size(), first, sought.size(),
                            counts_equals, result);
  };
  if (const graph::Node& node = *sought.node(); node.is_immediate() && node.device.is_cpu()) {
    alignas(Bits) std::array<std::byte, sizeof(Bits)> number{};
    std::memcpy(number.data(), &node.operation.bits(), number.size());
    std::int64_t position = 0;
    search(number.data(), &position);
    return Array(graph::literal(DType::Int64, to_bits(position)));
  }
  if (!is_at_hand(sought)) return std::nullopt;
  Type type{DType::Int64, sought.shape()};
  Storage storage = Storage::allocate(type.bytes());
  search(elements(sought), reinterpret_cast<std::int64_t*>(storage.data()));
  return computed(graph::stored(std::move(type), std::move(storage)), sorted, sought);
}

std::optional<Array> sort_at_once(const Array& x, int axis, bool descending) {
  const Type& type = x.type();
  if (!is_at_hand(x) || type.size() == 0 || type.bytes() > kSmallBytes || !may_run_at_once())
    return std::nullopt;
  const StridedView view{elements(x), type, row_major_strides(type.shape)};
  Storage storage = Storage::allocate(type.bytes());
  routines::sort(routines::Lines(view, axis), descending, storage.data());
  return computed(graph::stored(type, std::move(storage)), x, x);
}

bool are_seen_in_range(const Array& positions, std::int64_t length) {
  if (positions.size() > kSeenPositions || !may_run_at_once() || !can_see_positions(positions))
    return false;
  std::int64_t signs = 0;
  for (const std::int64_t position : as_integers(positions)) {
    signs |=
        position | static_cast<std::int64_t>(length - 1 - static_cast<std::uint64_t>(position));
  }
  return signs >= 0;
}

}  // namespace frit::ops
