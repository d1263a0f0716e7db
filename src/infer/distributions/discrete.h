#pragma once

#include <optional>

#include "infer/distributions/family.h"

namespace frit::distributions {

/// The element of the last axis of `each` that `x` names.
Array at_category(const Array& each, const Point& x);

/// How many categories there are, if the law is a plain Categorical.
std::optional<std::int64_t> category_count(const Law& law);

/// The log of the mean of `factors` times exp(log_values) along the last axis, under a Categorical.
Array log_mean_over_categories(const Law& law, const Array& log_values,
                               const std::optional<Array>& factors);

}  // namespace frit::distributions
