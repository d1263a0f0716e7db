#include "blas/lapack.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <numbers>

#include "blas/library.h"
#include "blas/operand.h"
#include "blas/scratch.h"
#include "math/pivot_noise.h"

namespace frit::blas {
namespace {

using graph::Factors;

// Beyond this power of two, every float is 0 or infinite.
constexpr std::int64_t kExponentLimit = 1 << 16;

template <class Float>
struct PivotedLu {
  explicit PivotedLu(const Matrix<Float>& a) : factors(a), pivots(a.rows) {
    static const Fortran<Float> getrf("getrf");
    getrf(factors.rows, factors.columns, factors.data(), factors.pitch, pivots.data(), &zero_pivot);
  }

  bool has_cancelled_pivot() const {
    // In blocks of pivots, so that the rows of the lower factor are read along its columns.
    for (std::int64_t first = 0; first < factors.rows; first += kTileSide) {
      const std::int64_t end = std::min<std::int64_t>(first + kTileSide, factors.rows);
      std::array<double, kTileSide> taken{};
      for (std::int64_t j = 0; j < end; ++j) {
        for (std::int64_t k = std::max(first, j + 1); k < end; ++k)
          taken[k - first] += std::abs(double{factors(k, j)} * factors(j, k));
      }
      for (std::int64_t k = first; k < end; ++k) {
        if (std::abs(factors(k, k)) < taken[k - first] * math::kPivotNoise<Float>) return true;
      }
    }
    return false;
  }

