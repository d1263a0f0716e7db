#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <limits>
#include <span>
#include <type_traits>
#include <utility>

#include "frit/runtime.h"
#include "graph/scalar_op.h"
#include "math/element_loop.h"

namespace frit::routines {

/// A vector register of floats, as a `Number` of math/small_matrices.h. Its
/// functions are compiled for the instruction set of the caller into which they are inlined.
template <class Float, int kBytes>
struct Lanes {
  static constexpr int kCount = kBytes / sizeof(Float);
  using Integer = std::conditional_t<sizeof(Float) == 4, std::int32_t, std::int64_t>;
  using Floats [[gnu::vector_size(kBytes), gnu::aligned(alignof(Float))]] = Float;
  using Integers [[gnu::vector_size(kBytes), gnu::aligned(alignof(Float))]] = Integer;

  /// Every bit of a lane is set where it holds.
  struct Flag {
    Integers bits;

    Flag operator!() const { return {~bits}; }
    /// GCC would take `|` of two comparisons apart, lane by lane.
    Flag operator||(const Flag& other) const { return {(bits + other.bits) >> 1}; }
  };

  Floats floats;

  Lanes operator-() const { return {-floats}; }
  Lanes operator+(const Lanes& other) const { return {floats + other.floats}; }
  Lanes operator-(const Lanes& other) const { return {floats - other.floats}; }
  Lanes operator*(const Lanes& other) const { return {floats * other.floats}; }
  Lanes operator*(Float factor) const { return {floats * factor}; }
  Lanes operator/(const Lanes& other) const { return {floats / other.floats}; }
  Flag operator<(const Lanes& other) const { return {floats < other.floats}; }
  Flag operator==(const Lanes& other) const { return {floats == other.floats}; }

  struct Calculator {
    /// Subtracting +0 changes no number, not even -0.
    static Lanes constant(double value) { return {static_cast<Float>(value) - Floats{}}; }

    static Lanes select(const Flag& flag, const Lanes& if_true, const Lanes& if_false) {
      const auto otherwise = reinterpret_cast<Integers>(if_false.floats);
      const Integers change = (reinterpret_cast<Integers>(if_true.floats) ^ otherwise) & flag.bits;
      return {reinterpret_cast<Floats>(otherwise ^ change)};
    }

    static bool may_hold(const Flag& flag) {
      using Bytes [[gnu::vector_size(kCount)]] = std::int8_t;
      const Bytes narrow = __builtin_convertvector(flag.bits, Bytes);
      std::array<std::uint64_t, 2> words{};
      std::memcpy(words.data(), &narrow, kCount);
      return (words[0] | words[1]) != 0;
    }
    static Lanes apply(graph::ScalarOp op, const Lanes& x) {
      if (op == graph::ScalarOp::Abs) {
        return {reinterpret_cast<Floats>(reinterpret_cast<Integers>(x.floats) &
                                         std::numeric_limits<Integer>::max())};
      }
      Lanes result = x;
      apply_to_all(op, {&result, 1});
      return result;
    }
    static void apply_to_all(graph::ScalarOp op, std::span<Lanes> all) {
      const void* operand = all.data();
      math::element_loop(op, dtype_of<Float>(), dtype_of<Float>())(all.data(), &operand,
                                                                   kCount * std::ssize(all));
    }
  };

  static Lanes load(const Float* source) {
    Lanes loaded;
    std::memcpy(&loaded.floats, source, kBytes);
    return loaded;
  }
  /// Every other element, without reading beyond the last of them.
  static Lanes load_alternate(const Float* source) {
    return [&]<int... kLane>(std::integer_sequence<int, kLane...>) -> Lanes {
      return {__builtin_shufflevector(load(source).floats, load(source + kCount - 1).floats,
                                      ((2 * kLane) + (2 * kLane >= kCount ? 1 : 0))...)};
    }(std::make_integer_sequence<int, kCount>());
  }
  void store(Float* target) const { std::memcpy(target, &floats, kBytes); }

  using Square = std::array<Lanes, kCount>;

  static void transpose(Square& square) {
#pragma GCC unroll 4
    for (int width = 1; width < kCount; width *= 2)
      square = riffled(square, std::make_integer_sequence<int, kCount>());
  }

 private:
  // Interleaves the first half of the elements with the second.
  template <int... kLane>
  static Square riffled(const Square& square, std::integer_sequence<int, kLane...> /*lanes*/) {
    Square result;
#pragma GCC unroll 8
    for (std::size_t row = 0; row < kCount / 2; ++row) {
      const Floats x = square[row].floats;
      const Floats y = square[row + (kCount / 2)].floats;
      result[2 * row].floats =
          __builtin_shufflevector(x, y, ((kLane / 2) + (kLane % 2 * kCount))...);
      result[(2 * row) + 1].floats =
          __builtin_shufflevector(x, y, (((kLane + kCount) / 2) + (kLane % 2 * kCount))...);
    }
    return result;
  }
};

/// The width of the widest vectors that the settings allow and the processor has.
inline int usable_vector_bytes() {
#ifdef __x86_64__
  if (vector_bytes() >= 64 && __builtin_cpu_supports("avx512dq")) return 64;
  if (vector_bytes() >= 32 && __builtin_cpu_supports("avx2")) return 32;
#endif
  return 16;
}

namespace detail {

template <class Work>
[[gnu::flatten]] void with_16_bytes(const Work& work) {
  work.template operator()<16>();
}

#ifdef __x86_64__
template <class Work>
[[gnu::flatten, gnu::target("avx2")]] void with_32_bytes(const Work& work) {
  work.template operator()<32>();
}

template <class Work>
[[gnu::flatten, gnu::target("avx512f,avx512dq")]] void with_64_bytes(const Work& work) {
  work.template operator()<64>();
}
#endif

}  // namespace detail

/// Calls `work<bytes>()`, compiled with all that it calls for vectors of that usable width.
template <class Work>
void with_vectors([[maybe_unused]] int bytes, const Work& work) {
#ifdef __x86_64__
  if (bytes == 64) return detail::with_64_bytes(work);
  if (bytes == 32) return detail::with_32_bytes(work);
#endif
  detail::with_16_bytes(work);
}

}  // namespace frit::routines
