#include "immediate/region.h"

#include <algorithm>
#include <cstring>
#include <span>

#include "backends/reference/cursor.h"
#include "convert.h"
#include "stable_abi.h"

namespace frit::python {
namespace {

bool read_integer(PyObject* object, std::int64_t& value) {
  if (PyLong_CheckExact(object)) {
    int overflow = 0;
    value = PyLong_AsLongLongAndOverflow(object, &overflow);
    return overflow == 0;
  }
  if (const Handle* handle = as_handle(object)) {
    const Bits* bits = handle->number();
    if (bits == nullptr || !is_integer(handle->type().dtype)) return false;
    value = decode<std::int64_t>(handle->type().dtype, *bits);
    return value >= 0 || is_signed(handle->type().dtype);
  }
  if (numpy_scalar_dtype(object) != DType::Int64) return false;
  value = PyNumber_AsSsize_t(object, nullptr);
  return true;
}

bool append_slice(nb::handle slice, std::int64_t length, std::int64_t stride, Region& part) {
  const auto read = [&](const Field& field, std::int64_t& value) {
    return field(slice) == Py_None || read_integer(field(slice), value);
  };
  std::int64_t step = 1;
  if (!read(layouts.slice_step, step)) return false;
  if (step == 0 || step < -PY_SSIZE_T_MAX) return false;
  std::int64_t start = step < 0 ? PY_SSIZE_T_MAX : 0;
  std::int64_t stop = step < 0 ? PY_SSIZE_T_MIN : PY_SSIZE_T_MAX;
  if (!read(layouts.slice_start, start) || !read(layouts.slice_stop, stop)) return false;
  const std::int64_t count = PySlice_AdjustIndices(length, &start, &stop, step);
  part.offset += start * stride;
  part.append(count, count > 1 ? stride * step : stride);
  return true;
}

template <class Item>
void copy_axes(const std::byte* source, const std::int64_t* from, std::byte* target,
               const Region& to, int axis) {
  const std::int64_t length = to.shape[axis];
  const std::int64_t read = from[axis];
  const std::int64_t write = to.strides[axis];
  if (axis + 1 < to.rank) {
    for (std::int64_t i = 0; i < length; ++i)
      copy_axes<Item>(source + (i * read), from, target + (i * write), to, axis + 1);
  } else if (read == sizeof(Item) && write == sizeof(Item)) {
    std::memcpy(target, source, length * sizeof(Item));
  } else {
    for (std::int64_t i = 0; i < length; ++i)
      std::memcpy(target + (i * write), source + (i * read), sizeof(Item));
  }
}

}  // namespace

bool Region::is_dense(int width) const {
  for (std::int64_t stride = width, axis = rank; axis-- > 0; stride *= shape[axis]) {
    if (shape[axis] != 1 && strides[axis] != stride) return false;
  }
  return true;
}

bool Region::has_shape_of(const Region& other) const {
  bool is_same = rank == other.rank;
  for (int axis = 0; is_same && axis < rank; ++axis) is_same = shape[axis] == other.shape[axis];
  return is_same;
}

bool Region::widen_to(const Region& other) {
  if (const int added = other.rank - rank; added > 0) {
    for (int axis = other.rank; axis-- > 0;) shape[axis] = axis < added ? 1 : shape[axis - added];
    rank = other.rank;
  }
  for (int axis = 0; axis < other.rank; ++axis) {
    std::int64_t& length = shape[axis + rank - other.rank];
    if (length == other.shape[axis] || other.shape[axis] == 1) continue;
    if (length != 1 || __builtin_mul_overflow(size, other.shape[axis], &size)) return false;
    length = other.shape[axis];
  }
  return true;
}

bool Region::select(nb::handle key, Region& part, bool& is_element) const {
  PyObject* only = key.ptr();
  const std::span<PyObject* const> items =
      PyTuple_CheckExact(only) ? tuple_items(only) : std::span<PyObject* const>(&only, 1);
  part.offset = offset;
  int axis = 0;
  bool has_ellipsis = false;
  for (std::size_t i = 0; i < items.size(); ++i) {
    PyObject* item = items[i];
    std::int64_t position = 0;
    if (item == Py_None) {
      if (part.rank + rank - axis >= kMostAxes) return false;
      part.append(1, 0);
    } else if (item == Py_Ellipsis && !std::exchange(has_ellipsis, true)) {
      const auto later =
          std::ssize(items) - std::count(&items[i], items.data() + items.size(), Py_None);
      for (; axis < rank - (later - static_cast<std::int64_t>(i) - 1); ++axis)
        part.append(shape[axis], strides[axis]);
    } else if (axis < rank && PySlice_Check(item)) {
      if (!append_slice(item, shape[axis], strides[axis], part)) return false;
      ++axis;
    } else if (axis < rank && read_integer(item, position) && position >= -shape[axis] &&
               position < shape[axis]) {
      part.offset += (position < 0 ? position + shape[axis] : position) * strides[axis];
      ++axis;
    } else {
      return false;
    }
  }
  for (; axis < rank; ++axis) part.append(shape[axis], strides[axis]);
  is_element = part.rank == 0 && !has_ellipsis;
  return true;
}

void copy_region(const std::byte* source, const Region& from, std::byte* target, const Region& to,
                 int width) {
  reference::visit_width(width, [&]<class Item>(Item /*zero*/) {
    if (to.size == 1) {
      std::memcpy(target, source, sizeof(Item));
      return;
    }
    Region::PerAxis strides;
    for (int axis = 0, own = from.rank - to.rank; axis < to.rank; ++axis, ++own)
      strides[axis] = own < 0 || from.shape[own] == 1 ? 0 : from.strides[own];
    copy_axes<Item>(source, strides.data(), target, to, 0);
  });
}

}  // namespace frit::python
