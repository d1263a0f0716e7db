#pragma once

#include <nanobind/nanobind.h>

#include <cstdint>
#include <span>
#include <string>

#include "base/function_ref.h"
#include "frit/small_vector.h"
#include "tracing/first_seen.h"

/// Trees are tuples, lists, dicts, named tuples and dataclasses, nested freely. A random key is a
/// tree of its words. Anything else is a leaf.
namespace frit::python {

namespace nb = nanobind;

using Objects = SmallVector<nb::object, 8>;
using ObjectSpan = std::span<const nb::object>;

/// One level of a tree, without its children.
struct Branch {
  enum class Kind : std::uint8_t {
    Leaf,
    Tuple,
    List,
    Dict,
    NamedTuple,
    Dataclass,
    Key,
    LegacyKey,
    Repeat,  ///< A container that has come before.
  };

  Kind kind = Kind::Leaf;
  std::uint32_t count = 0;
  /// For a repeat, the position of the first branch for its container.
  std::uint32_t first = 0;
  /// The class, unless it is the built-in one.
  nb::object type;
  /// A tuple of a dict's keys, or of a dataclass's attributes.
  nb::object keys;
  /// A defaultdict's factory.
  nb::object factory;

  /// Describes `object`, and appends its children.
  static Branch open(nb::handle object, Objects& children);
  nb::object close(ObjectSpan children) const;

  bool is_mutable() const { return kind == Kind::List || keys.is_valid(); }
  nb::object key(std::size_t child) const;
  /// Where the child with this key is, or `count`.
  std::size_t find(nb::handle wanted) const;
  /// A null child removes it.
  void set_child(nb::handle container, nb::handle key, nb::handle child) const;
  bool operator==(const Branch& other) const;
};

/// The shape of a sequence of trees.
class Structure {
 public:
  struct Options {
    /// Gets the containers, parents first.
    Objects* containers = nullptr;
    /// The containers that it accepts count as leaves.
    const FunctionRef<bool(nb::handle)>* is_whole = nullptr;
    /// With this, a mutable container that comes twice is built once. `match` cannot be used then.
    FirstSeen* seen = nullptr;
  };

  /// Appends a tree, and its leaves.
  void add(nb::handle tree, Objects& leaves, const Options& options, int depth = 0);
  void add(nb::handle tree, Objects& leaves) { add(tree, leaves, {}); }
  /// Appends a tree that is one leaf, whatever that holds.
  void add_leaf() { branches_.push_back({}); }

  bool is_one_leaf() const {
    return branches_.size() == 1 && branches_[0].kind == Branch::Kind::Leaf;
  }

  /// New trees around these leaves.
  Objects build(ObjectSpan leaves) const;

  /// The leaves of `trees`, which must have this structure but for the order of keys. With
  /// `as_prefix`, a leaf of theirs may stand for all the leaves of a subtree. `names` name the
  /// trees, and `what` starts the error message.
  Objects match(ObjectSpan trees, std::span<const std::string> names, const std::string& what,
                bool as_prefix = false) const;

  /// The name of a leaf's tree, then the way to it, as in "carry['x'][0].y".
  std::string path(std::size_t leaf, std::span<const std::string> names) const;

  /// The objects that the branches refer to: classes, factories, and the keys of dicts.
  Objects referents() const;

  bool operator==(const Structure& other) const { return branches_ == other.branches_; }
  std::uint64_t hash() const;
  int traverse(visitproc visit, void* arg) const;

 private:
  struct Cursor;

  /// Each is followed by its children.
  SmallVector<Branch, 4> branches_;
  bool has_repeats_ = false;
};

}  // namespace frit::python
