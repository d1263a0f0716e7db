#include "layout.h"

#include <algorithm>
#include <numeric>

#include "base/shape_math.h"

namespace frit::python {
namespace {

// Slices of one array are told apart in a few steps. This bounds the search for anything else.
constexpr std::int64_t kOverlapSteps = 1 << 16;

// Decides whether a total is a sum of multiples of some steps, each up to a limit of its own.
class BoundedSum {
 public:
  void add(std::int64_t step, std::int64_t limit) {
    if (step == 0 || limit == 0) return;
    auto* place = std::ranges::find_if(terms_, [&](const Term& term) { return term.step <= step; });
    if (place != terms_.end() && place->step == step) {
      place->limit += limit;
    } else {
      terms_.insert(place, {step, limit});
    }
  }

  bool may_reach(std::int64_t total, std::size_t first = 0) {
    if (first == terms_.size()) return total == 0;
    if (--steps_left_ < 0) return true;
    const auto [step, limit] = terms_[first];
    std::int64_t rest = 0;
    std::int64_t divisor = step;
    for (std::size_t i = first + 1; i < terms_.size(); ++i) {
      rest += terms_[i].step * terms_[i].limit;
      divisor = std::gcd(divisor, terms_[i].step);
    }
    if (total < 0 || total % divisor != 0) return false;
    const std::int64_t least = divide_rounding_up(std::max<std::int64_t>(total - rest, 0), step);
    for (std::int64_t times = std::min(limit, total / step); times >= least; --times) {
      if (may_reach(total - (times * step), first + 1)) return true;
    }
    return false;
  }

 private:
  struct Term {
    std::int64_t step;
    std::int64_t limit;
  };

  /// The longest step comes first.
  SmallVector<Term, 8> terms_;
  std::int64_t steps_left_ = kOverlapSteps;
};

}  // namespace

std::int64_t Layout::offset_of(const Dims& position) const {
  return std::inner_product(position.begin(), position.end(), strides.begin(), offset);
}

std::pair<std::int64_t, std::int64_t> Layout::extent(const Type& type) const {
  if (type.size() == 0) return {offset, offset};
  std::int64_t first = offset;
  std::int64_t last = offset;
  for (int axis = 0; axis < type.rank(); ++axis)
    (strides[axis] < 0 ? first : last) += strides[axis] * (type.shape[axis] - 1);
  return {first, last + item_size(type.dtype)};
}

// An axis that is broadcast has no place in memory, and keeps its own.
Dims axis_order(const Dims& strides) {
  Dims order = other_axes(static_cast<int>(strides.size()), {});
  Dims places;
  for (const std::int64_t axis : order) {
    if (strides[axis] != 0) places.push_back(axis);
  }
  Dims sorted = places;
  std::ranges::sort(sorted, {},
                    [&](std::int64_t axis) { return std::pair(-std::abs(strides[axis]), axis); });
  for (std::size_t i = 0; i < places.size(); ++i) order[places[i]] = sorted[i];
  return order;
}

Dims dense_strides(const Type& type, const Dims& order) {
  Dims strides(order.size(), 0);
  std::int64_t stride = item_size(type.dtype);
  for (std::size_t i = order.size(); i-- > 0;) {
    strides[order[i]] = stride;
    stride *= type.shape[order[i]];
  }
  return strides;
}

bool is_dense(const Type& type, const Dims& strides, const Dims& order) {
  const Dims dense = dense_strides(type, order);
  return type.size() == 0 || std::ranges::all_of(order, [&](std::int64_t axis) {
           return type.shape[axis] == 1 || strides[axis] == dense[axis];
         });
}

bool is_row_major(const Type& type, const Dims& strides) {
  std::int64_t dense = item_size(type.dtype);
  for (std::size_t axis = strides.size(); axis-- > 0; dense *= type.shape[axis]) {
    if (type.shape[axis] != 1 && strides[axis] != dense) return type.size() == 0;
  }
  return true;
}

// Count up from the first byte of one and down from the last of the other: they meet, or not.
bool may_overlap(const Type& first, const Layout& of_first, const Type& second,
                 const Layout& of_second) {
  if (first.size() == 0 || second.size() == 0) return false;
  BoundedSum sum;
  const auto add = [&](const Type& type, const Layout& layout) {
    for (int axis = 0; axis < type.rank(); ++axis)
      sum.add(std::abs(layout.strides[axis]), type.shape[axis] - 1);
    sum.add(1, item_size(type.dtype) - 1);
  };
  add(first, of_first);
  add(second, of_second);
  return sum.may_reach(of_second.extent(second).second - 1 - of_first.extent(first).first);
}

bool may_repeat_elements(const Type& type, const Dims& strides) {
  if (type.size() == 0) return false;
  std::int64_t span = item_size(type.dtype);
  for (Dims order = axis_order(strides); !order.empty(); order.pop_back()) {
    const std::int64_t length = type.shape[order.back()];
    const std::int64_t stride = std::abs(strides[order.back()]);
    if (length > 1 && stride < span) return true;
    span += stride * (length - 1);
  }
  return false;
}

Dims inverse(const Dims& permutation) {
  Dims result(permutation.size(), 0);
  for (std::size_t axis = 0; axis < permutation.size(); ++axis) {
    result[permutation[axis]] = static_cast<std::int64_t>(axis);
  }
  return result;
}

Dims unravel(std::int64_t flat, const Shape& shape) {
  Dims position = shape;
  for (std::size_t axis = shape.size(); axis-- > 0; flat /= shape[axis]) {
    position[axis] = flat % shape[axis];
  }
  return position;
}

}  // namespace frit::python
