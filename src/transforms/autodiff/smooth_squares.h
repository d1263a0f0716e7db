#pragma once

#include "transforms/autodiff/singularities.h"

namespace frit::transforms {

/// `abs`, `sqrt` and `hypot` have no derivative at 0, but their squares do, and the chain rule
/// cannot find it. Returns the program with such products and powers written, at that point, in
/// terms of what is under the root, or null if it has none. Its values are the same.
graph::ProgramPtr with_smooth_squares(const Program& program, std::span<const Facts> facts);

}  // namespace frit::transforms
