#include "graph/fourier.h"

#include "graph/build.h"

namespace frit::graph {
namespace {

std::vector<NodePtr> call(Routine routine, const Nodes& operands, int axis, std::int64_t length) {
  Type type = operands[0]->type;
  type.shape[axis] = routine == Routine::RealFourier ? (length / 2) + 1 : length;
  return library(routine, operands,
                 std::vector(routine == Routine::InverseRealFourier ? 1 : 2, type),
                 {.axis_from_end = static_cast<std::int8_t>(axis - type.rank()),
                  .has_odd_length = length % 2 != 0});
}

}  // namespace

Parts fourier(const Parts& x, int axis, bool is_inverse) {
  const Nodes operands = is_inverse ? Nodes{x.imag, x.real} : Nodes{x.real, x.imag};
  const std::vector terms = call(Routine::Fourier, operands, axis, x.real->shape()[axis]);
  return {terms[is_inverse ? 1 : 0], terms[is_inverse ? 0 : 1]};
}

Parts real_fourier(const NodePtr& x, int axis) {
  const std::vector terms = call(Routine::RealFourier, {x}, axis, x->shape()[axis]);
  return {terms[0], terms[1]};
}

NodePtr inverse_real_fourier(const Parts& terms, int axis, std::int64_t length) {
  return call(Routine::InverseRealFourier, {terms.real, terms.imag}, axis, length)[0];
}

}  // namespace frit::graph
