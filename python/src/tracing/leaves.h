#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/function_ref.h"
#include "frit/flat.h"
#include "tracing/tree.h"

/// The arrays among the leaves of trees.
namespace frit::python {

using flat::Arrays;
using flat::ArraySpan;

/// Whether it is a Python number, or an array or a scalar of any library.
bool is_array_like(nb::handle leaf);

/// Whether it is an array of any library, and not a scalar.
bool is_mutable_array(nb::handle leaf);

/// A new handle, which can be updated in place if it has axes or `model` can be.
nb::object wrap_like(nb::handle model, Array value);

/// Raises unless the caller's `leaves[updated]` can be written, and overlaps no other leaf.
void require_updatable(std::string_view caller, ObjectSpan leaves, std::size_t updated,
                       FunctionRef<std::string(std::size_t)> name);

/// For a container that the function changes by one route and also has by another.
[[noreturn]] void fail_two_routes(std::string_view caller, nb::handle container);

/// Gives a caller's frit or NumPy array the value that a traced function left in its stand-in.
void write_back(nb::handle target, const Array& value);

/// Whether rebuilding a tree replaces its Python numbers, as it does its arrays.
enum class Numbers : std::uint8_t { Replace, Keep };

/// Trees, split into their arrays and the rest.
class ArrayTrees {
 public:
  /// `names` are for messages.
  ArrayTrees(ObjectSpan trees, std::vector<std::string> names);
  ArrayTrees(const nb::object& tree, std::string name);

  std::size_t tree_count() const { return names_.size(); }
  const Arrays& arrays() const { return arrays_; }
  std::string name(std::size_t array) const { return structure_.path(positions_[array], names_); }
  flat::LeafName namer() const;

  /// A new handle for each array.
  Objects wrap(ArraySpan arrays) const;
  /// Trees like these around such handles, or around any other objects.
  Objects build(ObjectSpan replacements, Numbers numbers = Numbers::Replace) const;
  Objects build(ArraySpan arrays, Numbers numbers = Numbers::Replace) const {
    return build(wrap(arrays), numbers);
  }

  /// The arrays of other trees, which must differ from these in nothing else. `what` starts the
  /// error message.
  Arrays match(ObjectSpan trees, const std::string& what) const;
  /// For each array, the leaf of `trees` that is at its place or above it.
  Objects match_prefix(ObjectSpan trees, const std::string& what) const;

  /// The objects that the arrays came from.
  Objects sources() const;
  /// The trees as they were given.
  const Objects& trees() const { return trees_; }
  /// The objects that a function gets as they are: the other leaves, and the containers' classes.
  Objects others() const;

 private:
  Objects at_positions(const Objects& leaves) const;

  Objects trees_;
  Structure structure_;
  std::vector<std::string> names_;
  Objects leaves_;
  /// Which leaves are arrays.
  std::vector<std::size_t> positions_;
  Arrays arrays_;
};

/// The two items of a function's result. `what` is the error if it is not a pair.
Objects unpack_pair(const nb::object& result, std::string_view what);

Objects items_of(nb::handle iterable);
/// `function(*arguments)`.
nb::object call_with(nb::handle function, ObjectSpan arguments);
nb::tuple as_tuple(ObjectSpan items);

}  // namespace frit::python
