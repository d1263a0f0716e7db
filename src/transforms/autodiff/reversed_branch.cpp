#include "transforms/autodiff/reversed_branch.h"

#include <algorithm>

#include "transforms/autodiff/residuals.h"
#include "transforms/autodiff/transpose.h"

namespace frit::transforms {

ReversedBranch::ReversedBranch(const Operation& branch, NodeSpan operands)
    : branch_(branch), operands_(joined({}, operands)) {
  const graph::BodyLayout layout(branch);
  const Mask is_linear = flipped(present(operands));
  is_linear_result_ = dependent_results(branch, is_linear);
  has_sum_.assign(is_linear.begin() + layout.first_operand, is_linear.end());
  std::copy_n(is_linear_result_.begin(), layout.carry_count, has_sum_.begin());
  trace_step();
  if (is_if()) {
    const Program& step = *step_.program;
    const std::size_t known_count = std::ranges::count(is_linear, false);
    reads_ = choose_residuals(step, next_sums(), marked_range(0, known_count),
                              marked_range(known_count, next_sums().size()))
                 .values;
    std::erase_if(reads_, [&](ValueId each) { return step[each].primitive() == Primitive::Input; });
  }
  run_forward();
}

void ReversedBranch::trace_step() {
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
  const Transposition transposed(branch_.shared_body(), known);
  sums = transposed(cotangents, sums);
  NodeList next;
  for (std::size_t i = layout.first_input; i < sums.size(); ++i) {
    if (has_sum_[i - layout.first_input]) next.push_back(in_full(sums[i], input_type(i)));
  }
  step_ =
      trace.close(joined(next, gather_marked(transposed.outputs(), flipped(is_linear_result_))));
}

std::span<const ValueId> ReversedBranch::next_sums() const {
  return std::span(step_.program->outputs).first(std::ranges::count(has_sum_, true));
}

NodeList ReversedBranch::step_table(NodeSpan operands, NodeSpan linear) const {
  NodeList arguments = joined(gather_marked(operands, present(operands_)), linear);
  arguments.resize(step_.program->inputs.size() - step_.captures.size());
  return bind_inputs(*step_.program, joined(std::move(arguments), step_.captures));
}

// The reads are stored for every member of a batch, so an If that has some is not masked.
void ReversedBranch::run_forward() {
  const Program& step = *step_.program;
  const Mask is_known_result = flipped(is_linear_result_);
  std::vector<ValueId> wanted(step.outputs.begin() + std::ssize(next_sums()), step.outputs.end());
  const std::size_t count = wanted.size();
  wanted.insert(wanted.end(), reads_.begin(), reads_.end());
  results_.resize(is_known_result.size());
  if (wanted.empty()) return;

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
}

// An If carries its cotangents, which pass through where it is not taken.
NodeList ReversedBranch::pull_back(NodeSpan cotangents, NodeSpan invariant_sums) const {
  const Program& step = *step_.program;
  NodeList linear;
  for (std::size_t i = 0; i < cotangents.size(); ++i) {
    if (is_linear_result_[i]) linear.push_back(in_full(cotangents[i], branch_.result_types()[i]));
  }
  linear = joined(std::move(linear), gather_marked(invariant_sums, present(invariant_sums)));
  const auto body = [&](const NodePtr&, NodeSpan carries) {
    NodeList table = step_table(operands_, carries);
    for (std::size_t i = 0; i < reads_.size(); ++i) table[reads_[i]] = stored_reads_[i];
    return replay_needed(step, next_sums(), std::move(table));
  };
  const NodePtr condition = is_if() ? any_of(operands_[0]) : nullptr;
  return replace_marked(NodeList(has_sum_.size()), has_sum_,
                        branch_like(branch_, condition, linear, body));
}

}  // namespace frit::transforms
