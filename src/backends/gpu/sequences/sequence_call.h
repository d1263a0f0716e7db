#pragma once

#include <vector>

#include "backends/gpu/sequences/lines.h"

/// Sorts and running totals. Their threads work together in ways that the loop IR cannot say, so
/// the back end writes their kernels itself, from the plan's library call.
namespace frit::gpu {

/// One such call, while its kernels are written.
class SequenceCall {
 public:
  SequenceCall(const Destination& destination, const compiler::LibraryCall& call);

  const Destination& destination() const { return destination_; }
  const Settings& settings() const { return destination_.module.settings(); }
  const graph::Operation& operation() const { return call_.operation; }
  const Lines& source() const { return source_; }
  const Lines& result() const { return result_; }
  /// That of all positions and counts.
  DType index() const;
  /// How many blocks keep the device busy.
  std::int64_t wanted_blocks() const;

  /// Memory until the call ends. All the calls of a plan share it.
  BufferId scratch(std::int64_t bytes);
  void add(Launch launch, std::string_view stage, std::int64_t bytes_read,
           std::int64_t bytes_written);
  std::vector<Stage> take_stages() && { return std::move(stages_); }

 private:
  Destination destination_;
  const compiler::LibraryCall& call_;
  Lines source_;
  Lines result_;
  std::size_t scratch_used_ = 0;
  std::vector<Stage> stages_;
};

/// The launches of a call whose routine `works_along_axis`.
std::vector<Stage> write_sequence_call(const Destination& destination,
                                       const compiler::LibraryCall& call);

/// The longest line that `sort_on_chip` takes.
std::int64_t longest_on_chip(const SequenceCall& call);
void sort_on_chip(SequenceCall& call);
void radix_sort(SequenceCall& call);
/// For any but a product of floats, whose order leaves nothing to share out.
void scan(SequenceCall& call);

}  // namespace frit::gpu
