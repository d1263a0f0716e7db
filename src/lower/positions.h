#pragma once

#include <map>
#include <span>
#include <vector>

#include "graph/program.h"
#include "loops/nest_builder.h"
#include "lower/domain.h"

namespace frit::compiler {

// Lowering finds out what it needs as it goes, throws one of these, and is started again.

/// A domain has been given another axis.
struct DomainFactored {};

/// The nest should be two, because `value` reads different operands in these parts of it.
struct CutNeeded {
  std::size_t axis;
  std::int64_t at;
  graph::ValueId value;
};

/// `value` cannot be computed at the position where it is used.
struct CannotInline {
  graph::ValueId value;
  std::string reason;
};

/// Arithmetic on row-major positions, kept affine wherever the ranges of variables allow it.
class Positions {
 public:
  struct Division {
    loops::Index quotient;
    loops::Index remainder;
  };

  explicit Positions(loops::NestBuilder& builder) : builder_(builder) {}

  /// Opens one block for each axis, and returns the position that they stand for.
  loops::Index open_maps(Domain& domain);
  void close_maps(const Domain& domain);
  /// Opens one block with a variable for each axis.
  loops::Index open_reduce(Domain& domain);

  /// `position` is never negative.
  Division divide(const loops::Index& position, std::int64_t divisor);
  std::vector<loops::Index> coordinates(loops::Index position, const Shape& shape);
  /// The sum of the position's coordinates in `shape` times `strides`.
  loops::Index through_strides(loops::Index position, const Shape& shape, const Dims& strides);

  /// How many of the ascending `boundaries` are at or below `position`. If that is not the same
  /// everywhere in the nest, asks for a cut.
  std::size_t locate(const loops::Index& position, std::span<const std::int64_t> boundaries,
                     graph::ValueId value) const;

 private:
  struct Origin {
    Domain* domain;
    std::size_t axis;
    bool can_cut;
  };

  loops::Index add_variable(Domain& domain, std::size_t axis, bool can_cut);
  void factor_for(const loops::Index& position, std::int64_t divisor);

  loops::NestBuilder& builder_;
  std::map<loops::Id, Origin> origins_;
};

}  // namespace frit::compiler
