#include "ops/indexing/selection.h"

#include <algorithm>
#include <limits>

#include "base/fail.h"
#include "base/shape_math.h"
#include "frit/creation.h"
#include "frit/elementwise.h"
#include "frit/manipulation.h"
#include "ops/core/at_once.h"
#include "ops/core/operands.h"
#include "ops/python_numbers/relations.h"

namespace frit::ops {
namespace {

std::string out_of_bounds(std::string_view operation, std::string_view index, int axis,
                          std::int64_t length) {
  return concat(operation, ": index ", index, " is out of bounds for axis ", axis, " with size ",
                length);
}

std::int64_t checked_position(std::string_view operation, std::int64_t index, int axis,
                              std::int64_t length) {
  if (index < -length || index >= length) {
    fail(ErrorKind::Index, out_of_bounds(operation, concat(index), axis, length));
  }
  return index < 0 ? index + length : index;
}

// Takes the entries of an index in turn.
class Selector {
 public:
  Selector(const Shape& shape, Reporting reporting) : shape_(shape), reporting_(reporting) {}

  void add_whole_axes(int count) {
    for (; count > 0; --count) add(Slice{});
    separated_ = picks_ > 0;
  }

  void add(NewAxis /*unused*/) { keep(1, 0, 1, 1); }

  void add(const Slice& slice) {
    if (slice.step == 0) fail(ErrorKind::Value, "index: a slice's step cannot be zero");
    const std::int64_t length = shape_[axis_++];
    const bool forward = slice.step > 0;
    const std::int64_t low = forward ? 0 : -1;
    const std::int64_t high = length + low;
    const auto bound = [&](std::optional<std::int64_t> given, std::int64_t otherwise) {
      return given ? std::clamp(*given < 0 ? *given + length : *given, low, high) : otherwise;
    };
    const std::int64_t start = bound(slice.start, forward ? low : high);
    const std::int64_t distance = bound(slice.stop, forward ? high : low) - start;
    const bool is_empty = forward ? distance <= 0 : distance >= 0;
    keep(length, start, slice.step,
         is_empty ? 0 : ((distance - (forward ? 1 : -1)) / slice.step) + 1);
  }

  void add(std::int64_t index) {
    const std::int64_t length = shape_[axis_];
    note_pick();
    add_axis(length, checked_position("index", index, axis_++, length), 1, 1);
  }

  void add(const Array& array) {
    if (array.dtype() == DType::Bool) {
      add_mask(array);
    } else if (!is_integer(array.dtype())) {
      fail(ErrorKind::Index,
           "index: arrays used as indices must be of an integer or bool type, not ", array.dtype());
    } else if (array.weak() && is_known(array) && fits(array, DType::Int64)) {
      add(known_value<std::int64_t>(array));
    } else {
      unchecked_.emplace_back(selection_.positions.size(), axis_);
      pick(shape_[axis_++], array);
    }
  }

  Selection finish() && {
    add_whole_axes(static_cast<int>(shape_.size()) - axis_);
    const bool picks_nothing = element_count(selection_.picked) == 0;
    for (const auto& [slot, axis] : unchecked_) {
      Array& positions = selection_.positions[slot];
      positions = picks_nothing
                      ? as_positions(positions)
                      : checked_positions("index", positions, axis, shape_[axis], reporting_);
    }
    return std::move(selection_);
  }

 private:
  void add_mask(const Array& mask) {
    if (mask.ndim() == 0) {
      pick(1, nonzero(ravel(mask))[0]);
      return;
    }
    const Shape covered(shape_.begin() + axis_, shape_.begin() + axis_ + mask.ndim());
    // As in NumPy and the array API standard, an empty axis of the mask fits any length.
    const auto fits = [](std::int64_t given, std::int64_t length) {
      return given == length || given == 0;
    };
    if (!std::ranges::equal(mask.shape(), covered, fits)) {
      fail(ErrorKind::Index, "index: a boolean mask of shape ", mask.shape(),
           " does not match the axes ", covered, " of an array of shape ", shape_);
    }
    for (const Array& positions : nonzero(mask)) pick(shape_[axis_++], positions);
  }

  void add_axis(std::int64_t length, std::int64_t start, std::int64_t step, std::int64_t count) {
    selection_.source.push_back(length);
    selection_.starts.push_back(start);
    selection_.steps.push_back(step);
    selection_.lengths.push_back(count);
  }

  void keep(std::int64_t length, std::int64_t start, std::int64_t step, std::int64_t count) {
    selection_.kept.push_back(std::ssize(selection_.source));
    add_axis(length, start, step, count);
    separated_ = picks_ > 0;
  }

