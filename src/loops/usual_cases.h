#pragma once

#include <optional>

#include "loops/nest.h"

namespace frit::loops {

/// A statement equals `value` whenever `index` is from 0 to below `length`, as it nearly always is.
/// Without a length, `index` is a Bool that is nearly always false.
struct UsualCase {
  Id value = kNoId;
  Id index = kNoId;
  std::int64_t length = 0;
  /// If the statement keeps the greatest fault, or stops at one: the new fault.
  Id fault = kNoId;
};

/// Knows what is done with an index that may be out of range, which is counting a negative one from
/// the end and clamping it, and with any check: keeping the greatest fault, and stopping at one.
std::optional<UsualCase> usual_case(const Nest& nest, Id id);

}  // namespace frit::loops
