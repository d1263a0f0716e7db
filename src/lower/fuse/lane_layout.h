#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "graph/program.h"

namespace frit::compiler {

/// Arrays this small are worth handling element by element, in registers.
inline constexpr std::int64_t kUnrolledSize = 16;

/// The most elements that a lane-wise loop's body is written out for.
inline constexpr std::int64_t kMaxLoopElements = 6000;

/// How a loop's state divides among independent lanes, each of which runs the whole loop alone.
struct LaneLayout {
  struct Carry {
    /// For each axis of the lanes, its stride in the carry, or 0 if those lanes keep equal copies.
    Dims strides;
    /// How many elements a lane keeps.
    std::int64_t count = 0;
    /// Whether the body only writes one row of it at each step, as it does a scan's outputs. It
    /// then stays in memory, and it is that row which the lanes share.
    bool is_written = false;

    bool is_common() const { return std::ranges::count(strides, 0) == std::ssize(strides); }
  };

  Shape shape;
  std::vector<Carry> carries;
  /// If each lane stops on its own: the carry that says which are still running. The loop's flag
  /// is then true while any is, and the body leaves the others as they are.
  std::optional<std::size_t> mask;
  /// For each operand of the loop, whether a lane reads only the element at its own position.
  std::vector<bool> is_aligned;
  /// The reductions of the body that are written out element by element.
  std::set<graph::ValueId> unrolled;
  /// The layouts of the loops in the body, which run in the same lanes.
  std::map<graph::ValueId, LaneLayout> loops;

  std::int64_t lanes() const { return element_count(shape); }
  bool writes_rows() const { return std::ranges::any_of(carries, &Carry::is_written); }
};

/// What is known about whether a loop can run lane-wise.
struct LaneVerdict {
  std::optional<LaneLayout> layout;
  /// Why it cannot.
  std::string obstacle;
};

/// The verdicts on loops, by `loop_key`.
using LaneVerdicts = std::unordered_map<Digest, LaneVerdict, DigestHash>;

Digest loop_key(const graph::Operation& loop);

/// Whether a masked loop's initial flag only says that some lane is running.
bool flag_follows_mask(const graph::Program& program, graph::ValueId loop,
                       const LaneLayout& layout);

/// Whether a loop is sure to replace every row of a carry that `is_written`.
bool writes_every_row(const graph::Program& program, graph::ValueId loop, std::size_t carry);

/// Whether a value is a call of a small routine. Those run in lanes too, one for each member of the
/// batch.
bool is_inlined_routine(const graph::Program& program, graph::ValueId value);
/// Any other call counts as one member.
Shape batch_shape(const graph::Program& program, graph::ValueId call);

}  // namespace frit::compiler
