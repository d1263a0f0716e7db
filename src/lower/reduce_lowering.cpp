#include <algorithm>

#include "base/shape_math.h"
#include "graph/reduction_order.h"
#include "loops/fold.h"
#include "lower/element_lowering.h"

namespace frit::compiler {

using namespace graph;
using loops::Id;
using loops::Ids;
using loops::Index;
using loops::kNoId;

Index ElementLowering::reduced_position(const Program& program, ValueId reduce, const Index& result,
                                        const Index& within) {
  const Type& operand = program.type(program[reduce].operands[0]);
  const Dims strides = row_major_strides(operand.shape);
  const auto along = [&](const Index& position, const Dims& axes) {
    return positions_.through_strides(position, select_axes(operand.shape, axes),
                                      select_axes(strides, axes));
  };
  const Dims& axes = program[reduce].operation.axes();
  return along(result, other_axes(operand.rank(), axes)) + along(within, axes);
}

Id ElementLowering::reduce(const Request& request) {
  Scope& scope = *request.scope;
  const auto& [operation, type, operands] = scope.program[request.value];
  const Index position = builder_.index(request.position);
  const std::int64_t length = reduced_length(scope.program, request.value);
  const bool is_unrolled =
      &scope == &top_ ? length <= kUnrolledSize : scope.layout->unrolled.contains(request.value);
  if (!is_unrolled) return reduce_loop(scope, {&request.value, 1}, position, {}, nullptr)[0];
  Ids elements;
  for (std::int64_t i = 0; i < length; ++i) {
    elements.push_back(
        need(scope, operands[0],
             reduced_position(scope.program, request.value, position, {.constant = i})));
  }
  if (std::ranges::count(elements, kNoId) > 0) return kNoId;
  const Ids folded = fold(builder_, {&operation.combine, 1}, length, kPartialCount,
                          [&](std::int64_t i) { return Ids{elements[i]}; });
  return from_identity(builder_, operation.combine, folded[0]);
}

Ids ElementLowering::reductions(std::span<const ValueId> values, const Index& position,
                                std::span<const ValueId> byproducts, const Chunk* chunk) {
  return reduce_loop(top_, values, position, byproducts, chunk);
}

Ids ElementLowering::reduce_loop(Scope& scope, std::span<const ValueId> values,
                                 const Index& position, std::span<const ValueId> byproducts,
                                 const Chunk* chunk) {
  const Program& program = scope.program;
  const auto [domain, is_new] = reduce_domains_.try_emplace(
      reduction_key(program, values[0]), Domain::whole(reduced_length(program, values[0])));
  const Index within = positions_.open_reduce(domain->second);
  const Index source = reduced_position(program, values[0], position, within);

  loops::Statement reduce{.kind = loops::Kind::Reduce};
  Ids yields;
  for (const ValueId value : values) {
    reduce.combines.push_back(program[value].operation.combine);
    yields.push_back(lower(scope, program[value].operands[0], source));
  }
  for (const ValueId byproduct : byproducts) {
    builder_.store(byproduct, builder_.affine(source), lower(scope, byproduct, source));
  }
  if (chunk != nullptr) {
    reduce.operands = {chunk->first};
    reduce.number = chunk->length;
  }
  return builder_.close_block(std::move(reduce), yields);
}

}  // namespace frit::compiler
