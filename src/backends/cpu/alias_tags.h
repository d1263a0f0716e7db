#pragma once

#include <string>
#include <vector>

#include "loops/plan.h"

/// A tag ends a load or a store. LLVM takes accesses with different tags never to overlap, and so
/// keeps an element in a register across a store to another array.
namespace frit::cpu {

/// For each buffer. Those that may ever have the same memory share a tag.
std::vector<std::string> alias_tags(const compiler::Plan& plan);

/// For the table of the buffers' addresses.
std::string table_tag();

}  // namespace frit::cpu
