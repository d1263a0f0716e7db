#pragma once

#include <map>
#include <vector>

#include "graph/program.h"

namespace frit::compiler {

/// Sorts the axes of all the values in a loop into classes that run over the same things, as the
/// batch axes of a `vmap` do. A class is mixed if an element at one position along it can depend on
/// another position. A maximum of flags or of faults is not counted: its parts can be joined later.
class AxisClasses {
 public:
  /// The loop's body, or a body inside it.
  using Scope = std::size_t;
  static constexpr Scope kBody = 0;

  explicit AxisClasses(const graph::Operation& loop);

  int class_of(Scope scope, graph::ValueId value, int axis) const;
  bool is_mixed(int axis_class) const { return is_mixed_[axis_class]; }
  Scope body_of(Scope scope, graph::ValueId loop) const { return scopes_[scope].bodies.at(loop); }

 private:
  struct Numbering {
    /// The number of each value's first axis.
    std::vector<int> first;
    std::map<graph::ValueId, Scope> bodies;
  };

  Scope add_body(const graph::Program& body);
  void relate(Scope scope, const graph::Program& program, graph::ValueId value);
  void relate_view(Scope scope, const graph::Program& program, graph::ValueId value);
  void relate_window(Scope scope, const graph::Program& program, graph::ValueId value);
  void relate_indexing(Scope scope, const graph::Program& program, graph::ValueId value);
  void relate_result(Scope scope, const graph::Program& program, graph::ValueId value);

  int first(Scope scope, graph::ValueId value) const { return scopes_[scope].first[value]; }
  int root(int axis) const;
  void unite(int left, int right, int count = 1);
  void mix(int axis, int count = 1);

  std::vector<Numbering> scopes_;
  /// A forest, in which a class is a tree and is named by its root.
  mutable std::vector<int> parents_;
  std::vector<bool> is_mixed_;
};

}  // namespace frit::compiler
