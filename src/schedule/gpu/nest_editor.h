#pragma once

#include "loops/nest.h"

namespace frit::gpu {

/// Adds statements at the end of the innermost block of a finished nest.
class NestEditor {
 public:
  explicit NestEditor(loops::Nest& nest);

  loops::Id add(loops::Statement statement);
  loops::Id constant(DType dtype, Bits bits) { return add({.dtype = dtype, .bits = bits}); }
  loops::Id number(std::int64_t value);
  loops::Id scalar(graph::ScalarOp op, DType dtype, const loops::Ids& operands);
  loops::Id load(loops::BufferId buffer, DType dtype, loops::Id position);
  void store(loops::BufferId buffer, loops::Id position, loops::Id value,
             loops::Id condition = loops::kNoId, graph::Combine combine = graph::Combine::Replace);
  /// This run's place in row-major order, as an Int64.
  loops::Id run();
  void remove(loops::Id id);

 private:
  loops::Nest& nest_;
  std::vector<loops::Id>& statements_;
};

}  // namespace frit::gpu
