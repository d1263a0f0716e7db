#pragma once

#include <initializer_list>
#include <string_view>

#include "frit/elementwise.h"
#include "ops/core/operands.h"

/// Checking the parameters of samplers.
namespace frit::random {

/// Who asks, and what must hold, as in {"gamma", "a", "must be positive and finite"}.
struct Rule {
  std::string_view operation;
  std::string_view subject;
  std::string_view requirement;
};

[[noreturn]] void fail_rule(const Rule& rule, std::initializer_list<Array> known_values);

/// `x`, provided that all of `holds` is true. If the parameters have been computed, a failure is
/// raised now; otherwise it is attached to `x`.
Array require_all(const Rule& rule, const Array& x, const Array& holds,
                  std::initializer_list<Array> parameters);

/// `first`, provided that `holds(first, others...)` for every element. `holds` is generic: plain
/// numbers are checked at no cost as long doubles, which hold every dtype exactly.
template <class Holds, class... Others>
Array require(const Rule& rule, const Holds& holds, const Array& first, const Others&... others) {
  if (ops::is_known(first) && (ops::is_known(others) && ...)) {
    if (holds(ops::known_value<long double>(first), ops::known_value<long double>(others)...))
      return first;
    fail_rule(rule, {first, others...});
  }
  (ops::broadcast_shapes(rule.operation, first.shape(), others.shape()), ...);  // For its message.
  return require_all(rule, first, holds(first, others...), {first, others...});
}

void require_float_dtype(std::string_view operation, DType dtype);

/// `x` converted to `dtype`, which must be a float type.
Array as_float(std::string_view operation, const Array& x, DType dtype);

// These convert as `as_float` does, and then check the values. `name` is the parameter's.
Array finite(std::string_view operation, std::string_view name, const Array& x, DType dtype);
Array positive(std::string_view operation, std::string_view name, const Array& x, DType dtype);
Array non_negative(std::string_view operation, std::string_view name, const Array& x, DType dtype);
Array probability(std::string_view operation, const Array& p, DType dtype);

/// `weights`, carrying an error unless each line of the last axis can be normalised.
Array checked_weights(std::string_view operation, const Array& weights);

/// The spacing of floats just above 1, the least normal float, and the greatest finite one.
double epsilon(DType dtype);
double tiny(DType dtype);
double huge(DType dtype);

}  // namespace frit::random
