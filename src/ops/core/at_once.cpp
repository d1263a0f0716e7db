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
#include "graph/build.h"
#include "graph/complex.h"
#include "ops/core/operands.h"
#include "ops/mathematical/float_product.h"
#include "routines/searching.h"
#include "runtime/blocking.h"
#include "runtime/lazy/evaluate.h"
#include "runtime/lazy/immediate.h"

namespace frit::ops {
namespace {

// Looking at more positions takes longer than recording their check, which fuses with their use.
constexpr std::int64_t kSeenPositions = 2048;
// A larger result may gain from fusing with its user, or from never being computed.
constexpr std::int64_t kSmallBytes = runtime::kMostImmediateElements * sizeof(double);
// From here on, recording a product and running it in vectors is quicker.
constexpr std::int64_t kMultipliedElements = 1 << 16;
// A pass over this many elements is long enough to let other threads of an interpreter run.
constexpr std::int64_t kBlockingElements = 1 << 19;

bool is_at_hand(const Array& x) {
  return !is_complex(x.dtype()) && !is_half(x.dtype()) && runtime::run_immediately(x.node()) &&
         runtime::is_at_hand(*x.node());
}

// A few steps on few positions take less time than recording their check would. Without a check,
// a write of what they select can stay pending.
bool can_see_positions(const Array& positions) {
  return positions.dtype() == DType::Int64 && is_at_hand(positions);
}

void compute_on_host(const Array& x, const Array& y) {
  if (x.device().is_cpu() && y.device().is_cpu())
    runtime::evaluate(graph::Nodes{x.node(), y.node()});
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
  const std::int64_t count = routines::count_true(elements(mask), size);
  return Array(graph::map_parts(x.node(), [&](const graph::NodePtr& part) {
    const int width = item_size(part->dtype());
    Storage storage = Storage::allocate(count * width);
    routines::compact(elements(mask), size, part->storage.data(), width, storage.data());
    return computed(graph::stored({part->dtype(), {count}}, std::move(storage)), x, mask).node();
  }));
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

std::optional<Array> merged(const Array& sorted, const Array& values, bool counts_equals) {
  if (values.dtype() != sorted.dtype() || sorted.size() > values.size()) return std::nullopt;
  // A long search costs far more than storing its operands does.
  if (sorted.size() > kSeenPositions) compute_on_host(sorted, values);
  if (!is_at_hand(sorted) || !is_at_hand(values)) return std::nullopt;
  const runtime::BlockingScope blocking(values.size() > kBlockingElements);
  if (!routines::ascends(values.dtype(), elements(values), values.size()) ||
      !routines::ascends(sorted.dtype(), elements(sorted), sorted.size()))
    return std::nullopt;
  Type type{DType::Int64, values.shape()};
  Storage storage = Storage::allocate(type.bytes());
  routines::merge_ranks(sorted.dtype(), elements(sorted), sorted.size(), elements(values),
                        values.size(), counts_equals,
                        reinterpret_cast<std::int64_t*>(storage.data()));
  return computed(graph::stored(std::move(type), std::move(storage)), sorted, values);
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
  if (!is_at_hand(x) || x.size() > kMultipliedElements || !runtime::may_run_immediately())
    return std::nullopt;
  return x.dtype() == DType::Float32 ? multiplied<float>(x) : multiplied<double>(x);
}

std::optional<Array> find_extreme_at_once(graph::Combine combine, const Array& x) {
  const std::int64_t size = x.size();
  if (!is_at_hand(x) || size == 0 || !runtime::may_run_immediately()) return std::nullopt;
  const runtime::BlockingScope blocking(size > kBlockingElements);
  const std::int64_t position = routines::find_extreme(combine, x.dtype(), elements(x), size);
  return Array(graph::literal(DType::Int64, to_bits(position)));
}

std::optional<Array> select_at_once(const Array& x, const Array& key) {
  if (x.ndim() == 0 || !runtime::may_run_immediately()) return std::nullopt;
  if (key.dtype() != DType::Bool || key.shape() != x.shape())
    return is_at_hand(x) && can_see_positions(key) ? few_rows(x, key) : std::nullopt;
  const bool is_interleaved = is_complex(x.dtype()) && !graph::is_pair(*x.node());
  if (is_interleaved || !x.device().is_cpu() || x.node()->trace != 0) return std::nullopt;
  // A mask decides the result's shape, so it is needed now. So is x, unless that is a mere view.
  graph::Nodes needed = {key.node()};
  if (!is_view(graph::held_by(x.node())[0]->primitive())) needed.push_back(x.node());
  runtime::evaluate(needed);
  const auto is_ready = [](const graph::NodePtr& part) { return runtime::is_at_hand(*part); };
  if (!is_at_hand(key) || !std::ranges::all_of(graph::held_by(x.node()), is_ready))
    return std::nullopt;
  return under_mask(x, key);
}

std::optional<Array> search_at_once(const Array& sorted, const Array& values, bool counts_equals) {
  const DType dtype = sorted.dtype();
  if (!runtime::may_run_immediately()) return std::nullopt;
  if (values.size() > kSeenPositions) return merged(sorted, values, counts_equals);
  if (!is_at_hand(sorted) || promote_types(dtype, values.dtype()) != dtype) return std::nullopt;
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

std::optional<Array> look_up_at_once(const Array& x, const Array& members) {
  if (!runtime::may_run_immediately() || x.dtype() != DType::Int64 ||
      members.dtype() != DType::Int64 || members.size() == 0)
    return std::nullopt;
  compute_on_host(x, members);
  if (!is_at_hand(x) || !is_at_hand(members)) return std::nullopt;
  const auto [least, greatest] = std::ranges::minmax(as_integers(members));
  const auto place = [first = to_bits(least)](std::int64_t value) {
    return to_bits(value) - first;
  };
  // The table is then no larger than the operands.
  if (place(greatest) >= to_bits(x.type().bytes() + members.type().bytes())) return std::nullopt;
  const runtime::BlockingScope blocking(x.size() + members.size() > kBlockingElements);
  const std::uint64_t outside = place(greatest) + 1;
  std::vector<std::byte> table(outside + 1);
  for (const std::int64_t member : as_integers(members)) table[place(member)] = std::byte{1};
  Storage storage = Storage::allocate(x.size());
  std::ranges::transform(as_integers(x), storage.data(),
                         [&, flags = table.data()](std::int64_t value) {
                           return flags[std::min(place(value), outside)];
                         });
  return computed(graph::stored({DType::Bool, x.shape()}, std::move(storage)), x, members);
}

std::optional<Array> decide_at_once(const Array& mask, bool is_any) {
  if (mask.dtype() != DType::Bool || mask.size() == 0 || !is_at_hand(mask) ||
      !runtime::may_run_immediately())
    return std::nullopt;
  const bool is_found = std::memchr(elements(mask), is_any ? 1 : 0, mask.size()) != nullptr;
  return computed(graph::literal(DType::Bool, is_found == is_any ? 1 : 0), mask, mask);
}

std::optional<Array> count_at_once(const Array& mask) {
  if (mask.dtype() != DType::Bool || mask.size() > kBlockingElements ||
      !runtime::may_run_immediately() || !is_at_hand(mask))
    return std::nullopt;
  const std::int64_t count = routines::count_true(elements(mask), mask.size());
  return computed(graph::literal(DType::Int64, to_bits(count)), mask, mask);
}

bool are_seen_in_range(const Array& positions, std::int64_t length) {
  if (positions.size() > kSeenPositions || !runtime::may_run_immediately() ||
      !can_see_positions(positions))
    return false;
  std::int64_t signs = 0;
  for (const std::int64_t position : as_integers(positions)) {
    signs |=
        position | static_cast<std::int64_t>(length - 1 - static_cast<std::uint64_t>(position));
  }
  return signs >= 0;
}

}  // namespace frit::ops
