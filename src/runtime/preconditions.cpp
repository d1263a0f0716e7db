#include "runtime/preconditions.h"

#include <algorithm>
#include <cstring>

#include "math/element_loop.h"

namespace frit::runtime {

using namespace graph;

bool will_pass(const Program& checked, std::size_t output_count,
               std::span<const device::Argument> arguments) {
  const auto flags = std::span(checked.outputs).subspan(output_count);
  const std::vector<bool> is_needed = live_values(checked, flags);
  std::vector<Bits> values(checked.size());
  for (ValueId value = 0; value < checked.size(); ++value) {
    if (!is_needed[value]) continue;
    const auto& [operation, type, operands] = checked[value];
    if (type.rank() > 0) return false;
    if (operation.primitive == Primitive::Constant) {
      values[value] = operation.bits;
    } else if (operation.primitive == Primitive::Input) {
      const device::Argument& argument = arguments[operation.bits];
      if (argument.data == nullptr) return false;
      std::memcpy(&values[value], argument.data, type.bytes());
    } else if (operation.primitive == Primitive::Elementwise) {
      SmallVector<Bits, 4> bits;
      for (const ValueId operand : operands) bits.push_back(values[operand]);
      values[value] =
          math::evaluate(operation.scalar, checked.type(operands.back()).dtype, type.dtype, bits);
    } else {
      return false;
    }
  }
  const auto has_fault = [](const device::Argument& argument) {
    return argument.storage != nullptr && argument.storage->fault;
  };
  return std::ranges::none_of(arguments, has_fault) &&
         std::ranges::all_of(flags,
                             [&](ValueId flag) { return values[flag] == to_bits(kNoFault); });
}

}  // namespace frit::runtime
