#pragma once

#include <optional>

#include "loops/nest.h"

namespace frit::loops {

/// A statement equals `value` whenever `index` is from 0 to below `length`, as it nearly always is.
struct UsualCase {
  Id value = kNoId;
  Id index = kNoId;
  std::int64_t length = 0;
};

/// Knows the three things that are done with an index that may be out of range: counting a negative
/// one from the end, clamping it, and keeping the greatest fault.
std::optional<UsualCase> usual_case(const Nest& nest, Id id);

}  // namespace frit::loops
