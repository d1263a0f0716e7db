#pragma once

#include "graph/program.h"

namespace frit::infer {

/// Rewrites log(exp(x)) as x, and 1 / exp(x) as exp(-x). Positive parameters are exponentials and
/// densities take their logarithms, so this saves most of a density's logarithms and divisions. The
/// results are more accurate, and so not the same bits: the compiler may not do it.
graph::ProgramPtr cancel_exponentials(const graph::ProgramPtr& program);

}  // namespace frit::infer
