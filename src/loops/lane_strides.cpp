#include "loops/lane_strides.h"

#include <algorithm>
#include <span>

namespace frit::loops {
namespace {

using graph::ScalarOp;
using Strides = std::vector<std::int64_t>;

std::int64_t weighted_sum(const Strides& strides, std::span<const Id> terms, const Dims& weights) {
  std::int64_t sum = 0;
  for (std::size_t i = 0; i < terms.size(); ++i) {
    std::int64_t part = strides[terms[i]];
    if (part == kVarying || __builtin_mul_overflow(part, weights[i], &part) ||
        __builtin_add_overflow(sum, part, &sum)) {
      return kVarying;
    }
  }
  return sum;
}

std::int64_t stride_of(const Nest& nest, const Strides& strides, const Statement& statement,
                       Clamps clamps) {
  const Ids& operands = statement.operands;
  if (statement.kind == Kind::Affine)
    return weighted_sum(strides, operands, statement.coefficients);
  if (statement.kind == Kind::Scalar && statement.dtype == DType::Int64) {
    if (statement.scalar == ScalarOp::Add) return weighted_sum(strides, operands, {1, 1});
    if (statement.scalar == ScalarOp::Subtract) return weighted_sum(strides, operands, {1, -1});
    const bool is_clamp =
        statement.scalar == ScalarOp::Minimum || statement.scalar == ScalarOp::Maximum;
    if (is_clamp && clamps == Clamps::Ignore && nest[operands[1]].kind == Kind::Constant)
      return strides[operands[0]];
  }
  const auto is_uniform = [&](Id id) { return strides[id] == kUniform; };
  if (statement.kind != Kind::Result)
    return std::ranges::all_of(operands, is_uniform) ? kUniform : kVarying;

  const Block& body = nest.body(operands[0]);
  if (nest[operands[0]].kind == Kind::Loop) return strides[body.variables[statement.number + 1]];
  const bool joins_lanes = !std::ranges::all_of(body.variables, is_uniform);
  return joins_lanes || (is_uniform(body.yields[statement.number]) && is_uniform(operands[0]))
             ? kUniform
             : kVarying;
}

// Returns whether a carry has turned out to vary.
bool update_carries(const Nest& nest, Strides& strides, Id loop) {
  const Block& body = nest.body(loop);
  bool has_changed = false;
  for (std::size_t i = 0; i < body.yields.size(); ++i) {
    const Id initial = nest[loop].operands[graph::kFirstCarryOperand + i];
    if (strides[initial] == kUniform && strides[body.yields[i]] == kUniform) continue;
    has_changed |= std::exchange(strides[body.variables[i + 1]], kVarying) != kVarying;
  }
  return has_changed;
}

}  // namespace

Strides lane_strides(const Nest& nest, Id variable, Clamps clamps) {
  Strides strides(nest.statements.size(), kUniform);
  strides[variable] = 1;
  for (bool has_changed = true; has_changed;) {
    has_changed = false;
    for (Id id = variable + 1; id < std::ssize(strides); ++id) {
      if (nest[id].kind != Kind::Variable) strides[id] = stride_of(nest, strides, nest[id], clamps);
      if (nest[id].kind == Kind::Loop) has_changed |= update_carries(nest, strides, id);
    }
  }
  return strides;
}

}  // namespace frit::loops
