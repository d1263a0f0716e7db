#include "infer/numerics/matrices.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <numeric>

#include "infer/numerics/vector_kernels.h"
#include "infer/numerics/vectors.h"

namespace frit::infer {
namespace {

constexpr std::size_t kLanes = kBlockBytes / sizeof(double);

// Every width gives the same bits, so the first choice can stand.
const VectorKernels& kernels() {
  static const VectorKernels& chosen = vector_kernels(DType::Float64);
  return chosen;
}

const std::byte* bytes_of(std::span<const double> x) { return std::as_bytes(x).data(); }

// Products go through this many rows at a time, which then stay in the cache.
constexpr std::size_t kTileRows = 8;

// A tridiagonal matrix that equals basis @ a @ basis.T.
struct Tridiagonal {
  Numbers diagonal;
  Numbers beside;
  Rows basis;
};

// Reflects the rows and columns from `first` on in the plane that is normal to `normal`.
void reflect(Rows& a, Rows& basis, std::size_t first, const Numbers& normal) {
  const auto tail = [&](std::size_t i) { return std::span(a[first + i]).subspan(first); };
  Numbers image(normal.size());
  for (std::size_t i = 0; i < normal.size(); ++i) image[i] = inner(tail(i), normal);
  add_scaled(image, -inner(image, normal), normal);
  Numbers along(a.size());
  for (std::size_t i = 0; i < normal.size(); ++i) {
    add_scaled(tail(i), -2 * normal[i], image);
    add_scaled(tail(i), -2 * image[i], normal);
    add_scaled(along, normal[i], basis[first + i]);
  }
  for (std::size_t i = 0; i < normal.size(); ++i)
    add_scaled(basis[first + i], -2 * normal[i], along);
}

Tridiagonal by_householder(Rows a) {
  const std::size_t size = a.size();
  Tridiagonal result{Numbers(size), Numbers(size), identity(size)};
  for (std::size_t k = 0; k < size; ++k) {
    result.diagonal[k] = a[k][k];
    Numbers normal(a[k].begin() + static_cast<std::ptrdiff_t>(k) + 1, a[k].end());
    const double length = std::sqrt(inner(normal, normal));
    if (length == 0) continue;
    result.beside[k] = -std::copysign(length, normal[0]);
    normal[0] -= result.beside[k];
    reflect(a, result.basis, k + 1, scaled(normal, 1 / std::sqrt(inner(normal, normal))));
  }
  return result;
}

// One implicit QR step with Wilkinson's shift, on the rows from `low` to `high`.
void chase_bulge(Tridiagonal& matrix, std::size_t low, std::size_t high) {
  auto& [d, e, basis] = matrix;
  const double gap = (d[high - 1] - d[high]) / 2;
  const double square = e[high - 1] * e[high - 1];
  const double shift =
      d[high] - (square / (gap + std::copysign(std::sqrt((gap * gap) + square), gap)));
  double x = d[low] - shift;
  double bulge = e[low];
  for (std::size_t k = low; k < high; ++k) {
    const double radius = std::sqrt((x * x) + (bulge * bulge));
    if (radius == 0) return;
    const double c = x / radius;
    const double s = bulge / radius;
    if (k > low) e[k - 1] = radius;
    const double moved = (s * s * (d[k + 1] - d[k])) + (2 * c * s * e[k]);
    x = e[k] = (c * s * (d[k + 1] - d[k])) + (((c * c) - (s * s)) * e[k]);
    d[k] += moved;
    d[k + 1] -= moved;
    if (k + 1 < high) {
      bulge = s * e[k + 1];
      e[k + 1] *= c;
    }
    for (std::size_t i = 0; i < d.size(); ++i) {
      const double upper = basis[k][i];
      const double lower = basis[k + 1][i];
      basis[k][i] = (c * upper) + (s * lower);
      basis[k + 1][i] = (c * lower) - (s * upper);
    }
  }
}

}  // namespace

bool are_finite(std::span<const double> x) {
  return std::ranges::all_of(x, [](double each) { return std::isfinite(each); });
}

double inner(std::span<const double> x, std::span<const double> y) {
  const std::size_t blocks = x.size() / kLanes;
  double sum = kernels().inner(static_cast<std::int64_t>(blocks), bytes_of(x), bytes_of(y));
  for (std::size_t i = blocks * kLanes; i < x.size(); ++i) sum += x[i] * y[i];
  return sum;
}

void add_scaled(std::span<double> x, double factor, std::span<const double> y) {
  const std::size_t blocks = x.size() / kLanes;
  kernels().add_scaled(static_cast<std::int64_t>(blocks), bytes_of(x), factor, bytes_of(y),
                       std::as_writable_bytes(x).data());
  for (std::size_t i = blocks * kLanes; i < x.size(); ++i) x[i] += factor * y[i];
}

Numbers scaled(Numbers x, double factor) {
  for (double& each : x) each *= factor;
  return x;
}

Numbers difference(Numbers x, const Numbers& y) {
  add_scaled(x, -1, y);
  return x;
}

Numbers product(Numbers x, const Numbers& y) {
  std::ranges::transform(x, y, x.begin(), std::multiplies());
  return x;
}

Numbers quotient(Numbers x, const Numbers& y) {
  std::ranges::transform(x, y, x.begin(), std::divides());
  return x;
}

Rows identity(std::size_t size) {
  Rows rows(size, Numbers(size));
  for (std::size_t i = 0; i < size; ++i) rows[i][i] = 1;
  return rows;
}

Rows transposed(const Rows& a) {
  Rows result(a.empty() ? 0 : a[0].size(), Numbers(a.size()));
  for (std::size_t i = 0; i < a.size(); ++i) {
    for (std::size_t j = 0; j < result.size(); ++j) result[j][i] = a[i][j];
  }
  return result;
}

Rows times(const Rows& a, const Rows& b) {
  Rows result(a.size(), Numbers(b.empty() ? 0 : b[0].size()));
  for (std::size_t first = 0; first < b.size(); first += kTileRows) {
    for (std::size_t i = 0; i < a.size(); ++i) {
      for (std::size_t j = first; j < std::min(first + kTileRows, b.size()); ++j)
        add_scaled(result[i], a[i][j], b[j]);
    }
  }
  return result;
}

Rows times_transposed(const Rows& a, const Rows& b) {
  Rows result(a.size(), Numbers(b.size()));
  for (std::size_t first = 0; first < b.size(); first += kTileRows) {
    for (std::size_t i = 0; i < a.size(); ++i) {
      for (std::size_t j = first; j < std::min(first + kTileRows, b.size()); ++j)
        result[i][j] = inner(a[i], b[j]);
    }
  }
  return result;
}

Rows orthonormal(Rows rows) {
  // What is left of a row below this share of its length is rounding error.
  constexpr double kDependent = 1e-7;
  Rows basis;
  for (Numbers& row : rows) {
    const double before = std::sqrt(inner(row, row));
    // The second pass removes the rounding errors of the first.
    for (int pass = 0; pass < 2; ++pass) {
      for (const Numbers& earlier : basis) add_scaled(row, -inner(row, earlier), earlier);
    }
    const double after = std::sqrt(inner(row, row));
    if (after > kDependent * before) basis.push_back(scaled(std::move(row), 1 / after));
  }
  return basis;
}

Rows cholesky_factor(Rows a, double least_pivot) {
  for (std::size_t i = 0; i < a.size(); ++i) {
    Numbers& row = a[i];
    for (std::size_t j = 0; j <= i; ++j) {
      const double rest = row[j] - inner(std::span(row).first(j), a[j]);
      row[j] = j < i ? rest / a[j][j] : std::sqrt(std::max(rest, least_pivot));
    }
    std::ranges::fill(std::span(row).subspan(i + 1), 0);
  }
  return a;
}

Numbers solve_transposed(const Rows& lower, Numbers b) {
  for (std::size_t i = b.size(); i-- > 0;) {
    b[i] /= lower[i][i];
    add_scaled(std::span(b).first(i), -b[i], lower[i]);
  }
  return b;
}

Spectrum symmetric_spectrum(Rows a) {
  // An eigenvalue takes about two steps. The limit ends the search in a matrix that is not finite.
  constexpr std::size_t kMostStepsEach = 30;
  if (a.empty()) return {};
  Tridiagonal matrix = by_householder(std::move(a));
  const Numbers& values = matrix.diagonal;
  const auto is_coupled = [&](std::size_t k) {
    return std::abs(matrix.beside[k]) >
           std::numeric_limits<double>::epsilon() * (std::abs(values[k]) + std::abs(values[k + 1]));
  };
  std::size_t steps = kMostStepsEach * values.size();
  for (std::size_t high = values.size() - 1; high > 0 && steps > 0; --steps) {
    std::size_t low = high;
    while (low > 0 && is_coupled(low - 1)) --low;
    if (low == high) {
      --high;
    } else {
      chase_bulge(matrix, low, high);
    }
  }
  std::vector<std::size_t> order(values.size());
  std::iota(order.begin(), order.end(), 0);
  if (are_finite(values))
    std::ranges::stable_sort(order, {}, [&](std::size_t i) { return values[i]; });
  Spectrum spectrum;
  for (const std::size_t i : order) {
    spectrum.values.push_back(values[i]);
    spectrum.vectors.push_back(std::move(matrix.basis[i]));
  }
  return spectrum;
}

}  // namespace frit::infer
