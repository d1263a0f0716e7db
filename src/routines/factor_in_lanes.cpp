#include "routines/factor_in_lanes.h"

#include <algorithm>
#include <array>

#include "base/float_mode.h"
#include "base/interrupts.h"
#include "base/shape_math.h"
#include "blas/matrix.h"
#include "blas/scratch.h"
#include "blas/tasks.h"
#include "frit/runtime.h"
#include "math/small_matrices.h"
#include "routines/lanes.h"

namespace frit::routines {
namespace {

using blas::Matrix;
using math::SystemShape;

// Up to here, LAPACK gains nothing even on one matrix.
constexpr std::int64_t kMaxSideAlwaysInLanes = 16;
// Each further member that shares the vectors makes up for this much of a side.
constexpr std::int64_t kSidePerLane = 5;
// Work is counted in operations on one vector. This much, some 20 us, is worth a task.
constexpr double kTaskWork = 1 << 16;

double vector_work(const SystemShape& shape) {
  const auto side = static_cast<double>(shape.side);
  return side * side * (side + (2 * static_cast<double>(shape.right_sides)) + 8);
}

// The operands and results of one Library operation.
struct Call {
  const graph::Operation& operation;
  std::span<const StridedView> operands;
  std::span<std::byte* const> results;
  SystemShape shape;
};

// Factors as many members at a time as a vector has lanes.
template <class Float, int kBytes>
class LaneGroup {
 public:
  using Vector = Lanes<Float, kBytes>;
  using Calculator = Vector::Calculator;
  static constexpr int kLanes = Vector::kCount;
  static constexpr int kLineElements = 64 / sizeof(Float);

  explicit LaneGroup(const Call& call)
      : call_(call),
        elements_((call.shape.room() + staged_count(call.shape)) * kLanes),
        exchanges_(call.shape.side),
        system_({}, call.shape, reinterpret_cast<Vector*>(elements_.data()), exchanges_.data()),
        staged_(system_.column(call.shape.side + call.shape.right_sides)) {}

  // Takes the first of the members up to `end`. Lanes that are left over repeat the last one.
  void run(std::int64_t first, std::int64_t end) {
    const int count = static_cast<int>(std::min<std::int64_t>(kLanes, end - first));
    has_next_ = first + (2 * kLanes) <= end;
    for (std::size_t i = 0; i < call_.operands.size(); ++i)
      load(call_.operands[i], first, count, i == 0 ? 0 : call_.shape.side);
    std::int64_t size = 0;
    const auto failed =
        system_.run(call_.operation, [&](int, const Vector& x) { staged_[size++] = x; });
    if (call_.operation.routine == graph::Routine::Determinant) {
      for (std::size_t i = 0; i < call_.results.size(); ++i) {
        std::memcpy(reinterpret_cast<Float*>(call_.results[i]) + first, staged_ + i,
                    count * sizeof(Float));
      }
      return;
    }
    store(reinterpret_cast<Float*>(call_.results[0]) + (first * size), size, count);
    auto* const status = reinterpret_cast<std::int64_t*>(call_.results[1]);
    for (int lane = 0; lane < count; ++lane)
      status[first + lane] = failed.bits[lane] != 0 ? first + lane : graph::kNoFault;
  }

 private:
  static std::int64_t staged_count(const SystemShape& shape) {
    return std::max<std::int64_t>(shape.side * std::max(shape.side, shape.right_sides), kLanes);
  }

  void load(const StridedView& operand, std::int64_t first, int count, std::int64_t first_column) {
    const Matrix<Float> model = blas::matrix_at<Float>(operand, first);
    std::array<const Float*, kLanes> starts{};
    const bool is_packed = operand.type.rank() == 3 && operand.strides[0] == model.size();
    for (int lane = 0; lane < kLanes; ++lane) {
      const std::int64_t member = std::min(lane, count - 1);
      starts[lane] = is_packed ? model.data + (member * model.size())
                               : blas::matrix_at<Float>(operand, first + member).data;
    }
    const auto fill = [&](const auto& element_at) {
      for (std::int64_t j = 0; j < model.columns; ++j) {
        Vector* const column = system_.column(first_column + j);
        for (std::int64_t i = 0; i < model.rows; ++i)
          element_at((i * model.row_stride) + (j * model.column_stride), column[i]);
      }
    };
    if (count == 1 || blas::is_shared(operand)) {
      fill([&](std::int64_t at, Vector& x) { x = Calculator::constant(model.data[at]); });
    } else if ((model.size() >= kLanes || (has_next_ && is_packed)) &&
               (is_dense(model) || is_dense(model.transposed()))) {
      for (std::int64_t at = 0; has_next_ && is_packed && at < kLanes * model.size();
           at += kLineElements)
        __builtin_prefetch(model.data + (kLanes * model.size()) + at, 0, 2);
      stage(starts, model.size());
      fill([&](std::int64_t at, Vector& x) { x = staged_[at]; });
    } else {
      fill([&](std::int64_t at, Vector& x) {
        for (int lane = 0; lane < kLanes; ++lane) x.floats[lane] = starts[lane][at];
      });
    }
  }

