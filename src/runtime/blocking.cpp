#include "runtime/blocking.h"

#include "runtime/lazy/evaluate.h"

namespace frit::runtime {
namespace {

BlockingHooks installed;
thread_local bool is_outside = false;

}  // namespace

void set_blocking_hooks(BlockingHooks hooks) { installed = hooks; }

BlockingScope::BlockingScope(bool is_long) {
  if (!is_long || installed.leave == nullptr || is_outside) return;
  token_ = installed.leave();
  has_left_ = is_outside = true;
}

BlockingScope::~BlockingScope() {
  if (!has_left_) return;
  is_outside = false;
  installed.resume(token_);
}

}  // namespace frit::runtime
