#include "graph/liveness.h"

namespace frit::graph {

ValueIds marked_outputs(const Program& program, const std::vector<bool>& mask) {
  ValueIds outputs;
  for (std::size_t i = 0; i < mask.size(); ++i) {
    if (mask[i]) outputs.push_back(program.outputs[i]);
  }
  return outputs;
}

std::vector<bool> computed_results(const Operation& operation, std::vector<bool> used) {
  if (operation.primitive != Primitive::Loop) return used;
  const Program& body = operation.body();
  if (operation.stops_early()) used[0] = true;
  for (std::vector<bool> before; before != used;) {
    before = used;
    const std::vector<bool> live = live_values(body, marked_outputs(body, used));
    for (std::size_t i = 0; i < used.size(); ++i)
      used[i] = used[i] || live[body.inputs[kFirstCarryInput + i]];
  }
  return used;
}

}  // namespace frit::graph
