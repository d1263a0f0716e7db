#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "recipe.h"
#include "tracing/jit_call.h"

namespace frit::python {

/// How the trees that a traced function gave are made again at each call. An object that it got, or
/// a view of one, comes back as the caller's own, and what it gave twice is one object.
class JitOutputs {
 public:
  /// Where an object comes from.
  struct Source {
    enum class From : std::uint8_t {
      Result,
      WeakResult,
      MutableResult,
      Leaf,
      Container,
      Static,
      Outside,
      View,
      Constant,
    };
    From from;
    /// A position among such objects. For a view, that of its root among the sources.
    std::size_t index = 0;
    /// For a result that the caller would expect to write through, which it cannot.
    bool is_frozen = false;
    /// For a result that is not row-major.
    Dims strides;
    nb::object constant;
    Recipe recipe;
  };
  /// The objects that the function got, by their addresses.
  using Known = std::unordered_map<PyObject*, Source>;

  JitOutputs() = default;
  /// Appends the arrays that the program must compute to `results`.
  JitOutputs(ObjectSpan trees, const Known& known, Arrays& results);

  bool uses_containers() const { return uses_containers_; }
  bool is_one_object() const { return sources_.size() == 1 && trees_.is_one_leaf(); }
  nb::object build_one(const Call& call, const graph::Nodes& results) const;
  Objects build(const Call& call, const graph::Nodes& results, ObjectSpan containers) const;
  int traverse(visitproc visit, void* arg) const;

 private:
  class Planner;

  Structure trees_;
  std::vector<Source> sources_;
  /// The source of each leaf.
  std::vector<std::size_t> leaves_;
  /// How many of the leaves are the first tree's.
  std::size_t returned_count_ = 0;
  bool uses_containers_ = false;
};

}  // namespace frit::python
