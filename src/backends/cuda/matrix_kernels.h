#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "frit/shape.h"

/// The kernels that prepare operands for NVIDIA's libraries, and collect their results. The source
/// declares the same three types.
namespace frit::cuda {

inline constexpr int kMatrixKernelThreads = 256;
/// `mirror` gives each block a square of this side.
inline constexpr int kMirrorTile = 32;

enum class Part : std::uint8_t { Whole, Lower, Upper };

/// The elements that make a member of a batch fail.
enum class Flaw : std::uint8_t { NotFinite, Zero, NotPositive };

struct MatrixLayout {
  std::int64_t elements;
  std::int64_t rank;
  std::array<std::int64_t, kMaxRank> lengths;
  std::array<std::int64_t, kMaxRank> strides;
};

std::string matrix_kernel_source(DType dtype);

}  // namespace frit::cuda
