#pragma once

#include "infer/distributions/bijections.h"

/// The map onto the Cholesky factors of correlation matrices. Its argument holds the inverse
/// hyperbolic tangents of the partial correlations, row by row.
namespace frit::distributions {

Constrained onto_corr_cholesky(const Array& x);
Array from_corr_cholesky(const Array& factor);

}  // namespace frit::distributions
