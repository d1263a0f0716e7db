#include "schedule/vectorize.h"

#include "loops/cost/vectors.h"

namespace frit::schedule {

void vectorize(compiler::Plan& plan, const compiler::Target& target) {
  if (target.vector_bytes == 0) return;
  for (compiler::Kernel& kernel : plan.kernels) {
    for (const auto& [id, lanes] : cheapest_vectorization(kernel.nest, target).lanes)
      kernel.nest.statements[id].lanes = lanes;
  }
}

}  // namespace frit::schedule
