#include "solvers/parts.h"

#include "graph/complex.h"
#include "ops/core/operands.h"
#include "transforms/autodiff/derivative_trace.h"

namespace frit::solvers {
namespace {

flat::Differentiable problem(Function function, const Array& x) {
  return {.caller = "solver",
          .function = [function](ArraySpan at) { return flat::Outputs{{function(at[0])}}; },
          .primals = {x},
          .primal_name = leaf_name};
}

}  // namespace

std::string leaf_name(std::size_t leaf) { return concat("array ", leaf); }

double epsilon(const Array& x) {
  return real_dtype(x.dtype()) == DType::Float64 ? std::numeric_limits<double>::epsilon()
                                                 : std::numeric_limits<float>::epsilon();
}

Array real_like(const Array& model, const Array& value) {
  return asarray(value, real_dtype(model.dtype()));
}
Array integer(std::int64_t value) { return asarray(ops::constant(value)); }
Array flag(bool value) { return Array(graph::constant(DType::Bool, value)); }

Array as_inexact(const Array& x) {
  return asarray(x, is_inexact(x.dtype()) ? wide_dtype(x.dtype()) : DType::Float64);
}

Array as_real(std::string_view operation, const Array& x) {
  if (is_complex(x.dtype())) graph::refuse_complex(operation);
  return as_inexact(x);
}

Array conformed(std::string_view operation, const Array& result, const Type& type) {
  if (is_complex(result.dtype()) && !is_complex(type.dtype)) {
    fail(ErrorKind::Type, operation, ": the function returns ", result.type(), " where ", type,
         " is needed");
  }
  if (result.shape() != type.shape && (result.size() != 1 || type.size() != 1)) {
    fail(ErrorKind::Value, operation, ": the function returns shape ", result.shape(), " where ",
         type.shape, " is needed");
  }
  return reshape(asarray(result, type.dtype), type.shape);
}

Array inner_product(const Array& x, const Array& y) { return sum(conj(x) * y); }

Array squared_length(const Array& x) {
  return sum(is_complex(x.dtype()) ? square(real(x)) + square(imag(x)) : x * x);
}

Array row_at(const Array& x, const Array& position) {
  return Array(graph::gather(x.node(), {position.node()}));
}

Array with_row(const Array& x, const Array& position, const Array& row) {
  return Array(graph::scatter(graph::Combine::Replace, x.node(), asarray(row, x.dtype()).node(),
                              {position.node()}));
}

Array nan_unless(const Array& is_valid, const Array& x) {
  const Array factor = where(is_valid, real_like(x, 1.0), kNan);
  return Array(graph::map_parts(
      x.node(), [&](const graph::NodePtr& part) { return (Array(part) * factor).node(); }));
}

Array refuse_if(const Array& is_wrong, const Array& x, const std::string& message) {
  const Array verdict = any(is_wrong);
  if (verdict.node()->abstract) return ops::checked(x, verdict, {ErrorKind::Value, message});
  if (const graph::NodePtr known = transforms::value_at_call(verdict.node());
      (known ? Array(known) : verdict).item<bool>())
    throw_error(ErrorKind::Value, message);
  return x;
}

std::pair<Array, Array> value_and_jacobian(Function function, const Array& x) {
  const flat::Jacobian found = flat::jacobian(problem(function, x), flat::Mode::Forward);
  return {found.outputs.values[0], found.blocks[0][0]};
}

std::pair<Array, Array> value_and_gradient(Function function, const Array& x) {
  const flat::ValueAndGradient found = flat::value_and_grad(problem(function, x));
  return {found.outputs.values[0], found.gradients[0]};
}

Array pulled_back(Function function, const Array& x, const Array& cotangent) {
  return flat::vjp(problem(function, x)).pull_back({&cotangent, 1}, leaf_name)[0];
}

Array for_each_row(const Recorded& function, const Arrays& arguments) {
  const auto for_one = [&](ArraySpan rows) {
    return flat::MappedResults{{function.results(rows)[0]}, {0}, leaf_name};
  };
  return flat::vmap(
      {for_one, arguments, std::vector<MappedAxis>(arguments.size(), 0), leaf_name})[0];
}

}  // namespace frit::solvers
