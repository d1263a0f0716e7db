#include <array>
#include <cmath>

#include "frit/autodiff.h"
#include "frit/control_flow.h"
#include "frit/creation.h"
#include "frit/linalg.h"
#include "frit/products.h"
#include "frit/reductions.h"
#include "linalg/matrices.h"
#include "transforms/recorded.h"

namespace frit::linalg {
namespace {

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

bool is_single(const Array& a) { return real_dtype(a.dtype()) == DType::Float32; }
double epsilon(const Array& a) {
  return is_single(a) ? std::numeric_limits<float>::epsilon()
                      : std::numeric_limits<double>::epsilon();
}

// The greatest sum of a column, with two axes of length 1.
Array size_of(const Array& a) { return max(sum(abs(stop_gradient(a)), -2, true), -1, true); }
Array identity_like(const Array& a) { return eye(a.shape().back(), {}, 0, a.dtype()); }

// Padé's approximant of degree 13, after scaling and before squaring (Higham, 2005). The norms of
// two powers keep a matrix that is far from normal from being scaled too much (Al-Mohy and Higham,
// 2009).
Array exponential(const Array& a) {
  constexpr double kLargestNorm = 4.25;
  constexpr int kDegree = 13;
  std::array<double, kDegree + 1> weights{1};
  for (int k = 1; k <= kDegree; ++k)
    weights[k] = weights[k - 1] * (kDegree + 1 - k) / (k * ((2 * kDegree) + 1 - k));
  const Array norm = size_of(a);
  const Array most = where(isfinite(norm), maximum(ceil(log2(norm / kLargestNorm)), 0), 0);
  const Array small = a * exp2(-most);
  const Array small2 = matmul(small, small);
  const Array small4 = matmul(small2, small2);
  const Array small6 = matmul(small2, small4);
  const Array radius = maximum(power(size_of(small4), 1.0 / 4), power(size_of(small6), 1.0 / 6));
  // The sixth power of this factor must not overflow.
  const Array spared =
      where(isfinite(radius),
            clip(floor(log2(kLargestNorm / radius)), 0, minimum(most, is_single(a) ? 16 : 128)), 0);
  const Array a2 = small2 * exp2(2 * spared);
  const Array a4 = small4 * exp2(4 * spared);
  const Array a6 = small6 * exp2(6 * spared);
  const auto every_other = [&](int first) {
    const auto three = [&](int k) {
      return (weights[k] * a2) + (weights[k + 2] * a4) + (weights[k + 4] * a6);
    };
    return matmul(a6, three(first + 8)) + three(first + 2) + (weights[first] * identity_like(a));
  };
  const Array odd = matmul(small * exp2(spared), every_other(1));
  const Array even = every_other(0);
  const Array squarings = (most - spared).astype(DType::Int64);
  constexpr int kMostSquarings = 1024;
  const auto square_once = [&](const Array& step, const Array& x) {
    return where(step < squarings, matmul(x, x), x);
  };
  return fori_loop(0, clip(max(squarings), 0, kMostSquarings), square_once,
                   solve(even - odd, even + odd, false));
}

// Denman and Beavers's iteration, which also serves a matrix that lacks eigenvectors.
Array iterated_root(const Array& a) {
  constexpr int kMostSteps = 64;
  // The root and its inverse, the steps, and for each matrix the steps since it settled. The
  // derivative settles a step after the value.
  using State = std::tuple<Array, Array, Array, Array>;
  const auto step = [&](const State& state) {
    const auto& [root, inverse, steps, settled] = state;
    const Array next = (root + inv(inverse, false)) / 2;
    const Array next_inverse = (inverse + inv(root, false)) / 2;
    // The small eigenvalues show in the inverse alone.
    const Array is_moving =
        maximum(size_of(next - root) / size_of(next),
                size_of(next_inverse - inverse) / size_of(next_inverse)) > std::sqrt(epsilon(a));
    const Array goes_on = settled < 2;
    return State{where(goes_on, next, root), where(goes_on, next_inverse, inverse), steps + 1,
                 settled + !is_moving};
  };
  const Array scale = size_of(a);
  const State first{a / scale, broadcast_to(identity_like(a), a.shape()), zeros({}, DType::Int64),
                    zeros_like(scale, DType::Int64)};
  const auto is_unsettled = [](const State& state) {
    return any(std::get<3>(state) < 2) & (std::get<2>(state) < kMostSteps);
  };
  return std::get<0>(while_loop(is_unsettled, step, first)) * sqrt(scale);
}

// For a matrix that is singular, or has eigenvalues on the negative axis.
Array spectral_root(const Array& a) {
  const Array noise = static_cast<double>(a.shape().back()) * epsilon(a) * squeeze(size_of(a), -1);
  const auto scaled = [&](const Eigen& eigen) {
    const Array values = eigen.eigenvalues.astype(promote_types(a.dtype(), DType::Complex64));
    const Array on_axis = where(abs(imag(values)) <= noise, real(values), values);
    return eigen.eigenvectors * expand_dims(sqrt(where(abs(values) <= noise, 0, on_axis)), -2);
  };
  const Eigen hermitian = eigh(a);
  const Eigen general = eig(a);
  const Array root = where(all(a == adjoint(a), {-2, -1}, true),
                           matmul(scaled(hermitian), adjoint(hermitian.eigenvectors)),
                           matmul(scaled(general), inv(general.eigenvectors, false)));
  return is_complex(a.dtype()) ? root : real(root);
}

Array square_root(const Array& a) {
  const auto is_root = [&](const Array& x) {
    return size_of(matmul(x, x) - a) <=
           std::pow(epsilon(a), 2.0 / 3) * maximum(size_of(a), epsilon(a) * square(size_of(x)));
  };
  const Array first = iterated_root(a);
  const Array is_left = ~is_root(first) & isfinite(size_of(a));
  const auto retry = [&](const Array& x) {
    return where(is_left, spectral_root(where(is_left, a, 0)), x);
  };
  const Array root = frit::cond(any(is_left), retry, [](const Array& x) { return x; }, first);
  return where(is_root(root), root, kNan);
}

}  // namespace

Array expm(const Array& a) {
  Array matrices = as_square_matrices("expm", a);
  if (matrices.size() == 0) return matrices;
  return transforms::with_own_numbers_fixed([&] { return flat::Arrays{exponential(matrices)}; })[0];
}

Array sqrtm(const Array& a, bool check) {
  Array matrices = as_square_matrices("sqrtm", a);
  if (matrices.size() == 0) return matrices;
  Array root =
      transforms::with_own_numbers_fixed([&] { return flat::Arrays{square_root(matrices)}; })[0];
  if (!check) return root;
  return checked_results(
      "sqrtm",
      "found no square root. A real matrix with negative eigenvalues must be made complex first",
      {root.node(), status_of(any(isnan(root), {-2, -1}))})[0];
}

}  // namespace frit::linalg
