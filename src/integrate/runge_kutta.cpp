#include "integrate/stepper.h"
#include "integrate/tableaus.h"

namespace frit::integrate {
namespace {

using namespace solvers;

class RungeKutta final : public Stepper {
 public:
  RungeKutta(const Equation& equation, const Tableau& tableau, int error_power, bool interpolates)
      : equation_(equation),
        tableau_(tableau),
        error_power_(error_power),
        interpolates_(interpolates) {}

  int error_power() const override { return error_power_; }
  std::size_t coefficient_count() const override { return 3 + tableau_.interpolant.size(); }

  Attempt attempt(const Position& from, const Array& step, const Arrays& /*memory*/,
                  const Array& follows_rejection) const override {
    Arrays slopes = {from.slope};
    Array y = from.y;
    const std::size_t count = interpolates_ ? tableau_.stages.size() : tableau_.result;
    for (std::size_t i = 0; i < count; ++i) {
      const Array state = from.y + (step * weighted(tableau_.stages[i], slopes));
      slopes.push_back(equation_.field(from.t + (tableau_.nodes[i] * step), state));
      if (i + 1 == tableau_.result) y = state;
    }
    const Array error = squared_error(slopes, step, equation_.scale(from.y, y));
    const Array is_accepted = (error < 1) & all(isfinite(y));
    const Array factor = kSafety * exp(log(error) * (-0.5 / error_power_));
    const Array least =
        where(is_accepted | (factor < 1), maximum(factor, kLeastFactor), kLeastFactor);
    return {y,
            slopes[tableau_.result],
            is_accepted,
            minimum(least, where(follows_rejection, real_like(y, 1), kGreatestFactor)),
            polynomial(y - from.y, slopes, step),
            {},
            {integer(std::ssize(slopes) - 1), integer(0), integer(0)}};
  }

  // The factors alternate between the share and its complement.
  Array change(const Arrays& polynomial, const Array& share) const override {
    Array total = 0.0;
    for (std::size_t i = polynomial.size(); i-- > 0;)
      total = (total + polynomial[i]) * (i % 2 == 0 ? share : 1 - share);
    return total;
  }

  Arrays parabola(const Array& linear, const Array& quadratic) const override {
    return Stepper::parabola(linear + quadratic, -quadratic);
  }

 private:
  // With two estimates, that of the lower order corrects the other.
  Array squared_error(const Arrays& slopes, const Array& step, const Array& scale) const {
    const auto estimate = [&](std::size_t i) {
      return mean_square(step * weighted(tableau_.errors[i], slopes) / scale);
    };
    Array first = estimate(0);
    if (tableau_.errors.size() == 1) return first;
    return where(first == 0, 0, first * (first / (first + (0.01 * estimate(1)))));
  }

  // The first three coefficients are Hermite's cubic.
  Arrays polynomial(const Array& whole, const Arrays& slopes, const Array& step) const {
    if (!interpolates_) {
      Arrays unused(coefficient_count(), zeros_like(whole));
      return unused;
    }
    const Array bend = (step * slopes[0]) - whole;
    Arrays coefficients = {whole, bend, whole - (step * slopes[tableau_.result]) - bend};
    for (const std::vector<double>& row : tableau_.interpolant)
      coefficients.push_back(step * weighted(row, slopes));
    return coefficients;
  }

  const Equation& equation_;
  const Tableau& tableau_;
  int error_power_;
  bool interpolates_;
};

}  // namespace

std::unique_ptr<Stepper> make_rk45(const Equation& equation) {
  return std::make_unique<RungeKutta>(equation, rk45_tableau(), 5, true);
}

std::unique_ptr<Stepper> make_dop853(const Equation& equation, bool interpolates) {
  return std::make_unique<RungeKutta>(equation, dop853_tableau(), 8, interpolates);
}

}  // namespace frit::integrate
