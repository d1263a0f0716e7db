#include "backends/reference/kernels.h"
#include "blas/matrix.h"
#include "math/element_loop.h"
#include "math/small_matrices.h"

namespace frit::reference {
namespace {

template <class Float>
struct Calculator {
  static Float constant(double value) { return static_cast<Float>(value); }
  static Float select(bool flag, Float if_true, Float if_false) {
    return flag ? if_true : if_false;
  }

  static Float apply(graph::ScalarOp op, Float x) {
    if (op == graph::ScalarOp::Abs) return std::abs(x);
    Float result = 0;
    const void* operand = &x;
    math::element_loop(op, dtype_of<Float>(), dtype_of<Float>())(&result, &operand, 1);
    return result;
  }
};

template <class Float>
void run_members(const graph::Operation& operation, std::span<const StridedView> operands,
                 std::span<std::byte* const> results) {
  const auto side = static_cast<int>(operands[0].type.shape.back());
  const auto right_sides =
      static_cast<int>(operands.size() > 1 ? operands[1].type.shape.back() : 0);
  SmallVector<Float*, 4> next;
  for (std::byte* result : results) next.push_back(reinterpret_cast<Float*>(result));
  for (std::int64_t member = 0; member < blas::batch_size(operands[0]); ++member) {
    math::SmallSystem<Float, Calculator<Float>> system({}, side, right_sides);
    for (std::size_t operand = 0; operand < operands.size(); ++operand) {
      const auto matrix = blas::matrix_at<Float>(operands[operand], member);
      for (int i = 0; i < side; ++i) {
        for (int j = 0; j < matrix.columns; ++j)
          system(i, operand == 0 ? j : side + j) = matrix(i, j);
      }
    }
    const bool failed =
        system.run(operation, [&](int result, Float element) { *next[result]++ = element; });
    if (is_float(operation.result_types().back().dtype)) continue;
    reinterpret_cast<std::int64_t*>(results.back())[member] = failed ? member : graph::kNoFault;
  }
}

}  // namespace

void small_routine(const graph::Operation& operation, std::span<const StridedView> operands,
                   std::span<std::byte* const> results) {
  const bool is_single = operands[0].type.dtype == DType::Float32;
  (is_single ? run_members<float> : run_members<double>)(operation, operands, results);
}

}  // namespace frit::reference
