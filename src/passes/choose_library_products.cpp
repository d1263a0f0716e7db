#include "passes/choose_library_products.h"

#include <algorithm>
#include <cstdlib>

#include "base/shape_math.h"
#include "graph/contraction.h"
#include "graph/rewriter.h"

namespace frit::compiler {
namespace {

using namespace graph;

// What BLAS costs beside its arithmetic, counted in the multiplications on which it wins that time
// back: for a call, for each matrix of a batch, and for each element of an operand or the result,
// which it copies into tiles and which cannot be fused.
constexpr double kCallCost = 8192;
constexpr double kMemberCost = 2048;
constexpr double kElementCost = 2;
// A matrix with this many rows fills BLAS's tiles, so copying it beside others would gain nothing.
constexpr std::int64_t kFullSide = 32;

// The axes of a contraction by their part in a batch of matrix products. Those of length 1 have
// none.
struct Roles {
  Dims batch;
  Dims rows;
  Dims inner;
  Dims columns;
};

// Leaves in `side` the axes that form one side of a matrix, and moves the others to `batch`.
void keep_unmerged(Dims& side, Dims& batch, const Shape& terms) {
  if (side.empty()) return;
  const auto are_neighbours = [&](std::int64_t before, std::int64_t after) {
    return std::all_of(terms.begin() + before + 1, terms.begin() + after,
                       [](std::int64_t length) { return length == 1; });
  };
  std::size_t first = side.size() - 1;
  while (first > 0 && are_neighbours(side[first - 1], side[first])) --first;
  const Dims last = drop_leading(side, first);
  if (element_count(select_axes(terms, last)) < kFullSide) return;
  batch.append(side.begin(), side.begin() + first);
  std::ranges::sort(batch);
  side = last;
}

Roles roles_of(const Shape& x, const Shape& y, const Shape& result) {
  const Shape terms = terms_shape(x, result);
  Roles roles;
  for (std::int64_t axis = 0; axis < std::ssize(terms); ++axis) {
    if (terms[axis] == 1) continue;
    Dims& shared = result[axis] == 1 ? roles.inner : roles.batch;
    (y[axis] == 1 ? roles.rows : x[axis] == 1 ? roles.columns : shared).push_back(axis);
  }
  keep_unmerged(roles.rows, roles.batch, terms);
  keep_unmerged(roles.columns, roles.batch, terms);
  return roles;
}

// The ranks of `axes` among themselves: 0 for the least, and so on.
Dims ranks_of(const Dims& axes) {
  Dims ranks;
  for (const std::int64_t axis : axes)
    ranks.push_back(std::ranges::count_if(axes, [&](std::int64_t other) { return other < axis; }));
  return ranks;
}

Dims sorted(Dims axes) {
  std::ranges::sort(axes);
  return axes;
}

class ProductWriter {
 public:
  ProductWriter(ProgramBuilder& builder, const Instruction& contraction)
      : builder_(builder),
        x_(contraction.operands[0]),
        y_(contraction.operands[1]),
        side_(contraction.operation.tangent_side()),
        result_(contraction.operation.result_types()[0]),
        terms_(terms_shape(builder.type(x_).shape, result_.shape)),
        roles_(roles_of(builder.type(x_).shape, builder.type(y_).shape, result_.shape)) {
    // The transposed product then lies as the result does.
    if (roles_.rows.back() < roles_.columns.back()) return;
    std::swap(x_, y_);
    std::swap(roles_.rows, roles_.columns);
    if (side_ != TangentSide::Neither)
      side_ = side_ == TangentSide::Left ? TangentSide::Right : TangentSide::Left;
  }

  ValueId write() {
    const auto& [batch, rows, inner, columns] = roles_;
    const Type product{result_.dtype, matrices_shape(terms_, rows, columns)};
    const ValueId matrices = builder_.add_results(
        {library_operation(Routine::MatrixProduct, {product}, {.tangent_side = side_}),
         {},
         {as_matrices(x_, rows, inner), as_matrices(y_, inner, columns)}})[0];
    const Dims axes = concatenated(concatenated(batch, rows), columns);
    Dims back;
    for (const std::int64_t axis : sorted(axes))
      back.push_back(std::ranges::find(axes, axis) - axes.begin());
    return builder_.reshape(transpose(builder_.reshape(matrices, select_axes(terms_, axes)), back),
                            result_.shape);
  }

 private:
  Shape matrices_shape(const Shape& shape, const Dims& rows, const Dims& columns) const {
    return concatenated(
        select_axes(shape, roles_.batch),
        {element_count(select_axes(shape, rows)), element_count(select_axes(shape, columns))});
  }

  ValueId transpose(ValueId x, const Dims& axes) {
    if (std::ranges::is_sorted(axes)) return x;
    const Type type{result_.dtype, select_axes(builder_.type(x).shape, axes)};
    return builder_.add({transpose_operation(axes), type, {x}});
  }

  // BLAS reads a transpose in place, so axes are merged in the order in which they lie.
  ValueId as_matrices(ValueId operand, const Dims& rows, const Dims& columns) {
    if (rows.back() > columns.back()) {
      Dims swapped = other_axes(static_cast<int>(roles_.batch.size()) + 2, {});
      std::swap(swapped[swapped.size() - 2], swapped.back());
      return transpose(as_matrices(operand, columns, rows), swapped);
    }
    const Shape shape = builder_.type(operand).shape;
    const Dims axes = concatenated(concatenated(roles_.batch, rows), columns);
    const ValueId arranged =
        transpose(builder_.reshape(operand, select_axes(shape, sorted(axes))), ranks_of(axes));
    return builder_.broadcast(builder_.reshape(arranged, matrices_shape(shape, rows, columns)),
                              matrices_shape(terms_, rows, columns));
  }

  ProgramBuilder& builder_;
  ValueId x_;
  ValueId y_;
  TangentSide side_;
  Type result_;
  Shape terms_;
  Roles roles_;
};

}  // namespace

bool is_library_product(const Shape& x, const Shape& y, const Shape& result) {
  const Shape terms = terms_shape(x, result);
  const Roles roles = roles_of(x, y, result);
  const auto length = [&](const Dims& axes) {
    return static_cast<double>(element_count(select_axes(terms, axes)));
  };
  const double rows = length(roles.rows);
  const double inner = length(roles.inner);
  const double columns = length(roles.columns);
  const double elements = (rows * inner) + (inner * columns) + (rows * columns);
  const double gain = (rows * inner * columns) - (kElementCost * elements) - kMemberCost;
  return length(roles.batch) * gain > kCallCost;
}

ProgramPtr choose_library_products(const ProgramPtr& program) {
  if (!program->contains(Primitive::Library)) return program;
  const auto rule = [](ProgramBuilder& builder, const Instruction& instruction,
                       ValueId) -> std::optional<ValueIds> {
    const auto& [operation, type, operands] = instruction;
    if (!is_contraction(operation) ||
        !is_library_product(builder.type(operands[0]).shape, builder.type(operands[1]).shape,
                            operation.result_types()[0].shape)) {
      return std::nullopt;
    }
    return ValueIds{ProductWriter(builder, instruction).write()};
  };
  return rewrite_nested(program, rule, Sharing::None);
}

}  // namespace frit::compiler
