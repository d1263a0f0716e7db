#include "tracing/containers.h"

#include <algorithm>
#include <unordered_set>

#include "convert.h"
#include "tracing/sameness.h"

namespace frit::python {

Objects containers_in(ObjectSpan trees) {
  Structure structure;
  Objects leaves;
  Objects found;
  for (const nb::object& tree : trees) structure.add(tree, leaves, {.containers = &found});
  return found;
}

void assign(std::span<const Assignment> assignments, ObjectSpan containers, ObjectSpan children) {
  const nb::object* child = children.data();
  for (const auto& [position, kind, key, is_removal] : assignments) {
    const nb::object& container = containers[position];
    if (kind == Branch::Kind::List && nb::cast<std::size_t>(key) == nb::len(container)) {
      nb::borrow<nb::list>(container).append(*child++);
    } else {
      Branch{.kind = kind}.set_child(container, key, is_removal ? nb::object() : *child++);
    }
  }
}

ContainerSnapshots::Snapshot::Snapshot(nb::object object) : container(std::move(object)) {
  branch = Branch::open(container, children);
}

ContainerSnapshots::ContainerSnapshots(ObjectSpan containers)
    : before_(containers.begin(), containers.end()) {}

ContainerSnapshots::Changes ContainerSnapshots::changes() const {
  Changes changes;
  std::unordered_set<PyObject*> done;
  for (std::size_t container = 0; container < before_.size(); ++container) {
    if (is_mutable(container) && done.insert(before_[container].container.ptr()).second)
      add_changes(container, changes);
  }
  return changes;
}

// The keys that it still starts with stay. The rest go and are set again, which keeps their order.
void ContainerSnapshots::add_changes(std::size_t container, Changes& changes) const {
  const Snapshot& before = before_[container];
  const Snapshot after(before.container);
  const Branch::Kind kind = before.branch.kind;
  std::size_t kept = 0;
  while (kept < std::min(before.branch.count, after.branch.count) &&
         is_same_value(before.branch.key(kept), after.branch.key(kept)))
    ++kept;
  for (std::size_t i = before.branch.count; i-- > kept;)
    changes.assignments.push_back({container, kind, before.branch.key(i), true});
  for (std::size_t i = 0; i < after.children.size(); ++i) {
    if (i < kept && before.children[i].is(after.children[i])) continue;
    changes.assignments.push_back({container, kind, after.branch.key(i)});
    changes.children.push_back(after.children[i]);
  }
}

}  // namespace frit::python
