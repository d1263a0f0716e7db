#pragma once

#include <array>
#include <cstdint>

#include "frit/random.h"

/// The sampler's scalar arithmetic. It uses frit's definitions and not the C library's, so that a
/// chain takes the same decisions on every machine.
namespace frit::infer {

double exponential(double x);
double logarithm(double x);
/// log(exp(a) + exp(b))
double log_add(double a, double b);

/// The Threefry stream of one key.
class RandomStream {
 public:
  explicit RandomStream(const random::Key& key);

  /// Enough for a new key.
  std::array<std::uint32_t, 2> words();
  /// In [0, 1).
  double uniform();

  /// How many pairs of words it has given.
  std::int64_t counter() const { return static_cast<std::int64_t>(counter_); }
  void seek(std::int64_t counter);

 private:
  static constexpr std::size_t kBatch = 64;

  void refill();

  std::array<std::uint32_t, 2> key_{};
  std::uint64_t counter_ = 0;
  std::array<std::array<std::uint32_t, kBatch>, 2> batch_{};
};

}  // namespace frit::infer
