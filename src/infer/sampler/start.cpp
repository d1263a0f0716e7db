#include "infer/sampler/start.h"

#include <algorithm>
#include <cmath>

#include "base/fail.h"
#include "frit/creation.h"

namespace frit::infer {
namespace {

// As in Stan and NumPyro: up to 100 tries, within 2 of the unconstrained origin.
constexpr int kTries = 100;
constexpr double kRadius = 2;

bool is_finite(double x) { return std::isfinite(x); }

Array as_position(const TracedModel& model, const std::vector<double>& numbers) {
  return asarray(numbers).astype(model.dtype());
}

std::vector<double> propose(const TracedModel& model, RandomStream& random) {
  std::vector<double> numbers(model.dimension());
  for (double& each : numbers) each = kRadius * ((2 * random.uniform()) - 1);
  // In order, since a site's bounds may depend on the sites before it.
  for (const TracedModel::Block& block : model.blocks()) {
    if (!block.has_start) continue;
    try {
      const Array start = model.at(as_position(model, numbers)).starts[block.name];
      std::ranges::copy(start.to_vector<double>(), numbers.begin() + block.offset);
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::Memory || error.kind() == ErrorKind::Device) throw;
      break;  // The density has the same fault, and reports it.
    }
  }
  return numbers;
}

[[noreturn]] void fail_to_start(const TracedModel& model, const std::vector<double>& numbers,
                                const std::vector<double>& gradient, int tries) {
  const std::string opening =
      tries == 1 ? "init is not a finite starting point: "
                 : concat("no finite starting point was found in ", tries, " tries: ");
  raise_failing_site(model, numbers, opening);
  const Named terms = model.at(as_position(model, numbers)).terms;
  for (const std::string& site : terms.names) {
    const auto term = terms[site].item<double>();
    if (!is_finite(term)) {
      fail(ErrorKind::Value, opening, "site '", site, "' has a log density of ", term,
           ". Check its parameters and data, or pass a valid init");
    }
  }
  for (const TracedModel::Block& block : model.blocks()) {
    const auto own = std::span(gradient).subspan(block.offset, element_count(block.shape));
    if (std::ranges::all_of(own, is_finite)) continue;
    fail(ErrorKind::Value, opening, "the gradient in site '", block.name, "' is not finite");
  }
  eval(model.log_density_and_gradient(as_position(model, numbers)));
  fail(ErrorKind::Value, opening, "the sum of the sites' log densities overflows");
}

}  // namespace

void raise_failing_site(const TracedModel& model, const std::vector<double>& position,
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

Location find_start(const TracedModel& model, Hamiltonian& system, RandomStream& random) {
  const int tries =
      std::ranges::all_of(model.blocks(), &TracedModel::Block::has_start) ? 1 : kTries;
  for (int tried = 1;; ++tried) {
    const std::vector<double> numbers = propose(model, random);
    Location location = system.locate(system.pool().from_doubles(numbers));
    const std::vector<double> gradient = system.pool().to_doubles(location.force);
    if (is_finite(location.log_density) && std::ranges::all_of(gradient, is_finite) &&
        std::ranges::all_of(numbers, is_finite)) {
      return location;
    }
    if (tried == tries) fail_to_start(model, numbers, gradient, tries);
  }
}

}  // namespace frit::infer
