#include "frit/grids.h"

#include "base/fail.h"
#include "base/shape_math.h"
#include "frit/assembly.h"
#include "frit/creation.h"
#include "frit/elementwise.h"
#include "frit/indexing.h"
#include "frit/manipulation.h"
#include "frit/reductions.h"
#include "ops/core/axes.h"
#include "ops/core/operands.h"

namespace frit {
namespace {

using ops::constant;

Array within(std::string_view operation, const Array& positions, std::int64_t length) {
  ops::require_integers(operation, "the positions", positions);
  const Array wide = asarray(positions).astype(DType::Int64);
  return ops::checked(
      wide, (wide < constant(0)) | (wide >= constant(length)),
      {ErrorKind::Value, concat(operation, ": position {} is out of bounds for length ", length)},
      wide);
}

Array brought_within(const Array& positions, std::int64_t length, TakeMode mode) {
  if (mode == TakeMode::Raise || length == 0) return within("ravel_multi_index", positions, length);
  ops::require_integers("ravel_multi_index", "the positions", positions);
  const Array wide = asarray(positions).astype(DType::Int64);
  return mode == TakeMode::Wrap ? remainder(wide, constant(length))
                                : clip(wide, constant(0), constant(length - 1));
}

}  // namespace

Array logspace(const Array& start, const Array& stop, std::int64_t num, bool endpoint,
               const Array& base, std::optional<DType> dtype) {
  const ops::Composition composition;
  Array exponents = linspace(start, stop, num, endpoint);
  while (exponents.ndim() <= base.ndim()) exponents = expand_dims(exponents, 1);
  return composition.finish(asarray(power(base, exponents), dtype));
}

Array geomspace(const Array& start, const Array& stop, std::int64_t num, bool endpoint,
                std::optional<DType> dtype) {
  const ops::Composition composition;
  const DType wide = promote_types(dtype.value_or(DType::Float64), DType::Float64);
  const Array first = start.astype(promote_types(ops::promote(start, stop), wide));
  const Array last = stop.astype(first.dtype());
  const Array direction = sign(first);
  Array values =
      direction * logspace(log10(first / direction), log10(last / direction), num, endpoint);
  const Array position = ops::positions(num, values.ndim() - 1);
  if (endpoint) values = where(position == constant(num - 1), last, values);
  values = asarray(where(position == constant(0), first, values), dtype);
  return composition.finish(ops::checked(values, (first == constant(0)) | (last == constant(0)),
                                         {ErrorKind::Value, "geomspace: an end cannot be 0"}));
}

Array vander(const Array& x, std::optional<std::int64_t> columns, bool increasing) {
  if (x.ndim() != 1) fail(ErrorKind::Value, "vander: needs a vector, not ", x.type());
  const ops::Composition composition;
  const Shape shape = {x.size(), columns.value_or(x.size())};
  const Array column = broadcast_to(expand_dims(x, 1), shape);
  const Array factors = where(ops::positions(shape[1]) == constant(0), constant(1), column);
  const Array powers = cumprod(factors, 1, promote_types(x.dtype(), DType::Int64));
  return composition.finish(increasing ? powers : flip(powers, 1));
}

Array indices(const Shape& shape, DType dtype) {
  if (shape.empty()) return zeros({0}, dtype);
  check_representable({dtype, shape});
  const int rank = static_cast<int>(shape.size());
  std::vector<Array> planes;
  planes.reserve(rank);
  for (int axis = 0; axis < rank; ++axis) {
    planes.push_back(
        broadcast_to(ops::positions(shape[axis], rank - 1 - axis).astype(dtype), shape));
  }
  return stack(planes);
}

std::vector<Array> unravel_index(const Array& flat, const Shape& shape) {
  check_representable({DType::Bool, shape});
  Array rest = within("unravel_index", flat, element_count(shape));
  std::vector<Array> positions(shape.size(), rest);
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    positions[axis] = remainder(rest, constant(shape[axis]));
    rest = floor_divide(rest, constant(shape[axis]));
  }
  return positions;
}

Array ravel_multi_index(const std::vector<Array>& positions, const Shape& shape,
                        const std::vector<TakeMode>& modes) {
  check_representable({DType::Bool, shape});
  if (positions.size() != shape.size()) {
    fail(ErrorKind::Value, "ravel_multi_index: shape ", shape, " needs ", shape.size(),
         " arrays of positions, not ", positions.size());
  }
  if (!modes.empty() && modes.size() != shape.size()) {
    fail(ErrorKind::Value, "ravel_multi_index: ", modes.size(), " modes do not fit shape ", shape);
  }
  const ops::Composition composition;
  Array flat = zeros({}, DType::Int64);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const TakeMode mode = modes.empty() ? TakeMode::Raise : modes[axis];
    flat = (flat * constant(shape[axis])) + brought_within(positions[axis], shape[axis], mode);
  }
  return composition.finish(flat);
}

std::vector<Array> tril_indices(std::int64_t rows, std::int64_t k,
                                std::optional<std::int64_t> columns) {
  return nonzero(tri(rows, columns, k, DType::Bool));
}

std::vector<Array> triu_indices(std::int64_t rows, std::int64_t k,
                                std::optional<std::int64_t> columns) {
  return nonzero(triu(ones({rows, columns.value_or(rows)}, DType::Bool), k));
}

Array flatnonzero(const Array& x) { return nonzero(ravel(x))[0]; }

Array argwhere(const Array& x) {
  return ops::slice_axis(stack(nonzero(atleast_1d(x)), 1), 1, 0, x.ndim());
}

}  // namespace frit
