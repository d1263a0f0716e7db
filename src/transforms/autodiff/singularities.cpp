#include "transforms/autodiff/singularities.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "transforms/control_flow/loop_parts.h"

namespace frit::transforms {
namespace {

using graph::Instruction;

Facts facts_of_number(DType dtype, Bits bits) {
  const auto number = decode<double>(dtype, bits);
  return {.sign = number > 0 ? Sign::Positive : (number == 0 ? Sign::NonNegative : Sign::Any),
          .number = number};
}

bool has_sign_of(const Program& program, ValueId value, ValueId model) {
  const auto& [operation, type, operands] = program[value];
  if (value == model) return true;
  if (operation.primitive != Primitive::Elementwise) return false;
  if (operation.scalar == ScalarOp::CopySign) return operands[1] == model;
  return operation.scalar == ScalarOp::Select && operands[2] == model &&
         has_sign_of(program, operands[1], model);
}

Sign elementwise_sign(const Program& program, const Instruction& instruction,
                      std::span<const Facts> facts) {
  using enum ScalarOp;
  const auto& operands = instruction.operands;
  const Sign first = facts[operands[0]].sign;
  const Facts& last = facts[operands.back()];
  const Sign lesser = std::min(first, last.sign);
  const Sign greater = std::max(first, last.sign);
  switch (instruction.operation.scalar) {
    case Exp:
    case Exp2:
    case Cosh: return Sign::Positive;
    case Abs:
    case Sqrt:
    case Hypot: return std::max(greater, Sign::NonNegative);
    case Convert: return is_float(instruction.type.dtype) ? first : Sign::Any;
    case Log1p:
    case Cbrt: return first;
    case Add: return lesser == Sign::Any ? Sign::Any : greater;
    case Multiply:
      return has_sign_of(program, operands[1], operands[0]) ? std::max(first, Sign::NonNegative)
                                                            : lesser;
    case Divide: return last.sign == Sign::Any ? Sign::Any : first;
    case Power:
      return last.number && std::fmod(*last.number, 2) == 0 ? std::max(first, Sign::NonNegative)
                                                            : first;
    case Minimum: return lesser;
    case Maximum: return greater;
    case Select: return std::min(facts[operands[1]].sign, last.sign);
    default: return Sign::Any;
  }
}

bool grows_exponentially(const Instruction& instruction, std::span<const Facts> facts) {
  using enum ScalarOp;
  const ScalarOp op = instruction.operation.scalar;
  if (op == Exp || op == Exp2 || op == Expm1 || op == Sinh || op == Cosh) return true;
  return (op == Add || op == Subtract || op == Multiply) &&
         std::ranges::any_of(instruction.operands,
                             [&](ValueId operand) { return facts[operand].may_overflow; });
}

Facts derive_facts(const Program& program, const Instruction& instruction,
                   std::span<const Facts> facts) {
  const auto& [operation, type, operands] = instruction;
  if (operation.primitive == Primitive::Constant)
    return facts_of_number(type.dtype, operation.bits());
  if (graph::is_view(operation.primitive) || operation.primitive == Primitive::Check ||
      operation.primitive == Primitive::Gather) {
    return facts[operands[0]];
  }
  Facts result;
  if (!is_float(type.dtype) && !graph::has_several_results(operation.primitive)) return result;
  for (const ValueId operand : operands) {
    result.moves |= facts[operand].moves;
    result.follows_root |= facts[operand].follows_root;
  }
  if (operation.primitive == Primitive::Reduce) {
    result.sign = facts[operands[0]].sign;
    result.may_overflow = facts[operands[0]].may_overflow;
  } else if (operation.primitive == Primitive::Elementwise) {
    result.sign = elementwise_sign(program, instruction, facts);
    result.may_overflow = grows_exponentially(instruction, facts);
    result.follows_root |= singularity_of(instruction, 0, facts) > Singularity::Pole;
    if (operation.scalar == ScalarOp::Convert) result.number = facts[operands[0]].number;
  }
  return result;
}

Singularity singularity_of_power(const Facts& base, const Facts& exponent) {
  if (exponent.number && (*exponent.number >= 1 || *exponent.number == 0)) return Singularity::None;
  return base.sign == Sign::NonNegative ? Singularity::Distance : Singularity::Root;
}

// What lies ahead of an operand, if `ahead` lies ahead of the result. A pole or a distance matters
// only as far back as a zero operand makes a zero result.
Singularity passed_back(const Instruction& instruction, std::size_t operand, Singularity ahead) {
  using enum ScalarOp;
  if (instruction.primitive() != Primitive::Elementwise) return ahead;
  const ScalarOp op = instruction.operation.scalar;
  const bool is_square = op == Multiply && instruction.operands[0] == instruction.operands[1];
  if (ahead == Singularity::Distance && (is_square || op == Abs)) return Singularity::None;
  const bool keeps_zero = op == Add || op == Subtract || op == Multiply || op == Fma ||
                          op == Scale || op == Negate || op == Convert || op == Select ||
                          op == Maximum || op == Minimum ||
                          ((op == Divide || op == Power) && operand == 0);
  if (keeps_zero) return ahead;
  return ahead > Singularity::Pole ? Singularity::Root : Singularity::None;
}

// The same for the operands of an operation with a body. A loop's carry is taken to pass through
// the body once, and an If's may pass it by.
std::vector<Singularity> ahead_of_operands(const Instruction& instruction,
                                           std::span<const Facts> facts,
                                           std::span<const Singularity> results) {
  const Operation& operation = instruction.operation;
  std::vector<Facts> operands;
  for (const ValueId operand : instruction.operands) operands.push_back(facts[operand]);
  const Program& body = operation.body();
  const std::vector<Singularity> in_body =
      find_singularities_ahead(body, find_facts(body, facts_in_body(operation, operands)), results);
  std::vector<Singularity> ahead(graph::BodyLayout(operation).operand_of(0), Singularity::None);
  for (const ValueId input : body.inputs) ahead.push_back(in_body[input]);
  for (std::size_t i = 0; operation.primitive == Primitive::If && i < results.size(); ++i)
    ahead[graph::kFirstCarryInput + i] = std::max(ahead[graph::kFirstCarryInput + i], results[i]);
  return ahead;
}

}  // namespace

Facts facts_of(const NodePtr& value, bool moves) {
  if (moves) return {.moves = true, .is_argument = true};
  return value->is_immediate() ? facts_of_number(value->dtype(), value->operation.bits()) : Facts();
}

std::vector<Facts> find_facts(const Program& program, std::span<const Facts> inputs) {
  std::vector<Facts> facts(program.size());
  for (ValueId value = 0; value < program.size(); ++value) {
    const Instruction& instruction = program[value];
    facts[value] = instruction.primitive() == Primitive::Input
                       ? inputs[instruction.operation.position()]
                       : derive_facts(program, instruction, facts);
  }
  return facts;
}

std::vector<Facts> facts_in_body(const Operation& operation, std::span<const Facts> operands) {
  if (operation.primitive != Primitive::Loop) return {operands.begin(), operands.end()};
  const bool moves = std::ranges::any_of(operands, &Facts::moves);
  const bool follows_root = std::ranges::any_of(operands, &Facts::follows_root);
  std::vector<Facts> inputs(1);
  for (const Type& type : operation.result_types())
    inputs.push_back({.moves = moves && is_float(type.dtype), .follows_root = follows_root});
  const auto invariants = operands.subspan(inputs.size() + 1);
  inputs.insert(inputs.end(), invariants.begin(), invariants.end());
  return inputs;
}

Singularity singularity_of(const Instruction& instruction, std::size_t operand,
                           std::span<const Facts> facts) {
  using enum ScalarOp;
  const Facts& x = facts[instruction.operands[operand]];
  if (instruction.primitive() != Primitive::Elementwise || !x.moves) return Singularity::None;
  const auto at_zero = [&](Singularity singularity) {
    return x.sign == Sign::Positive ? Singularity::None : singularity;
  };
  switch (instruction.operation.scalar) {
    case Sqrt: return at_zero(Singularity::Distance);
    case Cbrt: return at_zero(Singularity::Root);
    case Power:
      return operand == 0 ? at_zero(singularity_of_power(x, facts[instruction.operands[1]]))
                          : Singularity::None;
    case Asin:
    case Acos:
    case Acosh: return Singularity::Root;
    case Divide: return operand == 1 ? at_zero(Singularity::Pole) : Singularity::None;
    // In a derivative, the second factor may be the slope of a root.
    case Scale:
      return operand == 0 && facts[instruction.operands[1]].follows_root ? Singularity::Pole
                                                                         : Singularity::None;
    case Log:
    case Log2:
    case Log10:
    case Lgamma:
    case Digamma: return at_zero(Singularity::Pole);
    case Log1p: return x.sign == Sign::Any ? Singularity::Pole : Singularity::None;
    case Atanh:
    case Erfinv: return Singularity::Pole;
    default: return Singularity::None;
  }
}

std::vector<Singularity> find_singularities_ahead(const Program& program,
                                                  std::span<const Facts> facts,
                                                  std::span<const Singularity> outputs) {
  std::vector<Singularity> ahead(program.size());
  const auto raise = [&](ValueId value, Singularity singularity) {
    ahead[value] = std::max(ahead[value], singularity);
  };
  for (std::size_t i = 0; i < outputs.size(); ++i) raise(program.outputs[i], outputs[i]);
  std::map<ValueId, std::vector<Singularity>> of_results;
  for (ValueId value = program.size(); value-- > 0;) {
    if (!facts[value].moves) continue;
    const Instruction& instruction = program[value];
    const auto& [operation, type, operands] = instruction;
    if (is_transparent(operation)) {
      const auto of_operands = ahead_of_operands(instruction, facts, of_results[value]);
      for (std::size_t i = 0; i < operands.size(); ++i) raise(operands[i], of_operands[i]);
      continue;
    }
    if (operation.primitive == Primitive::Result && ahead[value] != Singularity::None) {
      std::vector<Singularity>& results = of_results[operands[0]];
      results.resize(program[operands[0]].operation.result_types().size());
      results[operation.position()] = ahead[value];
    }
    for (std::size_t i = 0; i < operands.size(); ++i) {
      raise(operands[i], passed_back(instruction, i, ahead[value]));
      raise(operands[i], singularity_of(instruction, i, facts));
    }
  }
  return ahead;
}

}  // namespace frit::transforms
