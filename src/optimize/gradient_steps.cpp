#include "frit/optimize.h"
#include "solvers/parts.h"

namespace frit::optimize {

using solvers::real_like;

Step sgd(const Array& gradient, const Array& velocity, const Array& learning_rate,
         const Array& momentum, bool nesterov) {
  const Array kept = real_like(gradient, momentum);
  const Array next = conj(gradient) + (kept * velocity);
  return {-real_like(gradient, learning_rate) * (nesterov ? conj(gradient) + (kept * next) : next),
          {next}};
}

Step adam(const Array& gradient, const Array& mean, const Array& mean_square, const Array& count,
          const Array& learning_rate, const Array& b1, const Array& b2, const Array& eps) {
  // The squares of 16-bit gradients, and `eps`, would vanish.
  const Array wide = conj(solvers::as_inexact(gradient));
  const auto average = [&](const Array& before, const Array& value, const Array& decay) {
    return (real_like(wide, decay) * before) + (real_like(wide, 1 - decay) * value);
  };
  // The averages start from zero, which these factors make up for.
  const auto correction = [&](const Array& decay) {
    return real_like(wide, 1 / (1 - power(decay, count)));
  };
  const Array next_mean = average(mean, wide, b1);
  const Array next_square = average(real(mean_square), real(wide * conj(wide)), b2);
  const Array change = -real_like(wide, learning_rate) * correction(b1) * next_mean /
                       (sqrt(next_square * correction(b2)) + real_like(wide, eps));
  return {change.astype(gradient.dtype()), {next_mean, next_square.astype(wide.dtype())}};
}

}  // namespace frit::optimize
