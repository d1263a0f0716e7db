#pragma once

#include "loops/plan.h"
#include "passes/target.h"

namespace frit::gpu {

/// On a GPU, joins a kernel that reduces rows with the next kernels that use each row's result for
/// that row alone, as in a softmax. A run of the new kernel takes one row through all of them, with
/// a Reduce for each pass over it. A Reduce without yields only stores. A short row is written out
/// instead.
void fuse_rows(compiler::Plan& plan, const compiler::Target& target);

}  // namespace frit::gpu
