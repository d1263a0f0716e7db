#pragma once

#include <map>

#include "loops/nest.h"
#include "passes/target.h"

namespace frit::loops {

struct Vectorization {
  /// The value of `Statement::lanes`, where it is not 1.
  std::map<Id, int> lanes;
  /// For one run of the nest.
  double instructions = 0;
};

/// The choice of lanes with which the nest issues the fewest instructions.
Vectorization cheapest_vectorization(const Nest& nest, const compiler::Target& target);

}  // namespace frit::loops
