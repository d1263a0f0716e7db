#pragma once

#include <algorithm>

#include "blas/scratch.h"
#include "routines/fourier/plans.h"
#include "routines/lanes.h"

namespace frit::routines::fourier {

/// Transforms as many lines at a time as a vector has lanes.
template <class Float, int kBytes>
class LaneGroup {
 public:
  using Vector = Lanes<Float, kBytes>;
  using Z = Complex<Vector>;
  static constexpr int kLanes = Vector::kCount;

  explicit LaneGroup(const ShortPlan<Float>& plan)
      : plan_(plan),
        room_(std::ssize(plan.roots) + 1),
        memory_(4 * room_ * kLanes),
        data_(reinterpret_cast<Z*>(memory_.data())),
        spare_(data_ + room_) {}

  Z& operator[](std::int64_t position) { return data_[position]; }

  /// Fills one `part` of `length` elements. `start(lane)` is where a line begins. The lanes from
  /// `count` on repeat the last line.
  template <class Start>
  void load(Vector Z::* part, std::int64_t length, std::int64_t stride, int count,
            const Start& start) {
    const auto starts = starts_of(count, start);
    std::int64_t at = 0;
    if (are_spaced(starts, 1)) {
      for (; at < length; ++at) {
        // The processor does not follow a long stride, so the next group's lines are asked for.
        __builtin_prefetch(starts[0] + (at * stride) + kLineElements, 0, 2);
        data_[at].*part = Vector::load(starts[0] + (at * stride));
      }
    } else if (are_spaced(starts, 2)) {
      for (; at < length; ++at) data_[at].*part = Vector::load_alternate(starts[0] + (at * stride));
    }
    for (; (stride == 1 || stride == 2) && at + kLanes <= length; at += kLanes) {
      typename Vector::Square square;
#pragma GCC unroll 16
      for (int lane = 0; lane < kLanes; ++lane) {
        square[lane] = stride == 1 ? Vector::load(starts[lane] + at)
                                   : Vector::load_alternate(starts[lane] + (2 * at));
      }
      Vector::transpose(square);
#pragma GCC unroll 16
      for (int i = 0; i < kLanes; ++i) data_[at + i].*part = square[i];
    }
    for (; at < length; ++at) {
      for (int lane = 0; lane < kLanes; ++lane)
        (data_[at].*part).floats[lane] = starts[lane][at * stride];
    }
  }

  template <class Start>
  void store(Vector Z::* part, std::int64_t length, std::int64_t stride, int count,
             const Start& start) const {
    write(length, stride, count, starts_of(count, start),
          [&](std::int64_t at) -> const Vector& { return data_[at].*part; });
  }

  /// Stores `length` numbers as real lines: the imaginary part of each, and then its real part.
  template <class Start>
  void store_in_turn(std::int64_t length, std::int64_t stride, int count,
                     const Start& start) const {
    const auto* const parts = reinterpret_cast<const Vector*>(data_);
    write(2 * length, stride, count, starts_of(count, start),
          [&](std::int64_t at) -> const Vector& { return parts[at ^ 1]; });
  }

  void transform() {
    const Chirp<Float>* const chirp = plan_.chirp.get();
    // Bluestein's convolution takes two rounds. Swapping the parts makes the second an inverse.
    for (int round = 0; round < (chirp != nullptr ? 2 : 1); ++round) {
      if (chirp != nullptr && round == 0) {
        for (std::int64_t k = 0; k < plan_.length; ++k) data_[k] = data_[k] * chirp->factors[k];
        std::fill(data_ + plan_.length, data_ + room_, Z{});
      } else if (chirp != nullptr) {
        for (std::int64_t k = 0; k + 1 < room_; ++k)
          data_[k] = (data_[k] * chirp->spectrum[k]).swapped();
      }
      stockham<Float>(data_, spare_, plan_.radices, plan_.roots);
    }
    for (std::int64_t k = 0; chirp != nullptr && k < plan_.length; ++k)
      data_[k] = data_[k].swapped() * chirp->factors[k];
  }

 private:
  static constexpr int kLineElements = 64 / sizeof(Float);

  template <class Start>
  static auto starts_of(int count, const Start& start) {
    std::array<decltype(start(0)), kLanes> starts;
    for (int lane = 0; lane < kLanes; ++lane)
      starts[lane] = lane < count ? start(lane) : starts[lane - 1];
    return starts;
  }

  template <class Starts>
  static bool are_spaced(const Starts& starts, std::int64_t distance) {
    return std::ranges::adjacent_find(starts, [&](const Float* first, const Float* second) {
             return second - first != distance;
           }) == starts.end();
  }

  template <class Element>
  static void write(std::int64_t length, std::int64_t stride, int count,
                    const std::array<Float*, kLanes>& starts, const Element& element) {
    std::int64_t at = 0;
    if (are_spaced(starts, 1)) {
      for (; at < length; ++at) {
        __builtin_prefetch(starts[0] + (at * stride) + kLineElements, 1, 2);
        element(at).store(starts[0] + (at * stride));
      }
    }
    for (; stride == 1 && at + kLanes <= length; at += kLanes) {
      typename Vector::Square square;
#pragma GCC unroll 16
      for (int i = 0; i < kLanes; ++i) square[i] = element(at + i);
      Vector::transpose(square);
#pragma GCC unroll 16
      for (int lane = 0; lane < kLanes; ++lane) {
        if (lane < count) square[lane].store(starts[lane] + at);
      }
    }
    for (; at < length; ++at) {
      for (int lane = 0; lane < count; ++lane) starts[lane][at * stride] = element(at).floats[lane];
    }
  }

  const ShortPlan<Float>& plan_;
  std::int64_t room_;
  blas::Scratch<Float> memory_;
  Z* data_;
  Z* spare_;
};

}  // namespace frit::routines::fourier
