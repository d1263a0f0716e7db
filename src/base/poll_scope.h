#pragma once

#include "base/function_ref.h"

namespace frit {

/// While it lives, each of this thread's polls for interrupts calls `at_poll`, which may throw to
/// stop the work as an interrupt would. Only the innermost scope counts. See interrupts.h.
class PollScope {
 public:
  explicit PollScope(FunctionRef<void()> at_poll);
  ~PollScope();
  PollScope(const PollScope&) = delete;
  PollScope& operator=(const PollScope&) = delete;

 private:
  FunctionRef<void()> at_poll_;
  const FunctionRef<void()>* enclosing_;
};

}  // namespace frit
