#include "optimize/problem.h"

#include <cmath>

#include "frit/sparse.h"
#include "ops/core/operands.h"
#include "solvers/implicit.h"

namespace frit::optimize {
namespace {

using namespace solvers;

// Up to here, forming and factoring the Jacobian costs less than an iteration that may be slow.
constexpr std::int64_t kLargestDenseSystem = 500;

AdjointSolver adjoint_solver(const Array& x, bool is_minimum) {
  if (x.size() <= kLargestDenseSystem) return solve_dense_adjoint;
  return [is_minimum](const Recorded& residual, const Array& at, const Array& cotangent) {
    const auto solve = is_minimum ? sparse::linalg::cg : sparse::linalg::gmres;
    const Shape& shape = residual.result_type().shape;
    const auto transposed = [&](const Array& y) {
      return reshape(pulled_back(residual, at, y), shape);
    };
    const auto [y, info] = solve(transposed, reshape(cotangent, shape),
                                 {.rtol = std::pow(epsilon(at), 2.0 / 3), .restart = 50});
    return nan_unless(info == 0, y);
  };
}

// `value(x)`, where `value` is level.
Array at_level_point(const Recorded& value, const Array& x, const Array& is_found) {
  constexpr std::size_t kFirstParameter = 2;
  const auto plain = [&](ArraySpan given) {
    return Arrays{value.with_parameters(given.subspan(kFirstParameter))(given[0])};
  };
  const auto rule = [&](ArraySpan primals, ArraySpan tangents) {
    const ArraySpan parameters = primals.subspan(kFirstParameter);
    const auto at_x = [&](ArraySpan moved) {
      return flat::Outputs{{value.with_parameters(moved)(primals[0])}};
    };
    const Array slope =
        flat::jvp({"solver", at_x, {parameters.begin(), parameters.end()}, leaf_name},
                  tangents.subspan(kFirstParameter))
            .tangents[0];
    return Arrays{at_level_point(value.with_parameters(parameters), primals[0], primals[1]),
                  nan_unless(primals[1], slope)};
  };
  Arrays arguments = value.parameters();
  arguments.insert(arguments.begin(), {x, is_found});
  return flat::custom_jvp({plain, rule, leaf_name}, arguments)[0];
}

}  // namespace

Box::Box(std::string_view operation, const std::optional<Bounds>& bounds, const Array& x0) {
  if (!bounds) return;
  const auto as_vector = [&](const Array& side) {
    if (!ops::broadcasts_to(side.shape(), x0.shape()))
      fail(ErrorKind::Value, operation, ": bounds of shape ", side.shape(),
           " do not fit x0 of shape ", x0.shape());
    return ravel(broadcast_to(real_like(as_inexact(x0), side), x0.shape()));
  };
  const Array lower = as_vector(bounds->lower);
  const Array upper = as_vector(bounds->upper);
  bounds_ = {refuse_if(!(lower <= upper), lower,
                       concat(operation, ": a lower bound is NaN, or above its upper bound")),
             upper};
}

Box Box::detached() const {
  Box other = *this;
  if (bounds_) other.bounds_ = {stop_gradient(bounds_->lower), stop_gradient(bounds_->upper)};
  return other;
}

Array Box::nearest(const Array& x) const {
  return bounds_ ? clip(x, bounds_->lower, bounds_->upper) : x;
}

Array Box::active(const Array& x, const Array& gradient) const {
  if (!bounds_) return zeros_like(x, DType::Int64);
  return where((x <= bounds_->lower) & (gradient > 0), -1,
               where((x >= bounds_->upper) & (gradient < 0), 1, 0));
}

Array Box::where_free(const Array& x, const Array& gradient, const Array& values) const {
  return bounds_ ? where(active(x, gradient) == 0, values, 0) : values;
}

Array Box::held(const Array& x, const Array& active) const {
  return bounds_ ? where(active == 0, x, where(active < 0, bounds_->lower, bounds_->upper)) : x;
}

// Holding the active elements at their bounds keeps the condition's derivative symmetric.
Array Box::differentiated(const Array& x, const Array& is_found, const Array& active,
                          solvers::Function gradient) const {
  if (graph::Trace::current() == nullptr) return x;
  const Recorded condition(x, [&](const Array& at) {
    if (!bounds_) return gradient(at);
    const Array inside = held(at, active);
    return where(active == 0, gradient(inside), at - inside);
  });
  return differentiated_at(x, is_found, condition, adjoint_solver(x, true));
}

Array Box::least_value(const Array& x, const Array& is_found, const Array& active,
                       solvers::Function value) const {
  if (graph::Trace::current() == nullptr) return value(x);
  const Recorded on_box(x, [&](const Array& at) { return value(held(at, active)); });
  if (on_box.parameters().empty()) return value(x);
  try {
    return at_level_point(on_box, x, is_found);
  } catch (const Error& error) {
    // A function with no derivative is refused only when someone asks for one.
    if (error.kind() != ErrorKind::Tracer) throw;
    return value(x);
  }
}

Array as_start(std::string_view operation, const Array& x0) {
  if (x0.size() == 0) fail(ErrorKind::Value, operation, ": x0 is empty");
  return stop_gradient(ravel(as_real(operation, x0)));
}

}  // namespace frit::optimize

namespace frit {

Array custom_root(const optimize::Function& f, const Array& x0,
                  const std::function<Array(const optimize::Function&, const Array&)>& solve) {
  using namespace solvers;
  const Array start = stop_gradient(as_inexact(x0));
  const auto find = [&](const Array& from) {
    return conformed("custom_root", solve(f, from), start.type());
  };
  if (graph::Trace::current() == nullptr) return find(start);
  const Recorded residual(start, [&](const Array& x) {
    const Array value = f(x);
    return conformed("custom_root", value,
                     {start.dtype(), value.size() == x.size() ? value.shape() : x.shape()});
  });
  const Array root = Recorded(start, find).detached()(start);
  const auto differentiated = [&](const Array& x, const Recorded& equation) {
    return differentiated_at(x, all(isfinite(x)), equation, optimize::adjoint_solver(x, false));
  };
  if (!is_complex(root.dtype())) return differentiated(root, residual);
  // A function that is not holomorphic has a Jacobian only in the two parts.
  const auto parts_of = [](const Array& z) { return stack({real(z), imag(z)}); };
  const auto whole = [](const Array& parts) { return make_complex(parts[0], parts[1]); };
  const Array parts = parts_of(root);
  return whole(differentiated(
      parts, Recorded(parts, [&](const Array& x) { return parts_of(residual(whole(x))); })));
}

}  // namespace frit
