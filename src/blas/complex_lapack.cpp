#include "blas/complex_lapack.h"

#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>

#include "blas/lapack.h"
#include "blas/library.h"
#include "blas/scratch.h"

namespace frit::blas {
namespace {

using graph::Factors;

// Beyond this power of two, every float is 0 or infinite.
constexpr std::int64_t kExponentLimit = 1 << 16;

template <class Float>
struct ComplexMatrix : WorkMatrix<std::complex<Float>> {
  using WorkMatrix<std::complex<Float>>::WorkMatrix;

  ComplexMatrix(const Matrix<Float>& real, const Matrix<Float>& imag)
      : ComplexMatrix(real.rows, real.columns) {
    for (std::int64_t column = 0; column < real.columns; ++column) {
      for (std::int64_t row = 0; row < real.rows; ++row) {
        (*this)(row, column) = {real(row, column), imag(row, column)};
      }
    }
  }

  /// Factors it in place. Returns whether no pivot is 0.
  bool factor(Int* pivots) const {
    static const Fortran<std::complex<Float>> getrf("getrf");
    Int zero_pivot = 0;
    getrf(this->rows, this->columns, this->data(), this->pitch, pivots, &zero_pivot);
    return zero_pivot == 0;
  }

  /// Writes the parts in row-major order.
  void write_parts(Float* real, Float* imag) const {
    const auto* floats = reinterpret_cast<const Float*>(this->data());
    const std::int64_t pitch = 2 * std::int64_t{this->pitch};
    copy_rows(Matrix<Float>{floats, this->rows, this->columns, 2, pitch}, real, this->columns);
    copy_rows(Matrix<Float>{floats + 1, this->rows, this->columns, 2, pitch}, imag, this->columns);
  }

