#include "infer/distributions/family.h"

#include "base/fail.h"
#include "base/shape_math.h"
#include "frit/creation.h"
#include "frit/elementwise.h"
#include "frit/manipulation.h"
#include "frit/reductions.h"
#include "infer/distributions/log_space.h"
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

// Appends a parameter to the law.
void add_checked(Law& law, const Array& x) {
  const Family& family = *law.family;
  const Parameter& parameter = family.parameters.at(law.parameters.size());
  if (!is_float(x.dtype()) && !is_integer(x.dtype()) && x.dtype() != DType::Bool) {
    fail(ErrorKind::Type, family.name, ": ", parameter.name, " must be real, not ", x.dtype());
  }
  const bool is_traced = x.node()->trace != 0;
  const auto demand = [&](std::string_view requirement, const Array& holds) {
    const bool may_be_masked =
        is_float(x.dtype()) && x.ndim() > parameter.event_rank &&
        (is_traced || (!all(holds).item<bool>() && !all(isnan(x)).item<bool>()));
    if (may_be_masked) law.unchecked_for_nan |= 1U << law.parameters.size();
    return require(family.name, parameter.name, requirement, x,
                   may_be_masked ? holds | isnan(x) : holds);
  };
  const auto checked = [&] {
    switch (parameter.rule) {
      // A traced NaN or infinity here shows in the result, so these two need no check.
      case Rule::Anything: return is_traced ? x : demand("not be NaN", !isnan(x));
      case Rule::Finite: return is_traced ? x : demand("be finite", isfinite(x));
      case Rule::Positive:
        return is_traced_exponential(x) ? x
                                        : demand("be positive and finite", (x > 0) & isfinite(x));
      case Rule::NonNegative:
        return is_traced_exponential(x)
                   ? x
                   : demand("be finite and not negative", (x >= 0) & isfinite(x));
      case Rule::Probability: return demand("be between 0 and 1", (x >= 0) & (x <= 1));
      case Rule::Count: break;
    }
    return demand("be a whole number that is not negative",
                  constraints::nonnegative_integer().check(x));
  };
  law.parameters.push_back(checked());
}

// Raises for NaN in a parameter where `counts` is true, and elsewhere puts a harmless number in its
// place.
void settle_missing(Law& law, const std::optional<Array>& counts) {
  for (std::size_t i = 0; i < law.parameters.size(); ++i) {
    Array& x = law.parameters[i];
    const Parameter& parameter = law.family->parameters.at(i);
    const bool is_unchecked = ((law.unchecked_for_nan >> i) & 1U) != 0;
    const bool may_hide =
        counts && x.node()->trace != 0 && is_float(x.dtype()) && x.ndim() > parameter.event_rank;
    if (!is_unchecked && !may_hide) continue;
    const Array has_nan =
        parameter.event_rank == 0 ? isnan(x) : sum_last(isnan(x), parameter.event_rank) > 0;
    if (is_unchecked) {
      x = require(law.family->name, parameter.name, "not be NaN, unless a mask hides it", x,
                  !(counts ? has_nan & *counts : has_nan));
    }
    if (!counts) continue;
    const Array is_hidden = has_nan & !*counts;
    x = where(reshape(is_hidden, concatenated(is_hidden.shape(), Shape(parameter.event_rank, 1))),
              parameter.rule == Rule::Count ? 1.0 : 0.5, x);
    law.is_missing = is_hidden | law.is_missing.value_or(false);
  }
  law.unchecked_for_nan = 0;
}

Law converted_law(Law law, DType dtype, std::optional<Array> counts) {
  if (law.mask) counts = *law.mask & counts.value_or(true);
  settle_missing(law, counts);
  law.dtype = dtype;
  if (law.family->parameters[0].rule == Rule::Count && !law.whole_count && fits_int64(law[0]))
    law.whole_count = asarray(law[0], DType::Int64);
  if (law.whole_count) law.parameters[0] = *law.whole_count;
  for (Array& parameter : law.parameters) parameter = Array(ops::convert(parameter, dtype));
  if (!law.family->parts_share_batch) counts.reset();
  for (Distribution& part : law.parts) {
    part = Distribution(converted_law(part.law(), dtype, counts));
    if (const auto& is_missing = part.law().is_missing; is_missing && counts)
      law.is_missing = *is_missing | law.is_missing.value_or(false);
  }
  return law;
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
    add_checked(law, parameters[i]);
  }
  return law;
}

Law in_dtype(const Law& law, DType dtype) { return converted_law(law, dtype, std::nullopt); }

}  // namespace frit::distributions
