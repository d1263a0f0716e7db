#include "routines/lines.h"

#include <algorithm>

#include "base/shape_math.h"
#include "base/thread_pool.h"

namespace frit::routines {

Lines::Lines(const StridedView& array, int axis)
    : array(array), axis(axis), length(array.type.shape[axis]), stride(array.strides[axis]) {
  for (int each = 0; each < array.type.rank(); ++each) {
    if (each != axis) count *= array.type.shape[each];
    if (each > axis) result_stride *= array.type.shape[each];
  }
}

const std::byte* Lines::start(std::int64_t line) const {
  std::int64_t offset = 0;
  for (int each = array.type.rank() - 1; line > 0; --each) {
    if (each == axis) continue;
    const std::int64_t side = array.type.shape[each];
    offset += (line < side ? line : line % side) * array.strides[each];
    line = line < side ? 0 : line / side;
  }
  return array.data + (offset * item_size(dtype()));
}

StridedView member_of(const StridedView& array, int batch_rank, std::int64_t member) {
  std::int64_t offset = 0;
  for (int axis = batch_rank; axis-- > 0; member /= array.type.shape[axis])
    offset += member % array.type.shape[axis] * array.strides[axis];
  return {array.data + (offset * item_size(array.type.dtype)),
          {array.type.dtype, drop_leading(array.type.shape, batch_rank)},
          drop_leading(array.strides, batch_rank)};
}

void for_each_piece(std::int64_t count, std::int64_t piece, int workers,
                    FunctionRef<void(std::int64_t, std::int64_t, int)> task) {
  if (workers == 1 || count <= piece) return task(0, count, 0);
  parallel_for(divide_rounding_up(count, piece), workers, [&](std::int64_t index, int worker) {
    task(index * piece, std::min(count, (index + 1) * piece), worker);
  });
}

}  // namespace frit::routines
