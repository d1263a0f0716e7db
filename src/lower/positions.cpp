#include "lower/positions.h"

#include <algorithm>

#include "base/shape_math.h"

namespace frit::compiler {
namespace {

using loops::Index;
using loops::Kind;

std::int64_t floor_divide(std::int64_t value, std::int64_t divisor) {
  return (value / divisor) - (value % divisor < 0 ? 1 : 0);
}

}  // namespace

Index Positions::add_variable(Domain& domain, std::size_t axis, bool can_cut) {
  const loops::Id variable = builder_.variable(DType::Int64, {0, domain.axes[axis].extent - 1});
  origins_[variable] = {.domain = &domain, .axis = axis, .can_cut = can_cut};
  return Index::of(variable) * domain.axes[axis].stride;
}

Index Positions::open_maps(Domain& domain) {
  Index position{.constant = domain.offset};
  for (std::size_t axis = 0; axis < domain.axes.size(); ++axis) {
    builder_.open_block();
    position = position + add_variable(domain, axis, true);
  }
  return position;
}

void Positions::close_maps(const Domain& domain) {
  for (std::size_t open = domain.axes.size(); open > 0; --open) {
    builder_.close_block({.kind = Kind::Map});
  }
}

Index Positions::open_reduce(Domain& domain) {
  builder_.open_block();
  Index position;
  for (std::size_t axis = 0; axis < domain.axes.size(); ++axis) {
    position = position + add_variable(domain, axis, false);
  }
  return position;
}

Positions::Division Positions::divide(const Index& position, std::int64_t divisor) {
  const auto split = [&](bool whole_terms_only) {
    Division parts{.remainder = {.constant = position.constant}};
    for (const auto& [value, coefficient] : position.terms) {
      const std::int64_t share =
          whole_terms_only && coefficient % divisor != 0 ? 0 : coefficient / divisor;
      parts.quotient = parts.quotient + (Index::of(value) * share);
      parts.remainder = parts.remainder + (Index::of(value) * (coefficient - (share * divisor)));
    }
    const std::int64_t carried = floor_divide(builder_.range(parts.remainder).low, divisor);
    return Division{parts.quotient + carried, parts.remainder + (-carried * divisor)};
  };
  const auto is_exact = [&](const Division& parts) {
    return builder_.range(parts.remainder).high < divisor;
  };
  if (Division parts = split(false); is_exact(parts)) return parts;
  const Division parts = split(true);
  factor_for(parts.remainder, divisor);
  const loops::Id rest = builder_.affine(parts.remainder);
  return {parts.quotient + builder_.index(builder_.divide(Kind::Quotient, rest, divisor)),
          builder_.index(builder_.divide(Kind::Remainder, rest, divisor))};
}

void Positions::factor_for(const Index& position, std::int64_t divisor) {
  for (const auto& [value, coefficient] : position.terms) {
    const auto origin = origins_.find(value);
    if (origin == origins_.end() || divisor % coefficient != 0) continue;
    const std::int64_t inner_extent = divisor / std::abs(coefficient);
    const std::int64_t extent = builder_.nest().extent(value);
    if (extent <= inner_extent || extent % inner_extent != 0) continue;
    origin->second.domain->factor(origin->second.axis, inner_extent);
    throw DomainFactored{};
  }
}

std::vector<Index> Positions::coordinates(Index position, const Shape& shape) {
  std::vector<Index> coordinates(shape.size());
  for (std::size_t axis = shape.size(); axis-- > 1;) {
    Division parts = divide(position, shape[axis]);
    coordinates[axis] = std::move(parts.remainder);
    position = std::move(parts.quotient);
  }
  if (!shape.empty()) coordinates[0] = std::move(position);
  return coordinates;
}

Index Positions::through_strides(Index position, const Shape& shape, const Dims& strides) {
  // Neighbouring axes that stay neighbours need no division between them.
  Shape merged_shape;
  Dims merged_strides;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) continue;
    if (!merged_shape.empty() && merged_strides.back() == strides[axis] * shape[axis]) {
      merged_shape.back() *= shape[axis];
      merged_strides.back() = strides[axis];
    } else {
      merged_shape.push_back(shape[axis]);
      merged_strides.push_back(strides[axis]);
    }
  }
  const std::vector<Index> parts = coordinates(std::move(position), merged_shape);
  Index result;
  for (std::size_t axis = 0; axis < parts.size(); ++axis) {
    result = result + (parts[axis] * merged_strides[axis]);
  }
  return result;
}

std::size_t Positions::locate(const Index& position, std::span<const std::int64_t> boundaries,
                              graph::ValueId value) const {
  const auto interval = [&](std::int64_t at) {
    return static_cast<std::size_t>(std::ranges::upper_bound(boundaries, at) - boundaries.begin());
  };
  const auto [low, high] = builder_.range(position);
  if (interval(low) == interval(high)) return interval(low);

  const auto [variable, step] = *std::ranges::max_element(
      position.terms, {}, [](const Index::Term& term) { return std::abs(term.coefficient); });
  const auto origin = origins_.find(variable);
  if (origin == origins_.end() || !origin->second.can_cut) {
    throw CannotInline{value, "its parts are read at positions that are not known in advance"};
  }
  // Cut where the variable first carries the position out of the interval in which it starts.
  const auto [first_low, first_high] = builder_.range(position + (Index::of(variable) * -step));
  const std::int64_t room = step > 0 ? boundaries[interval(low)] - first_high
                                     : first_low - boundaries[interval(high) - 1] + 1;
  const std::int64_t at = std::max<std::int64_t>(divide_rounding_up(room, std::abs(step)), 1);
  throw CutNeeded{.axis = origin->second.axis, .at = at, .value = value};
}

}  // namespace frit::compiler
