#pragma once

#include <map>

#include "transforms/dataflow.h"
#include "transforms/vmap/batch.h"

/// How a batched Loop or If leaves alone the members that are not active.
namespace frit::transforms {

/// And, where null stands for true.
NodePtr both(const NodePtr& first, const NodePtr& second);

/// The value with a batch axis, which it keeps if it has one.
Batched stacked(const Batch& batch, const Batched& value);

/// `updated` for the members that the Bool vector marks, and `old`, which varies, for the others.
Batched select_members(const Batch& batch, const NodePtr& active, const Batched& updated,
                       const Batched& old);

/// The mask of an inner batch, or a flag, with this batch as its first axis. It is false for the
/// members that are not active.
NodePtr batched_mask(const Batch& batch, const Batched& mask);

/// The members for which any element of such a mask is true.
NodePtr members_in(const NodePtr& mask);

/// The large carries that a body only updates by index, itself or in its own bodies. Dropping the
/// writes of inactive members keeps those in place, where a select would pass over the whole carry.
struct UpdatedCarries {
  Mask carries;
  /// The values of the body that do so.
  Mask updates;

  explicit UpdatedCarries(const Program& body);

 private:
  /// The array that `value` is an update of, or kNoValue. Adds what updates it to `chain`.
  ValueId step_back(const Program& body, ValueId value, std::vector<ValueId>& chain);

  std::map<ValueId, Mask> of_bodies_;
};

}  // namespace frit::transforms
