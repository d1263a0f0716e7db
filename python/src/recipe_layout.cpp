// The offset and the strides that each step of a recipe has in NumPy.
#include "base/shape_math.h"
#include "recipe.h"

namespace frit::python {
namespace {

// From the last axis on, each new axis takes its length out of a run of old axes that are
// contiguous with one another. A reshape that has to cross a gap has no strides.
bool follow_reshape(const Shape& from, int width, const Shape& to, Dims& strides) {
  Dims result(to.size(), 0);
  std::size_t old_axis = from.size();
  std::int64_t run = 1;
  std::int64_t stride = width;
  for (std::size_t axis = element_count(to) == 0 ? 0 : to.size(); axis-- > 0;) {
    while (run % to[axis] != 0) {
      if (from[--old_axis] == 1) continue;
      if (run == 1) stride = strides[old_axis];
      if (strides[old_axis] != stride * run) return false;
      run *= from[old_axis];
    }
    result[axis] = stride;
    stride *= to[axis];
    run /= to[axis];
  }
  strides = std::move(result);
  return true;
}

Dims broadcast_strides(const Shape& from, const Dims& strides, const Shape& to) {
  Dims result(to.size() - from.size(), 0);
  for (std::size_t axis = 0; axis < from.size(); ++axis) {
    result.push_back(from[axis] == 1 ? 0 : strides[axis]);
  }
  return result;
}

void follow_diagonal(std::int64_t offset, const Dims& axes, bool is_empty, Layout& layout) {
  const Dims along = select_axes(layout.strides, axes);
  if (!is_empty) layout.offset += offset < 0 ? -offset * along[0] : offset * along[1];
  const Dims others = other_axes(static_cast<int>(layout.strides.size()), axes);
  layout.strides = concatenated(select_axes(layout.strides, others), {along[0] + along[1]});
}

// Each stride is the distance from the first element to its neighbour. Where the source has gaps,
// the far corner shows whether the other elements keep to that.
bool follow_strided(const Shape& from, std::int64_t first, const Dims& steps, const Shape& to,
                    Layout& layout) {
  Layout result{.offset = layout.offset, .strides = Dims(to.size(), 0)};
  if (element_count(to) > 0) {
    const auto place = [&](std::int64_t flat) { return layout.offset_of(unravel(flat, from)); };
    result.offset = place(first);
    Dims corner = to;
    std::int64_t last = first;
    for (std::size_t axis = 0; axis < to.size(); ++axis) {
      if (--corner[axis] > 0) result.strides[axis] = place(first + steps[axis]) - result.offset;
      last += corner[axis] * steps[axis];
    }
    if (result.offset_of(corner) != place(last)) return false;
  }
  layout = std::move(result);
  return true;
}

}  // namespace

bool Recipe::follow(const Step& step, const Shape& shape, DType dtype, Layout& layout,
                    TracedPositions positions) {
  Dims& strides = layout.strides;
  switch (step.kind) {
    case Kind::Slice:
      if (element_count(step.shape) > 0) layout.offset = layout.offset_of(step.dims);
      for (std::size_t axis = 0; axis < strides.size(); ++axis) {
        if (step.shape[axis] > 1) strides[axis] *= step.steps[axis];
      }
      break;
    case Kind::Transpose: strides = select_axes(strides, step.dims); break;
    case Kind::Reshape: return follow_reshape(shape, item_size(dtype), step.shape, strides);
    case Kind::Broadcast: strides = broadcast_strides(shape, strides, step.shape); break;
    case Kind::Subscript:
      return at_positions(step.subscript, shape, positions).follow({dtype, shape}, layout);
    case Kind::Picks: {
      Dims picked = select_axes(strides, step.dims);
      for (std::size_t axis = 0; axis < picked.size(); ++axis) picked[axis] *= step.steps[axis];
      strides = concatenated(picked, drop_leading(strides, step.subscript.indices.size()));
      break;
    }
    case Kind::Real: break;
    case Kind::Imaginary: layout.offset += item_size(dtype) / 2; break;
    case Kind::Diagonal:
      follow_diagonal(step.dims[0], drop_leading(step.dims, 1), step.shape.back() == 0, layout);
      break;
    case Kind::Windows: strides = concatenated(strides, select_axes(strides, step.dims)); break;
    case Kind::Strided: return follow_strided(shape, step.dims[0], step.steps, step.shape, layout);
    case Kind::Reinterpret:
      if (item_size(step.dtype) == item_size(dtype)) break;
      return std::exchange(strides.back(), item_size(step.dtype)) == item_size(dtype) ||
             shape.back() == 1 || element_count(shape) == 0;
  }
  return true;
}

bool Recipe::follow(const Type& parent, Layout& layout, TracedPositions positions) const {
  const Shape* shape = &parent.shape;
  DType dtype = parent.dtype;
  for (const Step& step : steps_) {
    if (!follow(step, *shape, dtype, layout, positions)) return false;
    if (step.kind == Kind::Reinterpret) dtype = step.dtype;
    if (step.is_part()) {
      dtype = real_dtype(dtype);
    } else {
      shape = &step.shape;
    }
  }
  return true;
}

}  // namespace frit::python
