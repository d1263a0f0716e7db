#include "random/words.h"

#include <numbers>

#include "base/fail.h"
#include "frit/indexing.h"
#include "frit/manipulation.h"
#include "frit/special.h"
#include "ops/core/axes.h"
#include "random/parameters.h"

namespace frit::random {
namespace {

constexpr std::int64_t kWordValues = std::int64_t{1} << 32;

Array word(const Array& x) { return x.astype(DType::UInt32); }

Array positions(const Shape& shape) { return reshape(ops::positions(element_count(shape)), shape); }

Array joined(const Words& words) {
  return (words.first.astype(DType::UInt64) << 32) | words.second.astype(DType::UInt64);
}

void require_legacy_size(std::int64_t words) {
  if (words < kWordValues - 1) return;
  fail(ErrorKind::Value, "random: a legacy key gives fewer than 2^32 - 1 words at a time, and ",
       words, " are needed. Split the key, or use the partitionable layout");
}

/// The words at the uint32 `index` of a legacy stream of `count` words. Its first half is the
/// first words of the blocks, and its second half their second words.
Array legacy_words(const Words& key, const Array& index, std::int64_t count) {
  require_legacy_size(count);
  const std::int64_t half = (count + 1) / 2;
  const Array in_first_half = index < half;
  const Array block = where(in_first_half, index, index - half);
  const Array partner = block + half;
  const Words words =
      threefry(key, {block, count % 2 == 0 ? partner : where(partner == count, 0, partner)});
  return where(in_first_half, words.first, words.second);
}

Array legacy_bits(const Words& key, const Shape& shape, DType dtype) {
  const std::int64_t count = element_count(shape);
  const Array index = word(positions(shape));
  if (dtype == DType::UInt32) return legacy_words(key, index, count);
  if (dtype == DType::UInt64) {
    require_legacy_size(2 * count);
    return joined(threefry(key, {index, index + count}));
  }
  const int per_word = 4 / item_size(dtype);
  const Array whole =
      legacy_words(key, floor_divide(index, per_word), (count + per_word - 1) / per_word);
  return (whole >> (index % per_word * (8 * item_size(dtype)))).astype(dtype);
}

}  // namespace

Words words_of(const Key& key) { return {key.data[0], key.data[1]}; }

Words threefry(const Words& key, const Words& counter) {
  const graph::Nodes operands = {key.first.node(), key.second.node(), word(counter.first).node(),
                                 word(counter.second).node()};
  return {ops::record("threefry", graph::ScalarOp::ThreefryFirst, graph::Nodes(operands)),
          ops::record("threefry", graph::ScalarOp::ThreefrySecond, graph::Nodes(operands))};
}

Words halves(const Array& x) {
  const Array wide = x.astype(DType::UInt64);
  return {word(wide >> 32), word(wide)};
}

Array stacked(const Words& words) { return stack({words.first, words.second}, -1); }

Words element_words(const Words& key, const Shape& shape) {
  // With a constant high word, everything stays in 32-bit lanes.
  if (element_count(shape) <= kWordValues) return threefry(key, {0, positions(shape)});
  return threefry(key, halves(positions(shape)));
}

Array random_bits(const Key& key, const Shape& shape, DType dtype) {
  if (key.layout == Layout::Legacy) return legacy_bits(words_of(key), shape, dtype);
  const Words words = element_words(words_of(key), shape);
  return dtype == DType::UInt64 ? joined(words) : (words.first ^ words.second).astype(dtype);
}

Array split_data(const Key& key, const Shape& shape) {
  if (key.layout == Layout::Partitionable) return stacked(element_words(words_of(key), shape));
  Shape with_words = shape;
  with_words.push_back(2);
  return random_bits(key, with_words, DType::UInt32);
}

Array one_to_two(const Array& bits) {
  if (bits.dtype() == DType::UInt32) return bitcast((bits >> 9) | to_bits(1.0F), DType::Float32);
  return bitcast((bits >> 12) | to_bits(1.0), DType::Float64);
}

Array one_to_two(const Key& key, const Shape& shape, DType dtype) {
  return one_to_two(random_bits(key, shape, integer_dtype(item_size(dtype), false)));
}

Array one_to_two(const Words& words, DType dtype) {
  return one_to_two(dtype == DType::Float32 ? words.first : joined(words));
}

FineSource fine_source(const Key& key, const Shape& shape) {
  // The partitionable layout joins two words into one, and either is independent of the result. The
  // legacy layout uses both, so its extra bits come from a key of their own.
  const Words own = words_of(key);
  const Words words =
      element_words(key.layout == Layout::Legacy ? threefry(own, {-1, -1}) : own, shape);
  const Array extra = (words.second >> 1).astype(DType::Int32).astype(DType::Float32);
  return {one_to_two(key, shape, DType::Float32), (extra + 0.5) * 0x1p-31};
}

Array half_open_uniform(const Array& source) { return source - 1; }

Array open_uniform(const Array& source) { return source - (1 - epsilon(source.dtype()) / 2); }

Array standard_normal(const Array& source) {
  // Exactly JAX's uniform from the float above -1 up to 1.
  const Array centred = fma(source, 2, -3) + epsilon(source.dtype()) / 2;
  return std::numbers::sqrt2 * special::erfinv(centred);
}

Array standard_gumbel(const Array& source) {
  return -log(-log(maximum(half_open_uniform(source), tiny(source.dtype()))));
}

}  // namespace frit::random
