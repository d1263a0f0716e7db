#include "transforms/control_flow/guarded.h"

#include "graph/trace.h"
#include "runtime/lazy/evaluate.h"
#include "transforms/dataflow.h"

namespace frit::transforms {

NodeList replay_guarded(const graph::Program& program, NodeSpan arguments, const NodePtr& flag) {
  NodeList nodes = bind_inputs(program, arguments);
  graph::translate<graph::Nodes>(program, nodes, [&](ValueId value, graph::Nodes operands) {
    if (program[value].primitive() == Primitive::Check)
      operands[1] = select(flag, operands[1], graph::empty_token());
    return graph::record(program[value], std::move(operands));
  });
  return look_up(nodes, program.outputs);
}

void raise_unless_traced(const NodePtr& token) {
  if (graph::Trace::current() == nullptr) runtime::read(token);
}

}  // namespace frit::transforms
