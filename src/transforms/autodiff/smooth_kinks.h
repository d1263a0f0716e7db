#pragma once

#include "transforms/autodiff/singularities.h"

namespace frit::transforms {

/// The derivative of f(|x|) is f'(|x|) sign(x). Both factors have the slope 0 at 0, so the chain
/// rule would lose the second derivative of a smooth f such as the cosine. Returns the program with
/// each function of both written, at that point, as the mean of its branches, or null if it has
/// none. Its values are the same. `hypot` has such a kink too, with a branch along each half axis.
graph::ProgramPtr with_smooth_kinks(const Program& program, std::span<const Facts> facts);

}  // namespace frit::transforms
