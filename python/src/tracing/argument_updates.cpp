#include "tracing/argument_updates.h"

#include <algorithm>

#include "convert.h"
#include "foreign.h"
#include "recipe.h"
#include "root_memory.h"

namespace frit::python {

void write_updates(std::string_view caller, const ArrayTrees& arguments,
                   std::span<const std::size_t> updated, Arrays& results) {
  if (updated.empty()) return;
  const Objects targets = arguments.sources();
  for (const std::size_t i : updated) require_updatable(caller, targets, i, arguments.namer());
  const auto first = results.end() - std::ssize(updated);
  for (auto value = first; value != results.end(); ++value) raise_late_error(*value);
  for (auto value = first; const std::size_t i : updated) write_back(targets[i], *value++);
  results.erase(first, results.end());
}

ArgumentUpdates::ArgumentUpdates(std::string_view caller, const ArrayTrees& arguments)
    : caller_(caller), arguments_(arguments) {
  require_replaceable(caller, arguments.sources());
}

Objects ArgumentUpdates::enter(ArraySpan parameters, Numbers numbers,
                               std::span<const std::optional<int>> mapped) {
  handles_ = arguments_.wrap(parameters);
  const Objects sources = arguments_.sources();
  for (std::size_t i = 0; i < handles_.size(); ++i) {
    const Handle* given = as_handle(sources[i]);
    if (given == nullptr || given->is_row_major()) continue;
    Handle& parameter = *as_handle(handles_[i]);
    Dims strides = given->strides();
    if (parameter.type().rank() < given->type().rank()) {
      const int axis = mapped.empty() ? 0 : mapped[i].value_or(0);
      strides.erase(axis < 0 ? strides.end() + axis : strides.begin() + axis);
    }
    parameter.set_strides(std::move(strides));
  }
  Objects trees = arguments_.build(handles_, numbers);
  containers_ = containers_in(trees);
  before_.emplace(containers_);
  positions_.clear();
  for (std::size_t i = 0; i < handles_.size(); ++i) positions_[handles_[i].ptr()] = i;
  for (std::size_t i = 0; i < containers_.size(); ++i) {
    if (before_->is_mutable(i)) positions_[containers_[i].ptr()] = i;
  }
  return trees;
}

std::optional<std::size_t> ArgumentUpdates::place_of(nb::handle container, nb::handle key) const {
  Objects children;
  const Branch branch = Branch::open(container, children);
  Objects leaves;
  if (const std::size_t old = branch.find(key); old < branch.count)
    Structure().add(children[old], leaves);
  if (leaves.empty()) Structure().add(container, leaves);
  for (const nb::object& leaf : leaves) {
    if (const auto found = positions_.find(leaf.ptr()); found != positions_.end())
      return found->second;
  }
  return std::nullopt;
}

void ArgumentUpdates::leave(Arrays& results) {
  ContainerSnapshots::Changes changes = before_->changes();
  assignments_ = std::move(changes.assignments);
  children_ = {};
  child_leaves_.clear();
  updated_.clear();
  places_.clear();
  const auto is_given = [&](nb::handle part) { return positions_.contains(part.ptr()); };
  const FunctionRef<bool(nb::handle)> is_whole = is_given;
  // The containers as they were, with a handle for each number too.
  const Objects originals =
      assignments_.empty() ? Objects() : containers_in(arguments_.build(handles_));
  for (std::size_t child = 0; const Assignment& assignment : assignments_) {
    if (assignment.is_removal) continue;
    const auto place = place_of(originals[assignment.container], assignment.key);
    const std::size_t first = child_leaves_.size();
    children_.add(changes.children[child++], child_leaves_, {.is_whole = &is_whole});
    for (nb::object& leaf : std::span(child_leaves_).subspan(first)) {
      if (is_given(leaf) || !is_array_like(leaf)) continue;
      results.push_back(to_array(std::exchange(leaf, {})));
      places_.push_back(place);
    }
  }
  for (std::size_t i = 0; i < handles_.size(); ++i) {
    Handle& handle = *as_handle(handles_[i]);
    if (!handle.was_written()) continue;
    updated_.push_back(i);
    places_.emplace_back(i);
    results.push_back(handle.read());
  }
}

// The function had a copy for each time that a container came.
void ArgumentUpdates::require_one_route(ObjectSpan containers) const {
  for (const Assignment& assignment : assignments_) {
    const nb::object& changed = containers[assignment.container];
    const auto is_it = [&](const nb::object& each) { return each.is(changed); };
    if (std::ranges::count_if(containers, is_it) > 1) fail_two_routes(caller_, changed);
  }
}

void ArgumentUpdates::finish(Arrays& results) const {
  if (assignments_.empty()) return write_updates(caller_, arguments_, updated_, results);
  const Objects containers = containers_in(arguments_.trees());
  require_one_route(containers);
  write_updates(caller_, arguments_, updated_, results);
  const Objects sources = arguments_.sources();
  const auto first = results.end() - std::ssize(places_) + std::ssize(updated_);
  Objects leaves = child_leaves_;
  for (auto value = first; nb::object& leaf : leaves) {
    if (!leaf.is_valid()) {
      leaf = wrap(*value++);
    } else if (const auto given = positions_.find(leaf.ptr()); given != positions_.end()) {
      leaf = (as_handle(leaf) != nullptr ? sources : containers)[given->second];
    }
  }
  results.erase(first, results.end());
  assign(assignments_, containers, children_.build(leaves));
}

Objects ArgumentUpdates::as_callers(ObjectSpan given, Objects real) const {
  if (given.empty()) return real;
  const Objects sources = arguments_.sources();
  for (std::size_t i = 0; i < given.size(); ++i) {
    Handle* array = as_handle(given[i]);
    const auto found =
        array != nullptr ? positions_.find(array->root().object().ptr()) : positions_.end();
    Handle* own = found != positions_.end() ? as_handle(sources[found->second]) : nullptr;
    if (own == nullptr || own->is_scalar()) continue;
    if (!array->is_view()) {
      real[i] = sources[found->second];
    } else if (array->recipe().has_traced_positions()) {
      as_handle(real[i])->freeze();
    } else if (nb::object view = own->view_like(array->recipe()); view.is_valid()) {
      real[i] = std::move(view);
    }
  }
  return real;
}

}  // namespace frit::python
