#include "passes/halves_to_bits.h"

#include <algorithm>
#include <limits>

#include "graph/rewriter.h"

namespace frit::compiler {
namespace {

using namespace graph;
using enum ScalarOp;

constexpr std::uint32_t kInfinity = 0x7f800000;
// The difference between the two formats' exponent biases, in float32's exponent field.
constexpr std::uint32_t kRebias = 112U << 23;
constexpr std::uint32_t kDroppedBits = 13;

DType as_stored(DType dtype) {
  if (!is_half(dtype)) return dtype;
  return dtype == DType::Float16 ? DType::UInt16 : DType::Int16;
}

Type as_stored(const Type& type) { return {as_stored(type.dtype), type.shape}; }

bool has_halves(const Program& program) {
  return std::ranges::any_of(program.instructions, [](const Instruction& each) {
    return is_half(each.type.dtype) ||
           (has_body(each.primitive()) && has_halves(each.operation.body()));
  });
}

class Conversions {
 public:
  explicit Conversions(ProgramBuilder& builder) : builder_(builder) {}

  ValueId convert(ValueId x, DType from, DType to) {
    if (is_half(from)) x = as(Bitcast, widen(as(Convert, x, DType::UInt32), from), DType::Float32);
    if (!is_half(to)) return as(Convert, x, to);
    const ValueId bits = from == DType::Float64
                             ? rounded_to_odd(x)
                             : as(Bitcast, as(Convert, x, DType::Float32), DType::UInt32);
    return as(Convert, to == DType::Float16 ? to_float16(bits) : to_bfloat16(bits), as_stored(to));
  }

  ValueId as(ScalarOp op, ValueId x, DType dtype) {
    return builder_.type(x).dtype == dtype ? x : builder_.elementwise(op, {x}, dtype);
  }

 private:
  ValueId word(std::uint32_t bits) { return builder_.constant(DType::UInt32, bits); }
  ValueId apply(ScalarOp op, const ValueIds& operands) {
    return builder_.elementwise(op, operands);
  }
  ValueId with(ScalarOp op, ValueId x, std::uint32_t bits) { return apply(op, {x, word(bits)}); }
  ValueId is_nan(ValueId bits) {
    return apply(Less, {word(kInfinity), with(And, bits, 0x7fffffff)});
  }

  ValueId widen(ValueId half, DType dtype) {
    if (dtype == DType::BFloat16) return with(ShiftLeft, half, 16);
    const ValueId magnitude = with(And, half, 0x7fff);
    const ValueId shifted = with(ShiftLeft, magnitude, kDroppedBits);
    const ValueId units = as(Convert, as(Bitcast, magnitude, DType::Int32), DType::Float32);
    const ValueId tiny = apply(Multiply, {units, builder_.number(units, 0x1p-24)});
    const ValueId larger = apply(
        Select,
        {with(Less, magnitude, 0x7c00), with(Add, shifted, kRebias), with(Or, shifted, kInfinity)});
    const ValueId bits =
        apply(Select, {with(Less, magnitude, 0x400), as(Bitcast, tiny, DType::UInt32), larger});
    return apply(Or, {bits, with(ShiftLeft, with(And, half, 0x8000), 16)});
  }

  ValueId shifted_to_even(ValueId bits, std::uint32_t count) {
    const ValueId last = with(And, with(ShiftRight, bits, count), 1);
    return with(ShiftRight, apply(Add, {with(Add, bits, (1U << (count - 1)) - 1), last}), count);
  }

  ValueId to_bfloat16(ValueId bits) {
    return apply(Select, {is_nan(bits), with(Or, with(ShiftRight, bits, 16), 0x40),
                          shifted_to_even(bits, 16)});
  }

  ValueId to_float16(ValueId bits) {
    const ValueId magnitude = with(And, bits, 0x7fffffff);
    const ValueId normal =
        with(Minimum, shifted_to_even(with(Subtract, magnitude, kRebias), kDroppedBits), 0x7c00);
    // Beside a half, float32's last place is float16's least subnormal.
    const ValueId number = as(Bitcast, magnitude, DType::Float32);
    const ValueId sum = apply(Add, {number, builder_.number(number, 0.5)});
    const ValueId tiny = with(And, as(Bitcast, sum, DType::UInt32), 0x7ff);
    const ValueId finite =
        apply(Select, {with(Less, magnitude, kRebias + (1U << 23)), tiny, normal});
    return apply(Or, {apply(Select, {is_nan(bits), word(0x7e00), finite}),
                      with(And, with(ShiftRight, bits, 16), 0x8000)});
  }

