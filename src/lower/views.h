#pragma once

#include "graph/program.h"

namespace frit::compiler {

/// Where the elements of a view lie in a row-major array.
struct Strided {
  graph::ValueId source = graph::kNoValue;
  std::int64_t offset = 0;
  Dims strides;
};

/// A Broadcast, Transpose or Slice in its operand.
Strided view_in_operand(const graph::Program& program, graph::ValueId view);

/// The update of an UpdateSlice in the array that it updates.
Strided window_of_update(const graph::Program& program, graph::ValueId update);

/// `value` in the furthest array that strides can reach through its views.
Strided strided_source(const graph::Program& program, graph::ValueId value);

/// `value`, or what it is a Reshape of: the two have one buffer.
graph::ValueId unreshaped(const graph::Program& program, graph::ValueId value);

/// `shape` without its axes of length 1.
Shape squeezed(const Shape& shape);

}  // namespace frit::compiler
