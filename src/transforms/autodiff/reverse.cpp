#include "transforms/autodiff/reverse.h"

#include "transforms/autodiff/forward.h"
#include "transforms/control_flow/loop_parts.h"

namespace frit::transforms {

Pullback::Pullback(const Program& program, NodeSpan arguments, std::size_t varied,
                   std::size_t differentiated) {
  for (const NodePtr& argument : arguments.first(varied)) varied_types_.push_back(argument->type);
  graph::Closure linearized;
  {
    graph::Trace trace;
    NodeList tangents = parameters_like(trace, arguments.first(varied));
    for (NodePtr& tangent : tangents) {
      if (!is_float(tangent->dtype())) tangent = nullptr;
    }
    tangents.resize(arguments.size());
    const Duals outputs =
        push_forward(program, {joined({}, arguments), tangents}, Purpose::Transpose);
    is_active_ = present(NodeSpan(outputs.tangents).first(differentiated));
    linearized =
        close_pruned(trace, joined(outputs.values, gather_marked(outputs.tangents, is_active_)));
  }
  outputs_ =
      transposition_.emplace(linearized.program, joined(NodeList(varied), linearized.captures))
          .outputs();
  outputs_.resize(program.outputs.size());
}

NodeList Pullback::operator()(NodeSpan cotangents) const {
  NodeList results =
      (*transposition_)(joined(NodeList(outputs_.size()), gather_marked(cotangents, is_active_)));
  results.resize(varied_types_.size());
  for (std::size_t i = 0; i < results.size(); ++i)
    results[i] = in_full(results[i], varied_types_[i]);
  return results;
}

}  // namespace frit::transforms
