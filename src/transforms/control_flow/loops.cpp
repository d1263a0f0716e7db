#include <algorithm>

#include "base/fail.h"
#include "base/shape_math.h"
#include "frit/creation.h"
#include "ops/python_numbers/relations.h"
#include "transforms/control_flow/carries.h"
#include "transforms/control_flow/guarded.h"
#include "transforms/control_flow/independent_steps.h"
#include "transforms/control_flow/loop_parts.h"
#include "transforms/control_flow/promote_elements.h"

namespace frit::flat {
namespace {

using namespace transforms;

NodePtr loop_bound(const Array& bound, std::string_view which) {
  if (bound.ndim() != 0 || !is_integer(bound.dtype())) {
    fail(ErrorKind::Type, "fori_loop: the ", which, " bound is ", bound.type(),
         ", but must be an integer scalar");
  }
  return asarray(bound, DType::Int64).node();
}

// A body without carries gets a token to carry its checks.
graph::Closure close_body(graph::Trace& trace, NodeList next) {
  if (next.empty()) next.push_back(trace.parameter({.dtype = DType::Int64}));
  return trace.close(next);
}

NodeList counted_loop(const NodePtr& lower, const NodePtr& upper, NodeSpan initial,
                      const graph::Closure& body, LoopTraits traits = {}) {
  if (!initial.empty()) {
    if (auto results = run_steps_at_once(lower, upper, initial, body)) return std::move(*results);
    const auto make = [&](NodeSpan carries, const graph::Closure& step) {
      return graph::loop(lower, upper, carries, step, traits);
    };
    std::optional<NodeList> results = loop_over_elements(initial, body, make);
    return results ? std::move(*results) : make(initial, body);
  }
  if (body.program->contains(Primitive::Check))
    raise_unless_traced(graph::loop(lower, upper, NodeList{graph::empty_token()}, body)[0]);
  return {};
}

ops::Range counter_range(const Array& lower, const Array& upper) {
  const ops::Range words = ops::range_of(DType::Int64);
  const ops::Range first = ops::intersection(ops::narrow_range_of(lower), words);
  const long double end =
      std::min({ops::narrow_range_of(upper).high, words.high, first.high + ops::kMostSteps});
  return {first.low, std::max(first.low, end - 1)};
}

std::int64_t scan_length(const Sequence& xs) {
  std::optional<std::int64_t> length = xs.length;
  if (length && *length < 0)
    fail(ErrorKind::Value, "scan: length is ", *length, ", but cannot be negative");
  for (std::size_t i = 0; i < xs.arrays.size(); ++i) {
    const Array& x = xs.arrays[i];
    if (x.ndim() == 0) {
      fail(ErrorKind::Value, "scan: ", xs.name(i), " is ", x.type(),
           ", which has no axis to scan over. Let the function close over it instead");
    }
    if (length && x.shape()[0] != *length) {
      fail(ErrorKind::Value, "scan: ", xs.name(i), " has ", x.shape()[0], " rows, but ",
           xs.length ? "length is " : xs.name(0) + " has ", *length);
    }
    length = x.shape()[0];
  }
  if (!length) fail(ErrorKind::Value, "scan: xs holds no array, so give the length");
  return *length;
}

Arrays rows_at(ArraySpan arrays, const NodePtr& position) {
  Arrays rows;
  for (const Array& x : arrays) {
    const Type row{.dtype = x.dtype(), .shape = drop_leading(x.shape(), 1)};
    rows.emplace_back(x.size() == 0 ? graph::zeros(row) : graph::gather(x.node(), {position}));
  }
  return rows;
}

struct TracedScan {
  graph::Closure body;
  /// The stacked outputs, which are the last carries.
  std::vector<Type> output_types;
};

TracedScan trace_scan(const ScanBody& body, CarryTypes& types, const Sequence& xs,
                      std::int64_t length) {
  while (true) {
    graph::Trace trace;
    const NodePtr counter = trace.parameter(
        {.dtype = DType::Int64}, concat("scan's ", xs.arrays.size() == 1 ? xs.name(0) : "xs"));
    const NodePtr position = xs.reverse ? index_constant(length - 1) - counter : counter;
    const ScanResult result = body(types.parameters(trace), rows_at(xs.arrays, position));
    std::optional<NodeList> next = types.accept(result.carries);
    if (!next) continue;
    std::vector<Type> stacks;
    for (const Array& y : result.outputs) {
      stacks.push_back({.dtype = y.dtype(), .shape = concatenated({length}, y.shape())});
      next->push_back(
          graph::scatter(Combine::Replace, trace.parameter(stacks.back()), y.node(), {position}));
    }
    return {close_body(trace, std::move(*next)), std::move(stacks)};
  }
}

graph::Closure trace_while(const Condition& condition, const Function& body, CarryTypes& types) {
  while (true) {
    graph::Trace trace;
    trace.parameter({.dtype = DType::Int64});
    trace.parameter({.dtype = DType::Bool});
    const std::optional<NodeList> next = types.accept(body(types.parameters(trace)));
    if (!next) continue;
    const Array flag = condition(arrays_like(types.models(), *next));
    return trace.close(joined({as_flag("while_loop: the condition", flag)}, *next));
  }
}

// It is traced, as it is in the body, so that Python's operators mean the same in both places.
NodePtr first_flag(const Condition& condition, ArraySpan carries) {
  graph::Closure closure;
  {
    const graph::Trace trace;
    closure = trace.close(NodeList{as_flag("while_loop: the condition", condition(carries))});
  }
  return graph::replay(*closure.program, closure.captures)[0];
}

Arrays counting_loop(const Array& lower, const Array& upper, const ForBody& body,
                     const Carries& carries, bool stops_early) {
  const NodePtr first = loop_bound(lower, "lower");
  const NodePtr end = loop_bound(upper, "upper");
  const ops::Range counters = counter_range(lower, upper);
  LoopTraits traits{.stops_early = stops_early};
  const long double steps = ops::range_of_difference(Array(end, true), Array(first, true)).high;
  if (!step_limit({first, end}) && steps <= std::numeric_limits<std::int32_t>::max())
    traits.most_steps = static_cast<std::int32_t>(std::max(steps, 1.0L));
  CarryTypes types("fori_loop", carries,
                   std::min(counters.high - counters.low + 1, ops::kMostSteps));
  std::optional<graph::Closure> closure;
  while (!closure) {
    graph::Trace trace;
    const Array counter(trace.parameter({.dtype = DType::Int64}, "fori_loop's counter"), true);
    ops::assume(counter, {.range = counters, .first = first, .end = end});
    const auto next = types.accept(body(counter, types.parameters(trace)));
    if (next) closure = close_body(trace, *next);
  }
  if (!stops_early)
    return types.results(counted_loop(first, end, types.initial(), *closure, traits));
  // Only a constant tells later passes that nothing but the condition ends the loop.
  const bool is_endless = step_limit({first, end}) == kUnbounded;
  return types.results(graph::loop(first, is_endless ? index_constant(kUnbounded) : end,
                                   types.initial(), *closure, traits));
}

}  // namespace

Arrays fori_loop(const Array& lower, const Array& upper, const ForBody& body,
                 const Carries& carries) {
  return counting_loop(lower, upper, body, carries, false);
}

Arrays fori_loop_while(const Array& lower, const Array& upper, const ForBody& body,
                       const Carries& carries) {
  if (carries.initial.empty() || carries.initial[0].type() != Type{.dtype = DType::Bool})
    fail(ErrorKind::Type, "fori_loop_while: the first carry must be a bool scalar");
  return counting_loop(lower, upper, body, carries, true);
}

Arrays while_loop(const Condition& condition, const Function& body, const Carries& carries) {
  CarryTypes types("while_loop", carries, ops::kMostSteps);
  const graph::Closure closure = trace_while(condition, body, types);
  const NodeList initial = types.initial();
  const NodePtr flag = first_flag(condition, arrays_like(types.models(), initial));
  const NodeList last = graph::loop(index_constant(0), index_constant(kUnbounded),
                                    joined({flag}, initial), closure, {.stops_early = true});
  return types.results(NodeSpan(last).subspan(1));
}

ScanResult scan(const ScanBody& body, const Carries& carries, const Sequence& xs) {
  const std::int64_t length = scan_length(xs);
  CarryTypes types("scan", carries, static_cast<long double>(length));
  const TracedScan traced = trace_scan(body, types, xs, length);
  NodeList nodes = types.initial();
  for (const Type& type : traced.output_types) nodes.push_back(graph::zeros(type));
  if (length > 0) {
    const NodePtr upper = graph::literal(DType::Int64, to_bits(length));
    nodes = counted_loop(index_constant(0), upper, nodes, traced.body);
  }
  return {types.results(nodes), Arrays(nodes.begin() + std::ssize(carries.initial), nodes.end())};
}

}  // namespace frit::flat
