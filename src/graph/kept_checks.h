#pragma once

#include <span>
#include <vector>

#include "graph/node.h"

/// A program holds only what its outputs depend on, so a check whose value nothing uses has to be
/// tied to them. A token does that: an Int64 scalar that is kNoFault, and that depends on checks.
namespace frit::graph {

/// The checks that were made in one trace.
class CheckLog {
 public:
  /// Takes a new Check, or the first result of a new operation with several.
  void add(const NodePtr& node);
  /// Forgets those that a walk has reached, because a read is about to report them. Call under
  /// Lock::Graph.
  [[nodiscard]] Nodes take_visited(std::uint64_t visit);

  /// A token for the checks that `outputs` do not depend on, or null if there are none. Nodes that
  /// are older than `first_serial` are not looked into.
  NodePtr token_for_unused(std::span<const NodePtr> outputs, std::uint64_t first_serial) const;

 private:
  struct Entry {
    NodePtr node;
    /// A Check's faults, which other Checks may share, or the Loop, If or Call.
    NodePtr cause;
  };

  std::vector<Entry> entries_;
};

/// A token for no checks.
NodePtr empty_token();

/// `x`, carrying the errors of the token.
NodePtr tied(NodePtr x, NodePtr token);

/// While it lives, this thread's new checks matter only if their values are used.
class UnkeptChecks {
 public:
  UnkeptChecks();
  ~UnkeptChecks();
  UnkeptChecks(const UnkeptChecks&) = delete;
  UnkeptChecks& operator=(const UnkeptChecks&) = delete;

 private:
  bool before_;
};

}  // namespace frit::graph
