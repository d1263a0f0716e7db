#pragma once

#include <optional>

#include "routines/fourier/tables.h"

/// The two ways to transform complex lines of one length. Both serve any length.
namespace frit::routines::fourier {

template <class T>
struct Strided {
  T* data;
  std::int64_t stride;

  T& operator[](std::int64_t position) const { return data[position * stride]; }
};

template <class T>
using Line = Complex<Strided<T>>;

/// Bluestein's way of writing a transform as a circular convolution of a smooth length.
template <class Float>
struct Chirp {
  explicit Chirp(std::int64_t length);

  std::vector<Complex<Float>> factors;
  /// That of the other operand, divided by its length.
  std::vector<Complex<Float>> spectrum;
};

/// For lines that stay in the cache, with one in each vector lane. See lane_group.h.
template <class Float>
struct ShortPlan {
  explicit ShortPlan(std::int64_t length);

  std::int64_t length;
  /// If there is one, the radices and the roots are those of its spectrum.
  std::shared_ptr<const Chirp<Float>> chirp;
  std::vector<int> radices;
  std::vector<Complex<Float>> roots;
};

/// For one line at a time. It is folded into a matrix, whose columns and then rows are short lines.
template <class Float>
class LongPlan {
 public:
  explicit LongPlan(std::int64_t length);

  /// The two may be the same.
  void run(const Line<const Float>& source, const Line<Float>& target, int threads) const;

 private:
  void convolve(const Line<const Float>& source, const Line<Float>& target, int threads) const;
  void run_folded(const Line<const Float>& source, const Line<Float>& target, int threads) const;

  std::shared_ptr<const Chirp<Float>> chirp_;
  std::shared_ptr<const ShortPlan<Float>> columns_;
  std::shared_ptr<const ShortPlan<Float>> rows_;
  std::optional<Roots> roots_;
  /// For each row k, the roots from 0 in steps of k, as many as the widest vector holds.
  Complex<std::vector<Float>> neighbours_;
};

}  // namespace frit::routines::fourier
