#include "backends/cuda/matrix_kernels.h"

#include "backends/cuda/factor_kernels.h"
#include "base/text.h"

namespace frit::cuda {
namespace {

constexpr std::string_view kSource = R"(
using Long = long long;
constexpr Long kNoFault = -0x7fffffffffffffffLL - 1;

enum class Part : unsigned char { Whole, Lower, Upper };
enum class Flaw : unsigned char { NotFinite, Zero, NotPositive };

struct MatrixLayout {
  Long elements;
  Long rank;
  Long lengths[kMaxRank];
  Long strides[kMaxRank];
};

struct Place {
  Long member, row, column, offset;
};

#define FOR_EACH(i, count) \
  for (Long i = Long(blockIdx.x) * kThreads + threadIdx.x; i < (count); i += Long(gridDim.x) * kThreads)

__device__ __forceinline__ Place locate(const MatrixLayout& layout, Long element) {
  const int last = layout.rank - 1;
  const Long line = element / layout.lengths[last];
  Place place;
  place.column = element % layout.lengths[last];
  place.row = line % layout.lengths[last - 1];
  place.member = line / layout.lengths[last - 1];
  place.offset = place.row * layout.strides[last - 1] + place.column * layout.strides[last];
  Long rest = place.member;
  for (int axis = last - 2; axis >= 0; --axis) {
    place.offset += rest % layout.lengths[axis] * layout.strides[axis];
    rest /= layout.lengths[axis];
  }
  return place;
}

__device__ __forceinline__ bool is_in(Part part, const Place& place) {
  if (part == Part::Lower) return place.row >= place.column;
  return part == Part::Whole || place.row <= place.column;
}

extern "C" __global__ void copy(Float* target, Long batch_stride, const Float* source,
                                const MatrixLayout layout, Part part, const Long* status,
                                double filler) {
  FOR_EACH(i, layout.elements) {
    const Place place = locate(layout, i);
    Float value = is_in(part, place) ? source[place.offset] : 0;
    if (status != nullptr && status[place.member] != kNoFault) value = filler;
    target[place.member * batch_stride + place.row * layout.lengths[layout.rank - 1] + place.column] = value;
  }
}

extern "C" __global__ void clear_status(Long* status, Long members) {
  FOR_EACH(i, members) status[i] = kNoFault;
}

extern "C" __global__ void fail_on_flaw(Long* status, const Float* source, const MatrixLayout layout,
                                        Part part, Flaw flaw) {
  FOR_EACH(i, layout.elements) {
    const Place place = locate(layout, i);
    if (!is_in(part, place)) continue;
    const Float value = source[place.offset];
    if (flaw == Flaw::NotFinite ? !isfinite(value) : flaw == Flaw::Zero ? value == 0 : !(value > 0))
      status[place.member] = place.member;
  }
}

extern "C" __global__ void fail_on_info(Long* status, Long members, const int* info, Long stride) {
  FOR_EACH(i, members) {
    if (info[i * stride] != 0) status[i] = i;
  }
}

// Marks the `info` of column-major LU factors in which a pivot is only the rounding of a cancellation.
extern "C" __global__ void find_cancelled_pivots(int* info, Long pivots, const Float* factors,
                                                 Long side, double noise) {
  FOR_EACH(i, pivots) {
    const Long k = i % side;
    const Float* lu = factors + (i - k) * side;
    double taken = 0;
    for (Long j = 0; j < k; ++j) taken += fabs(double(lu[j * side + k]) * lu[k * side + j]);
    if (fabs(double(lu[k * side + k])) < taken * noise) info[i / side] = 1;
  }
}

extern "C" __global__ void list_members(Float** list, Long members, Float* first, Long stride) {
  FOR_EACH(i, members) list[i] = first + i * stride;
}

// Copies the upper triangle of row-major squares into the lower. Going through shared memory
// coalesces both the reads and the writes.
extern "C" __global__ void mirror(Float* squares, Long side, Long tiles_across, Long tiles) {
  __shared__ Float tile[kTile][kTile + 1];
  const int x = threadIdx.x % kTile;
  for (Long number = blockIdx.x; number < tiles; number += gridDim.x) {
    const Long left = number % tiles_across * kTile;
    const Long top = number / tiles_across % tiles_across * kTile;
    if (top > left) continue;
    Float* square = squares + number / tiles_across / tiles_across * side * side;
    for (int y = threadIdx.x / kTile; y < kTile; y += kThreads / kTile) {
      if (top + y < left + x && left + x < side) tile[y][x] = square[(top + y) * side + left + x];
    }
    __syncthreads();
    for (int y = threadIdx.x / kTile; y < kTile; y += kThreads / kTile) {
      if (top + x < left + y && left + y < side) square[(left + y) * side + top + x] = tile[x][y];
    }
    __syncthreads();
  }
}

// With `fraction_bits`, the elements are halves.
__device__ __forceinline__ double element_at(const void* elements, Long offset, int fraction_bits) {
  if (fraction_bits == 0) return static_cast<const Float*>(elements)[offset];
  const int bits = static_cast<const unsigned short*>(elements)[offset];
  const int unit = 1 << fraction_bits, top = 0x7fff >> fraction_bits;
  const int exponent = bits >> fraction_bits & top, fraction = bits & (unit - 1);
  const double infinity = ldexp(1.0, 1024);
  double size = fraction == 0 ? infinity : infinity * 0;
  if (exponent < top)
    size = ldexp(double(exponent == 0 ? 2 * fraction : unit + fraction), exponent - top / 2 - fraction_bits);
  return bits & 0x8000 ? -size : size;
}

extern "C" __global__ void pack_halves(unsigned short* dense, const unsigned short* source,
                                       const MatrixLayout layout) {
  FOR_EACH(i, layout.elements) dense[i] = source[locate(layout, i).offset];
}

extern "C" __global__ void widen_halves(Float* dense, const void* source, const MatrixLayout layout,
                                        int fraction_bits) {
  FOR_EACH(i, layout.elements) dense[i] = element_at(source, locate(layout, i).offset, fraction_bits);
}

// Sums a NaN of the product x @ y again, without the terms whose tangent is 0.
extern "C" __global__ void skip_zero_tangents(Float* product, Long elements, const void* x,
                                              const MatrixLayout left, const void* y,
                                              const MatrixLayout right, bool is_left, int fraction_bits) {
  const int last = left.rank - 1;
  const Long inner = left.lengths[last], columns = right.lengths[last];
  FOR_EACH(i, elements) {
    if (!isnan(product[i])) continue;
    const Place row = locate(left, i / columns * inner);
    const Place column = locate(right, row.member * inner * columns + i % columns);
    double sum = 0;
    for (Long k = 0; k < inner && !isnan(sum); ++k) {
      const double a = element_at(x, row.offset + k * left.strides[last], fraction_bits);
      const double b = element_at(y, column.offset + k * right.strides[last - 1], fraction_bits);
      if ((is_left ? a : b) != 0) sum += a * b;
    }
    product[i] = sum;
  }
}

__device__ __forceinline__ Long offset_of(const MatrixLayout& layout, Long element) {
  Long offset = 0;
  for (int axis = layout.rank - 1; axis > 0; --axis) {
    offset += element % layout.lengths[axis] * layout.strides[axis];
    element /= layout.lengths[axis];
  }
  return offset + element * layout.strides[0];
}

// Whether an element is a term of a real line of `length` that has no imaginary part. With a length of
// 0, none is.
__device__ __forceinline__ bool is_real_term(const MatrixLayout& layout, Long element, Long length) {
  return length > 0 && 2 * (element % layout.lengths[layout.rank - 1]) % length == 0;
}

// cuFFT's complex numbers are pairs. Without `imag`, these two copy real numbers.
extern "C" __global__ void join_parts(Float* dense, const Float* real, const MatrixLayout of_real,
                                      const Float* imag, const MatrixLayout of_imag, Long length) {
  FOR_EACH(i, of_real.elements) {
    dense[imag ? 2 * i : i] = real[offset_of(of_real, i)];
    if (imag) dense[2 * i + 1] = is_real_term(of_imag, i, length) ? 0 : imag[offset_of(of_imag, i)];
  }
}

extern "C" __global__ void split_parts(Float* real, Float* imag, const MatrixLayout layout,
                                       const Float* dense, Long length) {
  FOR_EACH(i, layout.elements) {
    const Long offset = offset_of(layout, i);
    real[offset] = dense[imag ? 2 * i : i];
    if (imag) imag[offset] = is_real_term(layout, i, length) ? 0 : dense[2 * i + 1];
  }
}

// From pivoted LU factors. With the exponent kept apart, no partial product overflows.
extern "C" __global__ void determinants(Float* signs, Float* logarithms, Float* values, Long members,
                                        const Float* factors, Long side, const int* pivots,
                                        const int* info) {
  FOR_EACH(member, members) {
    double fraction = info[member] == 0 ? 1 : 0;
    int exponent = 0;
    for (Long i = 0; i < side && info[member] == 0; ++i) {
      const double pivot = factors[(member * side + i) * side + i];
      int pivot_exponent = 0, carry = 0;
      fraction = frexp(fraction * frexp(pivot, &pivot_exponent), &carry);
      exponent += pivot_exponent + carry;
      if (pivots[member * side + i] != i + 1) fraction = -fraction;
    }
    const double whole = ldexp(fraction, exponent);
    const bool is_normal = isfinite(whole) && fabs(whole) >= 0x1p-1022;
    values[member] = whole;
    signs[member] = fraction == 0 || isnan(fraction) ? fraction : copysign(1.0, fraction);
    logarithms[member] = is_normal ? log(fabs(whole)) : log(fabs(fraction)) + exponent * log(2.0);
  }
}
)";

}  // namespace

std::string matrix_kernel_source(DType dtype) {
  return concat("using Float = ", dtype == DType::Float32 ? "float" : "double",
                ";\nconstexpr int kMaxRank = ", kMaxRank, ", kThreads = ", kMatrixKernelThreads,
                ", kTile = ", kMirrorTile, ";", kSource, factor_kernel_source());
}

}  // namespace frit::cuda
