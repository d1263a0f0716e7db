#pragma once

#include <initializer_list>

#include "base/function_ref.h"
#include "infer/distributions/family.h"

/// At large counts and concentrations, the terms of a plain log density cancel. A saddle-point form
/// does not, but costs several times as much.
namespace frit::distributions {

/// The `plain` terms, but `at_saddle()` where all of `sizes` are large.
Terms unless_large(std::initializer_list<Array> sizes, Terms plain, FunctionRef<Array()> at_saddle);

/// A sampler needs fewer digits. While this lives, `unless_large` costs little more than the plain
/// terms for as long as no size is huge, and it looks at the sizes that are data.
class SamplersPrecision {
 public:
  SamplersPrecision();
  ~SamplersPrecision();
  SamplersPrecision(const SamplersPrecision&) = delete;
  SamplersPrecision& operator=(const SamplersPrecision&) = delete;

  static bool applies();

 private:
  bool before_;
};

}  // namespace frit::distributions
