#include "blas/routines.h"

#include <algorithm>
#include <array>
#include <limits>

#include "base/float_mode.h"
#include "base/interrupts.h"
#include "base/shape_math.h"
#include "blas/complex_lapack.h"
#include "blas/lapack.h"
#include "blas/library.h"
#include "blas/product.h"
#include "blas/scratch.h"
#include "blas/tasks.h"
#include "blas/zero_tangents.h"

namespace frit::blas {
namespace {

using graph::Routine;

// Work is counted in multiplications. This much, some 20 us, outweighs handing it to a thread.
constexpr double kTaskWork = 1 << 19;
// A call costs about this much before it does anything, and so does each element that it reads.
constexpr double kCallWork = 1 << 12;
constexpr double kElementWork = 4;
// From here on, threads pay within one factorisation. They are the library's own, and sleep between
// calls.
constexpr double kThreadedWork = 1 << 23;
// With this many members for each thread, giving out whole ones balances well enough.
constexpr std::int64_t kMembersPerThread = 4;
// A Session holds a lock, so a batch is cut into rounds, with a poll between their Sessions. A
// round gives each thread this much: 1 ms of products, or 0.1 s of small factorisations.
constexpr double kRoundWork = 1 << 25;

// Enough columns to pay for factoring a shared matrix again, and few enough to copy.
constexpr std::int64_t kSideBySideColumns = 1000;
// Very long columns come in smaller groups, so that the copies stay small.
constexpr std::int64_t kSideBySideElements = std::int64_t{1} << 22;

int threads_for(double work) {
  return static_cast<int>(std::clamp<double>(work / kTaskWork, 1, usable_threads()));
}

// The operands and results of one Library operation.
template <class Float>
struct Call {
  const graph::Operation& operation;
  std::span<const StridedView> operands;
  std::span<std::byte* const> results;
  std::int64_t members = batch_size(operands[0]);

  std::int64_t result_size(std::size_t index) const {
    return operation.result_types()[index].size() / members;
  }

  // Null for a result that the options leave out.
  Float* result(std::size_t index, std::int64_t member) const {
    if (index >= results.size() || !is_float(operation.result_types()[index].dtype)) return nullptr;
    return reinterpret_cast<Float*>(results[index]) + (member * result_size(index));
  }

  std::int64_t* pivots(std::int64_t member) const {
    return reinterpret_cast<std::int64_t*>(results.back()) +
           (member * result_size(results.size() - 1));
  }

  void report(std::int64_t member, bool succeeded) const {
    reinterpret_cast<std::int64_t*>(results.back())[member] = succeeded ? graph::kNoFault : member;
    if (succeeded) return;
    for (std::size_t i = 0; i + 1 < results.size(); ++i) {
      std::fill_n(result(i, member), result_size(i), std::numeric_limits<Float>::quiet_NaN());
    }
  }

  bool solve(const Matrix<Float>& a, const Matrix<Float>& b, Float* x) const {
    if (operation.routine == Routine::Solve) return Lapack<Float>::solve(a, b, x);
    return Lapack<Float>::solve_triangular(a, b, operation.options().is_lower,
                                           operation.options().has_unit_diagonal, x);
  }

  void run(std::int64_t member, int threads) const {
    using Library = Lapack<Float>;
    using Complex = ComplexLapack<Float>;
    const Matrix<Float> a = matrix_at<Float>(operands.front(), member);
    const Matrix<Float> b = matrix_at<Float>(operands.back(), member);
    const auto factors = [&] { return operation.options().factors; };
    const auto to = [&](std::size_t index) { return result(index, member); };
    const auto all = [&] { return std::array{to(0), to(1), to(2), to(3), to(4)}; };
    switch (operation.routine) {
      case Routine::MatrixProduct: return multiply(a, b, to(0), threads);
      case Routine::Solve:
      case Routine::SolveTriangular: return report(member, solve(a, b, to(0)));
      case Routine::Cholesky: return report(member, Library::cholesky(a, to(0)));
      case Routine::Determinant: return Library::determinant(a, to(0), to(1), to(2));
      case Routine::Lu: return Library::lu(a, to(0), pivots(member));
      case Routine::Qr: return Library::qr(a, factors(), to(0), to(1));
      case Routine::SymmetricEigen:
        return report(member, Library::symmetric_eigen(a, factors(), to(0), to(1)));
      case Routine::Svd: return report(member, Library::svd(a, factors(), to(0), to(1), to(2)));
      case Routine::Eigen: return report(member, Complex::real_eigen(a, factors(), all()));
      case Routine::ComplexDeterminant: return Complex::determinant(a, b, all());
      case Routine::ComplexLu: return Complex::lu(a, b, all(), pivots(member));
      case Routine::ComplexQr: return Complex::qr(a, b, factors(), all());
      case Routine::HermitianEigen:
        return report(member, Complex::hermitian_eigen(a, b, factors(), all()));
      case Routine::ComplexSvd: return report(member, Complex::svd(a, b, factors(), all()));
      case Routine::ComplexEigen: return report(member, Complex::eigen(a, b, factors(), all()));
      case Routine::Contraction:
      case Routine::Sort:
      case Routine::ArgSort:
      case Routine::Accumulate:
      case Routine::Fourier:
      case Routine::RealFourier:
      case Routine::InverseRealFourier:
      case Routine::SparseProduct:
      case Routine::Callback: break;
    }
  }

