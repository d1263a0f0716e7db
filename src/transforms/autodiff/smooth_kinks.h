#pragma once

#include "transforms/autodiff/singularities.h"

namespace frit::transforms {

/// The derivative of f(|x|) is f'(|x|) sign(x). Both factors have the slope 0 at 0, so the chain
/// rule would lose the second derivative of a smooth f such as the cosine. Returns the program with
/// each elementwise function of both written, at that point, as the mean of its two branches, or
/// null if it has none. Its values are the same.
graph::ProgramPtr with_smooth_kinks(const Program& program, std::span<const Facts> facts);

}  // namespace frit::transforms
