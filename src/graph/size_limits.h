#pragma once

#include <cstdint>

namespace frit::graph {

/// Several gigabytes, once the passes have made their copies.
inline constexpr std::int32_t kMaxInstructions = 1 << 22;
/// A node is several times the size of an instruction. So many take 400 to 800 MB.
inline constexpr std::int64_t kMaxTracedOperations = 1 << 20;

[[noreturn]] void refuse_size();

}  // namespace frit::graph
