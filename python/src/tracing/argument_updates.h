#pragma once

#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "trace_scope.h"
#include "tracing/containers.h"
#include "tracing/leaves.h"

namespace frit::python {

/// Gives a parameter its argument's layout, less the mapped axis if it has an axis fewer, and tells
/// the innermost TraceScope what it stands for.
void stand_in_for(nb::handle argument, nb::handle parameter, int mapped_axis = 0);

/// For an update that is to reach the caller. Raises if the function has read the same elements
/// from outside at the time `stale` or later, since it saw them without the update.
void require_no_stale_read(std::string_view caller, const std::string& name, nb::handle parameter,
                           TraceScope::OutsideRead stale = TraceScope::OutsideRead::AfterUpdate);

/// Takes a value for each of the `updated` arrays from the end of `results`, and writes it.
void write_updates(std::string_view caller, const ArrayTrees& arguments,
                   std::span<const std::size_t> updated, Arrays& results);

/// Carries what a traced function does to its arguments over to the caller's own: the updates of
/// arrays in place, and the items that it sets in containers.
class ArgumentUpdates {
 public:
  /// In a loop, any read from outside may come after an earlier step's update.
  ArgumentUpdates(std::string_view caller, const ArrayTrees& arguments,
                  TraceScope::OutsideRead stale = TraceScope::OutsideRead::AfterUpdate);

  /// The trees to pass to the function. Each parameter has its argument's layout. One with an axis
  /// fewer lacks the one in `mapped`, or else the first.
  Objects enter(ArraySpan parameters, Numbers numbers = Numbers::Replace,
                std::span<const std::optional<int>> mapped = {});
  /// Once it has returned, appends the arrays that it has set as items, then those it has updated.
  void leave(Arrays& results);
  /// For each of those, the argument's array that was in its place or beside it, if any was.
  const std::vector<std::optional<std::size_t>>& places() const { return places_; }
  bool sets_items() const { return !assignments_.empty(); }
  /// Takes them from the end of the real results, and makes the changes. `others` are the trees
  /// that the function got as they are.
  void finish(Arrays& results, ObjectSpan others = {}) const;

  /// `real`, but where the function gave an argument, an array from outside or a view of one, the
  /// caller's own. Those that shared their elements in the function still do.
  Objects as_callers(ObjectSpan given, Objects real) const;

 private:
  std::optional<std::size_t> place_of(nb::handle container, nb::handle key) const;
  void require_one_route(ObjectSpan containers, ObjectSpan others) const;

  std::string_view caller_;
  const ArrayTrees& arguments_;
  TraceScope::OutsideRead stale_;
  Objects handles_;
  Objects containers_;
  /// The position of each of the handles and of the containers.
  std::unordered_map<PyObject*, std::size_t> positions_;
  std::optional<ContainerSnapshots> before_;

  std::vector<Assignment> assignments_;
  Structure children_;
  Objects child_leaves_;
  /// The leaves whose places results take.
  std::vector<std::size_t> computed_;
  std::vector<std::size_t> updated_;
  std::vector<std::optional<std::size_t>> places_;
};

}  // namespace frit::python
