#pragma once

#include <cstdint>

#include "graph/operation.h"

/// What is known about a loop beyond its body, as bits of its `dims[0]`. None changes its results.
namespace frit::graph {

/// Its second carry says which members of a batch are active, and its first whether any is. A step
/// leaves the other members as they are.
inline constexpr std::int64_t kMasked = 1;
/// Its derivative uses checkpoints, and so does that of a loop right around it.
inline constexpr std::int64_t kCheckpointed = 2;
/// See transforms/autodiff/custom_call.h.
inline constexpr std::int64_t kCustomCall = 4;
inline constexpr std::int64_t kCustomTangent = 8;
/// Its bounds are constants, and step i only replaces row i of each carry, which it does not read.
/// So the steps may run at once.
inline constexpr std::int64_t kIndependentSteps = 16;

inline std::int64_t loop_traits(const Operation& operation) {
  return operation.primitive == Primitive::Loop && !operation.dims.empty() ? operation.dims[0] : 0;
}

inline bool has_trait(const Operation& operation, std::int64_t traits) {
  return (loop_traits(operation) & traits) != 0;
}

/// `loop` with a rewritten body, and the traits that matter to the compiler.
inline Operation with_body(const Operation& loop, std::shared_ptr<const Program> body) {
  Operation operation = loop_operation(std::move(body), loop.stops_early());
  if (const std::int64_t traits = loop_traits(loop) & (kMasked | kIndependentSteps))
    operation.dims = {traits};
  return operation;
}

}  // namespace frit::graph
