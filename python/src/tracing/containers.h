#pragma once

#include <vector>

#include "tracing/tree.h"

/// Carrying what a traced function changes in its copies of containers over to the caller's own.
namespace frit::python {

/// Parents come first. One that comes twice is listed twice.
Objects containers_in(ObjectSpan trees);

/// An item or an attribute that a function sets or removes in a container among its arguments.
struct Assignment {
  std::size_t container;
  Branch::Kind kind;
  nb::object key;
  bool is_removal = false;
};

/// Makes the assignments. Each that is no removal takes the next of the `children`.
void assign(std::span<const Assignment> assignments, ObjectSpan containers, ObjectSpan children);

/// Containers as a function received them.
class ContainerSnapshots {
 public:
  struct Changes {
    std::vector<Assignment> assignments;
    /// The new child of each assignment that is no removal.
    Objects children;
  };

  explicit ContainerSnapshots(ObjectSpan containers);

  bool is_mutable(std::size_t container) const { return before_[container].branch.is_mutable(); }
  Changes changes() const;

 private:
  struct Snapshot {
    nb::object container;
    Branch branch;
    Objects children;

    explicit Snapshot(nb::object object);
  };

  void add_changes(std::size_t container, Changes& changes) const;

  std::vector<Snapshot> before_;
};

}  // namespace frit::python
