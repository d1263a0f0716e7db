#include "transforms/vmap/batch_branch.h"

#include <algorithm>

#include "transforms/autodiff/custom_call.h"
#include "transforms/control_flow/loop_parts.h"
#include "transforms/vmap/masks.h"

namespace frit::transforms {
namespace {

using graph::kFirstCarryInput;

// From the inputs of a body to its outputs.
using BatchedBranch = FunctionRef<BatchedList(BatchedSpan)>;

// Each carry takes the batch axis that the body gives it. Where that is new, the traced body is
// wrapped: tracing it again would double the work at each level of nested Ifs.
BatchedList record_if(const Batch& batch, BatchedSpan operands, std::size_t count,
                      BatchedBranch run) {
  const BatchedSpan start = operands.subspan(kFirstCarryInput, count);
  BatchedList results;
  graph::Closure body;
  {
    graph::Trace trace;
    BatchedList inputs(operands.begin(), operands.end());
    for (Batched& input : std::span(inputs).first(kFirstCarryInput + count))
      input.node = trace.parameter(input.node->type);
    results = run(inputs);
    NodeList outputs;
    for (std::size_t i = 0; i < count; ++i) {
      if (!results[i].varies())
        results[i] = {batch.in_layout(results[i], start[i].axis), start[i].axis};
      outputs.push_back(results[i].node);
    }
    body = trace.close(outputs);
  }
  NodeList initial;
  for (std::size_t i = 0; i < count; ++i)
    initial.push_back(batch.in_layout(start[i], results[i].axis));
  const auto wrapped = [&](const NodePtr& condition, NodeSpan carries) {
    NodeList arguments = {condition};
    for (std::size_t i = 0; i < count; ++i) {
      const bool was_shared = !start[i].varies() && results[i].varies();
      arguments.push_back(was_shared
                              ? start[i].node
                              : batch.in_layout({carries[i], results[i].axis}, start[i].axis));
    }
    return graph::replay(*body.program, joined(arguments, body.captures));
  };
  const NodePtr& condition = operands[0].node;
  const NodeList last = std::ranges::equal(start, results, {}, &Batched::axis, &Batched::axis)
                            ? make_if(condition, initial, body)
                            : make_if(condition, initial, wrapped);
  for (std::size_t i = 0; i < count; ++i) results[i].node = last[i];
  return results;
}

}  // namespace

BatchedList batch_if(const Operation& branch, const Batch& batch, BatchedSpan operands,
                     bool is_guarded) {
  const Program& body = branch.body();
  const std::size_t count = body.outputs.size();
  if (!operands[0].varies()) {
    const Mask guarded = is_guarded ? UpdatedCarries(body).updates : Mask();
    return record_if(batch, operands, count,
                     [&](BatchedSpan inputs) { return run_batched(body, batch, inputs, guarded); });
  }
  BatchedList masked(operands.begin(), operands.end());
  masked[0] = {batched_mask(batch, operands[0]), 0};
  for (Batched& carry : std::span(masked).subspan(kFirstCarryInput, count))
    carry = stacked(batch, carry);
  return record_if(batch, masked, count, [&](BatchedSpan inputs) {
    const NodePtr active = members_in(inputs[0].node);
    // A body that has a mask already keeps the carries itself.
    if (inputs[0].member().rank() > 0) return run_batched(body, batch.masked_by(active), inputs);
    const UpdatedCarries updated(body);
    BatchedList results = run_batched(body, batch.masked_by(active), inputs, updated.updates);
    for (std::size_t i = 0; i < count; ++i) {
      if (!updated.carries[i])
        results[i] = select_members(batch, active, results[i], inputs[kFirstCarryInput + i]);
    }
    return results;
  });
}

BatchedList batch_call(const Operation& call, const Batch& batch, BatchedSpan operands) {
  if (call.call_kind() == CallKind::CustomRules) return batch_custom_call(call, batch, operands);
  BatchedList results;
  const NodeList nodes = branch_like(call, nullptr, {}, [&](const NodePtr&, NodeSpan) {
    results = run_batched(call.body(), batch, operands);
    NodeList outputs;
    for (const Batched& result : results) outputs.push_back(result.node);
    return outputs;
  });
  for (std::size_t i = 0; i < nodes.size(); ++i) results[i].node = nodes[i];
  return results;
}

}  // namespace frit::transforms
