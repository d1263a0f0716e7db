#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "graph/node.h"
#include "tracing/guards.h"
#include "tracing/leaves.h"

namespace frit::python {

/// Which arguments of a jitted function are static.
struct StaticArguments {
  /// Negative ones count from the last positional argument.
  std::vector<std::int64_t> positions;
  /// A frozenset.
  nb::object names;
};

/// What a trace depends on in the arguments, but for the static objects and the numbers that turn
/// out to be static.
struct Signature {
  Structure arguments;
  /// The keywords and the static arguments, which are single leaves in `arguments`.
  Structure static_trees;
  /// The kind and the type of each leaf.
  SmallVector<std::uint64_t, 16> words;

  bool operator==(const Signature& other) const = default;
  int traverse(visitproc visit, void* arg) const;
};

/// The arguments of one call of a jitted function, flattened.
struct Call {
  /// A leaf that is traced.
  struct Input {
    std::uint32_t leaf;
    bool is_weak;
    /// See `is_small_integer`.
    bool is_small;
  };
  /// A leaf that is the same array as an earlier one.
  struct Repeat {
    std::uint32_t leaf;
    std::uint32_t first;
  };

  Call(const StaticArguments& marked, nb::handle positional, nb::handle by_keyword);

  /// Whether the input is a number that the function may get as it is, should Python need it.
  bool can_be_static(std::size_t input) const;
  /// The value of such an input. Reading it may need an enclosing trace to make it static.
  nb::object number(std::size_t input) const;
  std::string leaf_name(std::size_t leaf) const;
  /// The containers in the arguments that are not static, parents first.
  Objects containers(ObjectSpan of_trees) const;

  Signature signature;
  /// The leaves that are not traced, and the parts of the static arguments.
  Objects statics;
  std::uint64_t hash = 0;
  /// The positional arguments, then those with keywords.
  Objects trees;
  Objects keywords;
  SmallVector<bool, 8> is_static;
  Objects leaves;
  SmallVector<Input, 8> inputs;
  SmallVector<Repeat, 2> repeats;
  /// Whether another library's array is among the leaves.
  bool has_foreign = false;
  /// The value of each input.
  graph::Nodes nodes;
  /// What the guards of its trace have found.
  Found outside;

 private:
  void add_argument(nb::handle tree, bool is_marked);
  void add_leaf(std::size_t leaf);
  void add_static(const nb::object& object, std::size_t leaf);
  void add_word(std::uint64_t word);

  FirstSeen containers_seen_;
  FirstSeen arrays_seen_;
};

}  // namespace frit::python
