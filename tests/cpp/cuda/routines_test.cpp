// The calls of cuBLAS and cuSOLVER, compared with the host's for each layout of their operands.

#include <cmath>
#include <random>

#include "base/shape_math.h"
#include "base/text.h"
#include "blas/routines.h"
#include "cuda/on_stand_in.h"

namespace frit::cuda {
namespace {

using graph::Factors;
using graph::Routine;

enum class Layout : std::uint8_t { Rows, Columns, Gaps, Reversed, OneForAll };
constexpr std::array kLayouts = {Layout::Rows, Layout::Columns, Layout::Gaps, Layout::Reversed,
                                 Layout::OneForAll};
constexpr std::int64_t kElements = 1 << 14;

struct Operand {
  Shape shape;
  Dims strides;
  std::int64_t first = 3;
};

Operand laid_out(Layout layout, std::int64_t members, std::int64_t rows, std::int64_t columns) {
  const Shape shape = {members, rows, columns};
  const std::int64_t size = rows * columns;
  switch (layout) {
    case Layout::Rows: return {shape, {size, columns, 1}};
    case Layout::Columns: return {shape, {size, 1, rows}};
    case Layout::Gaps: return {shape, {(2 * size) + rows + 1, columns + 2, 1}};
    case Layout::Reversed: return {shape, {-2 * size, -2 * columns, 2}, kElements / 2};
    case Layout::OneForAll: return {shape, {0, columns, 1}};
  }
  return {};
}

Type floats(Shape shape) { return {DType::Float64, std::move(shape)}; }
Type statuses(std::int64_t members) { return {DType::Int64, {members}}; }

class CudaRoutines : public OnStandIn {
 public:
  CudaRoutines() : elements(kElements) {
    std::mt19937 generator(1);
    for (double& element : elements) element = std::normal_distribution<>()(generator);
  }

  double& at(const Operand& x, std::int64_t member, std::int64_t row, std::int64_t column) {
    return elements.at(x.first + (member * x.strides[0]) + (row * x.strides[1]) +
                       (column * x.strides[2]));
  }

  // Eigenvectors and singular vectors may differ in sign.
  void expect_as_on_host(Routine routine, graph::RoutineOptions options,
                         const std::vector<Operand>& operands, const std::vector<Type>& types) {
    const graph::Operation operation = graph::library_operation(routine, types, options);
    SCOPED_TRACE(concat(name(routine), " of ", operands[0].shape, " by ", operands[0].strides,
                        " and ", operands.back().strides));
    const auto queue = device::current_queue(gpu());
    const auto memory_of = [&](const Storage& x) { return &x.buffer->allocation()->use_on(queue); };
    const Storage stored = upload(elements);
    std::vector<StridedView> on_host;
    std::vector<device::DeviceView> on_device;
    for (const Operand& x : operands) {
      on_host.push_back(
          {reinterpret_cast<std::byte*>(&elements[x.first]), floats(x.shape), x.strides});
      on_device.push_back({{memory_of(stored), 8 * x.first}, floats(x.shape), x.strides});
    }
    std::vector<std::vector<double>> expected;
    std::vector<std::byte*> host_results;
    std::vector<Storage> actual;
    std::vector<device::Address> device_results;
    for (const Type& type : types) {
      expected.emplace_back(type.size(), 1e300);
      host_results.push_back(reinterpret_cast<std::byte*>(expected.back().data()));
      actual.push_back(upload(expected.back()));
      device_results.push_back({memory_of(actual.back())});
    }
    blas::run(operation, on_host, host_results);
    ASSERT_TRUE(queue->run_library(operation, on_device, device_results));

    const bool has_free_signs = routine == Routine::Svd || routine == Routine::SymmetricEigen;
    for (std::size_t result = 0; result < types.size(); ++result) {
      const std::vector<double> values = download<double>(actual[result]);
      for (std::size_t i = 0; i < values.size(); ++i) {
        const double wanted = expected[result][i];
        const double got = has_free_signs && result > 0 && is_float(types[result].dtype)
                               ? std::copysign(values[i], wanted)
                               : values[i];
        if (to_bits(got) == to_bits(wanted)) continue;
        ASSERT_TRUE(is_float(types[result].dtype)) << "the status of member " << i;
        if (std::isnan(got) && std::isnan(wanted)) continue;
        ASSERT_NEAR(got, wanted, 1e-9 * (1 + std::abs(wanted))) << result << ", element " << i;
      }
    }
  }

