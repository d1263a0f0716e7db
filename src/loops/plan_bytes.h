#pragma once

#include <string>
#include <string_view>

#include "loops/plan.h"
#include "passes/target.h"

/// Plans as bytes, for the disk cache. Only the build that wrote them can read them.
namespace frit::compiler {

std::string to_bytes(Target target);

/// It keeps what running a plan takes, and leaves out what only reports show.
std::string to_bytes(Plan plan);
/// Takes a plan from the front of `bytes`.
Plan take_plan(std::string_view& bytes);

}  // namespace frit::compiler
