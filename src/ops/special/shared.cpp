#include "ops/special/shared.h"

#include "graph/complex.h"
#include "ops/core/operands.h"

namespace frit::special {

Array as_real(std::string_view operation, const Array& x) {
  if (is_complex(x.dtype())) graph::refuse_complex(operation);
  return x.astype(wide_dtype(ops::float_dtype(x.dtype())));
}

std::pair<Array, Array> as_real(std::string_view operation, const Array& x, const Array& y) {
  ops::broadcast_shapes(operation, x.shape(), y.shape());
  const DType dtype = wide_dtype(ops::float_dtype(ops::promote(x, y)));
  if (is_complex(dtype)) graph::refuse_complex(operation);
  return {x.astype(dtype), y.astype(dtype)};
}

}  // namespace frit::special
