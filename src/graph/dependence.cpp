#include "graph/dependence.h"

#include <algorithm>
#include <cmath>

#include "base/shape_math.h"

namespace frit::graph {
namespace {

// Below this, sums and products of two stay exact as doubles wherever they are in range.
constexpr double kAffineBound = 0x1p40;
// Pairs of accesses are compared, so their number bounds the time.
constexpr std::size_t kMostUpdates = 32;

bool is_number(const Affine& form) {
  return form.scalars.empty() && std::ranges::count(form.axes, 0) == std::ssize(form.axes);
}

// `sum` plus `factor` times `form`, which has the same axes or none.
std::optional<Affine> plus(Affine sum, const Affine& form, std::int64_t factor) {
  bool fits = true;
  const auto add = [&](std::int64_t& to, std::int64_t term) {
    const double exact = static_cast<double>(to) + (static_cast<double>(term) * factor);
    fits &= std::fabs(exact) < kAffineBound;
    if (fits) to += term * factor;
  };
  add(sum.constant, form.constant);
  for (const auto& [scalar, each] : form.scalars) add(sum.scalars[scalar], each);
  for (std::size_t axis = 0; axis < form.axes.size(); ++axis) add(sum.axes[axis], form.axes[axis]);
  std::erase_if(sum.scalars, [](const auto& term) { return term.second == 0; });
  return fits ? std::optional(std::move(sum)) : std::nullopt;
}

// For each axis of a view, the axis of the operand that it runs along, or -1. There is no answer
// for a Reshape that does more than add and drop axes of length 1.
std::optional<Dims> source_axes(const Instruction& view, const Shape& from) {
  const Shape& to = view.type.shape;
  if (view.primitive() == Primitive::Transpose) return view.operation.axes();
  if (view.primitive() == Primitive::Slice) return other_axes(view.type.rank(), {});
  Dims axes(to.size(), -1);
  auto next = std::ssize(from);
  for (std::size_t axis = to.size(); axis-- > 0;) {
    if (view.primitive() == Primitive::Broadcast) {
      --next;
      if (next >= 0 && from[next] != 1) axes[axis] = next;
    } else if (to[axis] != 1) {
      --next;
      while (next >= 0 && from[next] == 1) --next;
      if (next < 0 || from[next] != to[axis]) return std::nullopt;
      axes[axis] = next;
    }
  }
  return axes;
}

std::optional<Affine> viewed(const Instruction& view, const Shape& from, Affine form) {
  const std::optional<Dims> sources = source_axes(view, from);
  if (!sources || view.primitive() == Primitive::Slice) return std::nullopt;
  Dims axes;
  for (const std::int64_t source : *sources) axes.push_back(source < 0 ? 0 : form.axes[source]);
  form.axes = std::move(axes);
  return form;
}

Interval scaled(const Interval& x, std::int64_t factor) {
  return factor < 0 ? Interval{x.high * factor, x.low * factor}
                    : Interval{x.low * factor, x.high * factor};
}

Interval operator+(const Interval& x, const Interval& y) {
  return {x.low + y.low, x.high + y.high};
}

}  // namespace

DependenceTest::DependenceTest(const Program& body, std::map<ValueId, Interval> ranges)
    : body_(body), ranges_(std::move(ranges)) {
  for (ValueId value = 0; value < body.size(); ++value) {
    std::optional<Affine> form = find_affine(value);
    double reach = 0;
    if (form) {
      for (const auto& [scalar, factor] : form->scalars) {
        const auto [low, high] = ranges_.at(scalar);
        reach += std::fabs(factor) * std::max(std::fabs(low), std::fabs(high));
      }
      for (std::size_t axis = 0; axis < form->axes.size(); ++axis)
        reach += std::fabs(form->axes[axis]) * static_cast<double>(body.type(value).shape[axis]);
      reach += std::fabs(form->constant);
    }
    forms_.push_back(reach < kAffineBound ? std::move(form) : std::nullopt);
  }
}

std::optional<Affine> DependenceTest::find_affine(ValueId value) const {
  const Instruction& instruction = body_[value];
  const auto& [operation, type, operands] = instruction;
  if (type.dtype != DType::Int64 || has_several_results(operation.primitive)) return std::nullopt;
  if (const auto range = ranges_.find(value); range != ranges_.end()) {
    const auto [low, high] = range->second;
    return low == high && value != body_.inputs[0] ? Affine{low} : Affine{.scalars = {{value, 1}}};
  }
  if (operation.primitive == Primitive::Constant)
    return Affine{from_bits<std::int64_t>(operation.bits())};
  if (operation.primitive == Primitive::Iota) return Affine{.axes = {1}};
  if (!std::ranges::all_of(operands, [&](ValueId each) { return forms_[each].has_value(); }))
    return std::nullopt;
  if (is_view(operation.primitive))
    return viewed(instruction, body_.type(operands[0]).shape, *forms_[operands[0]]);
  if (operation.primitive != Primitive::Elementwise) return std::nullopt;
  const Affine zero{.axes = Dims(type.rank(), 0)};
  const Affine& x = *forms_[operands[0]];
  const Affine& y = *forms_[operands.back()];
  if (operation.scalar == ScalarOp::Negate) return plus(zero, x, -1);
  if (operation.scalar == ScalarOp::Multiply && (is_number(x) || is_number(y)))
    return is_number(x) ? plus(zero, y, x.constant) : plus(zero, x, y.constant);
  if (operation.scalar != ScalarOp::Add && operation.scalar != ScalarOp::Subtract)
    return std::nullopt;
  return plus(*plus(zero, x, 1), y, operation.scalar == ScalarOp::Add ? 1 : -1);
}

Interval DependenceTest::range_of(const Coordinate& coordinate) const {
  Interval range = coordinate.spread;
  for (const auto& [scalar, factor] : coordinate.scalars)
    range = range + scaled(ranges_.at(scalar), factor);
  return range;
}

// An index that may be out of range is clamped, and so may be anywhere.
DependenceTest::Region DependenceTest::region_of(const Shape& shape,
                                                 std::span<const ValueId> indices) const {
  Region region;
  for (const std::int64_t length : shape) region.push_back({.spread = {0, length - 1}});
  for (std::size_t i = 0; i < indices.size(); ++i) {
    const std::optional<Affine>& form = forms_[indices[i]];
    if (!form) continue;
    Coordinate own{form->scalars, {form->constant, form->constant}};
    for (std::size_t axis = 0; axis < form->axes.size(); ++axis)
      own.spread =
          own.spread + scaled({0, body_.type(indices[i]).shape[axis] - 1}, form->axes[axis]);
    if (const auto [low, high] = range_of(own); low >= 0 && high < shape[i]) region[i] = own;
  }
  return region;
}

DependenceTest::Region DependenceTest::region_in_source(ValueId array, Region region) const {
  for (; is_view(body_[array].primitive()); array = body_[array].operands[0]) {
    const Instruction& view = body_[array];
    const Shape& from = body_.type(view.operands[0]).shape;
    Region outer = region_of(from, {});
    const Dims sources = source_axes(view, from).value_or(Dims{});
    for (std::size_t axis = 0; axis < sources.size(); ++axis) {
      if (sources[axis] < 0) continue;
      Coordinate& own = outer[sources[axis]] = region[axis];
      if (view.primitive() != Primitive::Slice) continue;
      const std::int64_t start = view.operation.start(axis);
      const std::int64_t step = view.type.shape[axis] > 1 ? view.operation.step(axis) : 1;
      for (auto& [scalar, factor] : own.scalars) factor *= step;
      own.spread = scaled(own.spread, step) + Interval{start, start};
    }
    region = std::move(outer);
  }
  return region;
}

// The distance is the first's step less the second's. Each axis narrows those at which they meet.
bool DependenceTest::may_run_first(const Region& first, const Region& second) const {
  const ValueId counter = body_.inputs[0];
  Interval distances{1, ranges_.at(counter).high - ranges_.at(counter).low};
  for (std::size_t axis = 0; axis < first.size(); ++axis) {
    const bool moves_alike = first[axis].scalars == second[axis].scalars;
    const Interval x = moves_alike ? first[axis].spread : range_of(first[axis]);
    const Interval y = moves_alike ? second[axis].spread : range_of(second[axis]);
    const auto term = first[axis].scalars.find(counter);
    const std::int64_t speed = moves_alike && term != first[axis].scalars.end() ? term->second : 0;
    const Interval gap = scaled({y.low - x.high, y.high - x.low}, speed < 0 ? -1 : 1);
    if (speed == 0 && (gap.low > 0 || gap.high < 0)) return true;
    if (speed == 0) continue;
    distances = {std::max(distances.low, divide_rounding_up(gap.low, std::abs(speed))),
                 std::min(distances.high, -divide_rounding_up(-gap.high, std::abs(speed)))};
  }
  return distances.low > distances.high;
}

std::optional<ValueIds> DependenceTest::independent_updates(std::size_t carry) const {
  // For each version of the carry and each view of one, how many updates it has seen.
  std::map<ValueId, std::size_t> versions;
  ValueIds chain;
  const ValueId input = body_.inputs[kFirstCarryInput + carry];
  for (ValueId link = body_.outputs[carry]; link != input; link = body_[link].operands[0]) {
    const Primitive primitive = body_[link].primitive();
    if (primitive != Primitive::Scatter && primitive != Primitive::Check) return std::nullopt;
    chain.push_back(link);
  }
  ValueIds updates;
  std::vector<Region> writes;
  versions[input] = 0;
  for (std::size_t i = chain.size(); i-- > 0;) {
    const auto& [operation, type, operands] = body_[chain[i]];
    if (operation.primitive == Primitive::Scatter) {
      const Region own = region_of(type.shape, std::span(operands).subspan(2));
      const auto precedes = [&](const Region& earlier) { return may_run_first(earlier, own); };
      if (writes.size() == kMostUpdates || !std::ranges::all_of(writes, precedes))
        return std::nullopt;
      updates.push_back(chain[i]);
      writes.push_back(own);
    }
    versions[chain[i]] = writes.size();
  }
  return reads_keep_their_values(std::move(versions), writes) ? std::optional(updates)
                                                              : std::nullopt;
}

bool DependenceTest::reads_keep_their_values(std::map<ValueId, std::size_t> versions,
                                             std::span<const Region> writes) const {
  for (ValueId value = 0; value < body_.size(); ++value) {
    const auto& [operation, type, operands] = body_[value];
    for (std::size_t i = 0; i < operands.size(); ++i) {
      const auto version = versions.find(operands[i]);
      if (version == versions.end() || (i == 0 && versions.contains(value))) continue;
      if (is_view(operation.primitive)) {
        versions[value] = version->second;
        continue;
      }
      const bool picks = operation.primitive == Primitive::Gather && i == 0;
      const Region read = region_in_source(
          operands[i], region_of(body_.type(operands[i]).shape,
                                 std::span(operands).subspan(picks ? 1 : operands.size())));
      for (std::size_t k = 0; k < writes.size(); ++k) {
        if (!(k < version->second ? may_run_first(writes[k], read)
                                  : may_run_first(read, writes[k])))
          return false;
      }
    }
  }
  return true;
}

}  // namespace frit::graph
