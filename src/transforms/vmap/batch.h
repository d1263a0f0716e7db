#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "graph/program.h"
#include "transforms/autodiff/expression.h"

namespace frit::transforms {

inline constexpr int kUnbatched = -1;

/// A member's array of at most this size can live in registers, with the members in the lanes.
inline constexpr std::int64_t kRegisterElements = 16;

/// A value for each member of a batch, stacked along `axis`, or one that they all share.
struct Batched {
  NodePtr node;
  int axis = kUnbatched;

  bool varies() const { return axis != kUnbatched; }
  /// One member's type.
  Type member() const;
};
using BatchedList = std::vector<Batched>;
using BatchedSpan = std::span<const Batched>;

struct Batch {
  std::int64_t size = 0;
  /// Null, or a Bool for each member, of which at least one is true. The others' results will be
  /// thrown away, so they must raise nothing and keep no loop running.
  NodePtr active;
  /// False where the members are the unit vectors of a Jacobian, and share one computation of the
  /// function. Otherwise each has a call of its own of a `custom_vjp` rule.
  bool has_own_rules = true;

  /// The same batch, with other members active.
  Batch masked_by(NodePtr mask) const { return {size, std::move(mask), has_own_rules}; }
  /// `shape` with the batch inserted as `axis`.
  Shape shape_with(Shape shape, int axis) const;
  /// The members, stacked along `axis`.
  NodePtr along(const Batched& value, int axis) const;
  /// The same, or the shared value itself for kUnbatched.
  NodePtr in_layout(const Batched& value, int axis) const {
    return axis == kUnbatched ? value.node : along(value, axis);
  }
  /// `along`, for a scalar that is repeated to fill `member_shape`.
  NodePtr filling(const Batched& value, const Shape& member_shape, int axis) const;
};

/// Records the program once for the whole batch. Each member gets the bits that it would alone.
/// The updates, loops and branches that `guarded` marks change no array in place for the members
/// that are not active.
BatchedList run_batched(const graph::Program& program, const Batch& batch, BatchedSpan arguments,
                        const std::vector<bool>& guarded = {});

/// The results of one of its instructions.
BatchedList batch_value(const graph::Program& program, graph::ValueId value, const Batch& batch,
                        BatchedList operands, bool is_guarded = false);

/// As `run_batched`, with every output stacked along its first axis.
NodeList run_stacked(const graph::Program& program, const Batch& batch, BatchedSpan arguments);

/// Output number `position` of a program whose first `mapped` inputs vary, as one value if it is
/// stacked only for the sake of a `custom_vjp` rule.
Batched shared_if_equal(const Batched& output, const graph::Program& program, std::size_t position,
                        std::size_t mapped);

/// Appends nodes that all have their batch on one axis.
BatchedList with_batched(BatchedList list, NodeSpan nodes, int axis);

}  // namespace frit::transforms
