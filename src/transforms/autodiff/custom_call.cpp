#include "transforms/autodiff/custom_call.h"

#include <algorithm>

#include "base/fail.h"
#include "transforms/autodiff/linear_rule.h"
#include "transforms/autodiff/reverse.h"
#include "transforms/control_flow/loop_parts.h"

namespace frit::transforms {
namespace {

using graph::CallRules;

// The operands of a custom call, or something for each, by whom they are for.
template <class T>
struct CallOperands {
  std::span<const T> arguments;
  std::span<const T> of_function;
  std::span<const T> of_forward;
  std::span<const T> of_backward;

  CallOperands(const Operation& call, std::span<const T> operands) {
    const CallRules& rules = call.call_rules();
    const auto take = [&](std::size_t count) {
      return std::exchange(operands, operands.subspan(count)).first(count);
    };
    arguments = take(rules.argument_count);
    of_function = take(rules.function->inputs.size() - arguments.size());
    const std::size_t parameter_count = (rules.takes_tangents ? 2 : 1) * arguments.size();
    if (rules.forward) of_forward = take(rules.forward->inputs.size() - parameter_count);
    of_backward = operands;
  }
};

NodeList call_with_rules(CallKind kind, CallRules rules, NodeSpan operands, NodeFunction function) {
  return graph::make_results(
      graph::call_operation(trace_on(types_of(operands), function).program, kind,
                            std::make_shared<const CallRules>(std::move(rules))),
      graph::Nodes(operands));
}

NodeList replay_on_first(const Program& program, NodeSpan nodes) {
  return graph::replay(program, nodes.first(program.inputs.size()));
}

// Stands for the tangents until they are transposed. Its operands are the arguments' tangents,
// then the residuals, then what the backward rule captures.
NodeList tangent_marker(const Operation& call, const CallRules& rules, NodeSpan tangents,
                        NodeSpan known) {
  const auto nothing = [&](NodeSpan) {
    NodeList zeros;
    for (const Type& type : call.result_types()) zeros.push_back(graph::zeros(type));
    return zeros;
  };
  return call_with_rules(CallKind::CustomTangent, rules, joined(joined({}, tangents), known),
                         nothing);
}

// The backward rule as a function of the cotangents alone. `known` are its other inputs.
NodeList apply_backward(const Operation& call, NodeSpan known, NodeSpan cotangents) {
  const CallRules& rules = call.call_rules();
  const std::size_t residual_count = rules.residual_count;
  NodeList arguments = joined({}, known.first(residual_count));
  for (std::size_t i = 0; i < cotangents.size(); ++i) {
    arguments.push_back(in_full(cotangents[i], call.result_types()[i]));
  }
  return graph::replay(*rules.backward, joined(arguments, known.subspan(residual_count)));
}

// Forward mode is the transpose of the backward rule.
NodeList computed_tangents(const Operation& call, NodeSpan tangents, NodeSpan known) {
  const std::vector<Type>& types = call.result_types();
  const graph::Closure backward =
      trace_on(types, [&](NodeSpan cotangents) { return apply_backward(call, known, cotangents); });
  NodeList origin;
  for (const Type& type : types) origin.push_back(graph::zeros(type));
  return Pullback(*backward.program, joined(origin, backward.captures), types.size(),
                  tangents.size())(tangents);
}

Duals apply_vjp_rules(const Operation& call, const CallOperands<NodePtr>& values, NodeSpan tangents,
                      Purpose purpose) {
  const std::size_t count = call.result_types().size();
  NodeList results = graph::replay(*call.call_rules().forward,
                                   joined(joined({}, values.arguments), values.of_forward));
  const NodeList known = joined(joined({}, NodeSpan(results).subspan(count)), values.of_backward);
  results.resize(count);
  return {results, purpose == Purpose::Transpose
                       ? tangent_marker(call, call.call_rules(), tangents, known)
                       : computed_tangents(call, tangents, known)};
}

// A linear rule equals its derivative at zero tangents, and that is in a form that can be
// transposed whichever operations the rule uses.
Duals apply_jvp_rule(const Operation& call, const CallOperands<NodePtr>& values, NodeSpan tangents,
                     Purpose purpose) {
  const Program& rule = *call.call_rules().forward;
  const std::size_t count = call.result_types().size();
  const auto arguments_with = [&](NodeSpan directions) {
    return joined(joined(joined({}, values.arguments), directions), values.of_forward);
  };
  if (purpose == Purpose::Compute) {
    const NodeList outputs = graph::replay(rule, arguments_with(tangents));
    return {joined({}, NodeSpan(outputs).first(count)), joined({}, NodeSpan(outputs).last(count))};
  }
  NodeList origin;
  NodeList directions(tangents.size());
  for (const NodePtr& tangent : tangents) {
    origin.push_back(graph::zeros(tangent->type));
    directions.push_back(is_float(tangent->dtype()) ? tangent : nullptr);
  }
  directions.resize(rule.inputs.size());
  const Duals outputs = push_forward(*as_linear(call.call_rules().forward, present(directions)),
                                     {arguments_with(origin), directions}, purpose);
  if (any(present(NodeSpan(outputs.tangents).first(count))))
    fail(ErrorKind::Type, "custom_jvp: the rule's first result must not depend on the tangents");
  return {joined({}, NodeSpan(outputs.values).first(count)),
          joined({}, NodeSpan(outputs.tangents).last(count))};
}

// The arguments are the residuals.
NodeList shortcut_tangents(const Operation& call, NodeSpan arguments, NodeSpan tangents) {
  CallRules rules = call.call_rules();
  std::vector<Type> types = types_of(arguments);
  types.insert(types.end(), call.result_types().begin(), call.result_types().end());
  const graph::Closure backward = trace_on(types, [&](NodeSpan inputs) {
    NodeList cotangents = rules.shortcut(inputs.first(arguments.size()), present(tangents),
                                         inputs.subspan(arguments.size()));
    for (std::size_t i = 0; i < cotangents.size(); ++i)
      cotangents[i] = in_full(cotangents[i], types[i]);
    return cotangents;
  });
  rules.backward = backward.program;
  rules.residual_count = arguments.size();
  NodeList full;
  for (std::size_t i = 0; i < tangents.size(); ++i) full.push_back(in_full(tangents[i], types[i]));
  return tangent_marker(call, rules, full, joined(joined({}, arguments), backward.captures));
}

bool holds_backward_rule(const Operation& operation) {
  if (operation.call_kind() == CallKind::CustomRules)
    return operation.call_rules().backward != nullptr;
  return is_transparent(operation) && operation.body().contains(Primitive::Call) &&
         std::ranges::any_of(operation.body().instructions, holds_backward_rule,
                             &graph::Instruction::operation);
}

// The function runs once, and its float results are repeated. The backward rule runs on each
// member's cotangents, and what it gives is summed.
BatchedList batch_shared_call(const Operation& call, const Batch& batch, BatchedSpan operands) {
  const CallRules& rules = call.call_rules();
  NodeList nodes;
  for (const Batched& operand : operands) nodes.push_back(operand.node);
  const CallOperands<NodePtr> parts(call, nodes);
  const std::size_t count = call.result_types().size();
  const auto as_result = [](const NodePtr& node) {
    return Batched{node, is_float(node->dtype()) ? 0 : kUnbatched};
  };
  const auto repeated = [&](const Program& program, NodeSpan captures) {
    return trace_on(types_of(parts.arguments), [&](NodeSpan inputs) {
      NodeList outputs = graph::replay(program, joined(joined({}, inputs), captures));
      for (NodePtr& output : std::span(outputs).first(count)) {
        if (is_float(output->dtype())) output = batch.along({output}, 0);
      }
      return outputs;
    });
  };
  CustomRules batched_rules{.forward = repeated(*rules.forward, parts.of_forward)};
  std::vector<Type> types = output_types(*batched_rules.forward.program);
  std::ranges::rotate(types, types.begin() + std::ssize(call.result_types()));
  batched_rules.backward = trace_on(types, [&](NodeSpan inputs) {
    BatchedList all = with_batched({}, inputs.first(inputs.size() - count), kUnbatched);
    for (const NodePtr& cotangent : inputs.last(count)) all.push_back(as_result(cotangent));
    NodeList sums = run_stacked(*rules.backward, batch.masked_by(nullptr),
                                with_batched(all, parts.of_backward, kUnbatched));
    for (NodePtr& each : sums) {
      if (!is_float(each->dtype())) {
        each = graph::zeros(Batched{each, 0}.member());
        continue;
      }
      if (batch.active)
        each =
            keep_where(batch.filling({batch.active, 0}, Batched{each, 0}.member().shape, 0), each);
      each = graph::reduce(Combine::Add, each, {0});
    }
    return sums;
  });
  BatchedList results;
  for (const NodePtr& result :
       custom_call(parts.arguments, repeated(*rules.function, parts.of_function), batched_rules)) {
    results.push_back(as_result(result));
  }
  return results;
}

}  // namespace

graph::Closure trace_on(std::span<const Type> types, NodeFunction function) {
  graph::Trace trace;
  NodeList parameters;
  for (const Type& type : types) parameters.push_back(trace.parameter(type));
  return trace.close(function(parameters));
}

std::vector<Type> types_of(NodeSpan nodes) {
  std::vector<Type> types;
  types.reserve(nodes.size());
  for (const NodePtr& node : nodes) types.push_back(node->type);
  return types;
}

std::vector<Type> output_types(const Program& program) {
  std::vector<Type> types;
  types.reserve(program.outputs.size());
  for (const ValueId output : program.outputs) types.push_back(program.type(output));
  return types;
}

NodeList custom_call(NodeSpan arguments, const graph::Closure& function,
                     const CustomRules& traced) {
  CallRules rules;
  rules.function = function.program;
  rules.forward = traced.forward.program;
  rules.backward = traced.backward.program;
  rules.argument_count = arguments.size();
  rules.takes_tangents = traced.takes_tangents;
  if (rules.backward)
    rules.residual_count = rules.forward->outputs.size() - rules.function->outputs.size();
  const NodeList parts = joined(joined(joined({}, arguments), function.captures),
                                joined(traced.forward.captures, traced.backward.captures));
  return call_with_rules(CallKind::CustomRules, std::move(rules), parts, [&](NodeSpan inputs) {
    return replay_on_first(*function.program, inputs);
  });
}

NodeList call_with_shortcut(NodeSpan arguments, const graph::Closure& function, BackwardRule rule) {
  CallRules rules;
  rules.function = function.program;
  rules.argument_count = arguments.size();
  rules.shortcut = std::move(rule);
  return call_with_rules(CallKind::CustomRules, std::move(rules),
                         joined(joined({}, arguments), function.captures),
                         [&](NodeSpan inputs) { return graph::replay(*function.program, inputs); });
}

Operation without_shortcut(const Operation& operation) {
  const bool has_shortcut =
      operation.call_kind() == CallKind::CustomRules && operation.call_rules().shortcut;
  return has_shortcut ? graph::call_operation(operation.shared_body()) : operation;
}

Duals push_through_custom_call(const Operation& call, const Duals& operands, Purpose purpose) {
  const CallOperands<NodePtr> values(call, operands.values);
  const CallOperands<NodePtr> tangents(call, operands.tangents);
  const std::size_t count = call.result_types().size();
  const CallRules& rules = call.call_rules();
  if (rules.shortcut) {
    return {graph::make_results(call, graph::Nodes(operands.values)),
            shortcut_tangents(call, values.arguments, tangents.arguments)};
  }
  const std::string_view caller = rules.takes_tangents ? "custom_jvp" : "custom_vjp";
  if (any(present(tangents.of_function))) {
    fail(ErrorKind::Tracer, caller,
         ": the function closes over a value that is being differentiated, and its rule "
         "gives no derivative for that. Pass the value as an argument, or through stop_gradient");
  }
  if (!any(present(tangents.arguments))) {
    return {graph::make_results(call, graph::Nodes(operands.values)), NodeList(count)};
  }
  if (!rules.forward) {
    fail(ErrorKind::Tracer, caller,
         ": the rule was traced for a derivative of lower order, inside a jitted "
         "function. Call clear_cache() on that function, or apply jit outside the derivatives");
  }
  NodeList full;
  for (std::size_t i = 0; i < values.arguments.size(); ++i) {
    full.push_back(in_full(tangents.arguments[i], values.arguments[i]->type));
  }
  Duals results =
      (rules.takes_tangents ? apply_jvp_rule : apply_vjp_rules)(call, values, full, purpose);
  for (NodePtr& tangent : results.tangents) {
    if (tangent && !is_float(tangent->dtype())) tangent = nullptr;
  }
  return results;
}

NodeList transpose_custom_tangent(const Operation& call, NodeSpan operands, NodeSpan cotangents) {
  const NodeSpan known = operands.subspan(call.call_rules().argument_count);
  NodeList results = apply_backward(call, known, cotangents);
  results.resize(operands.size());
  return results;
}

bool needs_own_rules(const Operation& operation, const Batch& batch, BatchedSpan operands) {
  const auto is_traced = [](const Batched& operand) { return operand.node->trace != 0; };
  return batch.has_own_rules && batch.size > 0 && std::ranges::any_of(operands, is_traced) &&
         holds_backward_rule(operation);
}

// Every argument is stacked, so that transposing that sums the cotangents of a shared one.
BatchedList batch_custom_call(const Operation& call, const Batch& batch, BatchedSpan operands) {
  const CallRules& rules = call.call_rules();
  if (std::ranges::none_of(operands, &Batched::varies) && needs_own_rules(call, batch, operands))
    return batch_shared_call(call, batch, operands);
  const CallOperands<Batched> parts(call, operands);
  const auto batched = [&](const Program& program, std::span<const Type> types,
                           BatchedSpan captures) {
    return trace_on(types, [&](NodeSpan inputs) {
      BatchedList all = with_batched({}, inputs, 0);
      all.insert(all.end(), captures.begin(), captures.end());
      return run_stacked(program, batch, all);
    });
  };
  NodeList arguments;
  for (const Batched& argument : parts.arguments) arguments.push_back(batch.along(argument, 0));
  const std::vector<Type> types = types_of(arguments);
  CustomRules batched_rules{.takes_tangents = rules.takes_tangents};
  if (rules.forward && rules.takes_tangents) {
    batched_rules.forward =
        batched(*rules.forward, types_of(joined(arguments, arguments)), parts.of_forward);
  } else if (rules.forward) {
    batched_rules.forward = batched(*rules.forward, types, parts.of_forward);
    std::vector<Type> inputs = output_types(*batched_rules.forward.program);
    std::ranges::rotate(inputs, inputs.begin() + std::ssize(call.result_types()));
    batched_rules.backward = batched(*rules.backward, inputs, parts.of_backward);
  }
  return with_batched(
      {}, custom_call(arguments, batched(*rules.function, types, parts.of_function), batched_rules),
      0);
}

}  // namespace frit::transforms