  // The bits of a float32 that then rounds as the float64 would.
  ValueId rounded_to_odd(ValueId x) {
    const ValueId single = as(Convert, x, DType::Float32);
    const ValueId bits = as(Bitcast, single, DType::UInt32);
    const ValueId rounded = apply(Abs, {as(Convert, single, DType::Float64)});
    const ValueId exact = apply(Abs, {x});
    const ValueId truncated =
        apply(Select, {apply(Less, {exact, rounded}), with(Subtract, bits, 1), bits});
    return apply(Select, {apply(Equal, {exact, rounded}), bits, with(Or, truncated, 1)});
  }

  ProgramBuilder& builder_;
};

// The bits of the halves of which `wide` is a conversion, or a view of one.
std::optional<ValueId> narrowed(ProgramBuilder& builder, ValueId wide) {
  Instruction instruction = builder[wide];
  if (is_view(instruction.primitive())) {
    const std::optional<ValueId> source = narrowed(builder, instruction.operands[0]);
    if (!source) return std::nullopt;
    instruction.type.dtype = builder.type(*source).dtype;
    instruction.operands = {*source};
    return builder.add(std::move(instruction));
  }
  if (!instruction.computes(Bitcast)) return std::nullopt;
  ValueId bits = wide;
  while (item_size(builder.type(bits).dtype) != 2) {
    if (builder[bits].primitive() != Primitive::Elementwise) return std::nullopt;
    bits = builder[bits].operands[0];
  }
  // The builder makes equal instructions once.
  const DType half =
      builder.type(bits).dtype == as_stored(DType::Float16) ? DType::Float16 : DType::BFloat16;
  if (Conversions(builder).convert(bits, half, DType::Float32) != wide) return std::nullopt;
  return bits;
}

}  // namespace

ProgramPtr halves_to_bits(const ProgramPtr& program) {
  if (!has_halves(*program)) return program;
  ProgramBuilder builder;
  Conversions conversions(builder);
  ValueIds inputs;
  for (const ValueId input : program->inputs)
    inputs.push_back(builder.input(as_stored(program->type(input))));
  const auto rule = [&](ValueId value, ValueIds operands) -> ValueIds {
    const Instruction& old = (*program)[value];
    if (old.computes(Bitcast))
      return {conversions.as(Bitcast, operands[0], as_stored(old.type.dtype))};
    if (old.computes(Convert))
      return {
          conversions.convert(operands[0], program->type(old.operands[0]).dtype, old.type.dtype)};
    const Operation& operation = old.operation;
    return builder.add_results({has_body(old.primitive())
                                    ? with_body(operation, halves_to_bits(operation.shared_body()))
                                    : operation,
                                as_stored(old.type), std::move(operands)});
  };
  return builder.finish(translate_call(*program, inputs, rule));
}

ProgramPtr multiply_halves_as_stored(const Program& program, const Target& target) {
  if (!target.gpu || !target.gpu->multiplies_halves || !program.contains(Primitive::Library))
    return nullptr;
  const auto rule = [](ProgramBuilder& builder, const Instruction& instruction,
                       ValueId) -> std::optional<ValueIds> {
    const auto& [operation, type, operands] = instruction;
    if (operation.primitive != Primitive::Library || operation.routine != Routine::MatrixProduct)
      return std::nullopt;
    // A product with a longer side runs on the host, which takes only floats.
    const auto is_long = [&](ValueId operand) {
      return std::ranges::max(builder.type(operand).shape) > std::numeric_limits<int>::max();
    };
    const std::optional<ValueId> x = narrowed(builder, operands[0]);
    const std::optional<ValueId> y = narrowed(builder, operands[1]);
    if (!x || !y || builder.type(*x).dtype != builder.type(*y).dtype ||
        std::ranges::any_of(operands, is_long)) {
      return std::nullopt;
    }
    return builder.add_results({operation, type, {*x, *y}});
  };
  return rewrite_nested(std::make_shared<const Program>(program), rule);
}

}  // namespace frit::compiler