  double member_work() const {
    const Matrix<Float> a = matrix_at<Float>(operands.front(), 0);
    const std::int64_t factoring =
        operation.routine == Routine::MatrixProduct ? 0 : std::min(a.rows, a.columns);
    const std::int64_t applying = operands.size() > 1 ? operands[1].type.shape.back() : 0;
    const auto size = static_cast<double>(a.size());
    const auto read = size + static_cast<double>(a.columns * applying);
    return kCallWork + (kElementWork * read) + (size * static_cast<double>(factoring + applying));
  }

  double total_work() const { return member_work() * static_cast<double>(members); }
};

// Systems with one matrix share its factorisation, with their right-hand sides side by side.
template <class Float>
void solve_with_shared(const Call<Float>& call) {
  const Matrix<Float> a = matrix_at<Float>(call.operands[0], 0);
  const std::int64_t side = a.rows;
  const std::int64_t width = call.operands[1].type.shape.back();
  const std::int64_t room = std::min(kSideBySideColumns, kSideBySideElements / side);
  const std::int64_t group = std::min(call.members, 1 + (room / width));
  const Scratch<Float> columns(side * width * group);
  const Scratch<Float> solutions(side * width * group);
  bool solved = true;
  for (std::int64_t first = 0; first < call.members && solved; first += group) {
    raise_if_interrupted();
    const std::int64_t count = std::min(group, call.members - first);
    for (std::int64_t i = 0; i < count; ++i) {
      copy_rows(matrix_at<Float>(call.operands[1], first + i).transposed(),
                &columns[i * side * width], side);
    }
    const Session session(call.total_work() < kThreadedWork ? 1 : usable_threads(), 1);
    solved = call.solve(a, {columns.data(), side, count * width, 1, side}, solutions.data());
    for (std::int64_t i = 0; i < count && solved; ++i) {
      copy_rows(Matrix<Float>{&solutions[i * width], side, width, count * width, 1},
                call.result(0, first + i), width);
    }
  }
  for (std::int64_t member = 0; member < call.members; ++member) call.report(member, solved);
}

template <class Float>
void run_batch(const Call<Float>& call) {
  if (call.members == 0) return;
  const bool is_product = call.operation.routine == Routine::MatrixProduct;
  const bool solves = call.operation.routine == Routine::Solve ||
                      call.operation.routine == Routine::SolveTriangular;
  if (solves && call.members > 1 && call.result_size(0) > 0 && is_shared(call.operands[0]))
    return solve_with_shared(call);

  const double work = call.member_work();
  const bool is_divisible = work >= (is_product ? 2 * kTaskWork : kThreadedWork);
  if (is_divisible && call.members < kMembersPerThread * usable_threads()) {
    const int threads = threads_for(work);
    for (std::int64_t member = 0; member < call.members; ++member) {
      raise_if_interrupted();
      const Session session(is_product ? 1 : usable_threads(), threads);
      call.run(member, threads);
    }
    return;
  }
  const std::int64_t per_task = 1 + static_cast<std::int64_t>(kTaskWork / work);
  const std::int64_t per_round =
      usable_threads() * std::max(kMembersPerThread, static_cast<std::int64_t>(kRoundWork / work));
  for (std::int64_t first = 0; first < call.members; first += per_round) {
    raise_if_interrupted();
    const std::int64_t count = std::min(per_round, call.members - first);
    const Session session(1, threads_for(call.total_work()));
    run_tasks(divide_rounding_up(count, per_task), usable_threads(), [&](std::int64_t task) {
      const std::int64_t end = std::min((task + 1) * per_task, count);
      for (std::int64_t i = task * per_task; i < end; ++i) call.run(first + i, 1);
    });
  }
}

template <class Float>
void run_call(const Call<Float>& call) {
  run_batch(call);
  if (call.operation.routine != Routine::MatrixProduct) return;
  const graph::TangentSide side = call.operation.tangent_side();
  if (side == graph::TangentSide::Neither) return;
  for (std::int64_t member = 0; member < call.members; ++member) {
    skip_zero_tangents(matrix_at<Float>(call.operands[0], member),
                       matrix_at<Float>(call.operands[1], member), side, call.result(0, member));
  }
}

}  // namespace

void run(const graph::Operation& operation, std::span<const StridedView> operands,
         std::span<std::byte* const> results) {
  const StandardFloatMode mode;
  if (operands[0].type.dtype == DType::Float32) {
    run_call(Call<float>{operation, operands, results});
  } else {
    run_call(Call<double>{operation, operands, results});
  }
}

}  // namespace frit::blas
