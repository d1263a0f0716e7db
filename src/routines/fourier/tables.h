#pragma once

#include <memory>
#include <vector>

#include "base/lru_cache.h"
#include "routines/fourier/butterflies.h"

/// What a transform of one length needs to know. A root is exp(-2 pi i k / n).
namespace frit::routines::fourier {

/// A table that is made from a length alone. Each thread keeps those that it used last.
template <class Table>
std::shared_ptr<const Table> table_for(std::int64_t length) {
  constexpr std::int64_t kKeptLength = 1 << 22;
  constexpr std::int64_t kLeastWeight = kKeptLength / 64;
  thread_local LruCache<const Table> tables(kKeptLength);
  const Digest key{.low = static_cast<std::uint64_t>(length)};
  if (auto known = tables.find(key)) return known;
  return tables.insert(key, std::make_shared<const Table>(length), std::max(length, kLeastWeight));
}

/// Any root of one order, as the product of two from short tables.
class Roots {
 public:
  explicit Roots(std::int64_t order);

  template <class Float>
  Complex<Float> at(std::int64_t k) const {
    const Complex<double>& coarse = coarse_[k >> shift_];
    const auto [real, imag] = coarse + (coarse * fine_less_one_[k & ((1 << shift_) - 1)]);
    return {static_cast<Float>(real), static_cast<Float>(imag)};
  }

  template <class Float>
  std::vector<Complex<Float>> first(std::int64_t count) const {
    std::vector<Complex<Float>> roots(count);
    for (std::int64_t k = 0; k < count; ++k) roots[k] = at<Float>(k);
    return roots;
  }

 private:
  int shift_;
  std::vector<Complex<double>> coarse_;
  std::vector<Complex<double>> fine_less_one_;
};

/// The radices of the passes, or nothing if the length has a prime factor that is too large.
std::vector<int> radices_of(std::int64_t length);

/// The least length from `least` on that has no prime factor but 2, 3 and 5.
std::int64_t smooth_length(std::int64_t least);

/// For `untangle`.
template <class Float>
struct QuarterTurn {
  explicit QuarterTurn(std::int64_t length) : roots(Roots(length).first<Float>((length / 4) + 1)) {}
  std::vector<Complex<Float>> roots;
};

}  // namespace frit::routines::fourier
