#include "transforms/autodiff/linear_rule.h"

#include <algorithm>

#include "base/fail.h"
#include "graph/origin.h"
#include "transforms/control_flow/loop_parts.h"

namespace frit::transforms {
namespace {

using graph::Routine;

bool is_linear_scalar(ScalarOp op, DType result, const Mask& marked) {
  switch (op) {
    case ScalarOp::Add:
    case ScalarOp::Subtract:
    case ScalarOp::Negate: return true;
    case ScalarOp::Convert: return is_float(result);
    case ScalarOp::Multiply:
    case ScalarOp::Scale: return marked[0] != marked[1];
    case ScalarOp::Fma: return !marked[0] || !marked[1];
    case ScalarOp::Divide: return !marked[1];
    case ScalarOp::Select: return !marked[0];
    default: return false;
  }
}

bool is_linear_routine(const Operation& call, const Mask& marked) {
  if (call.routine == Routine::Contraction) return marked[0] != marked[1];
  if (call.routine == Routine::SparseProduct) return marked[0] != marked[3];
  if (is_fourier(call.routine)) return true;
  if (call.routine == Routine::Accumulate) return call.options().combine == Combine::Add;
  return (call.routine == Routine::Solve || call.routine == Routine::SolveTriangular) && !marked[0];
}

// `marked` says which operands depend on the tangents.
bool is_linear(const graph::Instruction& instruction, const Mask& marked) {
  const Operation& operation = instruction.operation;
  const auto none_from = [&](std::ptrdiff_t first) {
    return std::count(marked.begin() + first, marked.end(), true) == 0;
  };
  switch (operation.primitive) {
    case Primitive::Elementwise:
      return is_linear_scalar(operation.scalar, instruction.type.dtype, marked);
    case Primitive::Reduce: return operation.combine == Combine::Add;
    case Primitive::Gather: return none_from(1);
    case Primitive::Scatter: return operation.combine <= Combine::Add && none_from(2);
    case Primitive::Library: return is_linear_routine(operation, marked);
    default: return true;
  }
}

}  // namespace

graph::ProgramPtr as_linear(const graph::ProgramPtr& program, const Mask& inputs) {
  const Mask marked = dependents(*program, inputs);
  const auto rule = [&](graph::ProgramBuilder& builder, const graph::Instruction& instruction,
                        ValueId value) -> std::optional<graph::ValueIds> {
    if (!marked[value]) return std::nullopt;
    const Operation& operation = instruction.operation;
    Mask operands;
    for (const ValueId operand : (*program)[value].operands) operands.push_back(marked[operand]);
    if (!is_linear(instruction, operands)) {
      fail(ErrorKind::Type,
           "custom_jvp: reverse mode needs a rule that is linear in its tangents, ",
           "and this one uses them in ", graph::display_name(operation),
           ". Only add tangents, and multiply them by values of the primals, or use custom_vjp");
    }
    if (!graph::has_body(operation.primitive)) return std::nullopt;
    const graph::ProgramPtr body =
        as_linear(operation.shared_body(), dependent_body_inputs(operation, operands));
    const bool has_rules = operation.call_kind() == CallKind::CustomRules;
    const graph::Operation linear =
        has_rules ? graph::call_operation(body) : with_body(operation, body);
    return builder.add_results({linear, {}, instruction.operands});
  };
  return graph::rewrite(program, rule, graph::Sharing::None);
}

}  // namespace frit::transforms
