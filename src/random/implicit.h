#pragma once

#include <functional>

#include "frit/flat.h"

namespace frit::random {

/// An elementwise function of a draw and of its distribution's parameters.
using Level = std::function<Array(const Array& x, flat::ArraySpan parameters)>;

/// The draws `x`, which move with the parameters so as to keep `level` as it is. If that is a
/// monotonic function of P(X <= x), the derivatives of every order are those of the quantile,
/// however `x` was found. `level` must use no traced float but its arguments.
Array with_implicit_derivative(const Array& x, const flat::Arrays& parameters, const Level& level);

}  // namespace frit::random
