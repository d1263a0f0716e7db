#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "frit/histogram.h"

namespace frit::ops {

/// NumPy's two histograms treat equal bins differently.
enum class EdgeRule : std::uint8_t {
  Vector,  ///< Edges take the samples' float type, and must all differ.
  Grid,    ///< Edges take the bounds' float type, and may coincide.
};

/// Samples sorted into bins along one axis.
struct Binning {
  Array edges;
  /// Each sample's bin, as an int32 where that is wide enough.
  Array bins;
  /// Which samples lie in any bin, unless all do. The bins of the others mean nothing.
  std::optional<Array> inside;

  std::int64_t count() const { return edges.size() - 1; }
};

/// Bins each vector of samples. Outside a trace, the bounds of all are found in one evaluation.
std::vector<Binning> bin_samples(std::string_view operation, const std::vector<Array>& samples,
                                 const std::vector<Bins>& bins, EdgeRule rule);

/// The narrowest of int32 and int64 that holds twice `count`. Narrow lanes make faster kernels.
constexpr DType counting_dtype(std::int64_t count) {
  return count < (std::int64_t{1} << 30) ? DType::Int32 : DType::Int64;
}

}  // namespace frit::ops
