#include "tracing/leaves.h"

#include "base/fail.h"
#include "convert.h"
#include "exchange.h"
#include "foreign.h"

namespace frit::python {
namespace {

// NumPy's exact test can take exponential time. Slices need a few steps of it.
constexpr int kMostOverlapWork = 1000;

bool may_be_in_numpy(nb::handle leaf) {
  if (Handle* handle = as_handle(leaf))
    return handle->writes_through() && handle->device().is_cpu();
  return is_numpy_value(leaf) || nb::hasattr(leaf.type(), "__pandas_priority__");
}

bool may_overlap(nb::handle first, nb::handle second) {
  if (as_handle(first) != nullptr && as_handle(second) != nullptr)
    return as_handle(first)->overlaps(*as_handle(second));
  if (!may_be_in_numpy(first) || !may_be_in_numpy(second)) return false;
  try {
    const nb::object as_numpy = numpy().attr("asarray");
    return nb::cast<bool>(
        numpy().attr("shares_memory")(as_numpy(first), as_numpy(second), kMostOverlapWork));
  } catch (const nb::python_error& error) {
    if (!error.matches(nb::object(numpy().attr("exceptions").attr("TooHardError")))) throw;
    return true;
  }
}

}  // namespace

bool is_array_like(nb::handle leaf) {
  return as_handle(leaf) != nullptr || PyFloat_CheckExact(leaf.ptr()) ||
         PyComplex_CheckExact(leaf.ptr()) || PyLong_CheckExact(leaf.ptr()) ||
         PyBool_Check(leaf.ptr()) || offers_array(leaf);
}

bool is_mutable_array(nb::handle leaf) {
  if (const Handle* handle = as_handle(leaf)) return !handle->is_scalar();
  if (is_plain_number(leaf)) return false;
  return !is_numpy_value(leaf) || nb::isinstance(leaf, numpy().attr("ndarray"));
}

nb::object wrap_like(nb::handle model, Array value) {
  note_labels(model);
  const bool is_array_without_axes = value.ndim() == 0 && is_mutable_array(model) &&
                                     nb::getattr(model, "ndim", nb::none()).equal(nb::int_(0));
  return is_array_without_axes ? wrap_mutable(std::move(value)) : wrap(std::move(value));
}

void require_updatable(std::string_view caller, ObjectSpan leaves, std::size_t updated,
                       FunctionRef<std::string(std::size_t)> name) {
  if (Handle* handle = as_handle(leaves[updated])) {
    handle->require_writable();
  } else if (!is_numpy_value(leaves[updated])) {
    fail(ErrorKind::Type, caller, ": the function updates ", name(updated),
         ", but frit cannot write to a ", class_name(leaves[updated]),
         ". Pass frit.asarray of it instead");
  } else if (!nb::cast<bool>(leaves[updated].attr("flags").attr("writeable"))) {
    fail(ErrorKind::Value, caller, ": the function updates ", name(updated),
         ", which is read-only. Pass a copy");
  }
  for (std::size_t other = 0; other < leaves.size(); ++other) {
    if (other == updated || !may_overlap(leaves[updated], leaves[other])) continue;
    fail(ErrorKind::Value, caller, ": the function updates ", name(updated),
         " in place, and the same array also reaches it as ", name(other),
         ". Pass it only once, or pass a copy");
  }
}

void fail_two_routes(std::string_view caller, nb::handle container) {
  fail(ErrorKind::Value, caller, ": the function changes a ", class_name(container),
       " among its arguments, and also has it by another route. Let it reach the function in one "
       "way only");
}

void write_back(nb::handle target, const Array& value) {
  if (Handle* handle = as_handle(target)) {
    handle->write(value);
  } else {
    target[nb::ellipsis()] = to_numpy(value);
  }
}

ArrayTrees::ArrayTrees(ObjectSpan trees, std::vector<std::string> names)
    : trees_(trees.begin(), trees.end()), names_(std::move(names)) {
  for (const nb::object& tree : trees) structure_.add(tree, leaves_);
  for (std::size_t i = 0; i < leaves_.size(); ++i) {
    if (!is_array_like(leaves_[i])) continue;
    positions_.push_back(i);
    arrays_.push_back(to_array(leaves_[i]));
  }
}

ArrayTrees::ArrayTrees(const nb::object& tree, std::string name)
    : ArrayTrees(ObjectSpan(&tree, 1), {std::move(name)}) {}

flat::LeafName ArrayTrees::namer() const {
  return [this](std::size_t array) { return name(array); };
}

Objects ArrayTrees::wrap(ArraySpan arrays) const {
  Objects handles;
  for (std::size_t i = 0; i < positions_.size(); ++i) {
    handles.push_back(wrap_like(leaves_[positions_[i]], arrays[i]));
  }
  return handles;
}

Objects ArrayTrees::build(ObjectSpan replacements, Numbers numbers) const {
  Objects leaves = leaves_;
  for (std::size_t i = 0; i < positions_.size(); ++i) {
    nb::object& leaf = leaves[positions_[i]];
    if (numbers == Numbers::Replace || !is_plain_number(leaf)) leaf = replacements[i];
  }
  return structure_.build(leaves);
}

Arrays ArrayTrees::match(ObjectSpan trees, const std::string& what) const {
  const Objects found = structure_.match(trees, names_, what);
  Arrays arrays;
  for (std::size_t i = 0; i < found.size(); ++i) {
    const bool is_array = is_array_like(leaves_[i]);
    if (is_array != is_array_like(found[i]) || (!is_array && !found[i].equal(leaves_[i]))) {
      const auto show = [](nb::handle leaf) -> std::string {
        return is_array_like(leaf) ? "an array" : nb::repr(leaf).c_str();
      };
      fail(ErrorKind::Type, what, " has ", show(found[i]), " for ", structure_.path(i, names_),
           ", which is ", show(leaves_[i]), ". Only arrays and numbers may differ");
    }
    if (is_array) arrays.push_back(to_array(found[i]));
  }
  return arrays;
}

Objects ArrayTrees::match_prefix(ObjectSpan trees, const std::string& what) const {
  return at_positions(structure_.match(trees, names_, what, true));
}

Objects ArrayTrees::sources() const { return at_positions(leaves_); }

Objects ArrayTrees::others() const {
  Objects found = structure_.referents();
  for (const nb::object& leaf : leaves_) {
    if (!is_array_like(leaf)) found.push_back(leaf);
  }
  return found;
}

Objects ArrayTrees::at_positions(const Objects& leaves) const {
  Objects chosen;
  for (const std::size_t position : positions_) chosen.push_back(leaves[position]);
  return chosen;
}

Objects unpack_pair(const nb::object& result, std::string_view what) {
  const bool is_sequence = PyTuple_Check(result.ptr()) || PyList_Check(result.ptr());
  if (!is_sequence || nb::len(result) != 2) {
    fail(ErrorKind::Type, what, ", not a ", class_name(result),
         is_sequence ? concat(" of ", nb::len(result)) : "");
  }
  return items_of(result);
}

Objects items_of(nb::handle iterable) {
  Objects items;
  for (const nb::handle item : iterable) items.push_back(nb::borrow(item));
  return items;
}

nb::object call_with(nb::handle function, ObjectSpan arguments) {
  return checked(PyObject_Call(function.ptr(), as_tuple(arguments).ptr(), nullptr));
}

nb::tuple as_tuple(ObjectSpan items) {
  return nb::borrow<nb::tuple>(Branch{.kind = Branch::Kind::Tuple}.close(items));
}

}  // namespace frit::python
