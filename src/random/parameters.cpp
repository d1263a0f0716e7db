#include "random/parameters.h"

#include <algorithm>
#include <limits>

#include "base/fail.h"
#include "frit/reductions.h"
#include "graph/trace.h"

namespace frit::random {
namespace {

using Single = std::numeric_limits<float>;
using Double = std::numeric_limits<double>;

std::string message(const Rule& rule) {
  return concat(rule.operation, ": ", rule.subject, " ", rule.requirement);
}

}  // namespace

void fail_rule(const Rule& rule, std::initializer_list<Array> known_values) {
  const auto show = [](const Array& x) {
    return scalar_text(x.dtype(), x.node()->operation.bits());
  };
  fail(ErrorKind::Value, message(rule), ", got ", join(known_values, " and ", show));
}

Array require_all(const Rule& rule, const Array& x, const Array& holds,
                  std::initializer_list<Array> parameters) {
  const auto is_at_hand = [](const Array& each) {
    return each.node()->is_stored() || ops::is_known(each);
  };
  if (!std::ranges::all_of(parameters, is_at_hand)) {
    return ops::checked(x, !holds, {ErrorKind::Value, message(rule)});
  }
  if (!all(holds).item<bool>()) fail(ErrorKind::Value, message(rule));
  return x;
}

void require_float_dtype(std::string_view operation, DType dtype) {
  if (is_float(dtype) && !is_half(dtype)) return;
  fail(ErrorKind::Type, operation, ": the dtype must be float32 or float64, not ", dtype);
}

Array as_float(std::string_view operation, const Array& x, DType dtype) {
  require_float_dtype(operation, dtype);
  Array converted(ops::convert(x, dtype));
  // A parameter that could be checked at the call must stay so.
  if (x.node()->is_stored() && x.dtype() != dtype && graph::Trace::current() == nullptr)
    eval(converted);
  return converted;
}

Array finite(std::string_view operation, std::string_view name, const Array& x, DType dtype) {
  return require(
      {operation, name, "must be finite"},
      [&](const auto& v) { return (v >= -huge(dtype)) & (v <= huge(dtype)); },
      as_float(operation, x, dtype));
}

Array positive(std::string_view operation, std::string_view name, const Array& x, DType dtype) {
  return require(
      {operation, name, "must be positive and finite"},
      [&](const auto& v) { return (v > 0) & (v <= huge(dtype)); }, as_float(operation, x, dtype));
}

Array non_negative(std::string_view operation, std::string_view name, const Array& x, DType dtype) {
  return require(
      {operation, name, "must be finite and not negative"},
      [&](const auto& v) { return (v >= 0) & (v <= huge(dtype)); }, as_float(operation, x, dtype));
}

Array probability(std::string_view operation, const Array& p, DType dtype) {
  return require(
      {operation, "p", "must be between 0 and 1"},
      [](const auto& v) { return (v >= 0) & (v <= 1); }, as_float(operation, p, dtype));
}

Array checked_weights(std::string_view operation, const Array& weights) {
  const Array total = sum(where(weights >= 0, weights, Double::quiet_NaN()), -1);
  const Rule rule = {operation, "the weights p",
                     "must be finite and not negative, and not all zero"};
  return ops::checked(weights, !((total > 0) & isfinite(total)), {ErrorKind::Value, message(rule)});
}

double epsilon(DType dtype) {
  return dtype == DType::Float32 ? Single::epsilon() : Double::epsilon();
}
double tiny(DType dtype) { return dtype == DType::Float32 ? Single::min() : Double::min(); }
double huge(DType dtype) { return dtype == DType::Float32 ? Single::max() : Double::max(); }

}  // namespace frit::random
