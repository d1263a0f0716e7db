#pragma once

#include <array>
#include <cstdint>
#include <numbers>
#include <span>
#include <utility>

/// Stockham's transform, on numbers that may be whole vectors of different lines' elements.
namespace frit::routines::fourier {

/// Beyond this prime factor, a convolution is cheaper than a butterfly.
inline constexpr int kLargestRadix = 83;

template <class Number>
struct Complex {
  Number real;
  Number imag;

  Complex operator+(const Complex& other) const { return {real + other.real, imag + other.imag}; }
  Complex operator-(const Complex& other) const { return {real - other.real, imag - other.imag}; }
  template <class Other>
  Complex operator*(const Complex<Other>& other) const {
    return {(real * other.real) - (imag * other.imag), (real * other.imag) + (imag * other.real)};
  }
  template <class Float>
  Complex scaled(Float factor) const {
    return {real * factor, imag * factor};
  }
  Complex conjugate() const { return {real, -imag}; }
  Complex swapped() const { return {imag, real}; }
  /// Times -i.
  Complex turned() const { return {imag, -real}; }
};

template <class Z>
void butterfly4(Z& a, Z& b, Z& c, Z& d) {
  const Z even_sum = a + c;
  const Z even_difference = a - c;
  const Z odd_sum = b + d;
  const Z odd_difference = (b - d).turned();
  a = even_sum + odd_sum;
  b = even_difference + odd_difference;
  c = even_sum - odd_sum;
  d = even_difference - odd_difference;
}

template <class Float, class Z>
void butterfly8(Z* z) {
  constexpr auto kRootOfHalf = static_cast<Float>(std::numbers::sqrt2 / 2);
  butterfly4(z[0], z[2], z[4], z[6]);
  butterfly4(z[1], z[3], z[5], z[7]);
  const std::array<Z, 4> even = {z[0], z[2], z[4], z[6]};
  const std::array<Z, 4> odd = {z[1], (z[3] + z[3].turned()).scaled(kRootOfHalf), z[5].turned(),
                                (z[7].turned() - z[7]).scaled(kRootOfHalf)};
#pragma GCC unroll 4
  for (int k = 0; k < 4; ++k) {
    z[k] = even[k] + odd[k];
    z[k + 4] = even[k] - odd[k];
  }
}

/// Terms k and `radix` - k share their products. `roots[k * step]` is the kth root of that order.
template <int kRoom, class Float, class Z>
void odd_butterfly(Z* z, int radix, const Complex<Float>* roots, std::int64_t step) {
  std::array<Z, (kRoom / 2) + 1> sums;
  std::array<Z, (kRoom / 2) + 1> differences;
  const Z first = z[0];
#pragma GCC unroll 3
  for (int j = 1; j <= radix / 2; ++j) {
    sums[j] = z[j] + z[radix - j];
    differences[j] = z[j] - z[radix - j];
    z[0] = z[0] + sums[j];
  }
#pragma GCC unroll 3
  for (int k = 1; k <= radix / 2; ++k) {
    Z cosines = first + sums[1].scaled(roots[k * step].real);
    Z sines = differences[1].scaled(roots[k * step].imag);
#pragma GCC unroll 2
    for (int j = 2, power = k; j <= radix / 2; ++j) {
      power += power + k < radix ? k : k - radix;
      cosines = cosines + sums[j].scaled(roots[power * step].real);
      sines = sines + differences[j].scaled(roots[power * step].imag);
    }
    z[k] = cosines - sines.turned();
    z[radix - k] = cosines + sines.turned();
  }
}

/// One pass over `done` interleaved transforms. `radix` is kRadix, unless that is the largest.
template <int kRadix, class Float, class Z>
void pass(const Z* source, Z* target, int radix, std::int64_t done,
          std::span<const Complex<Float>> roots) {
  if constexpr (kRadix != kLargestRadix) radix = kRadix;
  const std::int64_t spacing = std::ssize(roots) / radix;
  for (std::int64_t base = 0; base < spacing; base += done) {
    for (std::int64_t line = 0; line < done; ++line) {
      std::array<Z, kRadix> z;
      z[0] = source[base + line];
#pragma GCC unroll 8
      for (int j = 1; j < radix; ++j) z[j] = source[base + line + (j * spacing)];
      if constexpr (kRadix == 2) {
        z = {z[0] + z[1], z[0] - z[1]};
      } else if constexpr (kRadix == 4) {
        butterfly4(z[0], z[1], z[2], z[3]);
      } else if constexpr (kRadix == 8) {
        butterfly8<Float>(z.data());
      } else {
        odd_butterfly<kRadix>(z.data(), radix, roots.data(), spacing);
      }
      Z* const place = target + (base * radix) + line;
      place[0] = z[0];
#pragma GCC unroll 8
      for (int k = 1; k < radix; ++k) place[k * done] = base == 0 ? z[k] : z[k] * roots[base * k];
    }
  }
}

/// Transforms `data`, whose length is that of `roots`. Afterwards it points to the result, and
/// `spare` to the other buffer.
template <class Float, class Z>
void stockham(Z*& data, Z*& spare, std::span<const int> radices,
              std::span<const Complex<Float>> roots) {
  std::int64_t done = 1;
  for (const int radix : radices) {
    switch (radix) {
      case 2: pass<2>(data, spare, radix, done, roots); break;
      case 3: pass<3>(data, spare, radix, done, roots); break;
      case 4: pass<4>(data, spare, radix, done, roots); break;
      case 5: pass<5>(data, spare, radix, done, roots); break;
      case 8: pass<8>(data, spare, radix, done, roots); break;
      default: pass<kLargestRadix>(data, spare, radix, done, roots);
    }
    std::swap(data, spare);
    done *= radix;
  }
}

/// Turns the transform of a real line's pairs of elements into that of the line, which has one more
/// term, or goes the other way. `roots` are those of the whole length, up to a quarter turn.
template <class Float, class Get, class Put>
void untangle(std::int64_t half, std::span<const Complex<Float>> roots, bool is_inverse,
              const Get& get, const Put& put) {
  const auto first = get(0);
  constexpr decltype(first.real) kZero{};
  const auto other = is_inverse ? get(half).real : first.imag;
  if (is_inverse) {
    put(0, {first.real + other, first.real - other});
  } else {
    put(0, {first.real + other, kZero});
    put(half, {first.real - other, kZero});
  }
  const Float factor = is_inverse ? 1 : 0.5;
  for (std::int64_t k = 1; k <= half / 2; ++k) {
    const auto own = get(k);
    const auto mirrored = get(half - k).conjugate();
    const Complex<Float> root = roots[k].turned().scaled(factor);
    const auto even = (own + mirrored).scaled(factor);
    const auto odd = (own - mirrored) * (is_inverse ? root.conjugate() : root);
    put(k, even + odd);
    put(half - k, (even - odd).conjugate());
  }
}

}  // namespace frit::routines::fourier
