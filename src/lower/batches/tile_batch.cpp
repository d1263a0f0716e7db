#include "lower/batches/tile_batch.h"

#include <algorithm>

#include "base/shape_math.h"
#include "lower/batches/tile_instruction.h"

namespace frit::compiler {
namespace {

using namespace graph;
using Kind = Need::Kind;

ValueIds add_tiled_loop(Tile& outer, const Operation& loop, const BodyNeeds& needs,
                        ValueIds operands, bool starts_with_any);

// Writes the body of a loop for one tile.
class TiledBody {
 public:
  TiledBody(const Program& body, const BodyNeeds& needs, const Tile& outer)
      : body_(body),
        needs_(needs),
        tile_{builder_, outer.batch_size, outer.width},
        values_(body.size(), kNoValue) {}

  /// It lacks the carries and invariants that are not needed, and takes the tile's start last.
  ProgramPtr run() && {
    for (const ValueId input : body_.inputs) {
      const Need& need = needs_.values[input];
      if (input == body_.inputs[0] || need.kind != Kind::Nothing)
        values_[input] = builder_.input(tile_.type_of(body_.type(input), need.stride));
    }
    tile_.start = builder_.input({.dtype = DType::Int64});
    for (ValueId value = 0; value < body_.size(); ++value) {
      if (needs_.values[value].kind != Kind::Nothing && values_[value] == kNoValue) add(value);
    }
    ValueIds outputs;
    for (std::size_t carry = 0; carry < body_.outputs.size(); ++carry) {
      const Need& need = needs_.of_carry(body_, carry);
      if (carry == 0 && needs_.mask) {
        const ValueId mask = as(body_.outputs[*needs_.mask], needs_.of_carry(body_, *needs_.mask));
        outputs.push_back(builder_.reduce_all(Combine::Maximum, mask));
      } else if (need.kind != Kind::Nothing) {
        outputs.push_back(as(body_.outputs[carry], need));
      }
    }
    return builder_.finish(outputs);
  }

 private:
  ValueId as(ValueId value, const Need& asked) {
    if (asked.kind == Kind::Nothing) return kNoValue;
    const bool is_cut = asked.kind == Kind::Own && needs_.values[value] != asked;
    return is_cut ? tile_.part_of(values_[value], asked.stride) : values_[value];
  }

  ValueIds operands_as(ValueId value, const std::vector<Need>& asked) {
    ValueIds operands;
    for (const ValueId operand : body_[value].operands)
      operands.push_back(as(operand, asked[operands.size()]));
    return operands;
  }

  void add(ValueId value) {
    const auto& [operation, type, operands] = body_[value];
    if (operation.primitive == Primitive::Loop) {
      const BodyNeeds& inner = needs_.loops.at(value);
      const std::vector<Need> asked = loop_operand_needs(body_, value, inner);
      results_[value] = add_tiled_loop(tile_, operation, inner, operands_as(value, asked),
                                       asked[kFirstCarryOperand].kind == Kind::Nothing);
    } else if (is_loop_result(body_, value)) {
      values_[value] = results_[operands[0]][operation.position()];
    } else {
      const std::vector<Need> asked = operand_needs(body_, needs_, value, tile_.batch_size);
      values_[value] = tile_instruction(tile_, body_, value, needs_.values[value], asked,
                                        operands_as(value, asked));
    }
  }

