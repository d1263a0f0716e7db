#include "backends/cuda/routines.h"

#include <algorithm>
#include <limits>

namespace frit::cuda {
namespace {

using graph::Routine;

constexpr std::int64_t kLongestSide = std::numeric_limits<int>::max();
// cuSOLVER counts a workspace in an int, and that can be several times the matrix.
constexpr std::int64_t kLargestFactored = kLongestSide / 4;

bool fits(const graph::Operation& operation, std::span<const DeviceView> operands) {
  if (is_fourier(operation.routine)) return operands[0].type.size() > 0;
  if (operation.routine == Routine::MatrixProduct) {
    return std::max({rows_of(operands[0]), rows_of(operands[1]), columns_of(operands[1])}) <=
           kLongestSide;
  }
  const std::int64_t members = batch_size(operands[0]);
  const auto is_in_range = [&](const Type& type) {
    return type.size() > 0 && type.size() / members <= kLargestFactored;
  };
  return std::ranges::all_of(operands, is_in_range, &DeviceView::type) &&
         std::ranges::all_of(operation.result_types(), is_in_range);
}

}  // namespace

bool has_routine(Routine routine) {
  return (routine <= Routine::Svd && routine != Routine::Lu) || is_fourier(routine);
}

bool run_routine(Stream& stream, const graph::Operation& operation,
                 std::span<const DeviceView> operands, std::span<const Address> results) {
  if (!has_routine(operation.routine) || !fits(operation, operands)) return false;
  const DeviceView& a = operands.front();
  const DeviceView& b = operands.back();
  const auto factors = [&] { return operation.options().factors; };
  LibraryCall call(stream, holds_halves(a) ? DType::Float32 : a.type.dtype);
  switch (operation.routine) {
    case Routine::MatrixProduct:
      multiply(call, a, b, results[0]);
      call.skip_zero_tangents(results[0], a, b, operation.tangent_side());
      break;
    case Routine::Solve: solve(call, a, b, results); break;
    case Routine::SolveTriangular:
      solve_triangular(call, a, b, operation.options().is_lower ? Part::Lower : Part::Upper,
                       operation.options().has_unit_diagonal, results);
      break;
    case Routine::Cholesky: cholesky(call, a, results); break;
    case Routine::Determinant: determinant(call, a, results); break;
    case Routine::Qr: qr(call, a, factors(), results); break;
    case Routine::SymmetricEigen: symmetric_eigen(call, a, factors(), results); break;
    case Routine::Svd: svd(call, a, factors(), results); break;
    case Routine::Fourier:
    case Routine::RealFourier:
    case Routine::InverseRealFourier: fourier(call, operation, operands, results); break;
    default: return false;
  }
  return true;
}

void in_runs(std::int64_t members, FunctionRef<void(std::int64_t, int)> run) {
  for (std::int64_t first = 0; first < members; first += kLongestRun)
    run(first, static_cast<int>(std::min(kLongestRun, members - first)));
}

}  // namespace frit::cuda
