#pragma once

#include "graph/node.h"

/// A result that is still pending keeps the arrays behind it alive, where NumPy would hold the
/// result alone. Once the difference passes a budget, the results that cause it are computed.
namespace frit::runtime {

/// The memory that pending results may keep alive, beyond their own size.
inline constexpr std::int64_t kRetainedBytesBudget = std::int64_t{64} << 20;

/// Notes a pending result. If memory has grown, it first enforces the budget on the earlier ones.
void watch_unread(const graph::NodePtr& node);

/// Whether memory has grown enough to call `finish_unread` again. Call under Lock::Graph.
bool has_memory_grown();

/// Computes the noted results that are over the budget, or would be once the pending nodes in
/// `about_to_be_stored` are. Call it with no lock held.
void finish_unread(graph::Nodes about_to_be_stored);

}  // namespace frit::runtime