  static bool is_dense(const Matrix<Float>& matrix) {
    return (matrix.columns == 1 || matrix.column_stride == 1) &&
           (matrix.rows == 1 || matrix.row_stride == matrix.columns);
  }

  // Transposes a square at a time. The last one overlaps the one before, here and in `store`. A
  // square that is larger than a member reaches into those that follow.
  void stage(const std::array<const Float*, kLanes>& starts, std::int64_t size) {
    for (std::int64_t next = 0; next < size; next += kLanes) {
      const std::int64_t at = std::clamp<std::int64_t>(size - kLanes, 0, next);
      typename Vector::Square square;
#pragma GCC unroll 16
      for (int lane = 0; lane < kLanes; ++lane) square[lane] = Vector::load(starts[lane] + at);
      Vector::transpose(square);
#pragma GCC unroll 16
      for (int i = 0; i < kLanes; ++i) staged_[at + i] = square[i];
    }
  }

  void store(Float* target, std::int64_t size, int count) const {
    if ((size < kLanes && !has_next_) || count < kLanes) {
      for (int lane = 0; lane < count; ++lane) {
        for (std::int64_t at = 0; at < size; ++at) *target++ = staged_[at].floats[lane];
      }
      return;
    }
    for (std::int64_t next = 0; next < size; next += kLanes) {
      const std::int64_t at = std::clamp<std::int64_t>(size - kLanes, 0, next);
      typename Vector::Square square;
#pragma GCC unroll 16
      for (int i = 0; i < kLanes; ++i) square[i] = staged_[at + i];
      Vector::transpose(square);
#pragma GCC unroll 16
      for (int lane = 0; lane < kLanes; ++lane) square[lane].store(target + (lane * size) + at);
    }
  }

  const Call& call_;
  blas::Scratch<Float> elements_;
  blas::Scratch<typename math::SmallSystem<Vector, Calculator>::Exchange> exchanges_;
  math::SmallSystem<Vector, Calculator> system_;
  // The elements of an operand or a result, in the order in which they lie in memory.
  Vector* staged_;
  // Whether the same task goes on with a whole group.
  bool has_next_ = false;
};

template <class Float>
void run_members(const Call& call, int bytes, std::int64_t first, std::int64_t end) {
  with_vectors(bytes, [&]<int kBytes> {
    using Group = LaneGroup<Float, kBytes>;
    Group group(call);
    for (; first < end; first += Group::kLanes) group.run(first, end);
  });
}

// The narrowest vectors that hold the whole batch, or else the widest.
int bytes_for(const StridedView& matrices) {
  const std::int64_t needed = blas::batch_size(matrices) * item_size(matrices.type.dtype);
  int bytes = usable_vector_bytes();
  while (bytes > 16 && bytes / 2 >= needed) bytes /= 2;
  return bytes;
}

}  // namespace

bool factors_in_lanes(const graph::Operation& operation, const StridedView& matrices) {
  const std::optional<SystemShape> shape = math::system_shape(operation, matrices.type);
  if (!shape) return false;
  // The choice changes last bits, so it counts the lanes of the widest vectors on any machine.
  const std::int64_t filled =
      std::min<std::int64_t>(blas::batch_size(matrices), 64 / item_size(matrices.type.dtype));
  return std::max(shape->side, shape->right_sides) <=
         kMaxSideAlwaysInLanes + (kSidePerLane * (filled - 1));
}

void factor_in_lanes(const graph::Operation& operation, std::span<const StridedView> operands,
                     std::span<std::byte* const> results) {
  const StandardFloatMode mode;
  const Call call{operation, operands, results, *math::system_shape(operation, operands[0].type)};
  const DType dtype = operands[0].type.dtype;
  const std::int64_t members = blas::batch_size(operands[0]);
  const int bytes = bytes_for(operands[0]);
  const auto run = dtype == DType::Float32 ? run_members<float> : run_members<double>;
  const std::int64_t per_task =
      (bytes / item_size(dtype)) *
      (1 + static_cast<std::int64_t>(kTaskWork / vector_work(call.shape)));
  if (members <= per_task) return run(call, bytes, 0, members);
  blas::run_tasks(divide_rounding_up(members, per_task), num_threads(), [&](std::int64_t task) {
    if (!should_stop()) run(call, bytes, task * per_task, std::min((task + 1) * per_task, members));
  });
  raise_if_interrupted();
}

}  // namespace frit::routines
