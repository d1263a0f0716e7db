#include <gtest/gtest.h>

#include <array>
#include <sstream>

#include "frit/frit.h"

namespace frit {
namespace {

using Doubles = std::vector<double>;

template <class Call>
std::optional<ErrorKind> failure_of(const Call& call) {
  try {
    call();
  } catch (const Error& error) {
    return error.kind();
  }
  return std::nullopt;
}

TEST(Array, NumbersAreWeak) {
  const Array x = asarray({1.0F, 2.0F});
  EXPECT_EQ((x * 2.0 + 1).dtype(), DType::Float32);
  EXPECT_EQ((x * (Array(2.0) * 3)).dtype(), DType::Float32);
  EXPECT_EQ((x * multiply(2.0, 3)).dtype(), DType::Float64);
  EXPECT_EQ(failure_of([] { ones({2}, DType::Int8) + 128; }), ErrorKind::Overflow);
}

TEST(Array, IsAValue) {
  const Array original = arange(3.0);
  Array x = original;
  x += 1;
  x = update(x, {0}, 9);
  EXPECT_EQ(x.to_vector<double>(), (Doubles{9, 2, 3}));
  EXPECT_EQ(original.to_vector<double>(), (Doubles{0, 1, 2}));
}

TEST(Array, ReadsConvert) {
  EXPECT_EQ(arange(4).sum().item<float>(), 6);
  EXPECT_EQ(full({1, 1}, 1e30).item<std::int8_t>(), 127);
  EXPECT_EQ((arange(3) > 1).to_vector<bool>(), (std::vector{false, false, true}));
  EXPECT_EQ(failure_of([] { arange(2).item<int>(); }), ErrorKind::Value);
}

TEST(Array, CopiesOrBorrowsMemory) {
  std::array<double, 4> memory = {1, 2, 3, 4};
  const Array reversed = copy_from(&memory[3], {DType::Float64, {2, 2}}, {-8, -16});
  const Array borrowed = borrow(memory.data(), {DType::Float64, {4}});
  const Array earlier = borrowed + 1;
  const Array earlier_mean = borrowed.mean();
  memory[0] = 100;
  EXPECT_EQ(reversed.to_vector<double>(), (Doubles{4, 2, 3, 1}));
  EXPECT_EQ(earlier.to_vector<double>(), (Doubles{2, 3, 4, 5}));
  EXPECT_EQ(earlier_mean.item<double>(), 2.5);
  EXPECT_EQ(borrowed.data().get(), memory.data());
}

TEST(Array, HeldElementsAreNotOverwritten) {
  Array x = asarray({1.0, 2.0});
  const auto elements = x.data();
  x = update(x, {0}, 9);
  eval(x);
  EXPECT_EQ(*static_cast<const double*>(elements.get()), 1);
}

TEST(Array, Indexes) {
  const Array x = arange(6).reshape({2, 3});
  EXPECT_EQ(x[1].to_vector<double>(), (Doubles{3, 4, 5}));
  EXPECT_EQ((x[{-1, Slice{.step = -2}}].to_vector<double>()), (Doubles{5, 3}));
  EXPECT_EQ((x[{kEllipsis, kNewAxis}].shape()), (Shape{2, 3, 1}));
  EXPECT_EQ(x[x % 2 == 0].to_vector<double>(), (Doubles{0, 2, 4}));
  EXPECT_EQ(failure_of([&] { x[2]; }), ErrorKind::Index);
  const Array pending = x[asarray({2})];
  EXPECT_EQ(failure_of([&] { eval(pending); }), ErrorKind::Index);
}

TEST(Array, Prints) {
  std::ostringstream stream;
  stream << eye(2) / 2;
  EXPECT_EQ(stream.str(), "[[0.5 0. ]\n [0.  0.5]]");
}

TEST(Array, CountsAHistogram) {
  const auto [counts, edges] = histogram(asarray({0.0, 1.0, 1.5, 9.0}), {2, {{0, 2}}});
  EXPECT_EQ(counts.to_vector<double>(), (Doubles{1, 2}));
  EXPECT_EQ(edges.to_vector<double>(), (Doubles{0, 1, 2}));
}

TEST(Array, UsesTheSystemsLinearAlgebra) {
  const Array a = sin(square(arange(600.0))).reshape({20, 30});
  const auto [u, s, vh] = linalg::svd(a, false);
  EXPECT_TRUE(allclose(matmul(u * s, vh), a).item<bool>());
  const Array gram = matmul(a, a.transpose());
  EXPECT_TRUE(allclose(linalg::solve(gram, gram), eye(20)).item<bool>());
  EXPECT_NEAR(linalg::norm(a, linalg::kNuclear).item<double>(), s.sum().item<double>(), 1e-10);
  EXPECT_EQ(failure_of([] { linalg::inv(ones({2, 2})); }), ErrorKind::LinearAlgebra);
  EXPECT_TRUE(all(isnan(linalg::inv(ones({2, 2}), false))).item<bool>());
}

}  // namespace
}  // namespace frit
