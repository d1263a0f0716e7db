#include "frit/optimize.h"
#include "ops/core/operands.h"
#include "solvers/implicit.h"

namespace frit::optimize {
namespace {

using namespace solvers;

struct Sample {
  Array x;
  Array value;

  auto fields() { return std::tie(x, value); }
};

// The root lies between `best` and `opposite`.
struct Bracket {
  Sample best;
  Sample opposite;
  Sample previous;
  Array step;
  Array earlier_step;
  Array iterations;

  auto fields() { return std::tie(best, opposite, previous, step, earlier_step, iterations); }

  Bracket ordered() const {
    const Array swaps = abs(opposite.value) < abs(best.value);
    return {either(swaps, opposite, best),
            either(swaps, best, opposite),
            either(swaps, best, previous),
            step,
            earlier_step,
            iterations};
  }

  // By the inverse parabola through three samples, or by the secant through two.
  Array interpolated_step() const {
    const Array near = (previous.x - best.x) / (previous.value - best.value);
    const Array far = (opposite.x - best.x) / (opposite.value - best.value);
    const Array bend = (far - near) / (opposite.value - previous.value);
    return -best.value * where(previous.x == opposite.x, near, near - (previous.value * bend));
  }

  Bracket narrowed(const Recorded& f, const Array& tolerance) const {
    const Array half = (opposite.x - best.x) / 2;
    const Array guess = interpolated_step();
    const Array is_safe =
        (abs(earlier_step) > tolerance) & (abs(best.value) < abs(previous.value)) &
        (signbit(guess) == signbit(half)) &
        (2 * abs(guess) < minimum(abs(earlier_step), (3 * abs(half)) - tolerance));
    const Array chosen = where(is_safe, guess, half);
    const Array x = best.x + copysign(maximum(abs(chosen), tolerance), half);
    const Sample next{x, f(x)};
    const Array has_crossed = signbit(next.value) != signbit(best.value);
    return Bracket{next,   either(has_crossed, best, opposite),         best,
                   chosen, where(is_safe & !has_crossed, step, chosen), iterations + 1}
        .ordered();
  }
};

ScalarRoot find_root(const Recorded& f, const Array& a, const Array& b,
                     const BrentOptions& options) {
  const Sample left{a, f(a)};
  const Sample right{b, f(b)};
  const Array is_bracket = sign(left.value) * sign(right.value) <= 0;
  const auto tolerance = [&](const Bracket& now) {
    return (real_like(a, options.xtol) +
            (maximum(real_like(a, options.rtol), 4 * epsilon(a)) * abs(now.best.x))) /
           2;
  };
  const auto is_found = [&](const Bracket& now) {
    return (now.best.value == 0) | (abs(now.opposite.x - now.best.x) / 2 <= tolerance(now));
  };
  const auto goes_on = [&](const Bracket& now) {
    return is_bracket & !is_found(now) & !isnan(now.best.value) &
           (now.iterations < options.maxiter);
  };
  const Bracket last = while_loop(
      goes_on, [&](const Bracket& now) { return now.narrowed(f, tolerance(now)); },
      Bracket{right, left, left, b - a, b - a, integer(0)}.ordered());
  const Array flag = where(isnan(last.best.value) | isnan(last.opposite.value), -3,
                           where(is_bracket, where(is_found(last), 0, -2), -1));
  return {where(flag == 0, last.best.x, kNan), flag, last.iterations};
}

}  // namespace

ScalarRoot brentq(const Function& f, const Array& a, const Array& b, const BrentOptions& options) {
  if (a.ndim() != 0 || b.ndim() != 0) {
    fail(ErrorKind::Value, "brentq: the ends must be scalars, not ", a.type(), " and ", b.type(),
         ". For many roots, use vmap");
  }
  const DType dtype = as_real("brentq", zeros({}, ops::promote(a, b))).dtype();
  const Array lower = stop_gradient(asarray(a, dtype));
  const Recorded function(lower,
                          [&](const Array& x) { return conformed("brentq", f(x), x.type()); });
  const Array upper = stop_gradient(asarray(b, dtype));
  ScalarRoot found =
      as_one_program([&] { return find_root(function.detached(), lower, upper, options); });
  found.root = differentiated_at(found.root, found.flag == 0, function);
  return found;
}

}  // namespace frit::optimize
