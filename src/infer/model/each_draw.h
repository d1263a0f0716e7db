#pragma once

#include "base/function_ref.h"
#include "frit/flat.h"
#include "frit/infer.h"

namespace frit::infer {

/// Raises unless there are draws, and they all start with the same two axes.
void require_draws(std::string_view caller, const Named& draws);

/// Maps `function` over the first two axes of `arrays`. It is one loop, so the temporaries are
/// those of one draw.
Named each_draw(const flat::Arrays& arrays, FunctionRef<Named(flat::ArraySpan)> function);

}  // namespace frit::infer
