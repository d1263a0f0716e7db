#include "backends/cpu/sums_as_fma.h"

#include <algorithm>
#include <array>

#include "backends/cpu/arithmetic.h"
#include "loops/lane_strides.h"

namespace frit::cpu {

using graph::ScalarOp;
using loops::Id;

std::set<Id> choose_sums_as_fma(const loops::Nest& nest, Id owner,
                                std::span<const std::int64_t> strides, const Machine& machine) {
  if (machine.features.find("+fma") == std::string::npos) return {};
  std::vector<Id> sums;
  // A reduction's own sums stay where they are: each waits for the last, and an adder is quicker.
  std::int64_t surplus = std::ranges::count(nest[owner].combines, graph::Combine::Add);
  for (const Id id : nest.body(owner).statements) {
    const loops::Statement& statement = nest[id];
    if (has_body(statement.kind)) return {};
    if (statement.kind != loops::Kind::Scalar || strides[id] != loops::kVarying) continue;
    const bool is_sum = is_float(statement.dtype) && (statement.scalar == ScalarOp::Add ||
                                                      statement.scalar == ScalarOp::Subtract);
    if (is_sum) sums.push_back(id);
    surplus += is_sum ? 1 : -own_cost(statement);
  }
  return {sums.begin(), sums.begin() + std::clamp<std::int64_t>(surplus / 2, 0, std::ssize(sums))};
}

Value write_sum_as_fma(FunctionWriter& function, ScalarOp op, const Value& left,
                       const Value& right) {
  // The factor is a variable, or LLVM would turn this back into a sum.
  const DType dtype = left.dtype;
  const std::string name = concat("@sign.", info(op).name, '.', dtype);
  function.module().require(name, [&] {
    const Bits sign = encode(dtype, op == ScalarOp::Add ? 1 : -1);
    return concat(name, " = internal global ", scalar_constant(dtype, sign).typed());
  });
  const std::array<Operand, 3> operands = {
      {{right}, {function.load_at_entry(name, dtype)}, {left}}};
  return write_scalar_op(function, ScalarOp::Fma, dtype, operands);
}

}  // namespace frit::cpu
