#pragma once

#include <cstdint>
#include <span>

namespace frit::infer {

/// The limit that Vehtari and others recommend.
inline constexpr double kLargestGoodReduction = 1.01;
/// Each half of a chain needs a variance.
inline constexpr std::int64_t kLeastDraws = 4;

/// The draws of one scalar, chain after chain.
struct Chains {
  std::span<const double> values;
  std::int64_t count;

  std::int64_t length() const { return std::ssize(values) / count; }
  std::span<const double> operator[](std::int64_t chain) const {
    return values.subspan(chain * length(), length());
  }
};

double mean_of(std::span<const double> values);
/// Divides by one less than the count.
double variance_of(std::span<const double> values);

/// The potential scale reduction: how much wider all chains are than one.
double scale_reduction(const Chains& chains);

/// The nested R-hat of Margossian and others (2024), for chains in equal groups with one start
/// each.
double nested_reduction(const Chains& chains, std::int64_t superchains);

/// The limit for either kind. Short superchains differ by chance even once they have converged.
double largest_good_reduction(std::int64_t chains, std::int64_t length, std::int64_t superchains);

/// The effective sample size, from autocorrelations summed as Geyer's initial monotone sequence.
double effective_size(const Chains& chains);

}  // namespace frit::infer
