#include "lower/batches/tile_instruction.h"

#include <algorithm>

#include "base/shape_math.h"
#include "lower/fuse/lane_layout.h"

namespace frit::compiler {
namespace {

using namespace graph;

ValueId with_axis_moved(ProgramBuilder& builder, ValueId x, std::int64_t from, std::int64_t to) {
  Dims axes = other_axes(builder.type(x).rank(), {from});
  axes.insert(axes.begin() + to, from);
  return transposed(builder, x, axes);
}

// Each element is its coordinate on `axis`.
ValueId coordinates(ProgramBuilder& builder, const Shape& shape, std::size_t axis) {
  Shape upright(shape.size(), 1);
  upright[axis] = shape[axis];
  const ValueId iota = builder.add({{.primitive = Primitive::Iota}, {DType::Int64, {shape[axis]}}});
  return builder.broadcast(builder.reshape(iota, upright), shape);
}

ValueId members(const Tile& tile) {
  return tile.builder.elementwise(ScalarOp::Add,
                                  {coordinates(tile.builder, {tile.width}, 0), tile.start});
}

ValueId gathered(ProgramBuilder& builder, ValueIds operands) {
  const Type& array = builder.type(operands[0]);
  Type type{array.dtype, concatenated(builder.type(operands[1]).shape,
                                      drop_leading(array.shape, operands.size() - 1))};
  return builder.add({{.primitive = Primitive::Gather}, std::move(type), std::move(operands)});
}

// Where the indices differ between members, their last axis is the tile's.
ValueId tile_gather(const Tile& tile, const Program& body, ValueId gather,
                    std::span<const Need> asked, ValueIds operands) {
  ProgramBuilder& builder = tile.builder;
  const Shape shape = builder.type(operands[1]).shape;
  if (asked[0].kind == Need::Kind::Own) {
    const std::size_t own = *own_index(body, gather, {tile.batch_size, asked[1].stride});
    Dims axes = other_axes(builder.type(operands[0]).rank(), {});
    std::swap(axes[own], axes.back());
    const ValueId swapped = transposed(builder, operands[0], axes);
    const Shape with_one = builder.type(swapped).shape;
    operands[0] = builder.reshape(swapped, {with_one.begin(), with_one.end() - 1});
    operands[1 + own] = coordinates(builder, shape, shape.size() - 1);
  }
  const ValueId picked = gathered(builder, std::move(operands));
  return with_axis_moved(builder, picked, std::ssize(shape) - 1, builder.type(picked).rank() - 1);
}

// The array must keep its layout to be updated in place, so every axis of it gets an index.
ValueId tile_scatter(const Tile& tile, const Program& body, ValueId scatter,
                     std::span<const Need> asked, ValueIds operands) {
  ProgramBuilder& builder = tile.builder;
  const Type type = builder.type(operands[0]);
  const Shape updates = builder.type(operands[1]).shape;
  const std::size_t own = 2 + *own_index(body, scatter, {tile.batch_size, asked[2].stride});
  const Shape with_tile = builder.type(operands[2]).shape;
  const Shape picks(with_tile.begin(), with_tile.end() - 1);
  const Shape shape = tile.width == 1 ? picks : updates;
  Shape upright = picks;
  if (tile.width > 1) {
    upright =
        concatenated(concatenated(picks, Dims(updates.size() - with_tile.size(), 1)), {tile.width});
  }
  for (std::size_t i = 2; i < operands.size(); ++i) {
    operands[i] = i == own ? builder.filled({DType::Int64, shape}, 0)
                           : builder.broadcast(builder.reshape(operands[i], upright), shape);
  }
  for (std::size_t axis = picks.size(); axis < shape.size(); ++axis)
    operands.push_back(coordinates(builder, shape, axis));
  return builder.add({body[scatter].operation, type, std::move(operands)});
}

// A routine wants its matrices last.
ValueId tile_call(const Tile& tile, const Program& body, ValueId call, const Need& need,
                  ValueIds operands) {
  const Operation& operation = body[call].operation;
  const Shape whole = batch_shape(body, call);
  for (ValueId& operand : operands) {
    operand = with_axis_moved(tile.builder, operand, tile.builder.type(operand).rank() - 1,
                              std::ssize(whole));
  }
  const Shape batch = tile.type_of({.shape = whole}, need.stride).shape;
  std::vector<Type> types = operation.result_types();
  for (Type& type : types) type.shape = concatenated(batch, drop_leading(type.shape, whole.size()));
  return tile.builder.add(
      {library_operation(operation.routine, std::move(types), operation.options()),
       {},
       std::move(operands)});
}

// A fault is the number of its matrix in the whole batch.
ValueId tile_call_result(const Tile& tile, const Program& body, ValueId value, const Need& need,
                         ValueId call) {
  ProgramBuilder& builder = tile.builder;
  const auto& [operation, type, operands] = body[value];
  ValueId result = builder.result(call, operation.position());
  result = with_axis_moved(builder, result, std::ssize(batch_shape(body, operands[0])),
                           builder.type(result).rank() - 1);
  if (type.dtype != DType::Int64) return result;
  const ValueId numbers = builder.reshape(coordinates(builder, {type.size()}, 0), type.shape);
  const ValueId is_sound = builder.elementwise(ScalarOp::Equal, {result, builder.index(kNoFault)});
  return builder.elementwise(ScalarOp::Select,
                             {is_sound, result, tile.part_of(numbers, need.stride)});
}

attribute::Window with_whole_last_axis(const attribute::Window& window) {
  return {concatenated(window.starts(), {0}), concatenated(window.steps(), {1})};
}

}  // namespace

Type Tile::type_of(const Type& whole, std::int64_t stride) const {
  if (stride == 0) return whole;
  return {whole.dtype, concatenated(member_shape(whole.shape, {batch_size, stride}), {width})};
}

ValueId Tile::part_of(ValueId whole, std::int64_t stride) const {
  const Type type = builder.type(whole);
  const Shape around = {type.size() / (batch_size * stride), batch_size, stride};
  const ValueId rows = transposed(builder, builder.reshape(whole, around), {1, 0, 2});
  return builder.reshape(transposed(builder, gathered(builder, {rows, members(*this)}), {1, 2, 0}),
                         type_of(type, stride).shape);
}

ValueId tile_instruction(const Tile& tile, const Program& body, ValueId value, const Need& need,
                         std::span<const Need> asked, ValueIds operands) {
  ProgramBuilder& builder = tile.builder;
  Operation operation = body[value].operation;
  const Type& whole = body.type(value);
  const auto is_own = [&](std::size_t i) { return asked[i].kind == Need::Kind::Own; };
  if (need.kind != Need::Kind::Own) {
    if (operation.primitive == Primitive::Reduce && is_own(0)) {
      const std::int64_t last = builder.type(operands[0]).rank() - 1;
      operation = reduce_operation(operation.combine, concatenated(operation.axes(), {last}));
    }
    return builder.add({std::move(operation), whole, std::move(operands)});
  }
  Type type = tile.type_of(whole, need.stride);
  switch (operation.primitive) {
    case Primitive::Iota:
      if (whole.size() == tile.batch_size) return builder.reshape(members(tile), type.shape);
      return tile.part_of(builder.add(body[value]), need.stride);
    case Primitive::Broadcast:
      if (is_own(0)) break;
      operands[0] =
          builder.reshape(operands[0], concatenated(builder.type(operands[0]).shape, {1}));
      break;
    case Primitive::Transpose:
      operation = transpose_operation(concatenated(operation.axes(), {whole.rank()}));
      break;
    case Primitive::Slice:
      operation = slice_operation(with_whole_last_axis(operation.window()));
      break;
    case Primitive::UpdateSlice:
      operation = update_slice_operation(with_whole_last_axis(operation.window()));
      break;
    case Primitive::Gather:
      if (is_own(1)) return tile_gather(tile, body, value, asked, std::move(operands));
      break;
    case Primitive::Scatter:
      if (is_own(2)) return tile_scatter(tile, body, value, asked, std::move(operands));
      break;
    case Primitive::Library: return tile_call(tile, body, value, need, std::move(operands));
    case Primitive::Result: return tile_call_result(tile, body, value, need, operands[0]);
    default: break;
  }
  return builder.add({std::move(operation), std::move(type), std::move(operands)});
}

ValueId transposed(ProgramBuilder& builder, ValueId x, const Dims& axes) {
  const Type& type = builder.type(x);
  Type result{type.dtype, select_axes(type.shape, axes)};
  Dims long_axes;
  std::ranges::copy_if(axes, std::back_inserter(long_axes),
                       [&](std::int64_t axis) { return type.shape[axis] != 1; });
  if (std::ranges::is_sorted(long_axes)) return builder.reshape(x, result.shape);
  return builder.add({transpose_operation(axes), std::move(result), {x}});
}

}  // namespace frit::compiler
