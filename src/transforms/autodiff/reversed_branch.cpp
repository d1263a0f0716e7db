#include "transforms/autodiff/reversed_branch.h"

#include <algorithm>

#include "transforms/autodiff/transpose.h"
#include "transforms/autodiff/undo.h"

namespace frit::transforms {

ReversedBranch::ReversedBranch(const Operation& branch, NodeSpan operands, bool is_in_loop)
    : branch_(branch), operands_(joined({}, operands)) {
  const graph::BodyLayout layout(branch);
  const Mask is_linear = flipped(present(operands));
  is_linear_result_ = dependent_results(branch, is_linear);
  has_sum_.assign(is_linear.begin() + layout.first_operand, is_linear.end());
  std::copy_n(is_linear_result_.begin(), layout.carry_count, has_sum_.begin());
  trace_step(is_in_loop);
  if (is_if()) {
    const Program& step = step_.program();
    reads_ = choose_residuals(step_).values;
    std::erase_if(reads_, [&](ValueId each) { return step[each].primitive() == Primitive::Input; });
  }
}

void ReversedBranch::trace_step(bool is_in_loop) {
  const Program& body = branch_.body();
  const graph::BodyLayout layout(branch_);
  const auto input_type = [&](std::size_t i) { return body.type(body.inputs[i]); };
  graph::Trace trace;
  NodeList known(operands_.size());
  for (std::size_t i = 0; i < known.size(); ++i) {
    if (operands_[i]) known[i] = trace.parameter(input_type(i));
  }
  NodeList cotangents(body.outputs.size());
  for (std::size_t i = 0; i < cotangents.size(); ++i) {
    if (is_linear_result_[i]) cotangents[i] = trace.parameter(branch_.result_types()[i]);
  }
  NodeList sums(operands_.size());
  for (std::size_t i = layout.first_input + layout.carry_count; i < sums.size(); ++i) {
    if (!operands_[i]) sums[i] = trace.parameter(input_type(i));
  }
  const Transposition transposed(branch_.shared_body(), known, is_in_loop && is_if());
  if (is_if()) copies_ = transposed.copies();
  sums = transposed(cotangents, sums);
  NodeList next;
  for (std::size_t i = layout.first_input; i < sums.size(); ++i) {
    if (has_sum_[i - layout.first_input]) next.push_back(in_full(sums[i], input_type(i)));
  }
  const Mask is_known = present(operands_);
  const NodeList states = gather_marked(transposed.outputs(), flipped(is_linear_result_));
  step_ = {.closure = trace.close(joined(next, states)),
           .first_sum = static_cast<std::size_t>(std::ranges::count(is_known, true)),
           .sum_count = next.size()};
  if (!is_in_loop || !is_if()) return;
  for (std::size_t i = 0, input = layout.first_input; i < layout.carry_count; ++i) {
    if (!is_linear_result_[i]) step_.states.push_back({input, step_.states.size()});
    input += is_known[layout.first_operand + i] ? 1 : 0;
  }
  step_ = with_undo(std::move(step_), true);
}

NodeList ReversedBranch::step_table(NodeSpan operands, NodeSpan linear) const {
  NodeList arguments = joined(gather_marked(operands, present(operands_)), linear);
  arguments.resize(step_.program().inputs.size() - step_.closure.captures.size());
  return bind_inputs(step_.program(), joined(std::move(arguments), step_.closure.captures));
}

// The reads are stored for every member of a batch, so an If that has some is not masked.
const NodeList& ReversedBranch::run_forward() {
  const Program& step = step_.program();
  const Mask is_known_result = flipped(is_linear_result_);
  std::vector<ValueId> wanted(step.outputs.begin() + std::ssize(step_.next_sums()),
                              step.outputs.end());
  const std::size_t count = wanted.size();
  wanted.insert(wanted.end(), reads_.begin(), reads_.end());
  results_.resize(is_known_result.size());
  if (wanted.empty()) return results_;

  Mask is_carried;
  if (is_if()) {
    is_carried = is_known_result;
    is_carried.insert(is_carried.begin(), false);
  }
  NodeList initial = gather_marked(operands_, is_carried);
  for (const ValueId read : reads_) initial.push_back(graph::zeros(step.type(read)));
  const auto body = [&](const NodePtr& condition, NodeSpan carries) {
    NodeList operands = replace_marked(operands_, is_carried, carries);
    if (is_if() && reads_.empty()) operands[0] = condition;
    return replay_needed(step, wanted, step_table(operands, {}));
  };
  NodePtr condition;
  if (is_if()) condition = reads_.empty() ? operands_[0] : any_of(operands_[0]);
  const NodeList last = branch_like(branch_, condition, initial, body);
  results_ = replace_marked(std::move(results_), is_known_result, last);
  stored_reads_ = joined({}, NodeSpan(last).subspan(count));
  return results_;
}

// An If carries its cotangents, which pass through where it is not taken.
NodeList ReversedBranch::pull_back(NodeSpan cotangents, NodeSpan invariant_sums) const {
  const Program& step = step_.program();
  NodeList linear;
  for (std::size_t i = 0; i < cotangents.size(); ++i) {
    if (is_linear_result_[i]) linear.push_back(in_full(cotangents[i], branch_.result_types()[i]));
  }
  linear = joined(std::move(linear), gather_marked(invariant_sums, present(invariant_sums)));
  linear =
      joined(std::move(linear),
             gather_marked(gather_marked(results_, flipped(is_linear_result_)), step_.is_undone));
  const auto body = [&](const NodePtr&, NodeSpan carries) {
    NodeList table = step_table(operands_, carries);
    for (std::size_t i = 0; i < reads_.size(); ++i) table[reads_[i]] = stored_reads_[i];
    return replay_needed(step, step_.next_sums(), std::move(table));
  };
  // The step has tied its checks to its outputs already.
  const graph::UnkeptChecks unkept;
  const NodePtr condition = is_if() ? any_of(operands_[0]) : nullptr;
  return replace_marked(NodeList(has_sum_.size()), has_sum_,
                        branch_like(branch_, condition, linear, body));
}

}  // namespace frit::transforms
