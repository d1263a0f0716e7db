#pragma once

#include <string_view>
#include <vector>

#include "loops/nest.h"
#include "passes/target.h"

/// Passes from loops to loops. They change the order of work, and never a bit of its results.
namespace frit::schedule {

using compiler::Target;
using loops::Id;
using loops::Ids;
using loops::Kind;
using loops::Nest;

/// Nests that run one after the other.
using Nests = std::vector<Nest>;

/// Arrays that pass between the nests that one kernel becomes.
struct Scratch {
  /// They are numbered from here on.
  loops::BufferId first = 0;
  std::vector<Type> types;

  loops::BufferId add(DType dtype, std::int64_t size) {
    types.push_back({dtype, {size}});
    return first + static_cast<loops::BufferId>(types.size()) - 1;
  }
};

/// Proposes replacements for a nest that `can_be_reordered`, and leaves the choice to their costs.
using KernelPass = std::vector<Nests> (*)(const Nest& nest, const Target& target, Scratch& scratch);

struct NamedPass {
  std::string_view name;
  KernelPass propose;
};

}  // namespace frit::schedule
