#include "transforms/control_flow/guarded.h"

#include "graph/trace.h"
#include "runtime/lazy/evaluate.h"
#include "transforms/dataflow.h"

namespace frit::transforms {
NodePtr overwritten(const Operation& store, const graph::Nodes& operands) {
  if (store.primitive == Primitive::Scatter)
    return graph::gather(operands[0], {operands.begin() + 2, operands.end()});
  return graph::slice(operands[0], store.window().starts(), store.window().steps(),
                      operands[1]->shape());
}

NodeList replay_guarded(const graph::Program& program, NodeSpan arguments, const NodePtr& flag,
                        const Mask& is_store) {
  NodeList nodes = bind_inputs(program, arguments);
  graph::translate<graph::Nodes>(program, nodes, [&](ValueId value, graph::Nodes operands) {
    if (program[value].primitive() == Primitive::Check)
      operands[1] = select(flag, operands[1], graph::empty_token());
    if (!is_store.empty() && is_store[value])
      operands[1] = select(flag, operands[1], overwritten(program[value].operation, operands));
    return graph::record(program[value], std::move(operands));
  });
  return look_up(nodes, program.outputs);
}

void raise_unless_traced(const NodePtr& token) {
  if (graph::Trace::current() == nullptr) runtime::read(token);
}

}  // namespace frit::transforms
