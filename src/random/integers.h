#pragma once

#include "frit/random.h"

namespace frit::random {

/// For recipes: uniform integers from 0 to `last` inclusive, which is uint32 or uint64.
Array uniform_up_to(const Key& key, const Shape& shape, const Array& last);

/// `bernoulli`, for a probability whose complement is known to more digits than 1 - p has. The two
/// are floats of one dtype.
Array bernoulli_between(const Key& key, const Array& p, const Array& complement,
                        const std::optional<Shape>& shape);

}  // namespace frit::random
