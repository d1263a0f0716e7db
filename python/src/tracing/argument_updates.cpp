#include "tracing/argument_updates.h"

#include <algorithm>

#include "base/fail.h"
#include "convert.h"
#include "foreign.h"
#include "order.h"
#include "recipe.h"
#include "root_memory.h"

namespace frit::python {

void stand_in_for(nb::handle argument, nb::handle parameter, int mapped_axis) {
  Handle& array = *as_handle(parameter);
  if (array.is_scalar()) return;
  array.fix_shape();
  const Handle* given = as_handle(argument);
  if (given != nullptr) TraceScope::add_argument(argument, parameter);
  if (given == nullptr && !is_numpy_value(argument)) return;
  Dims strides = strides_taken_in(
      argument,
      given != nullptr ? given->type() : Type{array.type().dtype, to_dims(argument.attr("shape"))});
  if (strides.empty()) return;
  if (array.type().rank() < std::ssize(strides))
    strides.erase(mapped_axis < 0 ? strides.end() + mapped_axis : strides.begin() + mapped_axis);
  array.set_strides(std::move(strides));
}

void require_no_stale_read(std::string_view caller, const std::string& name, nb::handle parameter,
                           TraceScope::OutsideRead stale) {
  if (TraceScope::outside_read(parameter) < stale) return;
  fail(ErrorKind::Value, caller, ": the function updates ", name,
       " in place, and also reads the same array by another route. Pass a copy");
}

void write_updates(std::string_view caller, const ArrayTrees& arguments,
                   std::span<const std::size_t> updated, Arrays& results) {
  if (updated.empty()) return;
  const Objects targets = arguments.sources();
  for (const std::size_t i : updated) require_updatable(caller, targets, i, arguments.namer());
  for (const Array& result : results) raise_late_error(result);
  const auto first = results.end() - std::ssize(updated);
  for (auto value = first; const std::size_t i : updated) write_back(targets[i], *value++);
  results.erase(first, results.end());
}

ArgumentUpdates::ArgumentUpdates(std::string_view caller, const ArrayTrees& arguments,
                                 TraceScope::OutsideRead stale)
    : caller_(caller), arguments_(arguments), stale_(stale) {
  require_replaceable(caller, arguments.sources());
}

Objects ArgumentUpdates::enter(ArraySpan parameters, Numbers numbers,
                               std::span<const std::optional<int>> mapped) {
  handles_ = arguments_.wrap(parameters);
  const Objects sources = arguments_.sources();
  for (std::size_t i = 0; i < handles_.size(); ++i)
    stand_in_for(sources[i], handles_[i], mapped.empty() ? 0 : mapped[i].value_or(0));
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
  computed_.clear();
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
    for (std::size_t i = first; i < child_leaves_.size(); ++i) {
      if (is_given(child_leaves_[i]) || !is_array_like(child_leaves_[i])) continue;
      computed_.push_back(i);
      results.push_back(to_array(child_leaves_[i]));
      places_.push_back(place);
    }
  }
  for (std::size_t i = 0; i < handles_.size(); ++i) {
    Handle& handle = *as_handle(handles_[i]);
    if (!handle.was_written()) continue;
    require_no_stale_read(caller_, arguments_.name(i), handles_[i], stale_);
    updated_.push_back(i);
    places_.emplace_back(i);
    results.push_back(handle.read());
  }
}

// The function had a copy for each time that a container came.
void ArgumentUpdates::require_one_route(ObjectSpan containers, ObjectSpan others) const {
  Objects all = containers_in(others);
  all.append(containers.begin(), containers.end());
  for (const Assignment& assignment : assignments_) {
    const nb::object& changed = containers[assignment.container];
    const auto is_it = [&](const nb::object& each) { return each.is(changed); };
    if (std::ranges::count_if(all, is_it) > 1) fail_two_routes(caller_, changed);
  }
}

void ArgumentUpdates::finish(Arrays& results, ObjectSpan others) const {
  if (assignments_.empty()) return write_updates(caller_, arguments_, updated_, results);
  const Objects containers = containers_in(arguments_.trees());
  require_one_route(containers, others);
  const std::size_t first = results.size() - places_.size();
  Objects given;
  Objects real;
  for (std::size_t i = 0; i < computed_.size(); ++i) {
    raise_late_error(results[first + i]);
    given.push_back(child_leaves_[computed_[i]]);
    real.push_back(wrap_like(given.back(), results[first + i]));
  }
  write_updates(caller_, arguments_, updated_, results);
  results.erase(results.end() - std::ssize(computed_), results.end());
  real = as_callers(given, std::move(real));
  const Objects sources = arguments_.sources();
  Objects leaves = child_leaves_;
  for (nb::object& leaf : leaves) {
    if (const auto found = positions_.find(leaf.ptr()); found != positions_.end())
      leaf = (as_handle(leaf) != nullptr ? sources : containers)[found->second];
  }
  for (std::size_t i = 0; i < computed_.size(); ++i) leaves[computed_[i]] = real[i];
  assign(assignments_, containers, children_.build(leaves));
}

Objects ArgumentUpdates::as_callers(ObjectSpan given, Objects real) const {
  if (given.empty()) return real;
  const Objects sources = arguments_.sources();
  // What the caller has for each root that the function made and gave.
  std::unordered_map<PyObject*, nb::object> made;
  for (std::size_t i = 0; i < given.size(); ++i) made.try_emplace(given[i].ptr(), real[i]);
  const auto callers_root = [&](Handle& array) -> nb::handle {
    const nb::handle root = array.root().object();
    if (const auto found = positions_.find(root.ptr()); found != positions_.end())
      return sources[found->second];
    if (array.is_in_reach()) return root;
    const auto found = made.find(root.ptr());
    return found != made.end() ? nb::handle(found->second) : nb::none();
  };
  for (std::size_t i = 0; i < given.size(); ++i) {
    Handle* array = as_handle(given[i]);
    // A result of vmap or scan has an axis more, and is a new array.
    if (array == nullptr || array->is_scalar() || as_handle(real[i])->type() != array->type())
      continue;
    const nb::handle root = callers_root(*array);
    Handle* own = as_handle(root);
    if (root.is_none() || (own != nullptr && own->is_scalar())) continue;
    if (!array->is_view()) {
      if (own != nullptr) real[i] = nb::borrow(root);
    } else if (own == nullptr || array->is_flat() || array->recipe().has_traced_positions()) {
      as_handle(real[i])->freeze();
    } else if (nb::object view = own->view_like(array->recipe()); view.is_valid()) {
      real[i] = std::move(view);
    }
  }
  return real;
}

}  // namespace frit::python
