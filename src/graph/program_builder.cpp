#include "graph/program_builder.h"

#include "base/fail.h"
#include "base/shape_math.h"
#include "graph/rewriter.h"

namespace frit::graph {

ValueIds translated(std::span<const ValueId> values, std::span<const ValueId> translation) {
  ValueIds result;
  for (const ValueId value : values) result.push_back(translation[value]);
  return result;
}

ValueId ProgramBuilder::input(Type type) { return program_.add_input(std::move(type)); }

ValueIds ProgramBuilder::inputs_like(const Program& program) {
  ValueIds added;
  for (const ValueId each : program.inputs) added.push_back(input(program.type(each)));
  return added;
}

ValueId ProgramBuilder::add(Instruction instruction) {
  if (sharing_ == Sharing::None) return program_.add(std::move(instruction));
  Hasher hasher;
  hash_operation(hasher, instruction.operation, instruction.type);
  for (const ValueId operand : instruction.operands) hasher.add(operand);
  const auto [entry, is_new] = known_.try_emplace(hasher.finish(), program_.size());
  if (is_new) program_.add(std::move(instruction));
  return entry->second;
}

ValueIds ProgramBuilder::add_results(Instruction instruction) {
  const ValueId source = add(std::move(instruction));
  if (!has_several_results(program_[source].primitive())) return {source};
  ValueIds results;
  while (results.size() < program_[source].operation.result_types().size())
    results.push_back(result(source, results.size()));
  return results;
}

ValueId ProgramBuilder::constant(DType dtype, Bits bits) {
  return add({constant_operation(bits), {.dtype = dtype}});
}

ValueId ProgramBuilder::number(ValueId like, double value) {
  const DType dtype = type(like).dtype;
  return constant(dtype, encode(dtype, value));
}

ValueId ProgramBuilder::filled(const Type& type, Bits bits) {
  const Shape shape = type.shape;
  return broadcast(constant(type.dtype, bits), shape);
}

ValueId ProgramBuilder::elementwise(ScalarOp op, const ValueIds& operands,
                                    std::optional<DType> dtype) {
  Type result{dtype.value_or(is_comparison(op) ? DType::Bool : type(operands.back()).dtype)};
  for (const ValueId operand : operands) {
    if (result.shape.empty()) result.shape = type(operand).shape;
  }
  return add({{.primitive = Primitive::Elementwise, .scalar = op}, result, operands});
}

ValueId ProgramBuilder::broadcast(ValueId x, const Shape& shape) {
  if (type(x).shape == shape) return x;
  return add({{.primitive = Primitive::Broadcast}, {type(x).dtype, shape}, {x}});
}

ValueId ProgramBuilder::reshape(ValueId x, const Shape& shape) {
  if (type(x).shape == shape) return x;
  return add({{.primitive = Primitive::Reshape}, {type(x).dtype, shape}, {x}});
}

ValueId ProgramBuilder::reduce_all(Combine combine, ValueId x) {
  if (type(x).rank() == 0) return x;
  return add(
      {reduce_operation(combine, other_axes(type(x).rank(), {})), {.dtype = type(x).dtype}, {x}});
}

ValueId ProgramBuilder::result(ValueId source, std::size_t position) {
  const Operation& whole = program_[source].operation;
  Instruction part{result_operation(position), whole.result_types()[position], {source}};
  part.operation.origin = whole.origin;
  return add(std::move(part));
}

ValueIds ProgramBuilder::inline_program(const Program& program,
                                        std::span<const ValueId> arguments) {
  return translate_call(program, ValueIds(arguments), [&](ValueId value, ValueIds operands) {
    return add_results({program[value].operation, program.type(value), std::move(operands)});
  });
}

ProgramPtr ProgramBuilder::finish(std::span<const ValueId> inputs,
                                  std::span<const ValueId> outputs) const {
  Program finished;
  std::vector<ValueId> values(program_.size(), kNoValue);
  for (const ValueId input : inputs) values[input] = finished.add_input(type(input));

  const std::vector<bool> live = live_values(program_, outputs);
  for (const bool constants : {true, false}) {
    for (ValueId value = 0; value < program_.size(); ++value) {
      const auto& [operation, type, operands] = program_[value];
      if (!live[value] || values[value] != kNoValue) continue;
      if (constants != (operation.primitive == Primitive::Constant)) continue;
      ensure(operation.primitive != Primitive::Input, "a pass dropped an input that is in use");
      values[value] = finished.add({operation, type, translated(operands, values)});
    }
  }
  for (const ValueId output : outputs) finished.outputs.push_back(values[output]);
  return seal(std::move(finished));
}

}  // namespace frit::graph
