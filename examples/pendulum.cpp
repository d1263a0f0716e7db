// Finds the speed at which a pendulum must start in order to turn back after one second.

#include <cmath>
#include <iostream>

#include "frit/frit.h"

namespace {

using frit::Array;

// The angle and its speed after one second.
Array swing(const Array& speed) {
  const auto field = [](const Array& /*t*/, const Array& y) {
    return frit::stack({y[1], -9.81 * frit::sin(y[0])});
  };
  const Array start = frit::stack({frit::zeros({}), speed});
  return frit::integrate::solve_ivp(field, 0.0, 1.0, start, {.rtol = 1e-10, .atol = 1e-10})
      .y[{frit::Slice{}, -1}];
}

}  // namespace

int main() {
  const frit::optimize::Root found =
      frit::optimize::root([](const Array& speed) { return swing(speed)[1]; }, 6.1);
  std::cout << "start at " << found.x << " rad/s, and turn at " << swing(found.x)[0] << " rad\n";

  // A quarter of the period is an elliptic integral.
  const Array modulus = found.x / (2 * std::sqrt(9.81));
  const auto integrand = [&](const Array& angle) {
    return 1 / frit::sqrt(9.81 * (1 - frit::square(modulus * frit::sin(angle))));
  };
  const auto quarter = frit::integrate::quad(integrand, 0.0, std::asin(1.0)).value.item<double>();
  std::cout << "a quarter of the period is " << quarter << " s\n";
  return found.success.item<bool>() && std::abs(quarter - 1) < 1e-6 ? 0 : 1;
}
