#pragma once

#include <optional>
#include <vector>

#include "ops/python_numbers/ranges.h"
#include "transforms/arrays.h"

/// The ranges of Python ints, on their way through control flow.
namespace frit::transforms {

/// Shows by induction that the ints which a loop carries stay near their first values, so that
/// `count + 1` needs no check. The body is traced on the assumption that they do.
class CarryRanges {
 public:
  CarryRanges(ArraySpan initial, long double steps);

  void assume(ArraySpan parameters);
  /// Weakens or gives up the assumptions that the body's results do not keep. Returns false if the
  /// body has relied on one of those, and so must be traced again.
  bool confirm(ArraySpan results);
  /// Tells the enclosing trace the ranges of the loop's results.
  void describe(ArraySpan results) const;

 private:
  struct Carry {
    ops::Bounds first;
    /// How far it is assumed to move.
    long double drift;
    std::shared_ptr<const graph::IntegerFacts> assumed;
    ops::Bounds last;
  };

  std::optional<ops::Bounds> last_bounds(const Carry& carry, const Array& result) const;

  long double steps_;
  std::vector<std::optional<Carry>> carries_;
};

class BranchRanges {
 public:
  /// Gives a branch's parameters the ranges of the operands.
  static void pass(ArraySpan operands, ArraySpan parameters);
  /// Call it inside each branch's trace.
  void add(ArraySpan results);
  void describe(ArraySpan results) const;

 private:
  std::vector<ops::Bounds> results_;
};

}  // namespace frit::transforms
