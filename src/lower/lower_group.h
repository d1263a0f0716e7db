#pragma once

#include <vector>

#include "lower/element_lowering.h"
#include "passes/target.h"

namespace frit::compiler {

/// A group's code. Its buffers are numbered as the program's values are, then as `scratch`.
struct LoweredGroup {
  /// They run in order, as one launch.
  std::vector<loops::Nest> nests;
  /// Arrays that pass from one of the nests to another.
  std::vector<Type> scratch;
};

/// Lowers a Map or an Update group. An Update stores only what changes. Throws CannotInline if the
/// fusion has to change.
LoweredGroup lower_group(const LoweringContext& context, int group, const Target& target);

/// Copies buffer 0 to buffer 1.
loops::Nest copy_nest(const Type& type);

}  // namespace frit::compiler
