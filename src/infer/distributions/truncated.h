#pragma once

#include <optional>

#include "infer/distributions/family.h"

/// What a truncated law's density and its draws share. Its parameters are the two bounds.
namespace frit::distributions {

inline const Law& base_of(const Law& law) { return law.parts[0].law(); }

/// Whether the bound is known to be infinite.
bool is_absent(const Array& bound);

/// The base's tails on both sides of the part that is kept, and that part's log probability.
struct Cut {
  Tails start;
  Tails end;
  Array log_mass;
  /// The log of the tail that holds the part, over what is left of it without the part.
  Array fall;
};

Cut cut_of(const Law& law);

/// A normal's part that starts so far from the mean that `x - loc` has lost the digits that tell
/// its points apart. It is measured from the nearer bound instead, in units of the scale.
struct FarTail {
  explicit FarTail(const Law& law);

  /// -log of the share of the tail that is more than `step` beyond the bound.
  Array decay(const Array& step) const;

  Array is_above;
  Array bound;
  /// From the mean to the bound.
  Array distance;
  Array is_far;
  /// The density at the bound over the mass beyond it.
  Array hazard;
  /// -log of the share of the tail that is beyond the other bound.
  Array end_decay;
};

/// Whether a normal's part is known to be neither a FarTail nor narrow beside the scale.
bool is_known_to_be_ordinary(const Law& law);

Array draw_truncated(const Law& law, const random::Key& key, const Shape& batch);

}  // namespace frit::distributions
