#include "infer/model/draws.h"

#include <cmath>

#include "base/fail.h"
#include "frit/creation.h"
#include "frit/manipulation.h"
#include "runtime/lazy/evaluate.h"
#include "transforms/arrays.h"

namespace frit::infer {

Array as_matrix(const Rows& rows, std::int64_t columns) {
  Numbers elements;
  for (const Numbers& row : rows) elements.insert(elements.end(), row.begin(), row.end());
  return copy_from(elements.data(), {DType::Float64, {std::ssize(rows), columns}});
}

Rows rows_of(const Array& matrix) {
  if (matrix.ndim() != 2) fail(ErrorKind::Value, "expected a matrix, got ", matrix.type());
  const Numbers elements = matrix.to_vector<double>();
  const std::int64_t columns = matrix.shape()[1];
  Rows rows;
  for (auto first = elements.begin(); first != elements.end(); first += columns)
    rows.emplace_back(first, first + columns);
  return rows;
}

Named state_at(const Array& position, double log_density) {
  return {{"position", "log_density"}, {position, asarray(log_density)}};
}

Fit fit_at(const TracedModel& model, const Array& positions, Named stats) {
  Fit fit{.draws = model.constrain(positions), .stats = std::move(stats)};
  for (const TracedModel::Block& block : model.blocks()) fit.latents.push_back(block.name);
  runtime::evaluate(transforms::nodes_of(tree_leaves(std::tuple(fit.draws, fit.stats))));
  return fit;
}

void require_model_of(std::string_view caller, const Fit& fit, const TracedModel& model) {
  if (fit.states.empty()) {
    fail(ErrorKind::Value, caller, ": the fit does not hold the state of its chains");
  }
  const Named& state = fit.states[0];
  std::vector<std::string> latents;
  for (const TracedModel::Block& block : model.blocks()) latents.push_back(block.name);
  if (latents != fit.latents || state["position"].shape() != Shape{model.dimension()}) {
    fail(ErrorKind::Value, caller, ": the model's latent sites (", join(latents, ", "),
         ") do not have the names and shapes of the fit's (", join(fit.latents, ", "), ")");
  }
  const auto expected = state["log_density"].item<double>();
  const auto found = model.log_density(state["position"].astype(model.dtype())).item<double>();
  // Libraries round differently on other machines, and an ill-conditioned matrix magnifies that.
  const double tolerance = model.dtype() == DType::Float32 ? 1e-4 : 1e-8;
  if (!(std::abs(found - expected) <= tolerance * (1 + std::abs(expected)))) {
    fail(ErrorKind::Value, caller, ": the model or its data are not those of the fit. Its log ",
         "density at one of the draws is ", found, ", and was ", expected);
  }
}

void require_model_of(const Fit& fit, const Model& model) {
  const DType dtype = fit.states.empty() ? DType::Float64 : fit.states[0]["position"].dtype();
  require_model_of("fit", fit, TracedModel(model, dtype));
}

}  // namespace frit::infer
