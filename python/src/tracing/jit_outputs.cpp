#include "tracing/jit_outputs.h"

#include <algorithm>

#include "base/fail.h"
#include "binding.h"
#include "foreign.h"
#include "order.h"

namespace frit::python {
namespace {

using Source = JitOutputs::Source;
using From = Source::From;

// Comparing each pair of more views than this would take longer than tracing them did.
constexpr std::size_t kMostComparedViews = 256;

bool is_plain_value(nb::handle object) {
  PyObject* const raw = object.ptr();
  return object.is_none() || PyLong_Check(raw) || PyFloat_Check(raw) || PyComplex_Check(raw) ||
         PyUnicode_Check(raw) || PyBytes_Check(raw) || PyType_Check(raw) ||
         nb::isinstance(object, numpy().attr("dtype")) ||
         nb::isinstance(object, nb::module_::import_("enum").attr("Enum"));
}

// A result has no gaps, whatever it was in the function.
Dims strides_of_result(const Handle& array) {
  const Type& type = array.type();
  if (array.is_row_major() || std::ranges::count(array.strides(), 0) > 0) return {};
  return dense_strides(type, ordered_axes(Order::Kept, array.object(), type.rank()));
}

// A write to a view of frit's copy would not reach the caller's own array.
nb::object view_from(const Source& source, const nb::object& root, bool is_copy) {
  Handle& whole = *as_handle(root);
  nb::object view = whole.view_like(source.recipe);
  if (!view.is_valid()) view = wrap_mutable(Array(source.recipe.read(whole.read().node())));
  if (is_copy) as_handle(view)->freeze();
  return view;
}

nb::object object_from(const Source& source, const Call& call, const graph::Nodes& results,
                       ObjectSpan containers) {
  switch (source.from) {
    case From::Result: return wrap(Array(results[source.index]));
    case From::WeakResult: return wrap(Array(results[source.index], true));
    case From::MutableResult: {
      nb::object array = wrap_mutable(Array(results[source.index]));
      if (!source.strides.empty()) as_handle(array)->set_strides(source.strides);
      if (source.is_frozen) as_handle(array)->freeze();
      return array;
    }
    case From::Leaf: {
      const nb::object& leaf = call.leaves[source.index];
      return as_handle(leaf) != nullptr ? leaf : wrap_like(leaf, to_array(leaf));
    }
    case From::Container: return containers[source.index];
    case From::Static: return call.statics[source.index];
    case From::Outside: return call.outside[source.index];
    case From::View:
    case From::Constant: break;
  }
  return source.constant;
}

}  // namespace

class JitOutputs::Planner {
 public:
  Planner(JitOutputs& outputs, ObjectSpan leaves, const Known& known, Arrays& results)
      : outputs_(outputs), known_(known), results_(results) {
    for (const nb::object& leaf : leaves) {
      if (Handle* array = as_handle(leaf)) by_root_[&array->root()].push_back(array);
    }
  }

  std::size_t position_of(nb::handle object) {
    if (const auto found = positions_.find(object.ptr()); found != positions_.end())
      return found->second;
    Source source = source_of(object);
    outputs_.uses_containers_ |= source.from == From::Container;
    outputs_.sources_.push_back(std::move(source));
    return positions_[object.ptr()] = outputs_.sources_.size() - 1;
  }

 private:
  Source source_of(nb::handle object) {
    if (const auto found = known_.find(object.ptr()); found != known_.end()) return found->second;
    Handle* array = as_handle(object);
    const bool is_linked = array != nullptr && array->is_view() && is_shared(*array);
    if (is_linked && !array->is_flat() && !array->recipe().has_traced_positions()) {
      return {.from = From::View,
              .index = position_of(array->root().object()),
              .recipe = array->recipe()};
    }
    if (array != nullptr || offers_array(object)) {
      results_.push_back(to_array(object));
      const From scalar = results_.back().weak() ? From::WeakResult : From::Result;
      return {.from = array != nullptr && !array->is_scalar() ? From::MutableResult : scalar,
              .index = results_.size() - 1,
              .is_frozen = is_linked,
              .strides = array != nullptr ? strides_of_result(*array) : Dims()};
    }
    if (!is_plain_value(object)) {
      fail(
          ErrorKind::Type, "jit: the function returns a ", class_name(object),
          ". Return arrays and plain values, in tuples, lists, dicts, named tuples or dataclasses");
    }
    return {.from = From::Constant, .constant = nb::borrow(object)};
  }

  // Whether the caller can reach the view's elements through another array.
  bool is_shared(Handle& view) {
    if (known_.contains(view.root().object().ptr())) return true;
    const std::vector<Handle*>& others = by_root_[&view.root()];
    const auto overlaps = [&](Handle* other) { return other != &view && view.overlaps(*other); };
    return others.size() > kMostComparedViews || std::ranges::any_of(others, overlaps);
  }

  JitOutputs& outputs_;
  const Known& known_;
  Arrays& results_;
  std::unordered_map<PyObject*, std::size_t> positions_;
  std::unordered_map<const Handle*, std::vector<Handle*>> by_root_;
};

JitOutputs::JitOutputs(ObjectSpan trees, const Known& known, Arrays& results) {
  const auto is_known = [&](nb::handle part) { return known.contains(part.ptr()); };
  const FunctionRef<bool(nb::handle)> is_whole = is_known;
  FirstSeen seen;
  Objects leaves;
  // The extra reference to each tree stands for a parent's.
  for (bool is_first = true; const nb::object& tree : Objects(trees.begin(), trees.end())) {
    trees_.add(tree, leaves, {.is_whole = &is_whole, .seen = &seen});
    if (std::exchange(is_first, false)) returned_count_ = leaves.size();
  }
  Planner planner(*this, leaves, known, results);
  for (const nb::object& leaf : leaves) leaves_.push_back(planner.position_of(leaf));
}

nb::object JitOutputs::build_one(const Call& call, const graph::Nodes& results) const {
  return object_from(sources_[0], call, results, {});
}

Objects JitOutputs::build(const Call& call, const graph::Nodes& results,
                          ObjectSpan containers) const {
  Objects objects;
  for (const Source& source : sources_) {
    if (source.from != From::View) {
      objects.push_back(object_from(source, call, results, containers));
      continue;
    }
    const Source& root = sources_[source.index];
    const bool is_copy = root.from == From::Leaf && as_handle(call.leaves[root.index]) == nullptr;
    objects.push_back(view_from(source, objects[source.index], is_copy));
  }
  Objects leaves;
  for (const std::size_t position : leaves_) {
    // A NumPy array or a number that only moves among the caller's containers stays what it is.
    const Source& source = sources_[position];
    const bool has_moved = source.from == From::Leaf && leaves.size() >= returned_count_;
    leaves.push_back(has_moved ? call.leaves[source.index] : objects[position]);
  }
  return trees_.build(leaves);
}

int JitOutputs::traverse(visitproc visit, void* arg) const {
  for (const Source& source : sources_) Py_VISIT(source.constant.ptr());
  return trees_.traverse(visit, arg);
}

}  // namespace frit::python
