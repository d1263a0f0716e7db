#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "frit/manipulation.h"

/// The modes of NumPy's `pad` that compute their borders. Axes are padded in turn, so a corner
/// comes from the borders of earlier axes.
namespace frit {

/// (before, after) for each axis.
using PadWidths = std::vector<std::pair<std::int64_t, std::int64_t>>;

enum class PadStatistic : std::uint8_t { Maximum, Minimum, Mean, Median };
/// Pads with a statistic of the `lengths` nearest elements, by default of the whole axis.
Array pad_with_statistic(const Array& x, const PadWidths& widths, PadStatistic statistic,
                         const std::optional<PadWidths>& lengths = {});

// In these two, `values` broadcast to one (before, after) pair for each axis.
Array pad_with_constants(const Array& x, const PadWidths& widths, const Array& values);
/// Pads with a straight line from each edge to its value.
Array pad_with_ramp(const Array& x, const PadWidths& widths, const Array& values = 0);

/// As `pad` in the mode Reflect or Symmetric, but mirrored through the edge's value as well.
Array pad_with_odd_reflection(const Array& x, const PadWidths& widths, PadMode mode);

}  // namespace frit
