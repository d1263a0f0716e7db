#pragma once

#include <string_view>

#include "infer/model/traced_model.h"
#include "infer/numerics/matrices.h"

/// What the fits of all methods share.
namespace frit::infer {

Array as_matrix(const Rows& rows, std::int64_t columns);
Rows rows_of(const Array& matrix);

/// The part of a chain's state that every method gives.
Named state_at(const Array& position, double log_density);

/// A fit whose draws are at `positions`, of shape (chains, draws, dimension).
Fit fit_at(const TracedModel& model, const Array& positions, Named stats);

/// Raises unless the model has the fit's latent sites, and its log density where the fit ended.
void require_model_of(std::string_view caller, const Fit& fit, const TracedModel& model);

}  // namespace frit::infer
