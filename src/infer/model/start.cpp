#include "infer/model/start.h"

#include <algorithm>
#include <cmath>

#include "base/fail.h"
#include "frit/creation.h"
#include "frit/manipulation.h"
#include "frit/reductions.h"
#include "ops/core/operands.h"

namespace frit::infer {
namespace {

// As in Stan and NumPyro: up to 100 tries, within 2 of the unconstrained origin.
constexpr int kTries = 100;
constexpr double kRadius = 2;

Array as_position(const TracedModel& model, const Numbers& numbers) {
  return asarray(numbers).astype(model.dtype());
}

void check_init(const TracedModel& model, const Named& init) {
  std::vector<std::string> latents;
  for (const TracedModel::Block& block : model.blocks()) {
    latents.push_back(block.name);
    const Array* given = init.find(block.name);
    if (given == nullptr) continue;
    if (!ops::broadcasts_to(given->shape(), block.value_shape)) {
      fail(ErrorKind::Value, "site '", block.name, "': its shape is ", block.value_shape,
           ", and its starting value's is ", given->shape());
    }
    const Array start = broadcast_to(given->astype(model.dtype()), block.value_shape);
    if (!all(block.support.check(start)).item<bool>()) {
      fail(ErrorKind::Value, "site '", block.name, "': its starting value is not among ",
           to_string(block.support));
    }
  }
  // A mode or a draw has deterministic sites too, which follow from all the latent ones.
  const bool is_whole =
      std::ranges::all_of(latents, [&](const auto& name) { return init.find(name) != nullptr; });
  for (const std::string& name : init.names) {
    if (std::ranges::count(latents, name) != 0) continue;
    if (is_whole && std::ranges::count(model.deterministic_names(), name) != 0) continue;
    fail(ErrorKind::Value, "init: '", name,
         "' is not a latent site. Those are: ", join(latents, ", "));
  }
}

Numbers propose(const TracedModel& model, const Named& init, RandomStream& random) {
  Numbers numbers(model.dimension());
  for (double& each : numbers) each = kRadius * ((2 * random.uniform()) - 1);
  // In order, since a site's bounds may depend on the sites before it.
  for (const TracedModel::Block& block : model.blocks()) {
    const Array* given = init.find(block.name);
    if (given == nullptr) continue;
    try {
      const Array start = model.unconstrain(block, *given, as_position(model, numbers));
      std::ranges::copy(start.to_vector<double>(), numbers.begin() + block.offset);
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::Memory || error.kind() == ErrorKind::Device) throw;
      break;  // The density has the same fault, and reports it.
    }
  }
  return numbers;
}

// The first proposal that is finite, or else the last.
Probe try_starts(Density& density, const Named& init, RandomStream& random, int tries) {
  for (int tried = 1;; ++tried) {
    Probe probe = density.at(propose(density.model(), init, random));
    if (probe.is_finite() || tried == tries) return probe;
  }
}

[[noreturn]] void fail_to_start(const TracedModel& model, const Numbers& numbers,
                                const Numbers& gradient, int tries) {
  const std::string opening =
      tries == 1 ? "init is not a finite starting point: "
                 : concat("no finite starting point was found in ", tries, " tries: ");
  raise_failing_site(model, numbers, opening);
  const Named terms = model.at(as_position(model, numbers)).terms;
  for (const std::string& site : terms.names) {
    const auto term = terms[site].item<double>();
    if (!std::isfinite(term)) {
      fail(ErrorKind::Value, opening, "site '", site, "' has a log density of ", term,
           ". Check its parameters and data, or pass a valid init");
    }
  }
  for (const TracedModel::Block& block : model.blocks()) {
    const auto own = std::span(gradient).subspan(block.offset, element_count(block.shape));
    if (are_finite(own)) continue;
    fail(ErrorKind::Value, opening, "the gradient in site '", block.name, "' is not finite");
  }
  eval(model.gradient_and_log_density(as_position(model, numbers)));
  fail(ErrorKind::Value, opening, "the sum of the sites' log densities overflows");
}

}  // namespace

void raise_failing_site(const TracedModel& model, const Numbers& position,
                        std::string_view opening) {
  const Named terms = model.at(as_position(model, position)).terms;
  for (const std::string& site : terms.names) {
    try {
      terms[site].item<double>();
    } catch (const Error& error) {
      fail(error.kind(), opening, "site '", site, "' failed with: ", error.what());
    }
  }
}

std::optional<Probe> random_start(Density& density, RandomStream& random) {
  Probe probe = try_starts(density, {}, random, kTries);
  return probe.is_finite() ? std::optional(std::move(probe)) : std::nullopt;
}

Probe find_start(Density& density, const Named& init, RandomStream& random) {
  const TracedModel& model = density.model();
  check_init(model, init);
  const int tries = init.names.size() >= model.blocks().size() ? 1 : kTries;
  Probe probe = try_starts(density, init, random, tries);
  if (!probe.is_finite()) fail_to_start(model, probe.position, probe.gradient, tries);
  return probe;
}

}  // namespace frit::infer
