#pragma once

#include <functional>
#include <span>
#include <vector>

#include "graph/node.h"
#include "graph/program.h"

namespace frit::graph {

/// Arguments, a mask of those that move, and the results' cotangents, to the cotangents of the
/// arguments, or null.
using BackwardRule = std::function<std::vector<NodePtr>(
    std::span<const NodePtr>, const std::vector<bool>&, std::span<const NodePtr>)>;

/// The derivative of a Call that has its own. The call's operands are the arguments, and then what
/// `function`, `forward` and `backward` capture, in that order. The rules change no result, so they
/// are no part of a digest.
struct CallRules {
  /// The call's body, without the inputs that only the rules use.
  ProgramPtr function;
  /// Arguments to the results, then residuals. With `takes_tangents`, arguments and their tangents
  /// to the results and theirs. Null if the rules could not be traced.
  ProgramPtr forward;
  /// Residuals, then the results' cotangents, to the arguments' cotangents. Or null.
  ProgramPtr backward;
  std::size_t argument_count = 0;
  std::size_t residual_count = 0;
  /// Whether the rules come from `custom_jvp`, and not `custom_vjp`.
  bool takes_tangents = false;
  /// In place of the programs: a rule for reverse mode that is traced only if it is needed.
  BackwardRule shortcut;
};

}  // namespace frit::graph
