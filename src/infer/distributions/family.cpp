#include "infer/distributions/family.h"

#include "base/fail.h"
#include "frit/creation.h"
#include "frit/elementwise.h"
#include "frit/reductions.h"
#include "ops/core/operands.h"

namespace frit::distributions {
namespace {

// Checking a scale such as exp(s) would cost a model a pass over it at every step. Should it
// underflow or overflow, the density is not finite anyway.
bool is_traced_exponential(const Array& x) {
  const graph::Node& node = *x.node();
  return node.abstract && node.primitive() == graph::Primitive::Elementwise &&
         node.operation.scalar == graph::ScalarOp::Exp;
}

bool fits_int64(const Array& count) {
  if (ops::is_known(count)) return ops::known_value<double>(count) < 0x1p63;
  return is_integer(count.dtype()) && count.dtype() != DType::UInt64;
}

Array checked_parameter(const Family& family, const Parameter& parameter, const Array& x) {
  if (!is_float(x.dtype()) && !is_integer(x.dtype()) && x.dtype() != DType::Bool) {
    fail(ErrorKind::Type, family.name, ": ", parameter.name, " must be real, not ", x.dtype());
  }
  const auto demand = [&](std::string_view requirement, const Array& holds) {
    return require(family.name, parameter.name, requirement, x, holds);
  };
  switch (parameter.rule) {
    // A traced NaN or infinity here shows in the result, so these two need no check.
    case Rule::Anything: return x.node()->trace != 0 ? x : demand("not be NaN", !isnan(x));
    case Rule::Finite: return x.node()->trace != 0 ? x : demand("be finite", isfinite(x));
    case Rule::Positive:
      return is_traced_exponential(x) ? x : demand("be positive and finite", (x > 0) & isfinite(x));
    case Rule::NonNegative:
      return is_traced_exponential(x)
                 ? x
                 : demand("be finite and not negative", (x >= 0) & isfinite(x));
    case Rule::Probability: return demand("be between 0 and 1", (x >= 0) & (x <= 1));
    case Rule::Count: break;
  }
  return demand("be a whole number that is not negative",
                constraints::nonnegative_integer().check(x));
}

}  // namespace

Array require(std::string_view family, std::string_view subject, std::string_view requirement,
              const Array& x, const Array& holds) {
  std::string message = concat(family, ": ", subject, " must ", requirement);
  if (holds.node()->trace != 0) {
    return ops::checked(x, !all(holds), {ErrorKind::Value, std::move(message)}).with_weak(x.weak());
  }
  if (all(holds).item<bool>()) return x;
  if (x.size() == 1 && x.node()->trace == 0) append(message, ", got ", x.item<double>());
  fail(ErrorKind::Value, message);
}

Law make_law(const Family& family, std::vector<Array> parameters, Shape event) {
  Law law{.family = &family, .event = std::move(event)};
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    const Parameter& parameter = family.parameters.at(i);
    const Shape& shape = parameters[i].shape();
    if (std::ssize(shape) < parameter.event_rank) {
      fail(ErrorKind::Value, family.name, ": ", parameter.name, " needs ", parameter.event_rank,
           " or more axes, and has the shape ", shape);
    }
    law.batch = ops::broadcast_shapes(family.name, law.batch,
                                      Shape(shape.begin(), shape.end() - parameter.event_rank));
    law.parameters.push_back(checked_parameter(family, parameter, parameters[i]));
  }
  return law;
}

Law in_dtype(const Law& law, DType dtype) {
  Law converted = law;
  converted.dtype = dtype;
  if (law.family->parameters[0].rule == Rule::Count && !law.whole_count && fits_int64(law[0]))
    converted.whole_count = asarray(law[0], DType::Int64);
  if (converted.whole_count) converted.parameters[0] = *converted.whole_count;
  for (Array& parameter : converted.parameters) parameter = Array(ops::convert(parameter, dtype));
  for (Distribution& part : converted.parts) part = Distribution(in_dtype(part.law(), dtype));
  return converted;
}

}  // namespace frit::distributions
