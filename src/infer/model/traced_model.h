#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "frit/flat.h"
#include "frit/infer.h"
#include "graph/trace.h"

namespace frit::infer {

/// What a model computes from its unconstrained numbers.
struct SiteValues {
  /// Each site's share of the log density.
  Named terms;
  /// The log of the determinant of each latent site's map from unconstrained numbers.
  Named log_stretches;
  Named latents;
  Named deterministics;
  /// The bounds of the latent sites that have them.
  Named lowers;
  Named uppers;

  auto fields() { return std::tie(terms, log_stretches, latents, deterministics, lowers, uppers); }
};

/// With the Jacobian, a log density is that of the unconstrained numbers, and without it that of
/// the sites' own values.
enum class Jacobian : std::uint8_t { Added, Omitted };

/// A model as a function of a position: one vector that holds its latent sites' unconstrained
/// numbers, one site after another. The vector may go on after them.
class TracedModel {
 public:
  /// Where a latent site is in a position.
  struct Block {
    std::string name;
    Shape shape;
    std::int64_t offset;
    Shape value_shape;
    /// Without the bounds that depend on other sites.
    distributions::Constraint support;
  };

  TracedModel(const Model& model, DType dtype);

  DType dtype() const { return dtype_; }
  std::int64_t dimension() const { return dimension_; }
  const std::vector<Block>& blocks() const { return blocks_; }
  const std::vector<std::string>& deterministic_names() const {
    return structure_.deterministics.names;
  }

  SiteValues at(const Array& position) const;
  Array log_density(const Array& position) const;
  /// One vector: the gradient, as long as `position`, and then the log density.
  Array gradient_and_log_density(const Array& position, Jacobian jacobian = Jacobian::Added) const;
  /// The numbers that give a site this value, with the sites before it as they are at `position`.
  Array unconstrain(const Block& block, const Array& value, const Array& position) const;
  /// The latent and deterministic sites at positions of shape (chains, draws, length).
  Named constrain(const Array& positions) const;

 private:
  flat::Arrays split(const Array& position) const;
  SiteValues run(const graph::Program& program, flat::ArraySpan parts) const;
  Array total(flat::ArraySpan parts, Jacobian jacobian) const;

  DType dtype_;
  std::int64_t dimension_ = 0;
  std::vector<Block> blocks_;
  graph::Closure closure_;
  /// The closure's program, made quicker for the sampler.
  graph::ProgramPtr density_program_;
  /// Its arrays belong to the closed trace.
  SiteValues structure_;
};

}  // namespace frit::infer
