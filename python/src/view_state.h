#pragma once

#include "handle.h"
#include "recipe.h"

namespace frit::python {

struct Handle::View {
  /// Always a root, so that no chain of parents forms.
  nb::object parent;
  /// If valid, an array without gaps of which this view takes a range along each axis. The layout
  /// then says all, and the recipe is made on first use.
  nb::object box_of;
  std::optional<Recipe> recipe;
  Layout layout;
  /// Whether `layout` says where the elements are. It does not after a traced position, nor for
  /// `flat` of an array with gaps.
  bool is_located = true;
  bool is_flat = false;
};

}  // namespace frit::python
