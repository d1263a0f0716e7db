#include "base/fail.h"
#include "frit/creation.h"
#include "frit/elementwise.h"
#include "frit/indexing.h"
#include "graph/trace.h"
#include "ops/core/operands.h"
#include "ops/python_numbers/ranges.h"
#include "random/draw.h"
#include "random/words.h"

namespace frit::random {
namespace {

void require_integer_scalar(std::string_view operation, std::string_view role, const Array& x) {
  if (is_integer(x.dtype()) && x.ndim() == 0) return;
  fail(ErrorKind::Type, operation, ": ", role, " must be one integer, not ", x.type());
}

// As is the counter of a loop with fixed bounds, which then needs no check.
bool is_surely_a_word(const Array& x) {
  const ops::Range range = ops::range_of(x);
  return range.low >= 0 && range.high < 0x1p32L;
}

Array key_at_counter(const Draw& draw) {
  return stacked(threefry(words_of(draw.key), halves(draw.parameters[0])));
}

}  // namespace

Shape Key::shape() const { return Shape(data.shape().begin(), data.shape().end() - 1); }

Key Key::operator[](const Index& index) const {
  if (data.ndim() == 1)
    fail(ErrorKind::Index, "one key cannot be indexed. Split it to get several");
  return {data[{index, Slice{}}], layout};
}

Key key(const Array& seed, Layout layout) {
  require_integer_scalar("key", "the seed", seed);
  // As in JAX, the sign of a narrow seed does not reach the first word.
  const bool is_narrow = item_size(seed.dtype()) < 8;
  if (!ops::is_known(seed))
    return {stacked(halves(is_narrow ? seed.astype(DType::UInt32) : seed)), layout};
  auto number = ops::known_value<std::uint64_t>(seed);
  if (is_narrow) number = static_cast<std::uint32_t>(number);
  return {asarray({static_cast<std::uint32_t>(number >> 32), static_cast<std::uint32_t>(number)}),
          layout};
}

Key split(const Key& key, std::int64_t num) { return split(key, Shape{num}); }

Key split(const Key& key, const Shape& shape) {
  const Recipe recipe = [](const Draw& draw) { return split_data(draw.key, draw.shape); };
  return {sample(recipe, make_draw("split", key, shape, DType::UInt32)), key.layout};
}

Key fold_in(const Key& key, const Array& data) {
  require_integer_scalar("fold_in", "the data", data);
  constexpr std::string_view kRule = " is not between 0 and 2^32 - 1. Fold in 32 bits at a time";
  Array word(ops::convert(data, DType::UInt32));
  if (item_size(data.dtype()) == 8 && !is_surely_a_word(data)) {
    if (!ops::is_known(data)) {
      const Array wide = data.with_weak(false);
      word = ops::checked(word, word != wide,
                          {ErrorKind::Overflow, concat("fold_in: the data {}", kRule)},
                          wide.astype(DType::Int64));
    } else if (!ops::fits(data, DType::UInt32)) {
      fail(ErrorKind::Overflow, "fold_in: the data ", to_string(data), kRule);
    }
  }
  return {sample(key_at_counter, make_draw("fold_in", key, {}, DType::UInt32, {word})), key.layout};
}

Array key_data(const Key& key) { return key.data; }

Key wrap_key_data(const Array& data, Layout layout) {
  if (data.dtype() != DType::UInt32 || data.ndim() == 0 || data.shape().back() != 2) {
    fail(ErrorKind::Type, "wrap_key_data: expected uint32 with a last axis of length 2, got ",
         data.type());
  }
  return {data, layout};
}

Array bits(const Key& key, const Shape& shape, DType dtype) {
  if (!is_unsigned(dtype)) {
    fail(ErrorKind::Type, "bits: the dtype must be an unsigned integer type, not ", dtype);
  }
  return sample([](const Draw& draw) { return random_bits(draw.key, draw.shape, draw.dtype); },
                make_draw("bits", key, shape, dtype));
}

Key key_at(const Key& key, const Array& position) {
  require_one_key("Generator", key);
  return {sample(key_at_counter, {key, {}, DType::UInt32, {position}}), key.layout};
}

Generator::Generator(Key key, std::int64_t position)
    : key_(std::move(key)), position_(position), serial_(graph::next_serial()) {
  require_one_key("Generator", key_);
}

Key Generator::next_key() {
  const graph::Trace* trace = graph::Trace::current();
  if (trace != nullptr && serial_ < trace->id()) {
    fail(ErrorKind::Tracer,
         "a traced function cannot draw from a generator made outside it, because every call would "
         "repeat the same numbers. Pass it a key, such as rng.next_key(), and draw from that");
  }
  return key_at(key_, position_++);
}

Generator default_rng(const Array& seed) { return Generator(key(seed)); }

}  // namespace frit::random