  const Program& body_;
  const BodyNeeds& needs_;
  ProgramBuilder builder_;
  Tile tile_;
  std::vector<ValueId> values_;
  std::map<ValueId, ValueIds> results_;
};

// Operands and results that are not needed are kNoValue.
ValueIds add_tiled_loop(Tile& outer, const Operation& loop, const BodyNeeds& needs,
                        ValueIds operands, bool starts_with_any) {
  ProgramBuilder& builder = outer.builder;
  if (needs.mask && starts_with_any) {
    operands[kFirstCarryOperand] =
        builder.reduce_all(Combine::Maximum, operands[kFirstCarryOperand + *needs.mask]);
  }
  ValueIds kept;
  std::ranges::remove_copy(operands, std::back_inserter(kept), kNoValue);
  kept.push_back(outer.start);
  const ProgramPtr body = TiledBody(loop.body(), needs, outer).run();
  const ValueId tiled = builder.add({with_body(loop, body), {}, std::move(kept)});
  ValueIds results;
  for (std::size_t carry = 0, position = 0; carry < loop.result_types().size(); ++carry) {
    const bool is_kept = operands[kFirstCarryOperand + carry] != kNoValue;
    results.push_back(is_kept ? builder.result(tiled, position++) : kNoValue);
  }
  return results;
}

// `stack` has a row for each tile.
ValueId joined(ProgramBuilder& builder, ValueId stack, const Type& type, const FlatAxis& axis,
               std::int64_t width) {
  const std::int64_t tiles = builder.type(stack).shape[0];
  const std::int64_t before = type.size() / axis.span();
  const ValueId in_order = transposed(
      builder, builder.reshape(stack, {tiles, before, axis.stride, width}), {1, 0, 3, 2});
  const auto members = [&](std::int64_t first_tile, std::int64_t count, std::int64_t skipped) {
    const ValueId part = builder.add({slice_operation({{0, first_tile, skipped, 0}, {1, 1, 1, 1}}),
                                      {type.dtype, {before, count, width - skipped, axis.stride}},
                                      {in_order}});
    return builder.reshape(part, {before, count * (width - skipped), axis.stride});
  };
  const std::int64_t overlap = (tiles * width) - axis.length;
  if (overlap == 0) return builder.reshape(in_order, type.shape);
  const ValueId whole = builder.add({concatenate_operation(1),
                                     {type.dtype, {before, axis.length, axis.stride}},
                                     {members(0, tiles - 1, 0), members(tiles - 1, 1, overlap)}});
  return builder.reshape(whole, type.shape);
}

}  // namespace

ValueIds tile_batch(ProgramBuilder& builder, const Instruction& loop, std::span<const Need> asked,
                    const Batch& batch, std::int64_t width) {
  const ValueIds& operands = loop.operands;
  const Program& body = loop.operation.body();
  const std::vector<Type>& types = loop.operation.result_types();
  const std::int64_t tiles = divide_rounding_up(batch.size, width);
  // What all members share comes from this loop, which simplifying strips of everything else.
  const ValueId shared = builder.add(loop);

  ProgramBuilder inner;
  const ValueId number = inner.input({.dtype = DType::Int64});
  Tile tile{inner, batch.size, width};
  tile.start = inner.elementwise(
      ScalarOp::Minimum, {inner.elementwise(ScalarOp::Multiply, {number, inner.index(width)}),
                          inner.index(batch.size - width)});
  ValueIds outer_operands = {builder.index(0), builder.index(tiles)};
  std::vector<std::size_t> stacked;
  ValueIds stacks;
  for (std::size_t carry = 0; carry < types.size(); ++carry) {
    const Need& need = batch.needs.of_carry(body, carry);
    if (need.kind == Kind::Whole) continue;
    Type stack = tile.type_of(types[carry], need.stride);
    stack.shape.insert(stack.shape.begin(), tiles);
    stacked.push_back(carry);
    stacks.push_back(inner.input(stack));
    outer_operands.push_back(builder.filled(stack, 0));
  }
  ValueIds own;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    own.push_back(kNoValue);
    if (asked[i].kind == Kind::Nothing) continue;
    outer_operands.push_back(operands[i]);
    own.back() = inner.input(builder.type(operands[i]));
    if (asked[i].kind == Kind::Own) own.back() = tile.part_of(own.back(), asked[i].stride);
  }
  const ValueIds rows = add_tiled_loop(tile, loop.operation, batch.needs, std::move(own),
                                       asked[kFirstCarryOperand].kind == Kind::Nothing);
  for (std::size_t i = 0; i < stacks.size(); ++i) {
    const Operation write{.primitive = Primitive::Scatter};
    stacks[i] = inner.add({write, inner.type(stacks[i]), {stacks[i], rows[stacked[i]], number}});
  }
  const ValueId all =
      builder.add({loop_operation(inner.finish(stacks), {.has_independent_steps = true}),
                   {},
                   std::move(outer_operands)});

  ValueIds results;
  for (std::size_t carry = 0; carry < types.size(); ++carry)
    results.push_back(builder.result(shared, carry));
  for (std::size_t i = 0; i < stacked.size(); ++i) {
    const Type& type = types[stacked[i]];
    const Need& need = batch.needs.of_carry(body, stacked[i]);
    const ValueId stack = builder.result(all, i);
    results[stacked[i]] =
        need.kind == Kind::Own
            ? joined(builder, stack, type, {batch.size, need.stride}, width)
            : builder.add({reduce_operation(Combine::Maximum, {0}), type, {stack}});
  }
  return results;
}

}  // namespace frit::compiler
