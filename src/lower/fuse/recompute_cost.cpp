#include "lower/fuse/recompute_cost.h"

#include <algorithm>

#include "lower/fuse/fuse.h"

namespace frit::compiler {
namespace {

using namespace graph;

constexpr double kLoadCost = 1;
constexpr double kCheapCost = 12;
constexpr double kGatherCost = 8;
// Of a small routine, for each unit of its side cubed.
constexpr double kRoutineCost = 4;
// Enough to rule out recomputing, and low enough that sums of such costs stay finite.
constexpr double kMaxCost = 1e6;
// A stored value also costs a pass of its own, however small it is.
constexpr double kPassCost = 32;

// Writing an element and bringing it back: from a core's own cache, the shared one, or memory.
double store_cost(std::int64_t bytes) {
  if (bytes <= (256 << 10)) return 2;
  return bytes <= (4 << 20) ? 12 : 32;
}

bool is_always_stored(const Program& program, ValueId value) {
  const Primitive primitive = program[value].primitive();
  if (primitive == Primitive::UpdateSlice) return !is_piecewise(program, value);
  if (primitive == Primitive::Reduce) return reduced_length(program, value) > kUnrolledSize;
  return primitive == Primitive::Input || primitive >= Primitive::Scatter;
}

// Whether each element is an affine function of its position, given that of the earlier values.
// Lowering folds such arithmetic into the positions of loads.
bool is_affine(const Program& program, ValueId value, const std::vector<bool>& earlier) {
  const auto& [operation, type, operands] = program[value];
  if (type.dtype != DType::Int64) return false;
  if (operation.primitive == Primitive::Iota || operation.primitive == Primitive::Constant)
    return true;
  if (!std::ranges::all_of(operands, [&](ValueId operand) { return earlier[operand]; }))
    return false;
  if (operation.primitive != Primitive::Elementwise) return is_view(operation.primitive);
  const auto is_number = [&](ValueId operand) { return program.type(operand).size() == 1; };
  return operation.scalar == ScalarOp::Add || operation.scalar == ScalarOp::Subtract ||
         (operation.scalar == ScalarOp::Multiply && std::ranges::any_of(operands, is_number));
}

}  // namespace

double own_cost(const Program& program, ValueId value) {
  const Instruction& instruction = program[value];
  if (instruction.primitive() == Primitive::Elementwise)
    return info(instruction.operation.scalar).cost;
  if (instruction.primitive() == Primitive::Gather) {
    return program.type(instruction.operands[1]).size() == 1 ? 0 : kGatherCost;
  }
  if (is_inlined_routine(program, value)) {
    const auto side = static_cast<double>(program.type(instruction.operands[0]).shape.back());
    return kRoutineCost * side * side * side;
  }
  if (instruction.primitive() != Primitive::Loop) return 0;
  double cost = 0;
  const Program& body = instruction.operation.body();
  for (ValueId inner = 0; inner < body.size(); ++inner) cost += own_cost(body, inner);
  return cost;
}

std::vector<double> recompute_costs(const Program& program, const std::vector<bool>& is_stored) {
  std::vector<double> costs(program.size());
  std::vector<bool> affine(program.size());
  for (ValueId value = 0; value < program.size(); ++value) {
    const Instruction& instruction = program[value];
    const Primitive primitive = instruction.primitive();
    affine[value] = is_affine(program, value, affine);
    if (affine[value]) continue;
    const bool is_strided =
        primitive == Primitive::Gather &&
        std::all_of(instruction.operands.begin() + 1, instruction.operands.end(),
                    [&](ValueId index) { return affine[index]; });
    const bool picks_one =
        primitive == Primitive::Concatenate || primitive == Primitive::UpdateSlice;
    double cost = 0;
    for (const ValueId operand : instruction.operands) {
      const bool is_loaded =
          is_always_stored(program, operand) || (is_stored[operand] && costs[operand] > kCheapCost);
      double part = is_loaded ? kLoadCost : costs[operand];
      if (program.type(operand).size() == 1 && instruction.type.size() > 1) part = 0;
      cost = picks_one ? std::max(cost, part) : cost + part;
    }
    if (primitive == Primitive::Reduce) {
      cost = (cost + 1) * static_cast<double>(reduced_length(program, value));
    }
    costs[value] = std::min(cost + (is_strided ? 0 : own_cost(program, value)), kMaxCost);
  }
  return costs;
}

bool is_cheaper_stored(const Type& type, double cost, double demand) {
  const auto size = static_cast<double>(type.size());
  return kPassCost + (size * (cost + store_cost(type.bytes()))) + (demand * kLoadCost) <
         demand * cost;
}

}  // namespace frit::compiler
