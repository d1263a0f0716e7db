#pragma once

#include <functional>
#include <span>

#include "base/strided_view.h"
#include "graph/node.h"
#include "graph/program.h"

/// The functions that Routine::Callback calls. A program gets one by its number, as an argument, so
/// no cache of programs keeps it alive.
namespace frit::graph {

/// Takes one member's operands, and fills its results in row-major order. It may throw.
using Callback = std::function<void(std::span<const StridedView>, std::span<std::byte* const>)>;

/// A stored Int64 scalar with the number. The function lives for as long as those bytes do.
NodePtr register_callback(Callback callback);

/// Null if there is none with that number.
std::shared_ptr<const Callback> find_callback(std::int64_t number);

/// Whether running it runs the user's code, which no pass may move and no run may repeat.
bool calls_back(const Operation& operation);
bool calls_back(const Program& program);

}  // namespace frit::graph
