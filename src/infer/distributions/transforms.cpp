#include "base/fail.h"
#include "frit/creation.h"
#include "frit/elementwise.h"
#include "infer/distributions/family.h"
#include "infer/distributions/log_space.h"

namespace frit::distributions {
namespace {

Array checked_argument(const Constraint& set, int rank, const Array& x) {
  if (x.ndim() < rank) {
    fail(ErrorKind::Value, "biject_to: the map onto ", to_string(set), " needs ", rank,
         " or more axes, and got ", x.type());
  }
  return asarray(x, is_float(x.dtype()) ? x.dtype() : DType::Float64);
}

Array finite_and_not_zero(std::string_view transform, std::string_view name, const Array& x) {
  return require(transform, name, "be finite and not 0", x, isfinite(x) & (x != 0));
}

}  // namespace

Transform::Transform(Constraint codomain) : codomain_(std::move(codomain)) {
  if (codomain_.is_discrete()) {
    fail(ErrorKind::Value, "biject_to: no smooth map leads onto ", to_string(codomain_));
  }
}

Transform::Transform(Kind kind, Constraint codomain, std::vector<Array> parameters)
    : kind_(kind), codomain_(std::move(codomain)), parameters_(std::move(parameters)) {}

int Transform::domain_rank() const {
  return codomain_.event_rank - (codomain_.kind == Constraint::Kind::CorrCholesky ? 1 : 0);
}

Array Transform::operator()(const Array& x) const {
  const Array floats = checked_argument(codomain_, domain_rank(), x);
  switch (kind_) {
    case Kind::Affine: return parameters_[0] + (parameters_[1] * floats);
    case Kind::Power: return power(floats, parameters_[0]);
    case Kind::Onto: break;
  }
  return constrain(codomain_, floats).point.value;
}

Array Transform::inv(const Array& y) const {
  const Array floats = checked_argument(codomain_, codomain_.event_rank, y);
  switch (kind_) {
    case Kind::Affine: return (floats - parameters_[0]) / parameters_[1];
    case Kind::Power: return power(floats, 1.0 / parameters_[0]);
    case Kind::Onto: break;
  }
  inverse_shape(y.shape());  // It refuses a shape that the set cannot have.
  return unconstrain(codomain_, floats);
}

Array Transform::log_abs_det_jacobian(const Array& x) const {
  const Array floats = checked_argument(codomain_, domain_rank(), x);
  switch (kind_) {
    case Kind::Affine: return log(abs(parameters_[1])) + zeros_like((*this)(floats));
    case Kind::Power: return log(abs(parameters_[0])) + special::xlogy(parameters_[0] - 1, floats);
    case Kind::Onto: break;
  }
  return sum_last(constrain(codomain_, floats).log_stretch, codomain_.event_rank);
}

Shape Transform::inverse_shape(Shape shape) const {
  const auto require_shape = [&](bool holds) {
    if (!holds)
      fail(ErrorKind::Value, "biject_to: ", to_string(codomain_), " cannot have the shape ", shape);
  };
  if (codomain_.kind == Constraint::Kind::CorrCholesky) {
    require_shape(shape.size() >= 2 && shape.back() == shape[shape.size() - 2] && shape.back() > 0);
    const std::int64_t size = shape.back();
    shape.pop_back();
    shape.back() = size * (size - 1) / 2;
    return shape;
  }
  const int axes = codomain_.kind == Constraint::Kind::Simplex ? 1 : codomain_.summed_axes;
  require_shape(std::ssize(shape) >= axes);
  for (std::size_t axis = shape.size() - axes; axis < shape.size(); ++axis) {
    require_shape(shape[axis] > 0);
    --shape[axis];
  }
  return shape;
}

Transform AffineTransform(const Array& loc, const Array& scale) {
  constexpr std::string_view kName = "AffineTransform";
  return {Transform::Kind::Affine,
          constraints::real(),
          {require(kName, "loc", "be finite", loc, isfinite(loc)),
           finite_and_not_zero(kName, "scale", scale)}};
}

Transform PowerTransform(const Array& exponent) {
  return {Transform::Kind::Power,
          constraints::positive(),
          {finite_and_not_zero("PowerTransform", "exponent", exponent)}};
}

}  // namespace frit::distributions
