#include "backends/cpu/division.h"

#include <algorithm>

#include "base/shape_math.h"

namespace frit::cpu {

// Any Map will do, since only the innermost has stores. Every task runs the ones around it.
Division divide_into_units(const loops::Nest& nest) {
  // With this many units, threads finish at nearly the same time.
  constexpr std::int64_t kEnoughUnits = 32;
  Division best;
  for (const loops::Block* block = nest.blocks.data();;) {
    if (block->statements.empty() || nest[block->statements.back()].kind != loops::Kind::Map)
      return best;
    const loops::Id map = block->statements.back();
    block = &nest.body(map);
    const int width = nest[map].lanes;
    const std::int64_t units = divide_rounding_up(nest.extent(block->variables[0]), width);
    if (best.map == loops::kNoId || (best.units < kEnoughUnits && units > best.units))
      best = {.map = map, .width = width, .units = units};
  }
}

std::int64_t worthwhile_shares(const compiler::Kernel& kernel, const compiler::Target& target) {
  constexpr double kMostShares = 1e6;
  if (!kernel.is_parallel) return 1;
  return static_cast<std::int64_t>(
      std::min(2 * estimate_work(kernel.nest) / target.parallel_work, kMostShares));
}

std::vector<loops::BufferId> buffers_of(const loops::Nest& nest) {
  std::vector<loops::BufferId> buffers;
  for (const loops::Statement& statement : nest.statements) {
    if (statement.buffer != compiler::kNoBuffer &&
        std::ranges::count(buffers, statement.buffer) == 0)
      buffers.push_back(statement.buffer);
  }
  return buffers;
}

}  // namespace frit::cpu
