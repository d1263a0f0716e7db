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

}  // namespace

std::optional<UsualCase> usual_case(const Nest& nest, Id id) {
  const Statement& statement = nest[id];
  if (statement.dtype != DType::Int64 || statement.operands.size() < 2) return std::nullopt;
  const Statement& first = nest[statement.operands[0]];
  const Statement& second = nest[statement.operands[1]];
  if (computes(statement, ScalarOp::Select) && computes(first, ScalarOp::Less) &&
      first.operands[0] == statement.operands[2] && equals(nest[first.operands[1]], 0) &&
      computes(second, ScalarOp::Add) && nest[second.operands[1]].kind == Kind::Constant &&
      nest[second.operands[1]].range.low > 0) {
    return UsualCase{.value = statement.operands[2], .length = nest[second.operands[1]].range.low};
  }
  if (computes(statement, ScalarOp::Minimum) && computes(first, ScalarOp::Maximum) &&
      equals(nest[first.operands[1]], 0) && second.kind == Kind::Constant &&
      second.range.is_within(0, std::numeric_limits<std::int64_t>::max() - 1)) {
    return UsualCase{.value = first.operands[0], .length = second.range.low + 1};
  }
  if (computes(statement, ScalarOp::Maximum) && computes(second, ScalarOp::Select) &&
      equals(nest[second.operands[2]], graph::kNoFault)) {
    return UsualCase{.value = statement.operands[0], .unless = second.operands[0]};
  }
  return std::nullopt;
}

}  // namespace frit::loops
