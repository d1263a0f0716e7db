#pragma once

#include "handle.h"
#include "recipe.h"

namespace frit::python {

struct Handle::View {
  /// Always a root, so that no chain of parents forms.
  nb::object parent;
  Recipe recipe;
  Layout layout;
  /// Whether `layout` says where the elements are. It does not after a traced position, nor for
  /// `flat` of an array with gaps.
  bool is_located = true;
  bool is_flat = false;
  /// Has the view's type, and stands in `value_` while no value is kept. Made on first use.
  std::optional<Array> spare;

  const Array& probe(const Type& type) {
    if (!spare) spare.emplace(Recipe::probe(type));
    return *spare;
  }
};

}  // namespace frit::python
