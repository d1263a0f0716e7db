#include "integrate/stepper.h"

namespace frit::integrate {

Array Stepper::change(const flat::Arrays& polynomial, const Array& share) const {
  Array total = polynomial.back() * share;
  for (std::size_t i = polynomial.size() - 1; i-- > 0;) total = (total + polynomial[i]) * share;
  return total;
}

flat::Arrays Stepper::parabola(const Array& linear, const Array& quadratic) const {
  flat::Arrays coefficients = {linear, quadratic};
  coefficients.resize(coefficient_count(), zeros_like(linear));
  return coefficients;
}

Array weighted(std::span<const double> weights, flat::ArraySpan terms) {
  std::optional<Array> total;
  for (std::size_t i = 0; i < weights.size(); ++i) {
    if (weights[i] == 0) continue;
    const Array term = weights[i] * terms[i];
    total = total ? *total + term : term;
  }
  return *total;
}

Array checked_times(std::string_view operation, const Array& times, const Array& t0,
                    const Array& t1) {
  if (times.ndim() != 1)
    fail(ErrorKind::Value, operation, ": t_eval must be a vector, not ", times.type());
  const Array own = solvers::real_like(t0, times);
  const Array gaps = diff(concatenate({ravel(t0), own, ravel(t1)}));
  const Array is_sorted = all(where(t1 < t0, gaps <= 0, gaps >= 0));
  return solvers::refuse_if(!(is_sorted | isnan(t1 - t0)), own,
                            concat(operation, ": t_eval must be sorted, and within t_span"));
}

}  // namespace frit::integrate
