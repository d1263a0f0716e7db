#pragma once

#include <initializer_list>

#include "base/function_ref.h"
#include "infer/distributions/family.h"

/// At large counts and concentrations, the terms of a plain log density cancel. A saddle-point form
/// does not, but costs several times as much.
namespace frit::distributions {

/// The `plain` terms, but `at_saddle()` where all of `sizes` are large.
Terms unless_large(std::initializer_list<Array> sizes, Terms plain, FunctionRef<Array()> at_saddle);

/// `total()`, a sum of log densities, for a sampler. That needs fewer digits, so `unless_large`
/// gives the plain terms alone for as long as no size is huge. Data are looked at now.
Array as_cheaply_as_is_safe(FunctionRef<Array()> total);

}  // namespace frit::distributions
