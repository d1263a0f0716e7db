#include "ops/python_numbers/residues.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "frit/elementwise.h"
#include "graph/trace.h"
#include "ops/core/operands.h"
#include "ops/python_numbers/words.h"

namespace frit::ops {
namespace {

using enum graph::ScalarOp;
using graph::NodePtr;

constexpr long double kHalfWord = 0x1p32L;
constexpr long double kWordLimit = 0x1p64L;

Array absolute(const Array& word) { return abs(word).astype(DType::UInt64); }

// A UInt64 below the modulus.
struct Residue {
  Array value;
  long double greatest;
};

// Arithmetic modulo the absolute value of an integer.
class Ring {
 public:
  explicit Ring(const Integer& modulus)
      : signed_(word_of(modulus)),
        range_(range_of(modulus)),
        modulus_(absolute(signed_)),
        greatest_(std::max(magnitude(range_) - 1, 0.0L)) {}

  Residue of(const Integer& x) {
    if (const auto known = known_.find(x.get()); known != known_.end()) return known->second;
    return known_.emplace(x.get(), computed(x)).first->second;
  }

  Residue power(const Residue& base, const Integer& exponent) const {
    const Array bits = word_of(exponent).astype(DType::UInt64);
    const auto step = [&](const NodePtr& counter, std::span<const NodePtr> state) {
      const Residue so_far = any(Array(state[0]));
      const Residue square = any(Array(state[1]));
      const Array bit = (bits >> Array(counter).astype(DType::UInt64)) & constant(1);
      return std::vector{where(bit, product(so_far, square).value, so_far.value).node(),
                         product(square, square).value.node()};
    };
    const std::vector start = {reduced(word_constant(1), 1).value.node(), base.value.node()};
    const int steps = std::ilogb(std::max(range_of(exponent).high, 1.0L)) + 1;
    return any(Array(graph::loop(constant(0).node(), constant(steps).node(), start, step)[0]));
  }

  Integer with_sign_of_modulus(const Residue& x) const {
    const Range range = {std::min(range_.low + 1, 0.0L), std::max(range_.high - 1, 0.0L)};
    if (range_.low >= 0) return integer_in(x.value, range);
    const Array is_moved = (signed_ < constant(0)) & (x.value != constant(0));
    return integer_in(where(is_moved, x.value - modulus_, x.value).astype(DType::Int64), range);
  }

 private:
  Residue any(Array value) const { return {std::move(value), greatest_}; }

  Residue reduced(const Array& word, long double greatest) const {
    return {greatest < range_.low ? word : word % modulus_, std::min(greatest, greatest_)};
  }

  Residue of_word(const Array& word, const Range& range) const {
    if (range.low >= 0) return reduced(word.astype(DType::UInt64), range.high);
    const Array rest = absolute(word) % modulus_;
    return any(where((word < constant(0)) & (rest != constant(0)), modulus_ - rest, rest));
  }

  Residue sum(const Residue& x, const Residue& y) const {
    const Array room = modulus_ - y.value;
    return any(where(x.value < room, x.value + y.value, x.value - room));
  }

  Residue difference(const Residue& x, const Residue& y) const {
    const Array wrapped = x.value - y.value;
    return any(where(x.value < y.value, wrapped + modulus_, wrapped));
  }

  // With a factor of at most 2^32, floats give the quotient to within 2^-18. Adding 1/4 before
  // rounding down leaves a remainder from -0.26 to 0.76 moduli. The estimate's fraction tells a
  // negative one from one beyond 2^63.
  Residue short_product(const Residue& x, const Array& factor, long double greatest) const {
    const Array low = x.value * factor;
    if (x.greatest * greatest < kWordLimit) return reduced(low, x.greatest * greatest);
    const auto real = [](const Array& word) { return word.astype(DType::Float64); };
    const Array estimate = (real(x.value) * real(factor) / real(modulus_)) + constant(0.25);
    const Array quotient = floor(estimate);
    const Array rest = low - (quotient.astype(DType::UInt64) * modulus_);
    const Array is_negative =
        (estimate - quotient < constant(0.5)) & (rest.astype(DType::Int64) < constant(0));
    return any(where(is_negative, rest + modulus_, rest));
  }

  Residue product(const Residue& x, const Residue& y) const {
    if (x.greatest < y.greatest) return product(y, x);
    if (y.greatest <= kHalfWord) return short_product(x, y.value, y.greatest);
    const Residue upper = short_product(x, y.value >> constant(32), kHalfWord);
    return sum(doubled(upper, 32), short_product(x, y.value & constant(0xffffffff), kHalfWord));
  }

  Residue doubled(Residue x, int times) const {
    for (; times > 0; times -= 32) {
      const std::uint64_t factor = std::uint64_t{1} << std::min(times, 32);
      x = short_product(x, word_constant(factor), static_cast<long double>(factor));
    }
    return x;
  }

  Residue shifted(const Residue& x, const Integer& count) const {
    const Range& counts = range_of(count);
    if (counts.is_point() && counts.high <= 64 * kMostWords)
      return doubled(x, static_cast<int>(counts.high));
    return product(x, power(reduced(word_constant(2), 2), count));
  }

  Residue from_words(const Words& words) const {
    Residue total = of_word(words.back().astype(DType::Int64), range_of(DType::Int64));
    for (std::size_t i = words.size() - 1; i-- > 0;)
      total = sum(doubled(total, 64), of_word(words[i], range_of(DType::UInt64)));
    return total;
  }

  Residue computed(const Integer& x) {
    if (x->first) {
      if (x->op == ShiftLeft) return shifted(of(x->first), x->second);
      if (x->op == Power) return power(of(x->first), x->second);
      if (x->op == Add || x->op == Subtract || x->op == Multiply) {
        const Residue first = of(x->first);
        const Residue second = of(x->second);
        if (x->op == Multiply) return product(first, second);
        return x->op == Add ? sum(first, second) : difference(first, second);
      }
      if (const std::size_t count = word_count(range_of(x)); count <= kMostWords)
        return from_words(low_words(x, count));
    }
    const Integer narrow = narrowed(x);
    return of_word(word_of(narrow), range_of(narrow));
  }

  Array signed_;
  Range range_;
  Array modulus_;
  long double greatest_;
  std::map<const graph::IntegerFacts*, Residue> known_;
};

}  // namespace

Integer exact_remainder(const Integer& x, const Integer& modulus) {
  Ring ring(modulus);
  return ring.with_sign_of_modulus(ring.of(x));
}

Integer modular_power(const Integer& x, const Integer& exponent, const Integer& modulus) {
  Ring ring(modulus);
  return ring.with_sign_of_modulus(ring.power(ring.of(x), exponent));
}

}  // namespace frit::ops
