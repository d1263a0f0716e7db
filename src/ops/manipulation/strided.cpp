#include "frit/strided.h"

#include "base/fail.h"
#include "base/shape_math.h"
#include "frit/creation.h"
#include "frit/elementwise.h"
#include "frit/indexing.h"
#include "frit/manipulation.h"
#include "ops/core/operands.h"

namespace frit {
namespace {

bool stays_inside(std::int64_t size, const Shape& shape, const Dims& strides, std::int64_t offset) {
  std::int64_t first = offset;
  std::int64_t last = offset;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    std::int64_t reach = 0;
    std::int64_t& end = strides[axis] < 0 ? first : last;
    if (__builtin_mul_overflow(strides[axis], shape[axis] - 1, &reach) ||
        __builtin_add_overflow(end, reach, &end)) {
      return false;
    }
  }
  return first >= 0 && last < size;
}

Shape with_last_length(Shape shape, std::int64_t length) {
  shape.back() = length;
  return shape;
}

// The pieces take turns along the last axis.
Array interleaved(const std::vector<Array>& pieces) {
  const Shape& shape = pieces[0].shape();
  return reshape(stack(pieces, -1), with_last_length(shape, shape.back() * std::ssize(pieces)));
}

std::vector<Array> deinterleaved(const Array& x, std::int64_t count) {
  const Shape outer = with_last_length(x.shape(), x.shape().back() / count);
  return unstack(reshape(x, concatenated(outer, {count})), -1);
}

// Every platform that frit runs on stores the low bytes of a number first.
Array regrouped(const Array& words, DType dtype) {
  const int from = item_size(words.dtype());
  const int to = item_size(dtype);
  if (from == to) return words;
  if (from > to) {
    std::vector<Array> pieces;
    for (int byte = 0; byte < from; byte += to)
      pieces.push_back(right_shift(words, ops::constant(8 * byte)).astype(dtype));
    return interleaved(pieces);
  }
  const std::vector<Array> pieces = deinterleaved(words, to / from);
  Array result = pieces[0].astype(dtype);
  for (int i = 1; i < to / from; ++i)
    result = bitwise_or(result, left_shift(pieces[i].astype(dtype), ops::constant(8 * from * i)));
  return result;
}

Array reinterpreted(const Array& x, DType dtype) {
  if (x.dtype() == dtype) return x;
  if (is_complex(x.dtype())) return reinterpreted(interleaved({real(x), imag(x)}), dtype);
  if (is_complex(dtype)) {
    const std::vector<Array> parts = deinterleaved(reinterpreted(x, real_dtype(dtype)), 2);
    return make_complex(parts[0], parts[1]);
  }
  if (item_size(x.dtype()) == item_size(dtype)) return bitcast(x, dtype);
  const auto word = [](DType of) { return integer_dtype(item_size(of), /*with_sign=*/false); };
  return bitcast(regrouped(bitcast(x, word(x.dtype())), word(dtype)), dtype);
}

}  // namespace

Array as_strided(const Array& x, const Shape& shape, const Dims& strides, std::int64_t offset) {
  check_representable({x.dtype(), shape});
  if (strides.size() != shape.size())
    fail(ErrorKind::Value, "as_strided: strides ", strides, " do not match shape ", shape);
  if (element_count(shape) == 0) return reshape(ravel(x)[Slice{.stop = 0}], shape);
  if (!stays_inside(x.size(), shape, strides, offset)) {
    fail(ErrorKind::Value, "as_strided: shape ", shape, " with strides of ", strides,
         " elements reaches outside an array of ", x.size(), ". Use a smaller shape");
  }
  const ops::Composition composition;
  Array positions = offset;
  for (std::size_t axis = 0; axis < shape.size(); ++axis)
    positions = expand_dims(positions, -1) + (arange(shape[axis]) * ops::constant(strides[axis]));
  return composition.finish(take(ravel(x), positions, 0, TakeMode::Clip));
}

Array view_as(const Array& x, DType dtype) {
  const std::int64_t row_bytes = item_size(x.dtype()) * (x.ndim() == 0 ? 1 : x.shape().back());
  if (x.ndim() == 0 ? row_bytes != item_size(dtype) : row_bytes % item_size(dtype) != 0) {
    fail(ErrorKind::Value, "view: a ", x.type(), " cannot be read as ", dtype,
         ", because its last axis does not hold a whole number of them. Reshape it first");
  }
  const ops::Composition composition;
  if (x.ndim() > 0) return composition.finish(reinterpreted(x, dtype));
  return composition.finish(reshape(reinterpreted(ravel(x), dtype), {}));
}

}  // namespace frit
