#pragma once

#include "backends/cpu/ir_writer.h"

namespace frit::cpu {

/// The truncated quotient of integer vectors, where every lane has the same divisor, which is not
/// 0. No vector unit divides integers, so one scalar division finds a reciprocal for all the lanes.
Value divide_by_uniform(FunctionWriter& function, const Value& dividend, const Value& divisor);

}  // namespace frit::cpu
