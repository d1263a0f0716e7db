#include "backends/cuda/factor_kernels.h"

namespace frit::cuda {
namespace {

constexpr std::string_view kSource = R"(
// A block's teams share its barriers, so those past the batch's end go along with no rows or columns.
#define FOR_EACH_MATRIX(member, members, team)                                       \
  for (Long first = Long(blockIdx.x) * (kThreads / team), member = first + threadIdx.x / team; \
       first < members; first += Long(gridDim.x) * (kThreads / team), member = first + threadIdx.x / team)

// Turns column k, from the diagonal down, into a reflector as LAPACK stores it. Returns its factor.
__device__ Float make_reflector(Float* a, int rows, int columns, int k) {
  const Float top = a[k * columns + k];
  Float largest = fabs(top), squares = 0;
  bool is_done = true;
  for (int i = k + 1; i < rows; ++i) {
    largest = fmax(largest, fabs(a[i * columns + k]));
    is_done &= a[i * columns + k] == 0;
  }
  if (is_done) return 0;
  for (int i = k; i < rows; ++i) squares += (a[i * columns + k] / largest) * (a[i * columns + k] / largest);
  const Float diagonal = -copysign(sqrt(squares), top), gap = top / largest - diagonal;
  for (int i = k + 1; i < rows; ++i) a[i * columns + k] = a[i * columns + k] / largest / gap;
  a[k * columns + k] = diagonal * largest;
  return -gap / diagonal;
}

__device__ void reflect(const Float* a, int rows, int columns, int k, Float factor, Float* x, int step) {
  if (factor == 0) return;
  Float along = x[k * step];
  for (int i = k + 1; i < rows; ++i) along += a[i * columns + k] * x[i * step];
  along *= factor;
  x[k * step] -= along;
  for (int i = k + 1; i < rows; ++i) x[i * step] -= along * a[i * columns + k];
}

// With `matches_signs`, Q's columns are those that would give R a diagonal without negative elements.
extern "C" __global__ void householder(Float* matrices, Float* bases, Float* all_factors, Long members,
                                       int rows, int columns, int inner, int team, bool matches_signs) {
  const int own = threadIdx.x % team, count = min(rows, columns);
  FOR_EACH_MATRIX(member, members, team) {
    const bool is_active = member < members;
    Float* a = matrices + member * rows * columns;
    Float* factors = all_factors + member * columns;
    for (int k = 0; k < count; ++k) {
      if (is_active && own == k) factors[k] = make_reflector(a, rows, columns, k);
      __syncthreads();
      if (is_active && own > k && own < columns) reflect(a, rows, columns, k, factors[k], a + own, columns);
    }
    if (!is_active || bases == nullptr || own >= inner) continue;
    Float* q = bases + member * rows * inner + own;
    const Float sign = matches_signs && own < count && a[own * columns + own] < 0 ? -1 : 1;
    for (int i = 0; i < rows; ++i) q[i * inner] = i == own ? sign : 0;
    for (int k = count - 1; k >= 0; --k) {
      if (k <= own) reflect(a, rows, columns, k, factors[k], q, inner);
    }
  }
}

__device__ void rotate(Float* a, int rows, int columns, int p, int q, Float sine, Float half_tangent) {
  for (int i = 0; i < rows; ++i) {
    const Float x = a[i * columns + p], y = a[i * columns + q];
    a[i * columns + p] = x - sine * (y + half_tangent * x);
    a[i * columns + q] = y + sine * (x - half_tangent * y);
  }
}

// Makes two columns orthogonal, and returns whether they were not. No element of `a` was above 1.
__device__ bool orthogonalise(Float* a, Float* v, int rows, int columns, int p, int q) {
  constexpr double kRounding = sizeof(Float) == 4 ? 0x1p-24 : 0x1p-53;
  double pp = 0, qq = 0, pq = 0;
  for (int i = 0; i < rows; ++i) {
    const double x = a[i * columns + p], y = a[i * columns + q];
    pp += x * x;
    qq += y * y;
    pq += x * y;
  }
  const double negligible = kRounding * kRounding * kRounding * kRounding;
  if (fmin(pp, qq) < negligible || pq * pq <= rows * kRounding * kRounding * pp * qq) return false;
  const double ratio = (qq - pp) / (2 * pq);
  const double tangent = copysign(1.0, ratio) / (fabs(ratio) + sqrt(1 + ratio * ratio));
  const double cosine = 1 / sqrt(1 + tangent * tangent), sine = cosine * tangent;
  rotate(a, rows, columns, p, q, sine, sine / (1 + cosine));
  if (v != nullptr) rotate(v, columns, columns, p, q, sine, sine / (1 + cosine));
  return true;
}

// Scales the team's columns to below 1, so that no square overflows. Returns the exponent taken out.
__device__ int scale_down(Float* a, Float* largest, int rows, int columns, int own, int team) {
  for (int j = own; j < columns; j += team) {
    largest[j] = 0;
    for (int i = 0; i < rows; ++i) largest[j] = fmax(largest[j], fabs(a[i * columns + j]));
  }
  __syncthreads();
  Float most = 0;
  for (int j = 0; j < columns; ++j) most = fmax(most, largest[j]);
  int exponent = 0;
  frexp(most, &exponent);
  for (int at = own; at < rows * columns; at += team) a[at] = ldexp(a[at], -exponent);
  return exponent;
}

// Rotates pairs of columns of tall matrices until all are orthogonal. A round pairs them as a
// round-robin tournament does, with a thread for each pair. The columns then go to `sorted` by falling
// length, and the rotations to `all_vh`. Without `all_v`, only the values are found.
extern "C" __global__ void one_sided_jacobi(Float* matrices, Float* all_v, Float* all_lengths, Float* values,
                                            Float* sorted, Float* all_vh, int* info, Long members,
                                            int rows, int columns, int team) {
  constexpr int kMostSweeps = 40;
  const int own = threadIdx.x % team, rounds = (columns + 1) / 2 * 2 - 1;
  FOR_EACH_MATRIX(member, members, team) {
    const int width = member < members ? columns : 0;
    Float* a = matrices + member * rows * columns;
    Float* v = all_v ? all_v + member * columns * columns : nullptr;
    Float* lengths = all_lengths + member * columns;
    const int exponent = scale_down(a, lengths, rows, width, own, team);
    for (int at = own; v && at < width * width; at += team) v[at] = at % (width + 1) == 0;
    bool has_rotated = true;
    for (int sweep = 0; __syncthreads_or(has_rotated) && sweep < kMostSweeps; ++sweep) {
      has_rotated = false;
      for (int round = 0; round < rounds; ++round) {
        const int p = (round + own) % rounds, q = own == 0 ? rounds : (round + rounds - own) % rounds;
        if (2 * own < rounds && q < width) has_rotated |= orthogonalise(a, v, rows, columns, p, q);
        __syncthreads();
      }
    }
    if (width > 0 && own == 0) info[member] = 0;
    for (int j = own; j < width; j += team) {
      double squares = 0;
      for (int i = 0; i < rows; ++i) squares += double(a[i * columns + j]) * a[i * columns + j];
      lengths[j] = sqrt(squares);
    }
    __syncthreads();
    if (width > 0 && has_rotated) info[member] = 1;
    for (int j = own; j < width; j += team) {
      int rank = 0;
      for (int k = 0; k < width; ++k) rank += lengths[k] > lengths[j] || (lengths[k] == lengths[j] && k < j);
      values[member * columns + rank] = ldexp(lengths[j], exponent);
      for (int i = 0; v && i < rows; ++i) sorted[(member * rows + i) * columns + rank] = a[i * columns + j];
      for (int i = 0; v && i < width; ++i) all_vh[(member * columns + rank) * columns + i] = v[i * columns + j];
    }
  }
}
)";

}  // namespace

std::string_view factor_kernel_source() { return kSource; }

}  // namespace frit::cuda
