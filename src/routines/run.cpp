#include "routines/run.h"

#include "blas/routines.h"
#include "graph/sequences.h"
#include "routines/accumulate.h"
#include "routines/callback.h"
#include "routines/factor_in_lanes.h"
#include "routines/fourier/fourier.h"
#include "routines/sort.h"
#include "routines/sparse_product.h"

namespace frit::routines {

void run(const graph::Operation& operation, std::span<const StridedView> operands,
         std::span<std::byte* const> results) {
  if (operation.routine == graph::Routine::Callback) return call_back(operation, operands, results);
  if (operation.routine == graph::Routine::SparseProduct)
    return sparse_product(operands, results[0]);
  if (is_fourier(operation.routine)) return fourier::run(operation, operands, results);
  if (factors_in_lanes(operation, operands[0]))
    return factor_in_lanes(operation, operands, results);
  if (!works_along_axis(operation.routine)) return blas::run(operation, operands, results);
  const StridedView& x = operands[0];
  if (x.type.size() == 0) return;
  const Lines lines(x, axis_of(operation, x.type.rank()));
  if (operation.routine == graph::Routine::Accumulate) {
    accumulate(combine_of(operation), lines, results[0]);
  } else if (operation.routine == graph::Routine::Sort) {
    sort(lines, is_descending(operation), results[0]);
  } else {
    argsort(lines, is_descending(operation), reinterpret_cast<std::int64_t*>(results[0]));
  }
}

}  // namespace frit::routines
