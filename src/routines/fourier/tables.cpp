#include "routines/fourier/tables.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace frit::routines::fourier {
namespace {

// Short tables hold every root, so that those on the axes are exact.
constexpr std::int64_t kLongestWholeTable = 64;

Complex<long double> exact_root(std::int64_t k, std::int64_t order) {
  const std::int64_t quarters = ((8 * k) + order) / (2 * order);
  const long double angle = -std::numbers::pi_v<long double> / 2 *
                            static_cast<long double>((4 * k) - (quarters * order)) /
                            static_cast<long double>(order);
  Complex<long double> root{std::cos(angle), std::sin(angle)};
  for (std::int64_t turn = 0; turn < quarters; ++turn) root = root.turned();
  return root;
}

}  // namespace

Roots::Roots(std::int64_t order)
    : shift_(order <= kLongestWholeTable
                 ? 0
                 : static_cast<int>(std::bit_width(static_cast<std::uint64_t>(order)) - 1) / 2) {
  const auto add = [&](std::vector<Complex<double>>& table, std::int64_t k, int less) {
    const auto [real, imag] = exact_root(k, order);
    table.push_back({static_cast<double>(real - less), static_cast<double>(imag)});
  };
  for (std::int64_t k = 0; k < order; k += 1 << shift_) add(coarse_, k, 0);
  for (std::int64_t k = 0; k < 1 << shift_; ++k) add(fine_less_one_, k, 1);
}

std::vector<int> radices_of(std::int64_t length) {
  std::vector<int> radices;
  const auto take = [&](int radix) {
    for (; length % radix == 0; length /= radix) radices.push_back(radix);
  };
  for (const int radix : {8, 4, 2}) take(radix);
  for (int radix = 3; radix <= kLargestRadix; radix += 2) take(radix);
  if (length > 1) radices.clear();
  return radices;
}

std::int64_t smooth_length(std::int64_t least) {
  std::int64_t best = 2 * least;
  for (std::int64_t fives = 1; fives < best; fives *= 5) {
    for (std::int64_t odd = fives; odd < best; odd *= 3) {
      std::int64_t length = odd;
      while (length < least) length *= 2;
      best = std::min(best, length);
    }
  }
  return best;
}

}  // namespace frit::routines::fourier
