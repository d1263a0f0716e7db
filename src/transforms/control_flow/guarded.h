#pragma once

#include "graph/program.h"
#include "transforms/autodiff/expression.h"

/// The checks of control flow.
namespace frit::transforms {

/// The elements that a Scatter or an UpdateSlice is about to write over.
NodePtr overwritten(const Operation& store, const graph::Nodes& operands);

/// Records a program that has no loops, with checks that fail only if the Bool scalar is true.
/// Unless it is, the updates that `is_store` marks write the elements that were there.
NodeList replay_guarded(const graph::Program& program, NodeSpan arguments, const NodePtr& flag,
                        const std::vector<bool>& is_store = {});

/// For control flow without results, whose errors no read would raise: raises those of a token now.
/// An open trace keeps them instead.
void raise_unless_traced(const NodePtr& token);

}  // namespace frit::transforms
