#include "linalg/matrices.h"

#include <algorithm>

#include "base/fail.h"
#include "frit/manipulation.h"
#include "graph/build.h"
#include "graph/routine_calls.h"
#include "ops/core/operands.h"
#include "runtime/lazy/evaluate.h"
#include "transforms/autodiff/derivative_trace.h"

namespace frit::linalg {
namespace {

void raise_failure(const graph::Failure& failure, const graph::NodePtr& status) {
  const Storage storage = runtime::read(status);
  const std::span faults(reinterpret_cast<const std::int64_t*>(storage.data()),
                         status->type.size());
  if (faults.empty()) return;
  if (const std::int64_t fault = std::ranges::max(faults); fault != graph::kNoFault)
    throw failure.error(fault);
}

}  // namespace

Array as_matrices(std::string_view operation, const Array& a) {
  if (a.ndim() < 2) {
    fail(ErrorKind::LinearAlgebra, operation, ": needs at least two axes, and got shape ",
         a.shape());
  }
  return as_float(a);
}

Array as_square_matrices(std::string_view operation, const Array& a) {
  Array matrices = as_matrices(operation, a);
  if (graph::rows(a.node()) != graph::columns(a.node())) {
    fail(ErrorKind::LinearAlgebra, operation,
         ": the last two axes must be square, and the shape is ", a.shape());
  }
  return matrices;
}

std::pair<Array, Array> as_system(std::string_view operation, const Array& matrices,
                                  const Array& b) {
  const Array right = as_float(b.ndim() == 1 ? expand_dims(b, 1) : b);
  if (b.ndim() == 0 || graph::rows(right.node()) != graph::rows(matrices.node())) {
    fail(ErrorKind::Value, operation, ": shapes ", matrices.shape(), " and ", b.shape(),
         " do not match. The second must be one vector, or matrices, with as many rows as the "
         "first");
  }
  ops::broadcast_shapes(operation, graph::batched_shape(matrices.node()),
                        graph::batched_shape(right.node()));
  const DType dtype = promote_types(matrices.dtype(), right.dtype());
  return {matrices.astype(dtype), right.astype(dtype)};
}

graph::NodePtr status_of(const Array& has_failed) {
  const Array numbers(graph::iota(has_failed.size()));
  return where(has_failed, reshape(numbers, has_failed.shape()), ops::constant(graph::kNoFault))
      .node();
}

std::vector<Array> checked_results(std::string_view operation, std::string_view problem,
                                   const std::vector<graph::NodePtr>& results) {
  const graph::NodePtr& status = results.back();
  const graph::Failure failure{
      ErrorKind::LinearAlgebra,
      concat(operation, ": ", problem, status->type.rank() > 0 ? " (number {} of the batch)" : "")};
  if (const graph::NodePtr known = transforms::value_at_call(status)) {
    raise_failure(failure, known);
    return {results.begin(), results.end() - 1};
  }
  std::vector<Array> checked;
  for (std::size_t i = 0; i + 1 < results.size(); ++i)
    checked.emplace_back(graph::check(results[i], status, failure));
  return checked;
}

}  // namespace frit::linalg
