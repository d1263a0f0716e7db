#include "transforms/autodiff/elementwise_terms.h"

#include <limits>

#include "transforms/autodiff/elementwise_rules.h"
#include "transforms/autodiff/reach_rules.h"
#include "transforms/autodiff/zeros.h"

namespace frit::transforms {

ElementwiseTerms::ElementwiseTerms(const Motion& motion, ValueId value, Singularity ahead,
                                   Purpose purpose)
    : motion_(motion),
      instruction_(motion.program[value]),
      op_(instruction_.operation.scalar),
      result_(motion.values[value]),
      ahead_(ahead),
      purpose_(purpose) {}

std::pair<NodePtr, NodePtr> ElementwiseTerms::run(NodeSpan values, NodeSpan tangents,
                                                  NodeSpan reaches) {
  const auto make_term = [this](std::size_t operand, const NodePtr& tangent, const NodePtr& slope) {
    return term(operand, tangent, slope);
  };
  const NodePtr tangent = elementwise_tangent(op_, values, result_, tangents, make_term);
  if (!tangent || !any(present(reaches))) return {tangent, started_};
  if (op_ == ScalarOp::Convert) return {tangent, graph::convert(reaches[0], result_->dtype())};
  NodeList masks(values.size());
  for (std::size_t i = 0; i < masks.size(); ++i) {
    if (reaches[i]) masks[i] = is_masked(i);
  }
  return {tangent, add_tangents(elementwise_reach(op_, values, reaches, masks), started_)};
}

const Facts& ElementwiseTerms::facts(std::size_t operand) const {
  return motion_.facts[instruction_.operands[operand]];
}

NodePtr ElementwiseTerms::term(std::size_t operand, const NodePtr& tangent, const NodePtr& slope) {
  using enum ScalarOp;
  NodePtr factor = slope;
  // The zero slope of a logarithm at infinity must not absorb that of the exponential before it.
  if ((op_ == Log || op_ == Log1p || op_ == Log2 || op_ == Log10) && facts(0).may_overflow) {
    factor =
        select(is_zero(slope), number_like(slope, std::numeric_limits<double>::quiet_NaN()), slope);
  }
  return purpose_ == Purpose::Compute ? computed_term(operand, tangent, factor)
                                      : term_to_transpose(operand, tangent, factor);
}

// A square root's operand cannot cross the end of its domain. So if it is there with a tangent of
// zero, it is at an extremum, and zero is the derivative or a subgradient. Other roots differ.
NodePtr ElementwiseTerms::computed_term(std::size_t operand, const NodePtr& tangent,
                                        const NodePtr& slope) const {
  const bool is_strict = (op_ == ScalarOp::Cbrt || op_ == ScalarOp::Power) &&
                         singularity_of(instruction_, operand, motion_.facts) == Singularity::Root;
  NodePtr product =
      is_strict ? strict_scale(motion_.moves(instruction_.operands[0], op_ == ScalarOp::Cbrt),
                               tangent, slope)
                : scale(tangent, slope);
  const NodePtr is_flat =
      facts(operand).follows_root || is_hidden_by_tangent(operand) ? is_masked(operand) : nullptr;
  return is_flat ? absorbing_scale(Mark::AbsorbsAll, is_flat, tangent, slope, product) : product;
}

NodePtr ElementwiseTerms::term_to_transpose(std::size_t operand, const NodePtr& tangent,
                                            const NodePtr& slope) {
  NodePtr is_flat =
      ahead_ != Singularity::None || is_hidden_by_tangent(operand) ? is_masked(operand) : nullptr;
  Mark mark = Mark::AbsorbsAll;
  if (const NodePtr at_minimum =
          ahead_ == Singularity::Distance ? is_at_minimum(operand) : nullptr) {
    is_flat = is_flat ? compute(ScalarOp::Or, is_flat, at_minimum) : at_minimum;
    // An argument itself is sure to move, so an infinite slope after its square is a true kink.
    if (op_ == ScalarOp::Multiply && facts(0).is_argument && facts(1).is_argument)
      mark = Mark::AbsorbsNan;
  }
  NodePtr product =
      is_flat ? marked_as_absorbing(mark, is_flat, tangent, slope) : scale(tangent, slope);
  if (singularity_of(instruction_, operand, motion_.facts) != Singularity::None)
    started_ = start_reach(is_flat ? product->operands[1] : product);
  return product;
}

// The first operand of a Scale is itself a tangent, whose zeros hide whatever the second holds.
bool ElementwiseTerms::is_hidden_by_tangent(std::size_t operand) const {
  return op_ == ScalarOp::Scale && operand == 1;
}

// Where the other operand keeps the result from depending on this one.
NodePtr ElementwiseTerms::is_masked(std::size_t operand) const {
  using enum ScalarOp;
  const auto& operands = instruction_.operands;
  if (operand > 1) return nullptr;
  if (is_hidden_by_tangent(operand)) return is_zero(motion_.values[operands[0]]);
  const bool is_product = op_ == Multiply || op_ == Fma || op_ == Scale;
  if (is_product && operands[0] == operands[1]) return nullptr;
  // A root is continuous, so its slope does not count beside a factor that vanishes smoothly.
  if (op_ == Multiply && facts(operand).follows_root && facts(1 - operand).moves &&
      !facts(1 - operand).follows_root)
    return is_zero(motion_.values[operands[1 - operand]]);
  const bool has_mask = is_product || op_ == Power || (op_ == Divide && operand == 1);
  return has_mask ? motion_.is_held(operands[1 - operand]) : nullptr;
}

// Where a term of a squared distance is at its least, and so does not move to first order.
NodePtr ElementwiseTerms::is_at_minimum(std::size_t operand) const {
  using enum ScalarOp;
  const auto& operands = instruction_.operands;
  const auto vanishes = [&](std::size_t i) { return is_zero(motion_.values[operands[i]]); };
  const bool is_square = (op_ == Multiply && operands[0] == operands[1]) ||
                         (op_ == Power && facts(1).number.value_or(2) > 1 &&
                          (facts(1).number == 2 || facts(0).sign == Sign::NonNegative));
  const bool clips = op_ == Maximum && (!facts(0).moves || !facts(1).moves);
  if (is_square || clips || op_ == Abs) return is_zero(result_);
  // The weight of a term that vanishes has no effect. The term's own slope shows whether it moves.
  const bool is_weight = op_ == Multiply || (op_ == Divide && operand == 1);
  return is_weight && facts(1 - operand).moves ? vanishes(1 - operand) : nullptr;
}

}  // namespace frit::transforms