  void pick(std::int64_t length, const Array& positions) {
    try {
      selection_.picked = broadcast_shapes("index", selection_.picked, positions.shape());
    } catch (const Error& error) {
      throw Error(ErrorKind::Index, error.what());
    }
    note_pick();
    selection_.indexed.push_back(std::ssize(selection_.source));
    selection_.positions.push_back(positions);
    add_axis(length, 0, 1, length);
  }

  // NumPy leaves the picked axes in place if all integers and arrays are neighbours, and otherwise
  // puts them first.
  void note_pick() {
    if (picks_++ == 0) selection_.picked_at = static_cast<int>(selection_.kept.size());
    if (separated_) selection_.picked_at = 0;
  }

  const Shape& shape_;
  Reporting reporting_;
  Selection selection_;
  int axis_ = 0;
  int picks_ = 0;
  bool separated_ = false;
  // Slots of `selection_.positions`, each with its axis in the array.
  std::vector<std::pair<std::size_t, int>> unchecked_;
};

}  // namespace

Array as_positions(const Array& indices) {
  if (indices.dtype() != DType::UInt64) return indices.astype(DType::Int64);
  return minimum(indices, constant(std::numeric_limits<std::int64_t>::max())).astype(DType::Int64);
}

Array checked_positions(std::string_view operation, const Array& indices, int axis,
                        std::int64_t length, Reporting reporting) {
  Array given = as_positions(indices);
  if (are_seen_in_range(given, length)) return given;
  if (is_known(indices) && given.node()->is_immediate()) {
    return asarray(checked_position(operation, known_value<std::int64_t>(given), axis, length));
  }
  if (length == 0 && given.size() > 0) {
    fail(ErrorKind::Index, operation, ": every index is out of bounds for axis ", axis,
         " with size 0");
  }
  // What is known about a loop's counter keeps the tests out of the loop.
  const auto size = static_cast<long double>(length);
  Range known = is_python_int(indices) ? range_of(indices) : range_of(DType::Int64);
  if (is_python_int(indices) && !Range{0, size - 1}.holds(known)) known = narrow_range_of(indices);
  Array positions = given;
  if (known.high < 0) {
    positions = given + constant(length);
  } else if (known.low < 0) {
    positions = where(given < constant(0), given + constant(length), given);
  }
  if (Range{-size, size - 1}.holds(known)) return positions;
  const Array outside = positions.astype(DType::UInt64) >= constant(length);
  graph::Failure failure{ErrorKind::Index, out_of_bounds(operation, "{}", axis, length)};
  const bool is_constant = indices.weak() && indices.node()->is_stored();
  if (reporting == Reporting::OnRead && !is_constant)
    return checked(positions, outside, std::move(failure), given);
  eval(checked(constant(0), outside, std::move(failure), given));
  return positions;
}

Shape Selection::result_shape() const {
  Shape shape = select_axes(lengths, kept);
  for (std::size_t i = 0; i < picked.size(); ++i)
    shape.insert(shape.begin() + picked_at + i, picked[i]);
  return shape;
}

const Array* as_mask(const Index& index) {
  const Array* array = std::get_if<Array>(&index);
  return array != nullptr && array->dtype() == DType::Bool ? array : nullptr;
}

int consumed_axes(const Indices& indices) {
  int count = 0;
  for (const Index& index : indices) {
    if (const Array* mask = as_mask(index)) {
      count += mask->ndim();
    } else if (!std::holds_alternative<Ellipsis>(index) &&
               !std::holds_alternative<NewAxis>(index)) {
      ++count;
    }
  }
  return count;
}

Selection select(const Shape& shape, const Indices& indices, Reporting reporting) {
  const int consumed = consumed_axes(indices);
  const int spare = static_cast<int>(shape.size()) - consumed;
  if (spare < 0)
    fail(ErrorKind::Index, "index: too many indices (", consumed, ") for an array of shape ",
         shape);
  Selector selector(shape, reporting);
  bool seen_ellipsis = false;
  const auto add = [&]<class Entry>(const Entry& entry) {
    if constexpr (std::is_same_v<Entry, Ellipsis>) {
      if (std::exchange(seen_ellipsis, true))
        fail(ErrorKind::Index, "index: an index can only have a single ellipsis");
      selector.add_whole_axes(spare);
    } else {
      selector.add(entry);
    }
  };
  for (const Index& index : indices) std::visit(add, index);
  return std::move(selector).finish();
}

std::optional<Shape> merged_by_mask(const Shape& shape, const Indices& indices) {
  const Array* mask = indices.size() == 1 ? as_mask(indices[0]) : nullptr;
  if (mask == nullptr || mask->ndim() < 2 || mask->ndim() > std::ssize(shape) ||
      !std::equal(mask->shape().begin(), mask->shape().end(), shape.begin()))
    return std::nullopt;
  return concatenated({mask->size()}, drop_leading(shape, mask->ndim()));
}

}  // namespace frit::ops
