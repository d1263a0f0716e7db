#pragma once

#include <string>

#include "infer/model/host_function.h"
#include "infer/model/traced_model.h"
#include "infer/numerics/matrices.h"
#include "infer/numerics/scalars.h"
#include "infer/numerics/vectors.h"

namespace frit::infer {

/// A model's compiled functions, which all of its chains share.
struct Target {
  Target(const TracedModel& model, const std::string& device, Jacobian jacobian = Jacobian::Added);

  const TracedModel& model;
  /// From a padded position to its padded gradient, followed by the log density. One result takes
  /// one wait for a device.
  HostFunction density;
  /// From a key's two words to standard normals.
  HostFunction noise;
};

/// A position, with what the density says there.
struct Probe {
  Numbers position;
  Numbers gradient;
  /// -infinity after a value error.
  double log_density = 0;

  bool is_finite() const;
};

/// One thread's calls of a Target, in doubles. They throw `Cancelled` after an interrupt.
class Density {
 public:
  explicit Density(const Target& target);

  const TracedModel& model() const { return model_; }
  /// How many gradients it has computed.
  std::int64_t calls() const { return calls_; }

  /// The position is first rounded to the model's dtype.
  Probe at(const Numbers& position);
  /// A standard normal for each dimension.
  Numbers normals(RandomStream& random);

 private:
  const TracedModel& model_;
  HostCalls density_;
  HostCalls noise_;
  VectorPool pool_;
  std::int64_t calls_ = 0;
};

}  // namespace frit::infer
