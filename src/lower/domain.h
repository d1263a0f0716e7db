#pragma once

#include <array>
#include <cstdint>

#include "frit/small_vector.h"

namespace frit::compiler {

/// A box of row-major positions: `offset` plus a multiple of each axis's stride. A domain starts as
/// one flat axis, and gets more only where a view needs them, so inner loops are as long as can be.
struct Domain {
  struct Axis {
    std::int64_t extent;
    std::int64_t stride;
  };
  std::int64_t offset = 0;
  /// Outermost first. None has an extent of 1.
  SmallVector<Axis, 4> axes;

  static Domain whole(std::int64_t size);
  std::int64_t size() const;

  /// Makes two axes of one. `inner_extent` divides its extent.
  void factor(std::size_t axis, std::int64_t inner_extent);
  /// The parts before `at` along the axis, and from there on.
  std::array<Domain, 2> cut(std::size_t axis, std::int64_t at) const;
};

}  // namespace frit::compiler
