#pragma once

#include "graph/program.h"

namespace frit::compiler {

/// Whether BLAS costs less than multiplying and summing, for a Contraction with these shapes.
/// Nothing else may decide, since the choice changes the last bits.
bool is_library_product(const Shape& x, const Shape& y, const Shape& result);

/// Turns each such Contraction into a MatrixProduct. It runs before an engine is chosen, so that
/// all of them agree. Returns `program` itself if there is none.
graph::ProgramPtr choose_library_products(const graph::ProgramPtr& program);

}  // namespace frit::compiler
