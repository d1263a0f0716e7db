#include "backends/gpu/sequences/sequence_call.h"

#include <algorithm>

#include "base/shape_math.h"
#include "graph/sequences.h"
#include "schedule/gpu/nest_shape.h"

namespace frit::gpu {

SequenceCall::SequenceCall(const Destination& destination, const compiler::LibraryCall& call)
    : destination_(destination), call_(call) {
  const Type& type = call.operation.result_types()[0];
  const int axis = axis_of(call.operation, type.rank());
  source_ = Lines::along(call.operands[0], axis);
  result_ = Lines::along({call.results[0], type, 0, row_major_strides(type.shape)}, axis);
}

DType SequenceCall::index() const { return index_dtype(source_.reach()); }

std::int64_t SequenceCall::wanted_blocks() const {
  return std::int64_t{kBlocksPerUnit} * settings().compute_units;
}

BufferId SequenceCall::scratch(std::int64_t bytes) {
  DevicePlan& plan = destination_.device_plan;
  if (scratch_used_ == plan.scratch.size())
    plan.scratch.push_back(plan.add_buffer(DType::UInt8, 0));
  const BufferId buffer = plan.scratch[scratch_used_++];
  plan.buffers[buffer].bytes = std::max(plan.buffers[buffer].bytes, bytes);
  return buffer;
}

void SequenceCall::add(Launch launch, std::string_view stage, std::int64_t bytes_read,
                       std::int64_t bytes_written) {
  stages_.push_back({std::move(launch),
                     {.description = concat(name(operation().routine), " to ",
                                            operation().result_types()[0], ": ", stage),
                      .bytes_read = bytes_read,
                      .bytes_written = bytes_written}});
}

std::vector<Stage> write_sequence_call(const Destination& destination,
                                       const compiler::LibraryCall& call) {
  if (call.operands[0].type.size() == 0) return {};
  SequenceCall writer(destination, call);
  if (call.operation.routine == graph::Routine::Accumulate) {
    scan(writer);
  } else if (writer.source().length <= longest_on_chip(writer)) {
    sort_on_chip(writer);
  } else {
    radix_sort(writer);
  }
  return std::move(writer).take_stages();
}

}  // namespace frit::gpu
