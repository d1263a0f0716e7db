#include "transforms/control_flow/guarded.h"

#include "graph/trace.h"
#include "runtime/lazy/evaluate.h"
#include "transforms/dataflow.h"

namespace frit::transforms {

NodeList replay_guarded(const graph::Program& program, NodeSpan arguments, const NodePtr& flag) {
  NodeList nodes = bind_inputs(program, arguments);
  for (ValueId value = 0; value < program.size(); ++value) {
    const auto& [operation, type, operand_values] = program[value];
    if (operation.primitive == Primitive::Input) continue;
    graph::Nodes operands(look_up(nodes, operand_values));
    if (operation.primitive == Primitive::Check)
      operands[1] = select(flag, operands[1], graph::empty_token());
    nodes[value] = graph::make_node(operation, type, std::move(operands));
  }
  return look_up(nodes, program.outputs);
}

void raise_unless_traced(const NodePtr& token) {
  if (graph::Trace::current() == nullptr) runtime::read(token);
}

}  // namespace frit::transforms
