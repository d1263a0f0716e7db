#include "infer/diagnostics/mixing.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <complex>
#include <numbers>
#include <numeric>
#include <vector>

namespace frit::infer {
namespace {

using Complex = std::complex<double>;

// The discrete Fourier transform, for a length that is a power of two.
std::vector<Complex> fourier(std::vector<Complex> values) {
  const std::size_t half = values.size() / 2;
  std::vector<Complex> next(values.size());
  // Stockham's order: each pass doubles the length of the transforms that are done.
  for (std::size_t done = 1, stride = half; stride >= 1; done *= 2, stride /= 2) {
    for (std::size_t k = 0; k < done; ++k) {
      const Complex twiddle =
          std::polar(1.0, -std::numbers::pi * static_cast<double>(k) / static_cast<double>(done));
      for (std::size_t i = 0; i < stride; ++i) {
        const Complex even = values[(2 * k * stride) + i];
        const Complex odd = twiddle * values[(((2 * k) + 1) * stride) + i];
        next[(k * stride) + i] = even + odd;
        next[half + (k * stride) + i] = even - odd;
      }
    }
    values.swap(next);
  }
  return values;
}

std::vector<double> chain_means(const Chains& chains) {
  std::vector<double> means(chains.count);
  for (std::int64_t i = 0; i < chains.count; ++i) means[i] = mean_of(chains[i]);
  return means;
}

// The chains' mean autocovariance. Those that mix need a few lags, which are summed directly.
class Autocovariance {
 public:
  Autocovariance(const Chains& chains, std::span<const double> means) : length_(chains.length()) {
    for (std::int64_t i = 0; i < chains.count; ++i) {
      for (const double value : chains[i]) centred_.push_back(value - means[i]);
    }
  }

  double at(std::int64_t lag) {
    // About where a transform becomes cheaper.
    constexpr std::int64_t kDirectLags = 256;
    if (lag >= kDirectLags && sums_.empty()) transform();
    return (sums_.empty() ? direct_sum(lag) : sums_[lag]) / static_cast<double>(centred_.size());
  }

 private:
  double direct_sum(std::int64_t lag) const {
    double sum = 0;
    for (auto chain = centred_.begin(); chain != centred_.end(); chain += length_) {
      sum += std::transform_reduce(chain + lag, chain + length_, chain, 0.0);
    }
    return sum;
  }

  void transform() {
    const std::size_t size = std::bit_ceil(static_cast<std::size_t>(2 * length_));
    std::vector<Complex> power(size);
    for (auto chain = centred_.begin(); chain != centred_.end(); chain += length_) {
      std::vector<Complex> padded(chain, chain + length_);
      padded.resize(size);
      const std::vector<Complex> spectrum = fourier(std::move(padded));
      for (std::size_t i = 0; i < size; ++i) power[i] += std::norm(spectrum[i]);
    }
    for (const Complex& sum : fourier(std::move(power))) {
      sums_.push_back(sum.real() / static_cast<double>(size));
    }
  }

  std::int64_t length_;
  std::vector<double> centred_;
  std::vector<double> sums_;
};

}  // namespace

double mean_of(std::span<const double> values) {
  return std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
}

double variance_of(std::span<const double> values) {
  const double mean = mean_of(values);
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return squares / static_cast<double>(std::ssize(values) - 1);
}

double scale_reduction(const Chains& chains) {
  double within = 0;
  for (std::int64_t i = 0; i < chains.count; ++i) within += variance_of(chains[i]);
  within /= static_cast<double>(chains.count);
  const auto length = static_cast<double>(chains.length());
  return std::sqrt(((length - 1) / length) + (variance_of(chain_means(chains)) / within));
}

double nested_reduction(const Chains& chains, std::int64_t superchains) {
  const Chains groups{chains.values, superchains};
  const std::int64_t members = chains.count / superchains;
  double within = 0;
  for (std::int64_t k = 0; k < superchains; ++k) {
    const Chains group{groups[k], members};
    if (members > 1) within += variance_of(chain_means(group));
    for (std::int64_t i = 0; i < members && chains.length() > 1; ++i)
      within += variance_of(group[i]) / static_cast<double>(members);
  }
  return std::sqrt(1 +
                   (variance_of(chain_means(groups)) * static_cast<double>(superchains) / within));
}

double largest_good_reduction(std::int64_t chains, std::int64_t length, std::int64_t superchains) {
  // With independent draws, the ratio of variances is rarely this many times its mean.
  constexpr double kChance = 6;
  if (superchains == 0) return kLargestGoodReduction;
  const auto each = static_cast<double>(chains * length) / static_cast<double>(superchains);
  return std::max(kLargestGoodReduction, std::sqrt(1 + (kChance / each)));
}

double effective_size(const Chains& chains) {
  const auto size = static_cast<double>(chains.values.size());
  const auto [least, greatest] = std::ranges::minmax(chains.values);
  if (least == greatest) return size;

  const std::int64_t length = chains.length();
  const std::vector<double> means = chain_means(chains);
  Autocovariance covariance(chains, means);
  const double pooled = covariance.at(0) + variance_of(means);
  const double within =
      covariance.at(0) * static_cast<double>(length) / static_cast<double>(length - 1);
  const auto correlation = [&](std::int64_t lag) {
    return 1 - ((within - covariance.at(lag)) / pooled);
  };

  // Sums of neighbouring lags are positive and fall, until noise takes over.
  double even = 1;
  double pair = even + correlation(1);
  double ceiling = pair;
  double sum = 0;
  for (std::int64_t lag = 2; lag < length - 2 && pair > 0; lag += 2) {
    ceiling = std::min(ceiling, pair);
    sum += ceiling;
    even = correlation(lag);
    pair = even + correlation(lag + 1);
  }
  // The last even lag steadies the estimate for antithetic chains, and so does the floor.
  const double time = (2 * sum) - 1 + (pair >= 0 || even > 0 ? even : 0);
  return size / std::max(time, 1 / std::log10(size));
}

}  // namespace frit::infer
