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
  if (call.routine == Routine::MatrixProduct) return marked[0] != marked[1];
  if (call.routine == Routine::Accumulate)
    return static_cast<Combine>(call.dims[1]) == Combine::Add;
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

graph::ProgramPtr as_linear(const Program& program, const Mask& inputs) {
  const Mask marked = dependents(program, inputs);
  Program plain = program;
  for (ValueId value = 0; value < program.size(); ++value) {
    if (!marked[value]) continue;
    Operation& operation = plain.instructions[value].operation;
    Mask operands;
    for (const ValueId operand : program[value].operands) operands.push_back(marked[operand]);
    if (!is_linear(program[value], operands)) {
      fail(ErrorKind::Type,
           "custom_jvp: reverse mode needs a rule that is linear in its tangents, ",
           "and this one uses them in ", graph::display_name(operation),
           ". Only add tangents, and multiply them by values of the primals, or use custom_vjp");
    }
    if (operation.primitive != Primitive::Loop) continue;
    operation = with_traits(
        graph::loop_operation(
            as_linear(operation.body(), dependent_body_inputs(operation, operands)), false),
        operation.stops_early(), loop_traits(operation) & ~kCustomCall);
  }
  return graph::seal(std::move(plain));
}

}  // namespace frit::transforms
