#include "runtime/scalar_checks.h"

#include <algorithm>
#include <cstring>

#include "base/float_mode.h"
#include "math/element_loop.h"
#include "runtime/devices/transfer.h"

namespace frit::runtime {
namespace {

using namespace graph;

// Inputs come first in the program, and only those that are used are read.
template <class Read>
ScalarFlags compute_flags(const Program& program, const Read& read) {
  SmallVector<Bits, 32> values(program.size(), 0);
  const auto value_of = [&](ValueId value) {
    if (value < std::ssize(program.inputs))
      values[value] = read(value, program.type(value).bytes());
    return &values[value];
  };
  const StandardFloatMode mode;
  for (auto value = static_cast<ValueId>(program.inputs.size()); value < program.size(); ++value) {
    const auto& [operation, type, operands] = program[value];
    if (operation.primitive == Primitive::Constant) {
      values[value] = operation.bits();
      continue;
    }
    SmallVector<const void*, 4> elements;
    for (const ValueId operand : operands) elements.push_back(value_of(operand));
    math::element_loop(operation.scalar, program.type(operands.back()).dtype, type.dtype)(
        &values[value], elements.begin(), 1);
  }
  ScalarFlags flags;
  for (const ValueId output : program.outputs)
    flags.push_back(from_bits<std::int64_t>(*value_of(output)));
  return flags;
}

Bits bits_at(const std::byte* data, std::int64_t bytes) {
  Bits bits = 0;
  std::memcpy(&bits, data, bytes);
  return bits;
}

}  // namespace

bool scalar_checks_pass(const compiler::CheckedProgram& checked,
                        std::span<const device::Argument> arguments) {
  if (!checked.scalar_flags) return true;
  bool are_on_host = true;
  const ScalarFlags flags =
      compute_flags(*checked.scalar_flags, [&](ValueId input, std::int64_t bytes) {
        const std::byte* data = arguments[input].data;
        are_on_host = are_on_host && data != nullptr;
        return data != nullptr ? bits_at(data, bytes) : 0;
      });
  return are_on_host &&
         std::ranges::all_of(flags, [](std::int64_t flag) { return flag == kNoFault; });
}

ScalarChecks::ScalarChecks(const compiler::CheckedProgram& checked,
                           std::span<const device::Argument> arguments)
    : program_(checked.scalar_flags) {
  for (std::size_t i = 0; program_ && i < arguments.size(); ++i) {
    const Type& type = program_->type(program_->inputs[i]);
    Storage& scalar = scalars_.emplace_back();
    if (type.rank() > 0) continue;
    if (arguments[i].data == nullptr) {
      scalar = *arguments[i].storage;
    } else {
      scalar = Storage::allocate(type.bytes());
      std::memcpy(scalar.data(), arguments[i].data, type.bytes());
    }
  }
}

ScalarFlags ScalarChecks::flags() const {
  if (!program_) return {};
  return compute_flags(*program_, [&](ValueId input, std::int64_t bytes) {
    return bits_at(moved(scalars_[input], bytes, {}).data(), bytes);
  });
}

}  // namespace frit::runtime