  WorkMatrix<Float> factors;
  Scratch<Int> pivots;
  Int zero_pivot = 0;
};

}  // namespace

template <class Float>
bool Lapack<Float>::solve(Operand a, Operand b, Float* x) {
  static const Fortran<Float> getrs("getrs");
  const PivotedLu lu(a);
  if (lu.zero_pivot != 0 || lu.has_cancelled_pivot()) return false;
  const WorkMatrix<Float> right(b);
  Int info = 0;
  getrs('N', right.rows, right.columns, lu.factors.data(), lu.factors.pitch, lu.pivots.data(),
        right.data(), right.pitch, &info);
  right.write_to(x);
  return true;
}

template <class Float>
bool Lapack<Float>::solve_triangular(Operand a, Operand b, bool lower, bool unit_diagonal,
                                     Float* x) {
  static const Fortran<Float> trsm("trsm");
  for (std::int64_t i = 0; i < a.rows && !unit_diagonal; ++i) {
    if (a(i, i) == 0) return false;
  }
  if (b.size() == 0) return true;
  // Fortran sees transposes, so it solves from the right: x' a' = b'.
  const BlasOperand<Float> matrix(a);
  const Int columns = to_int(b.columns);
  copy_rows(b, x, columns);
  trsm('R', lower == matrix.is_in_rows() ? 'U' : 'L', matrix.form, unit_diagonal ? 'U' : 'N',
       columns, to_int(b.rows), Float{1}, matrix.data, matrix.pitch, x, columns);
  return true;
}

template <class Float>
bool Lapack<Float>::cholesky(Operand a, Float* lower) {
  static const Fortran<Float> potrf("potrf");
  const WorkMatrix<Float> factor(a);
  Int info = 0;
  potrf('L', factor.rows, factor.data(), factor.pitch, &info);
  for (std::int64_t i = 0; i < a.rows; ++i) {
    // Libraries differ on whether a NaN is a failure.
    if (info != 0 || std::isnan(factor(i, i))) return false;
    std::fill_n(&factor(0, i), i, Float{0});
  }
  factor.write_to(lower);
  return true;
}

template <class Float>
void Lapack<Float>::lu(Operand a, Float* factors, std::int64_t* pivots) {
  const PivotedLu found(a);
  found.factors.write_to(factors);
  for (std::int64_t i = 0; i < a.rows; ++i) pivots[i] = found.pivots[i] - 1;
}

template <class Float>
void Lapack<Float>::determinant(Operand a, Float* sign, Float* logarithm, Float* value) {
  const PivotedLu lu(a);
  // With the exponent kept apart, no partial product overflows, and small integers stay exact.
  double fraction = lu.zero_pivot == 0 ? 1 : 0;
  std::int64_t exponent = 0;
  for (std::int64_t i = 0; i < a.rows && lu.zero_pivot == 0; ++i) {
    int pivot_exponent = 0;
    int carry = 0;
    fraction = std::frexp(fraction * std::frexp(double{lu.factors(i, i)}, &pivot_exponent), &carry);
    exponent += pivot_exponent + carry;
    if (lu.pivots[i] != i + 1) fraction = -fraction;
  }
  const double whole =
      std::ldexp(fraction, static_cast<int>(std::clamp(exponent, -kExponentLimit, kExponentLimit)));
  *value = static_cast<Float>(whole);
  *sign = static_cast<Float>(fraction == 0 || std::isnan(fraction) ? fraction
                                                                   : std::copysign(1.0, fraction));
  *logarithm = static_cast<Float>(std::isnormal(whole)
                                      ? std::log(std::abs(whole))
                                      : std::log(std::abs(fraction)) +
                                            (static_cast<double>(exponent) * std::numbers::ln2));
}

template <class Float>
void Lapack<Float>::qr(Operand a, Factors factors, Float* r, Float* q) {
  static const Fortran<Float> geqrf("geqrf");
  static const Fortran<Float> orgqr(ComplexNumber<Float> ? "ungqr" : "orgqr");
  if (a.size() == 0) {
    if (factors == Factors::Full) write_identity(q, a.rows);
    return;
  }
  const Int count = to_int(std::min(a.rows, a.columns));
  const Int inner = factors == Factors::Full ? to_int(a.rows) : count;
  const WorkMatrix<Float> work(a.rows, std::max<std::int64_t>(a.columns, inner));
  copy_rows(a.transposed(), work.data(), work.pitch);
  const Scratch<Float> reflectors(count);
  Int info = 0;
  with_workspace<Float>([&](Float* space, Int length) {
    geqrf(work.rows, to_int(a.columns), work.data(), work.pitch, reflectors.data(), space, length,
          &info);
  });
  copy_rows(Matrix<Float>{work.data(), inner, a.columns, 1, work.pitch}, r, a.columns);
  for (std::int64_t row = 1; row < inner; ++row)
    std::fill_n(r + (row * a.columns), std::min(row, a.columns), Float{0});
  if (factors == Factors::None) return;
  with_workspace<Float>([&](Float* space, Int length) {
    orgqr(work.rows, inner, count, work.data(), work.pitch, reflectors.data(), space, length,
          &info);
  });
  copy_rows(Matrix<Float>{work.data(), a.rows, inner, 1, work.pitch}, q, inner);
}

template <class Float>
bool Lapack<Float>::symmetric_eigen(Operand a, Factors factors, Float* values, Float* vectors) {
  static const Fortran<Float> syevd("syevd");
  const WorkMatrix<Float> work(a);
  for (std::int64_t i = 0; i < a.rows; ++i) {
    if (!is_finite(&work(i, i), a.rows - i)) return false;
  }
  // The lengths that LAPACK documents. Its own sum for the floats would wrap without notice.
  if (factors != Factors::None) to_int(1 + (6 * a.rows) + (2 * a.size()));
  const Int integer_count = to_int(3 + (5 * a.rows));
  const Scratch<Int> integers(integer_count);
  Int info = 0;
  with_workspace<Float>([&](Float* space, Int length) {
    syevd(factors == Factors::None ? 'N' : 'V', 'L', work.rows, work.data(), work.pitch, values,
          space, length, integers.data(), integer_count, &info);
  });
  if (factors != Factors::None) work.write_to(vectors);
  return info == 0;
}

template <class Float>
bool Lapack<Float>::svd(Operand a, Factors factors, Float* values, Float* u, Float* vh) {
  static const Fortran<Float> gesdd("gesdd");
  const bool is_full = factors == Factors::Full;
  if (a.size() == 0) {
    if (is_full) write_identity(a.rows > 0 ? u : vh, std::max(a.rows, a.columns));
    return true;
  }
  const WorkMatrix<Float> work(a);
  if (!is_finite(work.data(), a.size())) return false;
  const std::int64_t count = std::min(a.rows, a.columns);
  const std::int64_t kept = factors == Factors::None ? 0 : count;
  // The workspace that LAPACK documents. Its own sum would wrap without notice.
  to_int((4 * kept * kept) + (7 * count) + std::max(a.rows, a.columns));
  const WorkMatrix<Float> left(a.rows, is_full ? a.rows : kept);
  const WorkMatrix<Float> right(is_full ? a.columns : kept, a.columns);
  const Scratch<Int> integers(8 * count);
  Int info = 0;
  with_workspace<Float>([&](Float* space, Int length) {
    gesdd(svd_job(factors), work.rows, work.columns, work.data(), work.pitch, values, left.data(),
          left.pitch, right.data(), right.pitch, space, length, integers.data(), &info);
  });
  left.write_to(u);
  right.write_to(vh);
  return info == 0;
}

template struct Lapack<float>;
template struct Lapack<double>;
template void Lapack<std::complex<float>>::qr(Operand, Factors, std::complex<float>*,
                                              std::complex<float>*);
template void Lapack<std::complex<double>>::qr(Operand, Factors, std::complex<double>*,
                                               std::complex<double>*);

}  // namespace frit::blas
