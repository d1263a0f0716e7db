#include "infer/options.h"

#include "base/fail.h"
#include "graph/trace.h"

namespace frit::infer {

void require_plain_call(std::string_view caller, const random::Key& key) {
  if (!key.shape().empty()) {
    fail(ErrorKind::Value, caller, ": expected one key, got an array of shape ", key.shape());
  }
  if (graph::Trace::current() != nullptr) {
    fail(ErrorKind::Tracer, caller, ": inference cannot be traced. Call it outside jit and vmap");
  }
}

void require_count(std::string_view caller, std::string_view name, std::int64_t count,
                   std::int64_t least, std::int64_t most) {
  if (count >= least && count <= most) return;
  fail(ErrorKind::Value, caller, ": ", name, " must be from ", least, " to ", most, ", got ",
       count);
}

void require_target_accept(std::string_view caller, double target_accept) {
  if (target_accept > 0 && target_accept < 1) return;
  fail(ErrorKind::Value, caller, ": target_accept must be between 0 and 1, got ", target_accept);
}

}  // namespace frit::infer
