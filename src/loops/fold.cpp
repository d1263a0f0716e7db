#include "loops/fold.h"

namespace frit::loops {
namespace {

struct Folder {
  NestBuilder& builder;
  std::span<const graph::Combine> combines;
  std::int64_t count;
  std::int64_t partials;
  FunctionRef<Ids(std::int64_t)> elements;

  Ids join(Ids left, const Ids& right) const {
    for (std::size_t i = 0; i < left.size(); ++i)
      left[i] = builder.scalar(scalar_op(combines[i]), builder[left[i]].dtype, {left[i], right[i]});
    return left;
  }

  // Of the elements first, first + step, first + 2 * step, ...
  Ids fold(std::int64_t first, std::int64_t step) const {
    if (step < partials && first + step < count) {
      const Ids even = fold(first, 2 * step);
      return join(even, fold(first + step, 2 * step));
    }
    Ids partial = elements(first);
    for (std::int64_t i = first + step; i < count; i += step) partial = join(partial, elements(i));
    return partial;
  }
};

}  // namespace

Ids fold(NestBuilder& builder, std::span<const graph::Combine> combines, std::int64_t count,
         std::int64_t partials, FunctionRef<Ids(std::int64_t)> elements) {
  return Folder{builder, combines, count, partials, elements}.fold(0, 1);
}

Id from_identity(NestBuilder& builder, graph::Combine combine, Id folded) {
  const DType dtype = builder[folded].dtype;
  if (combine != graph::Combine::Add || !is_float(dtype)) return folded;
  return builder.scalar(graph::ScalarOp::Add, dtype, {folded, builder.constant(dtype, 0)});
}

}  // namespace frit::loops
