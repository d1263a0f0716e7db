#pragma once

#include "base/buffer.h"

namespace frit {

/// Whether a result of `bytes` is better copied than left to keep all of `whole` alive.
inline bool is_small_part(std::int64_t bytes, const Buffer& whole) {
  return 2 * bytes < whole.bytes();
}

}  // namespace frit
