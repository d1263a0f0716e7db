// The von Mises distribution of an angle.

#include <numbers>

#include "frit/control_flow.h"
#include "frit/creation.h"
#include "frit/elementwise.h"
#include "frit/manipulation.h"
#include "frit/reductions.h"
#include "infer/distributions/family.h"

namespace frit::distributions {
namespace {

using std::numbers::pi;

// concentration * (cos(angle) - 1), without the cancellation near 0.
Array log_kernel(const Array& concentration, const Array& angle) {
  return -2 * concentration * square(sin(0.5 * angle));
}

// The kernel is smooth and periodic, so evenly spaced points integrate it to rounding error.
constexpr std::int64_t kPoints = 32;

// Beyond this angle the kernel is below exp(-40), if it ever is.
Array reach_of(const Array& concentration) {
  constexpr double kHalfDepth = 20;
  return where(concentration > kHalfDepth, 2 * asin(sqrt(kHalfDepth / concentration)), pi);
}

// The points as phases, which run to pi as an angle runs to its reach.
Array phases(DType dtype) { return ((arange(kPoints) + 0.5) * (pi / kPoints)).astype(dtype); }

Array kernel_at_points(const Array& concentration, const Array& reach) {
  return exp(log_kernel(expand_dims(concentration, -1),
                        expand_dims(reach / pi, -1) * phases(reach.dtype())));
}

// Inverts the distribution function, whose series is the integral of the kernel's cosine series.
// It is concave, so Newton's steps from 0 rise to the root. A rejection sampler would give draws
// without derivatives.
Array draw_von_mises(const Law& law, const random::Key& key, const Shape& batch) {
  // Far in the tail, a step gains only a factor of e.
  constexpr std::int64_t kSteps = 36;
  const Array reach = reach_of(law[1]);
  const Array orders = arange(1, kPoints).astype(law.dtype);
  const Array kernel = kernel_at_points(law[1], reach);
  const Array level = mean(kernel, -1);
  const Array waves =
      2 * mean(expand_dims(kernel, -2) * cos(expand_dims(orders, -1) * phases(law.dtype)), -1) /
      orders;
  const Array signed_share = random::uniform(key, batch, law.dtype, -1.0, 1.0);
  const Array wanted = abs(signed_share) * level * pi;
  const auto improve = [&](const Array& /*step*/, const Array& phase) {
    const Array mass = (level * phase) + sum(waves * sin(expand_dims(phase, -1) * orders), -1);
    return clip(phase + ((wanted - mass) * exp(-log_kernel(law[1], reach / pi * phase))), 0, pi);
  };
  const Array phase = fori_loop(0, kSteps, improve, zeros(batch, law.dtype));
  const Array angle = law[0] + (sign(signed_share) * reach / pi * phase);
  return clip(angle - (2 * pi * rint(angle / (2 * pi))), -pi, pi);
}

constexpr Family kVonMises = {
    .name = "VonMises",
    .parameters = {{{"loc", Rule::Finite}, {"concentration", Rule::NonNegative}}},
    .support = [](const Law&) { return constraints::interval(-pi, pi); },
    .log_density =
        [](const Law& law, const Point& x) {
          const Array reach = reach_of(law[1]);
          return Terms{{log_kernel(law[1], x.value - law[0])},
                       {log(2 * reach * mean(kernel_at_points(law[1], reach), -1)), -1}};
        },
    .draw = draw_von_mises,
};

}  // namespace

Distribution VonMises(const Array& loc, const Array& concentration) {
  return Distribution(make_law(kVonMises, {loc, concentration}));
}

}  // namespace frit::distributions
