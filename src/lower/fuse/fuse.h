#pragma once

#include <map>
#include <set>
#include <vector>

#include "graph/program.h"
#include "lower/fuse/lane_layout.h"

namespace frit::compiler {

/// Values that are computed together. Whatever they use and no group computes is recomputed
/// inside, at the positions where it is needed.
struct Group {
  enum class Kind : std::uint8_t {
    Map,      ///< One pass over `size` positions.
    Update,   ///< A Scatter or an UpdateSlice that touches only what it changes.
    Repeat,   ///< A loop that runs its body's groups at each step.
    Library,  ///< A library call.
  };
  /// A value that is stored while a reduction of the group reads it.
  struct Byproduct {
    graph::ValueId value;
    graph::ValueId reduce;
  };

  Kind kind = Kind::Map;
  std::int64_t size = 1;
  /// In program order. The Results of a loop or a library call are not listed.
  std::vector<graph::ValueId> members;
  std::vector<Byproduct> byproducts;
};

inline constexpr int kNoGroup = -1;

struct Fusion {
  /// In the order in which they run.
  std::vector<Group> groups;
  /// For each value, the group that computes it.
  std::vector<int> group_of;
  /// For each value, whether it is written to memory.
  std::vector<bool> is_stored;
  /// For each loop or library call, its Results.
  std::vector<graph::ValueIds> results;
  /// The Results of which a lane-wise loop may write only some rows, with what they start as.
  std::map<graph::ValueId, graph::ValueId> initial_values;
  /// The Results that every lane of a loop stores, each with the same elements.
  std::set<graph::ValueId> common_results;
};

/// What lowering has found out about an earlier fusion.
struct Constraints {
  /// Values that need a group to themselves.
  std::set<graph::ValueId> alone;
  /// Loops that must be Repeat groups, with the reason.
  std::unordered_map<graph::ValueId, std::string> repeated;
};

/// Decides what is stored, what is recomputed, and what shares a pass. `verdicts` covers every
/// loop of the program, which has no dead or empty values but its inputs and outputs.
Fusion fuse(const graph::Program& program, const LaneVerdicts& verdicts,
            const Constraints& constraints);

/// How many elements each result of a Reduce combines.
std::int64_t reduced_length(const graph::Program& program, graph::ValueId reduce);

/// Equal for reductions that can share a loop.
std::uint64_t reduction_key(const graph::Program& program, graph::ValueId reduce);

/// Whether an UpdateSlice is computed like a concatenation, each part of the result from one
/// operand, and not as a change to a stored array.
bool is_piecewise(const graph::Program& program, graph::ValueId update);

}  // namespace frit::compiler
