#include "base/text.h"
#include "graph/program.h"

namespace frit::graph {
namespace {

std::string value_name(ValueId value) { return concat('%', value); }

std::string_view suffix(CallKind kind) {
  switch (kind) {
    case CallKind::Plain: break;
    case CallKind::Checkpoint: return " checkpoint";
    case CallKind::CustomRules: return " with rules";
    case CallKind::CustomTangent: return " as tangent";
  }
  return {};
}

std::string attribute_text(const Operation& operation) {
  const Attributes& attributes = operation.attributes;
  if (const auto* position = attributes.find<attribute::Position>())
    return concat(' ', position->index);
  if (const auto* axis = attributes.find<attribute::Axis>()) return concat(" along ", axis->index);
  if (const auto* axes = attributes.find<attribute::Axes>()) return concat(' ', axes->list);
  if (const auto* window = attributes.find<attribute::Window>())
    return concat(" from ", window->starts(), " by ", window->steps());
  return std::string(operation.stops_early() ? " while" : suffix(operation.call_kind()));
}

void print(std::string& text, const Program& program, const std::string& indent) {
  for (ValueId value = 0; value < program.size(); ++value) {
    const Instruction& instruction = program[value];
    append(text, indent, value_name(value));
    if (!has_several_results(instruction.primitive())) append(text, ": ", instruction.type);
    append(text, " = ", title(instruction.operation, instruction.type));
    if (!instruction.operands.empty()) {
      append(text, ' ', join(instruction.operands, ", ", value_name));
    }
    text += '\n';
    if (has_body(instruction.primitive())) {
      print(text, instruction.operation.body(), indent + "    ");
    }
  }
  append(text, indent, "return ", join(program.outputs, ", ", value_name), '\n');
}

}  // namespace

std::string title(const Operation& operation, const Type& type) {
  const Primitive primitive = operation.primitive;
  if (primitive == Primitive::Elementwise) return std::string(info(operation.scalar).name);
  if (primitive == Primitive::Constant) return scalar_text(type.dtype, operation.bits());
  std::string text(primitive == Primitive::Library ? name(operation.routine) : name(primitive));
  if (operation.combine != Combine::Replace) {
    append(text, ' ', info(scalar_op(operation.combine)).name);
  }
  return text + attribute_text(operation);
}

std::string to_string(const Program& program) {
  std::string text;
  print(text, program, "");
  return text;
}

}  // namespace frit::graph
