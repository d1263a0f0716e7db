#pragma once

#include "transforms/autodiff/expression.h"

/// The derivative rules of the Fourier routines, which are linear. Null stands for zeros.
namespace frit::transforms {

NodeList fourier_tangents(const Operation& call, NodeSpan operands, NodeSpan tangents);
NodeList transpose_fourier(const Operation& call, NodeSpan cotangents);

/// The reach of a result. Each element reaches its whole line. See zeros.h.
NodePtr fourier_reach(const Operation& call, NodeSpan reaches);

}  // namespace frit::transforms
