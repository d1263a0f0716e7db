#include "backends/reference/kernels.h"
#include "routines/run.h"

namespace frit::reference {

void run_library(const graph::Operation& operation, std::span<Value> operands,
                 std::span<std::byte* const> results) {
  SmallVector<StridedView, 2> views;
  for (Value& x : operands) {
    if (x.view.base == nullptr) x = dense_copy(x.view);
    views.push_back({.data = x.view.data(), .type = x.view.type, .strides = x.view.strides});
  }
  if (operation.routine != graph::Routine::Contraction)
    return routines::run(operation, views, results);
  const graph::TangentSide side = operation.tangent_side();
  const bool is_right = side == graph::TangentSide::Right;
  contract(views[is_right ? 1 : 0], views[is_right ? 0 : 1], operation.result_types()[0].shape,
           side != graph::TangentSide::Neither, results[0]);
}

}  // namespace frit::reference
