#pragma once

#include <map>
#include <optional>
#include <vector>

#include "graph/program.h"

/// The dependence test: which steps of a loop may touch the same element of an array.
namespace frit::graph {

/// Inclusive bounds.
struct Interval {
  std::int64_t low = 0;
  std::int64_t high = 0;
};

/// The elements of an Int64 array in a loop's body, as sums of multiples.
struct Affine {
  std::int64_t constant = 0;
  /// The factors of scalars whose ranges are known, such as the counter.
  std::map<ValueId, std::int64_t> scalars;
  /// The factor of the element's own coordinate along each axis.
  Dims axes;
};

class DependenceTest {
 public:
  /// `ranges` has the counter's, and those of the Int64 invariants that are known.
  DependenceTest(const Program& body, std::map<ValueId, Interval> ranges);

  const std::optional<Affine>& affine(ValueId value) const { return forms_[value]; }

  /// The Scatters by which a step changes a carry, if each of the body's instructions may run for
  /// all the steps before the next one does. That holds unless a step touches an element that a
  /// later instruction touches in an earlier step, and one of the two writes it.
  std::optional<ValueIds> independent_updates(std::size_t carry) const;

 private:
  /// Along one axis: a sum of scalars, plus any number in `spread`.
  struct Coordinate {
    std::map<ValueId, std::int64_t> scalars;
    Interval spread;
  };
  using Region = std::vector<Coordinate>;

  std::optional<Affine> find_affine(ValueId value) const;
  Interval range_of(const Coordinate& coordinate) const;
  Region region_of(const Shape& shape, std::span<const ValueId> indices) const;
  Region region_in_source(ValueId array, Region region) const;
  bool may_run_first(const Region& first, const Region& second) const;
  bool reads_keep_their_values(std::map<ValueId, std::size_t> versions,
                               std::span<const Region> writes) const;

  const Program& body_;
  std::map<ValueId, Interval> ranges_;
  std::vector<std::optional<Affine>> forms_;
};

}  // namespace frit::graph
