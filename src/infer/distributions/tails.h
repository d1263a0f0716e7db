#pragma once

#include "frit/array.h"
#include "ops/special/incomplete.h"

/// The probabilities on both sides of a point, as logarithms, so that neither underflows.
namespace frit::distributions {

using special::beta_tails;
using special::from_one_tail;
using special::gamma_tails;
using special::Tails;

// These three are for standard distributions that are symmetric about 0.
Tails normal_tails(const Array& z);
Tails cauchy_tails(const Array& z);
Tails student_tails(const Array& df, const Array& z);

}  // namespace frit::distributions
