#pragma once

#include <set>
#include <span>

#include "backends/cpu/ir_writer.h"
#include "loops/nest.h"

/// Many x86 processors add and multiply on separate units, and a loop of mostly sums leaves half of
/// them idle. a + b and fma(b, 1, a) have the same bits, so some of the sums can move over.
namespace frit::cpu {

/// The sums to move in the body of a Map or a Reduce whose lanes have these strides.
std::set<loops::Id> choose_sums_as_fma(const loops::Nest& nest, loops::Id owner,
                                       std::span<const std::int64_t> strides,
                                       const Machine& machine);

/// `op` is Add or Subtract.
Value write_sum_as_fma(FunctionWriter& function, graph::ScalarOp op, const Value& left,
                       const Value& right);

}  // namespace frit::cpu
