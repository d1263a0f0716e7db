#pragma once

#include <cstddef>
#include <span>
#include <vector>

/// The linear algebra of adaptation. BLAS and LAPACK would make a chain's draws depend on the
/// machine and on its threads.
namespace frit::infer {

using Numbers = std::vector<double>;
/// A matrix, as its rows.
using Rows = std::vector<Numbers>;

bool are_finite(std::span<const double> x);
double inner(std::span<const double> x, std::span<const double> y);
/// x += factor * y
void add_scaled(std::span<double> x, double factor, std::span<const double> y);
Numbers scaled(Numbers x, double factor);
/// x - y and x * y, element by element.
Numbers difference(Numbers x, const Numbers& y);
Numbers product(Numbers x, const Numbers& y);
Numbers quotient(Numbers x, const Numbers& y);

Rows identity(std::size_t size);
Rows transposed(const Rows& a);
/// a @ b, and a @ b.T
Rows times(const Rows& a, const Rows& b);
Rows times_transposed(const Rows& a, const Rows& b);

/// An orthonormal basis of what the rows span.
Rows orthonormal(Rows rows);

/// The lower Cholesky factor. A squared pivot is raised to `least_pivot` if it is less.
Rows cholesky_factor(Rows a, double least_pivot);
/// The x with lower.T @ x = b.
Numbers solve_transposed(const Rows& lower, Numbers b);

struct Spectrum {
  /// Ascending.
  Numbers values;
  Rows vectors;
};

Spectrum symmetric_spectrum(Rows a);

}  // namespace frit::infer