  void expect_square_routines(const Operand& a, const Operand& b) {
    const std::int64_t members = a.shape[0];
    const Type each = floats({members});
    const Type values = floats({members, a.shape[1]});
    const Type status = statuses(members);
    expect_as_on_host(Routine::Solve, {}, {a, b}, {floats(b.shape), status});
    for (const graph::RoutineOptions& options :
         {graph::RoutineOptions{}, graph::RoutineOptions{.is_lower = true},
          graph::RoutineOptions{.is_lower = true, .has_unit_diagonal = true}})
      expect_as_on_host(Routine::SolveTriangular, options, {a, b}, {floats(b.shape), status});
    expect_as_on_host(Routine::Cholesky, {}, {a}, {floats(a.shape), status});
    expect_as_on_host(Routine::Determinant, {}, {a}, {each, each, each});
    expect_as_on_host(Routine::SymmetricEigen, {.factors = Factors::None}, {a}, {values, status});
    expect_as_on_host(Routine::SymmetricEigen, {.factors = Factors::Full}, {a},
                      {values, floats(a.shape), status});
  }

  std::vector<double> elements;
};

TEST_F(CudaRoutines, MultiplyInEveryLayout) {
  for (const Layout left : kLayouts) {
    for (const Layout right : kLayouts) {
      for (const auto& [members, m, l, n] : std::vector<std::array<int, 4>>{{1, 3, 4, 5},
                                                                            {3, 2, 4, 5},
                                                                            {3, 2, 4, 1},
                                                                            {3, 1, 4, 2},
                                                                            {2, 3, 1, 2},
                                                                            {2, 3, 0, 2}}) {
        Operand y = laid_out(right, members, l, n);
        y.first += 100;
        expect_as_on_host(Routine::MatrixProduct, {}, {laid_out(left, members, m, l), y},
                          {floats({members, m, n})});
      }
    }
    // The longer side goes to syrk.
    for (const auto& [members, side] : {std::pair(2, 37), std::pair(1, 1025)}) {
      if (side > 100 && left != Layout::Rows && left != Layout::Columns) continue;
      const Operand x = laid_out(left, members, side, 3);
      const Operand turned = {select_axes(x.shape, {0, 2, 1}), select_axes(x.strides, {0, 2, 1}),
                              x.first};
      expect_as_on_host(Routine::MatrixProduct, {}, {x, turned}, {floats({members, side, side})});
    }
  }
}

TEST_F(CudaRoutines, FactorSquaresAndMarkTheMembersThatFail) {
  for (const Layout layout : kLayouts) {
    for (const auto& [members, side] : {std::pair(1, 1), {1, 5}, {3, 4}, {2, 33}}) {
      const Operand a = laid_out(layout, members, side, side);
      Operand b = laid_out(layout == Layout::OneForAll ? Layout::Rows : layout, members, side, 2);
      b.first += 5000;
      const std::vector<double> before = elements;
      for (int member = 0; member < members; ++member) {
        for (int i = 0; i < side; ++i) at(a, member, i, i) += 30;
      }
      expect_square_routines(a, b);
      for (int i = 0; i < side; ++i) at(a, members - 1, i, 0) = 0;
      expect_square_routines(a, b);
      at(a, 0, side - 1, 0) = NAN;
      expect_as_on_host(Routine::SymmetricEigen, {.factors = Factors::None}, {a},
                        {floats({members, side}), statuses(members)});
      expect_as_on_host(Routine::Cholesky, {}, {a}, {floats(a.shape), statuses(members)});
      elements = before;
    }
  }
}

TEST_F(CudaRoutines, DecomposeTallAndWideMatrices) {
  for (const Layout layout : kLayouts) {
    // With sides one apart, a whole basis is unique too.
    for (const auto& [members, m, n] : std::vector<std::array<int, 3>>{
             {1, 5, 4}, {1, 4, 5}, {3, 3, 2}, {3, 2, 3}, {2, 1, 2}, {2, 2, 1}, {2, 34, 33}}) {
      const Operand a = laid_out(layout, members, m, n);
      const int k = std::min(m, n);
      const Type values = floats({members, k});
      const Type status = statuses(members);
      const auto matrices = [&](int rows, int columns) {
        return floats({a.shape[0], rows, columns});
      };
      const auto expect = [&](Routine routine, Factors factors, const std::vector<Type>& types) {
        expect_as_on_host(routine, {.factors = factors}, {a}, types);
      };
      expect(Routine::Qr, Factors::None, {matrices(k, n)});
      expect(Routine::Qr, Factors::Reduced, {matrices(k, n), matrices(m, k)});
      expect(Routine::Qr, Factors::Full, {matrices(m, n), matrices(m, m)});
      expect(Routine::Svd, Factors::None, {values, status});
      expect(Routine::Svd, Factors::Full, {values, matrices(m, m), matrices(n, n), status});
      const double kept = std::exchange(at(a, members - 1, 0, 0), members > 1 ? INFINITY : 1);
      expect(Routine::Svd, Factors::Reduced, {values, matrices(m, k), matrices(k, n), status});
      at(a, members - 1, 0, 0) = kept;
    }
  }
}

TEST_F(CudaRoutines, DecomposeABatchWithoutACallForEachMember) {
  const CallCounter single(
      {"cusolverDnDgeqrf", "cusolverDnDorgqr", "cusolverDnDsyevd", "cusolverDnDgesvd"});
  const CallCounter launches({"cuLaunchKernel"});
  const Type small = floats({1000, 3, 3});
  expect_as_on_host(Routine::Qr, {.factors = Factors::Reduced},
                    {laid_out(Layout::Rows, 1000, 3, 3)}, {small, small});
  EXPECT_EQ(launches.count(), 3);
  const Operand a = laid_out(Layout::Rows, 9, 35, 35);
  expect_as_on_host(Routine::SymmetricEigen, {.factors = Factors::Full}, {a},
                    {floats({9, 35}), floats(a.shape), statuses(9)});
  expect_as_on_host(Routine::Svd, {.factors = Factors::Full}, {a},
                    {floats({9, 35}), floats(a.shape), floats(a.shape), statuses(9)});
  EXPECT_EQ(single.count(), 0);
}

TEST_F(CudaRoutines, FallBackWhereABatchedMethodDoesNotConverge) {
  const Function<void(bool)> fail_to_converge(api().library, "stand_in_fail_to_converge");
  const CallCounter single({"cusolverDnDsyevd", "cusolverDnDgesvd"});
  fail_to_converge(true);
  for (const int side : {5, 33}) {
    const Operand a = laid_out(Layout::Rows, 3, side, side);
    expect_as_on_host(Routine::SymmetricEigen, {.factors = Factors::Full}, {a},
                      {floats({3, side}), floats(a.shape), statuses(3)});
  }
  expect_as_on_host(Routine::Svd, {.factors = Factors::None}, {laid_out(Layout::Rows, 3, 6, 5)},
                    {floats({3, 5}), statuses(3)});
  fail_to_converge(false);
  EXPECT_EQ(single.count(), 9);
}

}  // namespace
}  // namespace frit::cuda
