#include "loops/usual_cases.h"

namespace frit::loops {
namespace {

using graph::ScalarOp;

bool computes(const Statement& statement, ScalarOp op) {
  return statement.kind == Kind::Scalar && statement.scalar == op;
}

bool equals(const Statement& statement, std::int64_t number) {
  return statement.range.is_within(number, number);
}

// The case in which an index is already within `length`, and so comes through as it is.
UsualCase within(const Nest& nest, Id index, std::int64_t length) {
  const std::optional<UsualCase> inner = usual_case(nest, index);
  const bool is_narrower = inner && inner->value == inner->index && inner->length <= length;
  return is_narrower ? *inner : UsualCase{index, index, length};
}

// The n of a constant Int64 or UInt64 that is a possible length, or else 0.
std::int64_t length_in(const Statement& statement) {
  constexpr Bits kLongest = Bits{1} << 62;
  return statement.kind == Kind::Constant && statement.bits < kLongest
             ? from_bits<std::int64_t>(statement.bits)
             : 0;
}

// The case in which a scalar check passes. A branch may have put its own condition around it.
std::optional<UsualCase> passing(const Nest& nest, Id faults, Id value) {
  const Statement& select = nest[faults];
  if (!computes(select, ScalarOp::Select) || !equals(nest[select.operands[2]], graph::kNoFault))
    return std::nullopt;
  if (const std::optional<UsualCase> inner = passing(nest, select.operands[1], value);
      inner && inner->length > 0) {
    return inner;
  }
  const Statement& test = nest[select.operands[0]];
  if (computes(test, ScalarOp::LessEqual) && length_in(nest[test.operands[0]]) > 0) {
    const Statement& as_unsigned = nest[test.operands[1]];
    if (computes(as_unsigned, ScalarOp::Convert) && as_unsigned.dtype == DType::UInt64 &&
        nest[as_unsigned.operands[0]].dtype == DType::Int64) {
      UsualCase usual = within(nest, as_unsigned.operands[0], length_in(nest[test.operands[0]]));
      usual.value = value;
      return usual;
    }
  }
  return passing(nest, select.operands[1], value).value_or(UsualCase{value, select.operands[0]});
}

std::optional<UsualCase> without_fault(const Nest& nest, Id fault, Id value) {
  std::optional<UsualCase> usual = passing(nest, fault, value);
  if (usual) usual->fault = fault;
  return usual;
}

}  // namespace

std::optional<UsualCase> usual_case(const Nest& nest, Id id) {
  const Statement& statement = nest[id];
  const Ids& operands = statement.operands;
  if (statement.kind != Kind::Scalar || operands.size() < 2) return std::nullopt;
  if (statement.dtype == DType::Bool && statement.scalar == ScalarOp::And) {
    const Statement& test = nest[operands[1]];
    if (!computes(test, ScalarOp::Equal) || !equals(nest[test.operands[1]], graph::kNoFault))
      return std::nullopt;
    return without_fault(nest, test.operands[0], operands[0]);
  }
  if (statement.dtype != DType::Int64) return std::nullopt;
  const Statement& first = nest[operands[0]];
  const Statement& second = nest[operands[1]];
  if (computes(statement, ScalarOp::Select) && computes(first, ScalarOp::Less) &&
      first.operands[0] == operands[2] && equals(nest[first.operands[1]], 0) &&
      computes(second, ScalarOp::Add) && length_in(nest[second.operands[1]]) > 0) {
    return UsualCase{operands[2], operands[2], length_in(nest[second.operands[1]])};
  }
  if (computes(statement, ScalarOp::Minimum) && computes(first, ScalarOp::Maximum) &&
      equals(nest[first.operands[1]], 0) && length_in(second) > 0) {
    return within(nest, first.operands[0], length_in(second) + 1);
  }
  if (!computes(statement, ScalarOp::Maximum)) return std::nullopt;
  return without_fault(nest, operands[1], operands[0]);
}

}  // namespace frit::loops
