#include "infer/model/density.h"

#include <cmath>
#include <limits>

#include "base/interrupts.h"
#include "frit/cancellation.h"
#include "frit/manipulation.h"
#include "transforms/jit/traced_function.h"

namespace frit::infer {

Target::Target(const TracedModel& model, const std::string& device, Jacobian jacobian)
    : model(model),
      density(
          padded_type(model.dtype(), model.dimension()),
          [&](flat::ArraySpan position) {
            return flat::Arrays{model.gradient_and_log_density(position[0], jacobian)};
          },
          transforms::compile_options({.device = device})),
      noise({DType::UInt32, {2}},
            [&](flat::ArraySpan words) {
              return flat::Arrays{random::normal({words[0]}, {model.dimension()}, model.dtype())};
            },
            {.device = Device()}) {}

bool Probe::is_finite() const {
  return std::isfinite(log_density) && are_finite(gradient) && are_finite(position);
}

Density::Density(const Target& target)
    : model_(target.model),
      density_(target.density),
      noise_(target.noise),
      pool_(model_.dtype(), model_.dimension()) {}

Probe Density::at(const Numbers& position) {
  if (should_stop()) throw Cancelled();
  ++calls_;
  const Vector argument = pool_.from_doubles(position);
  const bool is_valid = density_.call(argument.data());
  return {
      pool_.to_doubles(argument.data()), pool_.to_doubles(density_.result(0)),
      is_valid ? pool_.number_after(density_.result(0)) : -std::numeric_limits<double>::infinity()};
}

Numbers Density::normals(RandomStream& random) {
  noise_.call(random.words().data());
  return pool_.to_doubles(noise_.result(0));
}

}  // namespace frit::infer
