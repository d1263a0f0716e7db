#pragma once

#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "tracing/containers.h"
#include "tracing/leaves.h"

namespace frit::python {

/// Takes a value for each of the `updated` arrays from the end of `results`, and writes it.
void write_updates(std::string_view caller, const ArrayTrees& arguments,
                   std::span<const std::size_t> updated, Arrays& results);

/// Carries what a traced function does to its arguments over to the caller's own: the updates of
/// arrays in place, and the items that it sets in containers.
class ArgumentUpdates {
 public:
  ArgumentUpdates(std::string_view caller, const ArrayTrees& arguments);

  /// The trees to pass to the function. Each parameter has its argument's layout. One with an axis
  /// fewer lacks the one in `mapped`, or else the first.
  Objects enter(ArraySpan parameters, Numbers numbers = Numbers::Replace,
                std::span<const std::optional<int>> mapped = {});
  /// Once it has returned, appends the arrays that it has set as items, then those it has updated.
  void leave(Arrays& results);
  /// For each of those, the argument's array that was in its place or beside it, if any was.
  const std::vector<std::optional<std::size_t>>& places() const { return places_; }
  /// Takes them from the end of the real results, and makes the changes.
  void finish(Arrays& results) const;

  /// `real`, but where the function gave an argument or a view of one, the caller's own.
  Objects as_callers(ObjectSpan given, Objects real) const;

 private:
  std::optional<std::size_t> place_of(nb::handle container, nb::handle key) const;
  void require_one_route(ObjectSpan containers) const;

  std::string_view caller_;
  const ArrayTrees& arguments_;
  Objects handles_;
  Objects containers_;
  /// The position of each of the handles and of the containers.
  std::unordered_map<PyObject*, std::size_t> positions_;
  std::optional<ContainerSnapshots> before_;

  std::vector<Assignment> assignments_;
  Structure children_;
  /// Null where a result takes the leaf's place.
  Objects child_leaves_;
  std::vector<std::size_t> updated_;
  std::vector<std::optional<std::size_t>> places_;
};

}  // namespace frit::python
