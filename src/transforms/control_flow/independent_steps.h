#pragma once

#include <optional>
#include <string_view>

#include "transforms/arrays.h"

namespace frit::transforms {

/// The results of a counted loop as work on whole arrays, with its steps as the members of a batch.
/// There are none unless the steps are independent, and their temporaries all together are not much
/// larger than the loop's own arrays.
std::optional<NodeList> run_steps_at_once(const NodePtr& lower, const NodePtr& upper,
                                          NodeSpan carries, const graph::Closure& body);

/// Why this thread's last such call gave no results.
std::string_view last_obstacle();

}  // namespace frit::transforms
