#include <algorithm>

#include "base/fail.h"
#include "transforms/arrays.h"
#include "transforms/autodiff/custom_call.h"
#include "transforms/autodiff/derivative_trace.h"
#include "transforms/control_flow/loop_parts.h"

namespace frit::flat {
namespace {

using namespace transforms;

// A rule usually calls the function itself, whose rule then serves the next derivative. So tracing
// goes one level deep for each derivative that is being taken, and this many more for those that
// may be taken of a jitted function later.
constexpr int kSpareOrders = 2;

// How many more levels of rules may be traced, or -1 outside any rule.
thread_local int orders_left = -1;

class RuleLevel {
 public:
  RuleLevel() : before_(orders_left) {
    orders_left = (before_ < 0 ? DerivativeTrace::depth() + kSpareOrders : before_) - 1;
  }
  ~RuleLevel() { orders_left = before_; }
  RuleLevel(const RuleLevel&) = delete;
  RuleLevel& operator=(const RuleLevel&) = delete;

 private:
  int before_;
};

Array conform(const Array& given, const Array& model, std::string_view rule, const LeafName& name,
              std::size_t leaf) {
  // A weak argument's cotangent has the dtype of the arrays that it met.
  const bool converts = model.weak() && is_inexact(given.dtype()) && given.shape() == model.shape();
  const std::optional<Array> result =
      as_type(converts ? given.astype(model.dtype()) : given, model.type());
  if (!result) {
    fail(ErrorKind::Type, rule, " gives ", given.type(), " for ", name(leaf), ", which is ",
         model.type());
  }
  return *result;
}

CustomRules trace_rules(const CustomVjp& custom, ArraySpan arguments, const Arrays& results) {
  const RuleLevel level;
  const std::size_t count = results.size();
  const auto forward_rule = [&](ArraySpan parameters) {
    auto [values, residuals] = custom.forward(parameters);
    for (std::size_t i = 0; i < count; ++i)
      values[i] =
          conform(values[i], results[i], "custom_vjp: the forward rule", custom.result_name, i);
    values.insert(values.end(), residuals.begin(), residuals.end());
    return values;
  };
  const auto backward_rule = [&](ArraySpan parameters) {
    const auto given = custom.backward(parameters.first(parameters.size() - count),
                                       conjugated(parameters.last(count)));
    Arrays cotangents;
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      cotangents.push_back(given[i] && is_inexact(arguments[i].dtype())
                               ? conform(*given[i], arguments[i], "custom_vjp: the backward rule",
                                         custom.argument_name, i)
                               : Array(graph::zeros(arguments[i].type())));
    }
    return conjugated(cotangents);
  };
  Traced forward(forward_rule, arguments);
  std::ranges::rotate(forward.results, forward.results.begin() + std::ssize(results));
  return {.forward = forward.closure, .backward = Traced(backward_rule, forward.results).closure};
}

CustomRules trace_rule(const CustomJvp& custom, ArraySpan arguments, const Arrays& results) {
  const RuleLevel level;
  const auto rule = [&](ArraySpan parameters) {
    const std::size_t count = results.size();
    Arrays outputs =
        custom.rule(parameters.first(arguments.size()), parameters.last(arguments.size()));
    for (std::size_t i = 0; i < count; ++i) {
      outputs[i] = conform(outputs[i], results[i], "custom_jvp: the rule", custom.result_name, i);
      outputs[count + i] =
          is_inexact(results[i].dtype())
              ? conform(outputs[count + i], results[i], "custom_jvp: as a tangent, the rule",
                        custom.result_name, i)
              : Array(graph::zeros(results[i].type()));
    }
    return outputs;
  };
  Arrays twice(arguments.begin(), arguments.end());
  twice.insert(twice.end(), arguments.begin(), arguments.end());
  return {.takes_tangents = true, .forward = Traced(rule, twice).closure};
}

// The program, with its own loops marked.
graph::ProgramPtr with_checkpoints(const graph::ProgramPtr& program) {
  const auto mark = [](graph::ProgramBuilder& builder, const graph::Instruction& instruction,
                       ValueId) -> std::optional<graph::ValueIds> {
    const auto& [operation, type, operands] = instruction;
    if (operation.primitive != Primitive::Loop) return std::nullopt;
    LoopTraits traits = operation.loop_traits();
    traits.is_checkpointed = true;
    Operation marked = graph::loop_operation(operation.shared_body(), traits);
    marked.origin = operation.origin;
    return builder.add_results({std::move(marked), type, operands});
  };
  return graph::rewrite(program, mark, graph::Sharing::None);
}

}  // namespace

Arrays custom_vjp(const CustomVjp& custom, ArraySpan arguments) {
  if (graph::Trace::current() == nullptr) return custom.function(arguments);
  const Traced function(custom.function, arguments);
  const CustomRules rules =
      orders_left == 0 ? CustomRules() : trace_rules(custom, arguments, function.results);
  return arrays_like(function.results, custom_call(nodes_of(arguments), function.closure, rules));
}

Arrays custom_jvp(const CustomJvp& custom, ArraySpan arguments) {
  if (graph::Trace::current() == nullptr) return custom.function(arguments);
  const Traced function(custom.function, arguments);
  const CustomRules rules = orders_left == 0 ? CustomRules{.takes_tangents = true}
                                             : trace_rule(custom, arguments, function.results);
  return arrays_like(function.results, custom_call(nodes_of(arguments), function.closure, rules));
}

Arrays checkpoint(const std::function<Arrays()>& function) {
  if (graph::Trace::current() == nullptr) return function();
  const Traced traced([&](ArraySpan) { return function(); }, {});
  const auto& [program, captures] = traced.closure;
  const Operation call = graph::call_operation(with_checkpoints(program), CallKind::Checkpoint);
  return arrays_like(traced.results, graph::make_results(call, graph::Nodes(captures)));
}

}  // namespace frit::flat
