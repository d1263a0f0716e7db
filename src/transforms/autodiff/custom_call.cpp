#include "transforms/autodiff/custom_call.h"

#include <algorithm>

#include "base/fail.h"
#include "transforms/autodiff/linear_rule.h"
#include "transforms/autodiff/reverse.h"
#include "transforms/control_flow/loop_parts.h"

namespace frit::transforms {
namespace {

using graph::ProgramPtr;

struct CustomDetails : graph::Details {
  ProgramPtr function;
  ProgramPtr forward;
  ProgramPtr backward;
  std::size_t argument_count = 0;
  std::size_t residual_count = 0;
  bool takes_tangents = false;
  BackwardRule shortcut;
};

const CustomDetails& details_of(const Operation& call) {
  return static_cast<const CustomDetails&>(*call.details);
}

// The invariants of a custom call, or something for each, by whom they are for.
template <class T>
struct Invariants {
  std::span<const T> arguments;
  std::span<const T> of_function;
  std::span<const T> of_forward;
  std::span<const T> of_backward;

  Invariants(const Operation& call, std::span<const T> operands) {
    const CustomDetails& details = details_of(call);
    operands = operands.subspan(graph::kFirstCarryOperand + call.result_types().size());
    const auto take = [&](std::size_t count) {
      return std::exchange(operands, operands.subspan(count)).first(count);
    };
    arguments = take(details.argument_count);
    of_function = take(details.function->inputs.size() - arguments.size());
    const std::size_t parameter_count = (details.takes_tangents ? 2 : 1) * arguments.size();
    if (details.forward) of_forward = take(details.forward->inputs.size() - parameter_count);
    of_backward = operands;
  }
};

// A loop of one step, whose body gives the results of `function` on its invariants.
NodeList one_step(std::int64_t traits, CustomDetails details, const std::vector<Type>& results,
                  NodeSpan invariants, NodeFunction function) {
  NodeList carries;
  for (const Type& type : results) carries.push_back(graph::zeros(type));
  const NodeList operands =
      joined(joined({index_constant(0), index_constant(1)}, carries), invariants);
  const auto body = [&](NodeSpan inputs) { return function(inputs.last(invariants.size())); };
  details.body = trace_on(types_of(NodeSpan(operands).subspan(1)), body).program;
  details.result_types = results;
  return graph::make_results({.primitive = Primitive::Loop,
                              .dims = {traits},
                              .details = std::make_shared<const CustomDetails>(std::move(details))},
                             graph::Nodes(operands));
}

NodeList replay_on_first(const Program& program, NodeSpan nodes) {
  return graph::replay(program, nodes.first(program.inputs.size()));
}

// Stands for the tangents until they are transposed. Its invariants are the arguments' tangents,
// then the residuals, then what the backward rule captures.
NodeList tangent_marker(const Operation& call, const CustomDetails& details, NodeSpan tangents,
                        NodeSpan known) {
  const auto nothing = [&](NodeSpan) {
    NodeList zeros;
    for (const Type& type : call.result_types()) zeros.push_back(graph::zeros(type));
    return zeros;
  };
  return one_step(kCustomTangent, details, call.result_types(), joined(joined({}, tangents), known),
                  nothing);
}

// The backward rule as a function of the cotangents alone. `known` are its other inputs.
NodeList apply_backward(const Operation& call, NodeSpan known, NodeSpan cotangents) {
  const CustomDetails& details = details_of(call);
  const std::size_t residual_count = details.residual_count;
  NodeList arguments = joined({}, known.first(residual_count));
  for (std::size_t i = 0; i < cotangents.size(); ++i) {
    arguments.push_back(in_full(cotangents[i], call.result_types()[i]));
  }
  return graph::replay(*details.backward, joined(arguments, known.subspan(residual_count)));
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

Duals apply_vjp_rules(const Operation& call, const Invariants<NodePtr>& values, NodeSpan tangents,
                      Purpose purpose) {
  const std::size_t count = call.result_types().size();
  NodeList results = graph::replay(*details_of(call).forward,
                                   joined(joined({}, values.arguments), values.of_forward));
  const NodeList known = joined(joined({}, NodeSpan(results).subspan(count)), values.of_backward);
  results.resize(count);
  return {results, purpose == Purpose::Transpose
                       ? tangent_marker(call, details_of(call), tangents, known)
                       : computed_tangents(call, tangents, known)};
}

// A linear rule equals its derivative at zero tangents, and that is in a form that can be
// transposed whichever operations the rule uses.
Duals apply_jvp_rule(const Operation& call, const Invariants<NodePtr>& values, NodeSpan tangents,
                     Purpose purpose) {
  const Program& rule = *details_of(call).forward;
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
  const Duals outputs = push_forward(*as_linear(rule, present(directions)),
                                     {arguments_with(origin), directions}, purpose);
  if (any(present(NodeSpan(outputs.tangents).first(count))))
    fail(ErrorKind::Type, "custom_jvp: the rule's first result must not depend on the tangents");
  return {joined({}, NodeSpan(outputs.values).first(count)),
          joined({}, NodeSpan(outputs.tangents).last(count))};
}

// The arguments are the residuals.
NodeList shortcut_tangents(const Operation& call, NodeSpan arguments, NodeSpan tangents) {
  CustomDetails details = details_of(call);
  std::vector<Type> types = types_of(arguments);
  types.insert(types.end(), call.result_types().begin(), call.result_types().end());
  const graph::Closure backward = trace_on(types, [&](NodeSpan inputs) {
    NodeList cotangents = details.shortcut(inputs.first(arguments.size()), present(tangents),
                                           inputs.subspan(arguments.size()));
    for (std::size_t i = 0; i < cotangents.size(); ++i)
      cotangents[i] = in_full(cotangents[i], types[i]);
    return cotangents;
  });
  details.backward = backward.program;
  details.residual_count = arguments.size();
  NodeList full;
  for (std::size_t i = 0; i < tangents.size(); ++i) full.push_back(in_full(tangents[i], types[i]));
  return tangent_marker(call, details, full, joined(joined({}, arguments), backward.captures));
}

bool holds_backward_rule(const Operation& operation) {
  if (has_trait(operation, kCustomCall)) return details_of(operation).backward != nullptr;
  return is_plain_loop(operation) &&
         std::ranges::any_of(operation.body().instructions, holds_backward_rule,
                             &graph::Instruction::operation);
}

// The function runs once, and its float results are repeated. The backward rule runs on each
// member's cotangents, and what it gives is summed.
BatchedList batch_shared_call(const Operation& call, const Batch& batch, BatchedSpan operands) {
  const CustomDetails& details = details_of(call);
  NodeList nodes;
  for (const Batched& operand : operands) nodes.push_back(operand.node);
  const Invariants<NodePtr> invariants(call, nodes);
  const std::size_t count = call.result_types().size();
  const auto as_result = [](const NodePtr& node) {
    return Batched{node, is_float(node->dtype()) ? 0 : kUnbatched};
  };
  const auto repeated = [&](const Program& program, NodeSpan captures) {
    return trace_on(types_of(invariants.arguments), [&](NodeSpan inputs) {
      NodeList outputs = graph::replay(program, joined(joined({}, inputs), captures));
      for (NodePtr& output : std::span(outputs).first(count)) {
        if (is_float(output->dtype())) output = batch.along({output}, 0);
      }
      return outputs;
    });
  };
  CustomRules rules{.forward = repeated(*details.forward, invariants.of_forward)};
  std::vector<Type> types = output_types(*rules.forward.program);
  std::ranges::rotate(types, types.begin() + std::ssize(call.result_types()));
  rules.backward = trace_on(types, [&](NodeSpan inputs) {
    BatchedList all = with_batched({}, inputs.first(inputs.size() - count), kUnbatched);
    for (const NodePtr& cotangent : inputs.last(count)) all.push_back(as_result(cotangent));
    NodeList sums = run_stacked(*details.backward, batch.masked_by(nullptr),
                                with_batched(all, invariants.of_backward, kUnbatched));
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
  for (const NodePtr& result : custom_call(
           invariants.arguments, repeated(*details.function, invariants.of_function), rules)) {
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

NodeList custom_call(NodeSpan arguments, const graph::Closure& function, const CustomRules& rules) {
  CustomDetails details;
  details.function = function.program;
  details.forward = rules.forward.program;
  details.backward = rules.backward.program;
  details.argument_count = arguments.size();
  details.takes_tangents = rules.takes_tangents;
  if (details.backward)
    details.residual_count = details.forward->outputs.size() - details.function->outputs.size();
  const NodeList invariants = joined(joined(joined({}, arguments), function.captures),
                                     joined(rules.forward.captures, rules.backward.captures));
  return one_step(kCustomCall, std::move(details), output_types(*function.program), invariants,
                  [&](NodeSpan inputs) { return replay_on_first(*function.program, inputs); });
}

NodeList call_as_loop(NodeSpan arguments, const graph::Closure& function, std::int64_t traits) {
  return one_step(traits, {}, output_types(*function.program),
                  joined(joined({}, arguments), function.captures),
                  [&](NodeSpan inputs) { return graph::replay(*function.program, inputs); });
}

NodeList call_with_shortcut(NodeSpan arguments, const graph::Closure& function, BackwardRule rule) {
  CustomDetails details;
  details.function = function.program;
  details.argument_count = arguments.size();
  details.shortcut = std::move(rule);
  return one_step(kCustomCall, std::move(details), output_types(*function.program),
                  joined(joined({}, arguments), function.captures),
                  [&](NodeSpan inputs) { return graph::replay(*function.program, inputs); });
}

Operation without_shortcut(const Operation& operation) {
  const bool has_shortcut = has_trait(operation, kCustomCall) && details_of(operation).shortcut;
  return has_shortcut ? graph::loop_operation(operation.details->body, false) : operation;
}

Duals push_through_custom_call(const Operation& call, const Duals& operands, Purpose purpose) {
  const Invariants<NodePtr> values(call, operands.values);
  const Invariants<NodePtr> tangents(call, operands.tangents);
  const std::size_t count = call.result_types().size();
  const CustomDetails& details = details_of(call);
  if (details.shortcut) {
    return {graph::make_results(call, graph::Nodes(operands.values)),
            shortcut_tangents(call, values.arguments, tangents.arguments)};
  }
  const std::string_view caller = details.takes_tangents ? "custom_jvp" : "custom_vjp";
  if (any(present(tangents.of_function))) {
    fail(ErrorKind::Tracer, caller,
         ": the function closes over a value that is being differentiated, and its rule "
         "gives no derivative for that. Pass the value as an argument, or through stop_gradient");
  }
  if (!any(present(tangents.arguments))) {
    return {graph::make_results(call, graph::Nodes(operands.values)), NodeList(count)};
  }
  if (!details.forward) {
    fail(ErrorKind::Tracer, caller,
         ": the rule was traced for a derivative of lower order, inside a jitted "
         "function. Call clear_cache() on that function, or apply jit outside the derivatives");
  }
  NodeList full;
  for (std::size_t i = 0; i < values.arguments.size(); ++i) {
    full.push_back(in_full(tangents.arguments[i], values.arguments[i]->type));
  }
  Duals results =
      (details.takes_tangents ? apply_jvp_rule : apply_vjp_rules)(call, values, full, purpose);
  for (NodePtr& tangent : results.tangents) {
    if (tangent && !is_float(tangent->dtype())) tangent = nullptr;
  }
  return results;
}

NodeList transpose_custom_tangent(const Operation& call, NodeSpan operands, NodeSpan cotangents) {
  const std::size_t first = graph::kFirstCarryOperand + cotangents.size();
  const NodeSpan known = operands.subspan(first + details_of(call).argument_count);
  NodeList results = joined(NodeList(first), apply_backward(call, known, cotangents));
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
  const CustomDetails& details = details_of(call);
  if (std::ranges::none_of(operands, &Batched::varies) && needs_own_rules(call, batch, operands))
    return batch_shared_call(call, batch, operands);
  const Invariants<Batched> invariants(call, operands);
  const auto batched = [&](const Program& program, std::span<const Type> types,
                           BatchedSpan captures) {
    return trace_on(types, [&](NodeSpan inputs) {
      BatchedList all = with_batched({}, inputs, 0);
      all.insert(all.end(), captures.begin(), captures.end());
      return run_stacked(program, batch, all);
    });
  };
  NodeList arguments;
  for (const Batched& argument : invariants.arguments)
    arguments.push_back(batch.along(argument, 0));
  const std::vector<Type> types = types_of(arguments);
  CustomRules rules{.takes_tangents = details.takes_tangents};
  if (details.forward && details.takes_tangents) {
    rules.forward =
        batched(*details.forward, types_of(joined(arguments, arguments)), invariants.of_forward);
  } else if (details.forward) {
    rules.forward = batched(*details.forward, types, invariants.of_forward);
    std::vector<Type> inputs = output_types(*rules.forward.program);
    std::ranges::rotate(inputs, inputs.begin() + std::ssize(call.result_types()));
    rules.backward = batched(*details.backward, inputs, invariants.of_backward);
  }
  return with_batched(
      {}, custom_call(arguments, batched(*details.function, types, invariants.of_function), rules),
      0);
}

}  // namespace frit::transforms
