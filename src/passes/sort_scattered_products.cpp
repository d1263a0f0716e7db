#include "passes/sort_scattered_products.h"

#include "base/shape_math.h"
#include "graph/build.h"
#include "graph/rewriter.h"
#include "graph/sequences.h"
#include "graph/trace.h"

namespace frit::compiler {
namespace {

using namespace graph;
using enum ScalarOp;

// One thread waits for memory at each update. It makes this many in the time of the sort's
// launches.
constexpr std::int64_t kFewUpdates = 256;
// The device passes over this many elements while one thread makes an update.
constexpr std::int64_t kElementsPerUpdate = 4096;

NodePtr apply(ScalarOp op, const NodePtr& x, const NodePtr& y) { return elementwise(op, {x, y}); }
NodePtr number(std::int64_t value) { return constant(DType::Int64, value); }

// The row-major place of each update, or `places` for one that is dropped.
NodePtr flat_places(const Shape& shape, std::span<const NodePtr> indices, std::int64_t places) {
  NodePtr flat = number(0);
  NodePtr is_inside = constant(DType::Bool, true);
  for (std::size_t axis = 0; axis < indices.size(); ++axis) {
    const NodePtr index = reshape(indices[axis], {indices[axis]->type.size()});
    flat = apply(Add, apply(Multiply, flat, number(shape[axis])), index);
    is_inside = apply(
        And, is_inside,
        apply(And, apply(LessEqual, number(0), index), apply(Less, index, number(shape[axis]))));
  }
  return elementwise(Select, {is_inside, flat, number(places)});
}

// A radix sort takes a pass for each byte.
DType narrowest_for(std::int64_t greatest) {
  int bytes = 1;
  while (bytes < 8 && greatest >> (8 * bytes) != 0) bytes *= 2;
  return integer_dtype(bytes, /*with_sign=*/false);
}

NodePtr multiply_in_order(const NodePtr& x, const NodePtr& updates,
                          std::span<const NodePtr> indices) {
  const std::int64_t count = indices[0]->type.size();
  const std::int64_t width = updates->type.size() / count;
  const std::int64_t places = x->type.size() / width;
  const NodePtr flat = flat_places(x->shape(), indices, places);
  const NodePtr order = argsort(convert(flat, narrowest_for(places)), 0, /*descending=*/false);
  const NodePtr sorted = gather(flat, {order});
  const NodePtr factors =
      reshape(gather(reshape(updates, {count, width}), {order}), {count * width});

  // Each element's factors lie between these, `width` apart.
  const auto bound = [&](Combine combine, std::int64_t initial, std::int64_t shift) {
    const NodePtr rank = scatter(combine, broadcast(number(initial), {places}),
                                 apply(Add, iota(count), number(shift)), {sorted});
    const NodePtr rows = broadcast(reshape(rank, {places, 1}), {places, width});
    return reshape(
        apply(Add, apply(Multiply, rows, number(width)), positions_along(rows->shape(), 1)),
        {places * width});
  };
  const NodePtr begin = bound(Combine::Minimum, count, 0);
  const NodePtr end = bound(Combine::Maximum, 0, 1);
  const auto state_of = [](const NodePtr& goes_on, const NodePtr& next, const NodePtr& product) {
    return std::vector{reduce(Combine::Maximum, goes_on, {0}), goes_on, next, product};
  };
  const auto step = [&](const NodePtr& /*counter*/, std::span<const NodePtr> state) {
    const NodePtr& goes_on = state[1];
    const NodePtr next =
        elementwise(Select, {goes_on, apply(Add, state[2], number(width)), state[2]});
    const NodePtr product = apply(Multiply, state[3], gather(factors, {state[2]}));
    return state_of(apply(And, goes_on, apply(Less, next, end)), next,
                    elementwise(Select, {goes_on, product, state[3]}));
  };
  return reshape(loop(number(0), number(count),
                      state_of(apply(Less, begin, end), begin, reshape(x, begin->shape())), step,
                      /*stops_early=*/true)[3],
                 x->shape());
}

}  // namespace

ProgramPtr sort_scattered_products(const ProgramPtr& program, const Target& target) {
  if (!target.gpu) return program;
  const auto rule = [](ProgramBuilder& builder, const Instruction& instruction,
                       ValueId) -> std::optional<ValueIds> {
    const auto& [operation, type, operands] = instruction;
    if (operation.primitive != Primitive::Scatter || operation.combine != Combine::Multiply ||
        !is_float(type.dtype))
      return std::nullopt;
    const std::int64_t updates = builder.type(operands[1]).size();
    if (builder.type(operands[2]).size() == 1 || updates <= kFewUpdates || type.size() == 0 ||
        type.size() / kElementsPerUpdate > updates) {
      return std::nullopt;
    }
    Trace trace;
    std::vector<NodePtr> given;
    for (const ValueId operand : operands) given.push_back(trace.parameter(builder.type(operand)));
    const NodePtr product = multiply_in_order(given[0], given[1], std::span(given).subspan(2));
    return builder.inline_program(*trace.close({&product, 1}).program, operands);
  };
  return rewrite_nested(program, rule);
}

}  // namespace frit::compiler
