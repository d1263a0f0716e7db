#pragma once

#include <string>

namespace frit::runtime {

/// Tells this build of frit from any other. It is the linker's hash of the program or library that
/// frit is part of. Where that has none, it is one that no other process has.
const std::string& build_id();

}  // namespace frit::runtime