  /// Whether column `column` is finite from row `first` down.
  bool is_finite(std::int64_t column, std::int64_t first = 0) const {
    return blas::is_finite(reinterpret_cast<const Float*>(&(*this)(first, column)),
                           2 * (this->rows - first));
  }
  bool is_finite() const {
    return blas::is_finite(reinterpret_cast<const Float*>(this->data()), 2 * this->view().size());
  }
};

std::complex<double> times_power_of_two(std::complex<double> z, std::int64_t exponent) {
  const int limited = static_cast<int>(std::clamp(exponent, -kExponentLimit, kExponentLimit));
  return {std::ldexp(z.real(), limited), std::ldexp(z.imag(), limited)};
}

// Moves the scale of `z` into `exponent`.
std::complex<double> normalised(std::complex<double> z, std::int64_t& exponent) {
  int scale = 0;
  const double size = std::max(std::abs(z.real()), std::abs(z.imag()));
  if (std::isfinite(size)) std::frexp(size, &scale);
  exponent += scale;
  return times_power_of_two(z, -scale);
}

template <class Float>
void write_unitary_identity(Float* real, Float* imag, std::int64_t side) {
  write_identity(real, side);
  std::fill_n(imag, side * side, Float{0});
}

char vector_job(Factors factors) { return factors == Factors::None ? 'N' : 'V'; }

}  // namespace

template <class Float>
void ComplexLapack<Float>::determinant(Operand real, Operand imag, Results results) {
  const ComplexMatrix<Float> lu(real, imag);
  const Scratch<Int> pivots(lu.rows);
  const bool is_regular = lu.factor(pivots.data());
  std::complex<double> fraction = is_regular ? 1 : 0;
  std::int64_t exponent = 0;
  for (Int i = 0; i < lu.rows && is_regular; ++i) {
    const std::complex<double> pivot = normalised(lu(i, i), exponent);
    fraction = normalised(fraction * (pivots[i] == i + 1 ? pivot : -pivot), exponent);
  }
  const std::complex<double> sign = is_regular ? fraction / std::abs(fraction) : 0;
  const std::complex<double> whole = times_power_of_two(fraction, exponent);
  const double logarithm =
      std::log(std::abs(fraction)) + (static_cast<double>(exponent) * std::numbers::ln2);
  auto result = results.begin();
  for (const double value : {sign.real(), sign.imag(), logarithm, whole.real(), whole.imag()}) {
    **result++ = static_cast<Float>(value);
  }
}

template <class Float>
void ComplexLapack<Float>::lu(Operand real, Operand imag, Results results, std::int64_t* pivots) {
  const ComplexMatrix<Float> a(real, imag);
  const Scratch<Int> rows(a.rows);
  a.factor(rows.data());
  a.write_parts(results[0], results[1]);
  for (Int i = 0; i < a.rows; ++i) pivots[i] = rows[i] - 1;
}

template <class Float>
void ComplexLapack<Float>::qr(Operand real, Operand imag, Factors factors, Results results) {
  const ComplexMatrix<Float> a(real, imag);
  const std::int64_t inner = factors == Factors::Full ? a.rows : std::min(a.rows, a.columns);
  // The factors come in row-major order, so each is written like one long column.
  const ComplexMatrix<Float> r(inner * a.columns, 1);
  const ComplexMatrix<Float> q(factors == Factors::None ? 0 : a.rows * inner, 1);
  Lapack<std::complex<Float>>::qr(a.view(), factors, r.data(), q.data());
  r.write_parts(results[0], results[1]);
  q.write_parts(results[2], results[3]);
}

template <class Float>
bool ComplexLapack<Float>::hermitian_eigen(Operand real, Operand imag, Factors factors,
                                           Results results) {
  static const Fortran<std::complex<Float>> heevd("heevd");
  const ComplexMatrix<Float> work(real, imag);
  for (std::int64_t i = 0; i < work.rows; ++i) {
    if (!work.is_finite(i, i)) return false;
  }
  const Int real_count =
      to_int(1 + (5 * real.rows) + (factors == Factors::None ? 0 : 2 * real.size()));
  const Int integer_count = to_int(3 + (5 * real.rows));
  const Scratch<Float> reals(real_count);
  const Scratch<Int> integers(integer_count);
  Int info = 0;
  with_workspace<std::complex<Float>>([&](auto* space, Int length) {
    heevd(vector_job(factors), 'L', work.rows, work.data(), work.pitch, results[0], space, length,
          reals.data(), real_count, integers.data(), integer_count, &info);
  });
  if (factors != Factors::None) work.write_parts(results[1], results[2]);
  return info == 0;
}

template <class Float>
bool ComplexLapack<Float>::svd(Operand real, Operand imag, Factors factors, Results results) {
  static const Fortran<std::complex<Float>> gesdd("gesdd");
  const bool is_full = factors == Factors::Full;
  const auto [count, longer] = std::minmax({real.rows, real.columns});
  if (count == 0) {
    const std::size_t basis = real.rows > 0 ? 1 : 3;
    if (is_full) write_unitary_identity(results[basis], results[basis + 1], longer);
    return true;
  }
  const ComplexMatrix<Float> work(real, imag);
  if (!work.is_finite()) return false;
  const std::int64_t kept = factors == Factors::None ? 0 : count;
  const ComplexMatrix<Float> left(real.rows, is_full ? real.rows : kept);
  const ComplexMatrix<Float> right(is_full ? real.columns : kept, real.columns);
  // The length that LAPACK documents.
  const Scratch<Float> reals(
      to_int((7 * count) + (kept * std::max(5 * count, (2 * longer) + (2 * count)))));
  const Scratch<Int> integers(8 * count);
  Int info = 0;
  with_workspace<std::complex<Float>>([&](auto* space, Int length) {
    gesdd(svd_job(factors), work.rows, work.columns, work.data(), work.pitch, results[0],
          left.data(), left.pitch, right.data(), right.pitch, space, length, reals.data(),
          integers.data(), &info);
  });
  left.write_parts(results[1], results[2]);
  right.write_parts(results[3], results[4]);
  return info == 0;
}

template <class Float>
bool ComplexLapack<Float>::eigen(Operand real, Operand imag, Factors factors, Results results) {
  static const Fortran<std::complex<Float>> geev("geev");
  const ComplexMatrix<Float> work(real, imag);
  if (!work.is_finite()) return false;
  const ComplexMatrix<Float> values(work.rows, 1);
  const ComplexMatrix<Float> vectors(work.rows, factors == Factors::None ? 0 : work.rows);
  const Scratch<Float> reals(2 * real.rows);
  Int info = 0;
  with_workspace<std::complex<Float>>([&](auto* space, Int length) {
    geev('N', vector_job(factors), work.rows, work.data(), work.pitch, values.data(),
         vectors.data(), Int{1}, vectors.data(), vectors.pitch, space, length, reals.data(), &info);
  });
  values.write_parts(results[0], results[1]);
  vectors.write_parts(results[2], results[3]);
  return info == 0;
}

template <class Float>
bool ComplexLapack<Float>::real_eigen(Operand a, Factors factors, Results results) {
  static const Fortran<Float> geev("geev");
  const WorkMatrix<Float> work(a);
  if (!is_finite(work.data(), a.size())) return false;
  const WorkMatrix<Float> vectors(a.rows, factors == Factors::None ? 0 : a.rows);
  Int info = 0;
  with_workspace<Float>([&](Float* space, Int length) {
    geev('N', vector_job(factors), work.rows, work.data(), work.pitch, results[0], results[1],
         vectors.data(), Int{1}, vectors.data(), vectors.pitch, space, length, &info);
  });
  // Two conjugate vectors share two columns: the first one's real part, then its imaginary part.
  for (std::int64_t column = 0; column < vectors.columns && info == 0; ++column) {
    const Float side = results[1][column];
    for (std::int64_t row = 0; row < a.rows; ++row) {
      Float imag = side > 0 ? vectors(row, column + 1) : 0;
      if (side < 0) imag = -vectors(row, column);
      results[2][(row * a.rows) + column] = vectors(row, side < 0 ? column - 1 : column);
      results[3][(row * a.rows) + column] = imag;
    }
  }
  return info == 0;
}

template struct ComplexLapack<float>;
template struct ComplexLapack<double>;

}  // namespace frit::blas
