#include "passes/share_rolls.h"

#include <algorithm>
#include <map>

#include "graph/rewriter.h"

namespace frit::compiler {
namespace {

using namespace graph;

// Two, as in a stencil with the nearest neighbours, always fit in the pieces of a kernel.
constexpr std::size_t kFewestShared = 3;

// Element i along the axis is element i + `offset` of the source, modulo the length.
struct Roll {
  ValueId source;
  int axis;
  std::int64_t offset;
};

template <class Instructions>
std::optional<Roll> as_roll(const Instructions& program, const Instruction& joined) {
  if (joined.primitive() != Primitive::Concatenate || joined.operands.size() != 2)
    return std::nullopt;
  const Instruction& first = program[joined.operands[0]];
  const Instruction& second = program[joined.operands[1]];
  if (first.primitive() != Primitive::Slice || second.primitive() != Primitive::Slice ||
      first.operands[0] != second.operands[0] || program.type(first.operands[0]) != joined.type) {
    return std::nullopt;
  }
  const int axis = joined.operation.axis();
  const std::int64_t start = second.type.shape[axis];
  for (int each = 0; each < joined.type.rank(); ++each) {
    if (first.operation.step(each) != 1 || second.operation.step(each) != 1) return std::nullopt;
  }
  if (first.operation.start(axis) != start || second.operation.start(axis) != 0)
    return std::nullopt;
  const std::int64_t length = joined.type.shape[axis];
  return Roll{first.operands[0], axis, 2 * start > length ? start - length : start};
}

ValueId part_of(ProgramBuilder& builder, ValueId x, int axis, std::int64_t start,
                std::int64_t length) {
  Type type = builder.type(x);
  type.shape[axis] = length;
  Dims starts(type.rank(), 0);
  starts[axis] = start;
  return builder.add({slice_operation({starts, Dims(type.rank(), 1)}), std::move(type), {x}});
}

ValueId wrapped(ProgramBuilder& builder, const Roll& roll, std::int64_t before,
                std::int64_t after) {
  Type type = builder.type(roll.source);
  const std::int64_t length = type.shape[roll.axis];
  type.shape[roll.axis] += before + after;
  const ValueIds parts = {part_of(builder, roll.source, roll.axis, length - before, before),
                          roll.source, part_of(builder, roll.source, roll.axis, 0, after)};
  return builder.add({concatenate_operation(roll.axis), std::move(type), parts});
}

}  // namespace

ProgramPtr share_rolls(const ProgramPtr& program) {
  if (!program->contains(Primitive::Concatenate)) return program;
  std::map<std::pair<ValueId, int>, Dims> offsets;
  for (const Instruction& instruction : program->instructions) {
    if (const auto roll = as_roll(*program, instruction))
      offsets[{roll->source, roll->axis}].push_back(roll->offset);
  }
  const auto rule = [&](ProgramBuilder& builder, const Instruction& instruction,
                        ValueId value) -> std::optional<ValueIds> {
    const auto& [operation, type, operands] = instruction;
    if (has_body(operation.primitive)) {
      const ProgramPtr body = share_rolls(operation.shared_body());
      if (body == operation.shared_body()) return std::nullopt;
      return builder.add_results({with_body(operation, body), type, operands});
    }
    const std::optional<Roll> old = as_roll(*program, (*program)[value]);
    if (!old || offsets.at({old->source, old->axis}).size() < kFewestShared) return std::nullopt;
    const auto [least, most] = std::ranges::minmax(offsets.at({old->source, old->axis}));
    const Roll roll = *as_roll(builder, instruction);
    const std::int64_t before = std::max<std::int64_t>(-least, 0);
    const ValueId whole = wrapped(builder, roll, before, std::max<std::int64_t>(most, 0));
    return ValueIds{
        part_of(builder, whole, roll.axis, before + roll.offset, type.shape[roll.axis])};
  };
  return rewrite(program, rule);
}

}  // namespace frit::compiler
