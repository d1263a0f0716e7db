#include "transforms/autodiff/checkpoints.h"

#include "base/shape_math.h"

// Griewank's binomial schedule. With s checkpoints, and each step recomputed at most r times,
// C(s + r, r) steps can be reversed, if the next checkpoint goes r / (s + r) of the way.
namespace frit::transforms {
namespace {

NodePtr as_float(const NodePtr& x) { return graph::convert(x, DType::Float64); }

// How far to go before the next checkpoint, when the wanted state is `gap` steps on. With one slot
// free, that is the whole way.
NodePtr stride(const NodePtr& gap, const NodePtr& free_slots) {
  const NodePtr steps = as_float(gap + 1);
  const NodePtr slots = as_float(free_slots);
  const auto allow_one_more = [&](const NodePtr& counter, NodeSpan carries) {
    const NodePtr repeats = as_float(counter + 1);
    const NodePtr reach = carries[1] * (slots + repeats) / repeats;
    return NodeList{compute(ScalarOp::Less, reach, steps), reach, repeats};
  };
  const NodeList initial = {graph::constant(DType::Bool, true), number_like(steps, 1),
                            number_like(steps, 1)};
  const NodePtr repeats = graph::loop(index_constant(0), gap, initial, allow_one_more, true)[2];
  const NodePtr share = compute(ScalarOp::Ceil, steps * repeats / (slots + repeats));
  return compute(ScalarOp::Minimum, graph::convert(share, DType::Int64), gap);
}

// A stack of checkpoints, as loop carries: the index of the top, then an array of counters, then
// an array for each part of the state.
NodeList top_of(NodeSpan stack) {
  NodeList entry;
  for (const NodePtr& rows : stack.subspan(1)) entry.push_back(graph::gather(rows, {stack[0]}));
  return entry;
}

NodeList pushed(NodeSpan stack, NodeSpan entry) {
  NodeList next = {stack[0] + 1};
  for (const NodePtr& part : entry) {
    next.push_back(graph::scatter(Combine::Replace, stack[next.size()], part, {next[0]}));
  }
  return next;
}

NodeList stack_of(NodeSpan entry) {
  NodeList stack = {index_constant(0)};
  for (const NodePtr& part : entry) {
    stack.push_back(graph::broadcast(part, concatenated({kCheckpointCount}, part->shape())));
  }
  return stack;
}

// Pushes checkpoints until the top one is the state at `target`.
NodeList advance(NodeSpan stack, const NodePtr& target, graph::LoopBody step_forward) {
  const auto push_next = [&](const NodePtr&, NodeSpan carries) {
    const NodeSpan current = carries.subspan(1);
    const NodeList top = top_of(current);
    const NodePtr next = top[0] + stride(target - top[0], (kCheckpointCount - 1) - current[0]);
    const NodeList state = graph::loop(top[0], next, NodeSpan(top).subspan(1), step_forward);
    return joined({compute(ScalarOp::Less, next, target)}, pushed(current, joined({next}, state)));
  };
  const NodePtr is_behind = compute(ScalarOp::Less, top_of(stack)[0], target);
  const NodeList last = graph::loop(stack[0], index_constant(kCheckpointCount),
                                    joined({is_behind}, stack), push_next, true);
  return {last.begin() + 1, last.end()};
}

}  // namespace

NodeList reverse_with_checkpoints(const NodePtr& lower, const NodePtr& end, NodeSpan state,
                                  graph::LoopBody step_forward, NodeSpan sums,
                                  BackwardStep step_back) {
  const auto body = [&](const NodePtr& counter, NodeSpan carries) {
    const NodePtr target = lower + ((end - 1) - counter);
    NodeList stack = advance(carries.subspan(sums.size()), target, step_forward);
    const NodeList top = top_of(stack);
    stack[0] = stack[0] - 1;
    return joined(step_back(target, NodeSpan(top).subspan(1), carries.first(sums.size())), stack);
  };
  NodeList last =
      graph::loop(lower, end, joined(joined({}, sums), stack_of(joined({lower}, state))), body);
  last.resize(sums.size());
  return last;
}

}  // namespace frit::transforms
