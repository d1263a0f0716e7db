#pragma once

#include <map>
#include <vector>

#include "loops/plan.h"

namespace frit::compiler {

/// Hands out a plan's buffers, and reuses those whose arrays are dead.
class BufferPool {
 public:
  BufferId add_input(const Type& type);
  BufferId take(const Type& type);
  /// A buffer for an array that replaces the dead input, in its memory if that is donated.
  BufferId take_in_place_of(BufferId input);
  void give_back(BufferId buffer);
  /// Takes this very buffer, if it is idle.
  void reclaim(BufferId buffer);

  bool is_input(BufferId buffer) const { return buffer < input_count_; }

  /// The buffers that may have been swapped end up with one size.
  void finish(Plan& plan) &&;

 private:
  BufferId add(const PlannedBuffer& buffer);

  std::vector<PlannedBuffer> buffers_;
  BufferId input_count_ = 0;
  std::map<std::int64_t, std::vector<BufferId>> idle_;
};

}  // namespace frit::compiler
