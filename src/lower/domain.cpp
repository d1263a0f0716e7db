#include "lower/domain.h"

namespace frit::compiler {

Domain Domain::whole(std::int64_t size) {
  Domain domain;
  if (size != 1) domain.axes.push_back({.extent = size, .stride = 1});
  return domain;
}

std::int64_t Domain::size() const {
  std::int64_t size = 1;
  for (const Axis& axis : axes) size *= axis.extent;
  return size;
}

void Domain::factor(std::size_t axis, std::int64_t inner_extent) {
  const auto [extent, stride] = axes[axis];
  axes[axis].extent = inner_extent;
  axes.insert(axes.begin() + axis, {extent / inner_extent, stride * inner_extent});
}

std::array<Domain, 2> Domain::cut(std::size_t axis, std::int64_t at) const {
  std::array<Domain, 2> parts = {*this, *this};
  parts[0].axes[axis].extent = at;
  parts[1].axes[axis].extent -= at;
  parts[1].offset += at * axes[axis].stride;
  for (Domain& part : parts) {
    if (part.axes[axis].extent == 1) part.axes.erase(part.axes.begin() + axis);
  }
  return parts;
}

}  // namespace frit::compiler
