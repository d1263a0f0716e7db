#include <frit/frit.h>
#include <gtest/gtest.h>

#include "raises.h"

namespace frit {
namespace {

TEST(KeptChecks, JitRaisesForAnUnusedResult) {
  const auto total = jit([](const Array& matrix) {
    linalg::cholesky(matrix);
    return matrix.sum();
  });
  EXPECT_EQ(total(eye(2)).item<double>(), 2);
  EXPECT_TRUE(raises(ErrorKind::LinearAlgebra, "cholesky", [&] { total(-eye(2)); }));
}

TEST(KeptChecks, ALoopRaisesForAnUnusedRead) {
  const Array table = arange(3);
  const auto count = [&](int steps) {
    const auto step = [&](const Array& i, const Array& so_far) {
      table[i];
      return so_far + 1;
    };
    return fori_loop(0, steps, step, Array(0)).item<int>();
  };
  EXPECT_EQ(count(3), 3);
  EXPECT_TRUE(raises(ErrorKind::Index, "index 3", [&] { count(4); }));
}

}  // namespace
}  // namespace frit
