#pragma once

#include "transforms/autodiff/expression.h"

/// Where the indices of a Gather or a Scatter lead, as their transposes need to know.
namespace frit::transforms {

/// The places that a Gather reads.
graph::Nodes clamped(graph::Nodes indices, const Shape& shape);

/// Which updates of a Scatter reach its result: those in range that no later one replaces.
NodePtr takes_effect(Combine combine, const graph::Nodes& indices, const Shape& shape);

}  // namespace frit::transforms
