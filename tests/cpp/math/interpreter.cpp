#include "math/interpreter.h"

#include <array>
#include <cmath>
#include <optional>

#include "base/fail.h"

namespace frit::math {
namespace {

using enum MachineOp;

template <class T>
std::optional<Bits> compare(MachineOp op, T a, T b) {
  if (op == Equal) return a == b;
  if (op == NotEqual) return a != b;
  if (op == Less) return a < b;
  if (op == LessEqual) return a <= b;
  internal_error("the operation does not take this dtype");
}

template <class T>
std::optional<Bits> on_floats(MachineOp op, T a, T b, T c) {
  if (op == Add) return to_bits(a + b);
  if (op == Subtract) return to_bits(a - b);
  if (op == Multiply) return to_bits(a * b);
  if (op == Divide) return to_bits(a / b);
  if (op == Fma) return to_bits(std::fma(a, b, c));
  if (op == Negate) return to_bits(-a);
  if (op == Abs) return to_bits(std::abs(a));
  if (op == CopySign) return to_bits(std::copysign(a, b));
  if (op == Floor) return to_bits(std::floor(a));
  if (op == Ceil) return to_bits(std::ceil(a));
  if (op == Truncate) return to_bits(std::trunc(a));
  if (op == Round) return to_bits(std::nearbyint(a));
  if (op == Sqrt) return to_bits(std::sqrt(a));
  return compare(op, a, b);
}

/// T is the 64-bit integer that has the dtype's signedness.
template <class T>
std::optional<Bits> on_integers(MachineOp op, DType dtype, T a, T b) {
  const auto x = static_cast<std::uint64_t>(a);
  const auto y = static_cast<std::uint64_t>(b);
  if (op == And) return encode(dtype, x & y);
  if (op == Or) return encode(dtype, x | y);
  if (op == Xor) return encode(dtype, x ^ y);
  ensure(dtype != DType::Bool, "the operation does not take Bool");
  if (op == Add) return encode(dtype, x + y);
  if (op == Subtract) return encode(dtype, x - y);
  if (op == Multiply) return encode(dtype, x * y);
  if (op == Divide || op == Remainder) {
    const bool overflows = is_signed(dtype) && encode(dtype, a) == lowest(dtype) && ~y == 0;
    ensure(b != 0 && !overflows, "an integer division traps");
    return encode(dtype, op == Divide ? a / b : a % b);
  }
  if (op == ShiftLeft || op == ShiftRight) {
    if (y >= 8U * item_size(dtype)) return std::nullopt;
    return op == ShiftLeft ? encode(dtype, x << y) : encode(dtype, a >> y);
  }
  return compare(op, a, b);
}

std::optional<Bits> converted(DType from, DType to, Bits bits) {
  ensure(to != DType::Bool, "machines do not convert to Bool");
  const auto value = decode<long double>(from, bits);  // Exact for every dtype.
  if (is_float(to)) return encode(to, value);
  if (!is_float(from)) return encode(to, decode<std::int64_t>(from, bits));
  const bool fits = std::trunc(value) >= decode<long double>(to, lowest(to)) &&
                    std::trunc(value) <= decode<long double>(to, highest(to));
  return fits ? std::optional(encode(to, value)) : std::nullopt;
}

std::optional<Bits> compute(MachineOp op, DType dtype, DType result, std::array<Bits, 3> operands) {
  const auto [a, b, c] = operands;
  if (op == Convert) return converted(dtype, result, a);
  if (op == Bitcast) {
    ensure(item_size(dtype) == item_size(result), "a bitcast changes the width");
    return a;
  }
  if (dtype == DType::Float32)
    return on_floats(op, from_bits<float>(a), from_bits<float>(b), from_bits<float>(c));
  if (dtype == DType::Float64)
    return on_floats(op, from_bits<double>(a), from_bits<double>(b), from_bits<double>(c));
  if (!is_signed(dtype)) return on_integers(op, dtype, a, b);
  return on_integers(op, dtype, decode<std::int64_t>(dtype, a), decode<std::int64_t>(dtype, b));
}

}  // namespace

Staged Interpreter::add(DType dtype, Entry entry) {
  entries_.push_back(entry);
  return {.id = static_cast<std::uint32_t>(entries_.size() - 1), .dtype = dtype};
}

Staged Interpreter::argument(DType dtype, Bits bits) { return add(dtype, {.bits = bits}); }

Staged Interpreter::constant(DType dtype, Bits bits) {
  return add(dtype, {.bits = bits, .is_constant = true});
}

const Bits* Interpreter::constant_bits(Staged value) const {
  const Entry& entry = entries_[value.id];
  return entry.is_constant ? &entry.bits : nullptr;
}

Staged Interpreter::apply(MachineOp op, DType result, std::span<const Staged> operands) {
  ++steps_;
  if (op == Select) {
    const Staged chosen = operands[bits(operands[0]) != 0 ? 1 : 2];
    return add(result, {.bits = bits(chosen),
                        .is_poisoned = is_poisoned(operands[0]) || is_poisoned(chosen)});
  }
  std::array<Bits, 3> values{};
  bool poisoned = false;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    ensure(operands[i].dtype == operands[0].dtype, "operands have different dtypes");
    values.at(i) = bits(operands[i]);
    poisoned = poisoned || is_poisoned(operands[i]);
  }
  const std::optional<Bits> value = compute(op, operands[0].dtype, result, values);
  return add(result, {.bits = value.value_or(0), .is_poisoned = poisoned || !value});
}

Staged Interpreter::call_if(Staged condition, const RareFunction& function,
                            std::span<const Staged> arguments, Staged otherwise) {
  if (bits(condition) == 0) return otherwise;
  in_rare_function_ = true;
  const Staged result = function.define(*this, arguments);
  in_rare_function_ = false;
  return result;
}

std::vector<Staged> Interpreter::repeat(
    std::span<const Staged> state, FunctionRef<std::vector<Staged>(std::span<const Staged>)> step) {
  std::vector<Staged> current(state.begin(), state.end());
  while (bits(current[0]) != 0) current = step(current);
  return current;
}

Staged Interpreter::lookup(std::span<const std::uint64_t> table, Staged index) {
  ensure(in_rare_function_, "a lookup is outside a rare function");
  ensure(bits(index) < table.size(), "a lookup is out of range");
  return argument(DType::UInt64, table[bits(index)]);
}

}  // namespace frit::math
