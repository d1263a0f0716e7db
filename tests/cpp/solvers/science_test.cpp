#include <gtest/gtest.h>

#include <cmath>
#include <numbers>

#include "frit/frit.h"

namespace frit {
namespace {

double distance(const Array& x, const Array& y) { return max(abs(x - y)).item<double>(); }

// Every way through the routine: in lanes, folded, and as a convolution.
TEST(Fourier, AWaveHasOneTermAndComesBack) {
  for (const std::int64_t n : {4, 7, 30, 77, 101, 202, 1021, 1500, 2 * 1021}) {
    for (const std::int64_t rows : {1, 9}) {
      const Array wave =
          broadcast_to(cos(2 * std::numbers::pi / static_cast<double>(n) * arange(n)), {rows, n});
      const Array terms = fft::rfft(wave, {}, -1, fft::Norm::Forward);
      EXPECT_LT(distance(terms, where(arange((n / 2) + 1) == 1, 0.5, 0.0)), 1e-14) << n;
      EXPECT_LT(distance(fft::irfft(terms, n, -1, fft::Norm::Forward), wave), 1e-13) << n;
      EXPECT_LT(distance(fft::ifft2(fft::fft2(wave.astype(DType::Float32))), wave), 1e-5) << n;
    }
  }
}

TEST(Sparse, SolvesAndRefusesBadIndices) {
  const Array dense = reshape(asarray({2.0, -1.0, 0.0, -1.0, 2.0, -1.0, 0.0, -1.0, 2.0}), {3, 3});
  const sparse::Csr a = sparse::tocsr(sparse::coo_array(dense));
  EXPECT_EQ(distance(sparse::matmul(a, ones({3, 20})), sum(dense, 1, true)), 0);
  const auto [x, info] =
      sparse::linalg::cg([&](const Array& y) { return sparse::matmul(a, y); }, ones({3}));
  EXPECT_EQ(info.item<int>(), 0);
  EXPECT_LT(distance(x, asarray({1.5, 2.0, 1.5})), 1e-12);
  EXPECT_THROW(sparse::csr_array(a.data, a.indices + 1, a.indptr, {3, 3}), Error);
}

TEST(Roots, AreDifferentiatedAtTheSolution) {
  const auto root_of = [](const Array& a) {
    return optimize::brentq([&](const Array& x) { return (x * x) - a; }, 0.0, 10.0).root;
  };
  EXPECT_NEAR(grad(grad(root_of))(4.0).item<double>(), -1.0 / 32, 1e-10);
}

TEST(Callbacks, RunForEachMember) {
  const auto on_host = [](std::span<const Array> x) {
    return std::vector{Array(std::tgamma(x[0].item<double>()))};
  };
  const auto f = [&](const Array& x) { return pure_callback(on_host, {x.type()}, {&x, 1})[0]; };
  EXPECT_LT(distance(jit(vmap(f))(asarray({3.0, 5.0})), asarray({2.0, 24.0})), 1e-12);
  testing::internal::CaptureStdout();
  eval(jit([](const Array& x) {
    debug_print("x is {}.", {x});
    return x;
  })(Array(3)));
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "x is 3.\n");
}

}  // namespace
}  // namespace frit
