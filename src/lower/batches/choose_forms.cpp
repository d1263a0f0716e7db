#include "lower/batches/choose_forms.h"

#include <algorithm>
#include <array>

#include "graph/rewriter.h"
#include "lower/batches/loop_costs.h"
#include "lower/batches/tile_batch.h"

namespace frit::compiler {
namespace {

using namespace graph;

struct Choice {
  LaneVerdict verdict;
  double cost = 0;
};

// A loop that has no batch is still lowered as one lane, if its state is small.
Choice registers_or_arrays(const Operation& loop, std::span<const Batch> batches,
                           const Target& target) {
  const std::vector<LaneCandidate> candidates = lay_out_lanes(loop, batches);
  Choice best{.verdict = {.obstacle = candidates[0].verdict.obstacle},
              .cost = cost_in_arrays(loop, target)};
  if (batches.empty()) {
    best.verdict.obstacle = "an element of its state depends on other elements";
  } else if (best.verdict.obstacle.empty()) {
    best.verdict.obstacle = "a step takes less time on arrays than in registers";
  }
  for (const LaneCandidate& candidate : candidates) {
    const double cost = cost_in_registers(loop, candidate, target);
    if (cost <= best.cost) best = {candidate.verdict, cost};
  }
  return best;
}

struct Tiling {
  const Batch* batch = nullptr;
  std::int64_t width = 1;
};

// A tile is one member, whose own elements then fill the vectors, or a few vectors of members. On a
// GPU a block shares out the elements in any order, so part of a warp will do.
std::optional<Tiling> tiling_below(double cost, const Program& program, ValueId loop,
                                   std::span<const Batch> batches, const Target& target) {
  const Operation& operation = program[loop].operation;
  const std::int64_t lanes = vector_lanes(operation, target);
  const std::array<std::int64_t, 6> widths = {1, lanes / 2, lanes, 2 * lanes, 4 * lanes, 8 * lanes};
  std::optional<Tiling> best;
  for (const Batch& batch : batches) {
    for (const std::int64_t wanted : widths) {
      const std::int64_t width = std::clamp<std::int64_t>(wanted, 1, batch.size);
      const double own = cost_in_tiles(operation, batch, width, guess_trips(program, loop), target);
      if (own >= cost) continue;
      cost = own;
      best = {&batch, width};
    }
  }
  return best;
}

void add_verdicts(const Program& program, const Target& target, LaneVerdicts& verdicts) {
  for (const Instruction& instruction : program.instructions) {
    const Operation& loop = instruction.operation;
    if (loop.primitive != Primitive::Loop) continue;
    const auto [entry, is_new] = verdicts.try_emplace(loop_key(loop));
    if (!is_new) continue;
    const bool has_tasks = loop.loop_traits().has_independent_steps;
    if (!has_tasks) entry->second = registers_or_arrays(loop, find_batches(loop), target).verdict;
    add_verdicts(loop.body(), has_tasks ? within_map(target) : target, verdicts);
  }
}

}  // namespace

ProgramPtr tile_batches(const ProgramPtr& program, const Target& target) {
  if (!program->contains(Primitive::Loop)) return program;
  const auto tile = [&](ProgramBuilder& builder, const Instruction& instruction,
                        ValueId value) -> std::optional<ValueIds> {
    const auto& [loop, type, operands] = instruction;
    if (loop.primitive != Primitive::Loop) return std::nullopt;
    const std::vector<Batch> batches = find_batches(loop);
    const Choice untiled = registers_or_arrays(loop, batches, target);
    if (const auto tiling = tiling_below(untiled.cost, *program, value, batches, target)) {
      return tile_batch(builder, instruction,
                        loop_operand_needs(*program, value, tiling->batch->needs), *tiling->batch,
                        tiling->width);
    }
    if (untiled.verdict.layout) return std::nullopt;
    const ProgramPtr body = tile_batches(loop.shared_body(), target);
    if (body == loop.shared_body()) return std::nullopt;
    return builder.add_results({with_body(loop, body), type, operands});
  };
  return rewrite(program, tile);
}

LaneVerdicts choose_lane_layouts(const Program& program, const Target& target) {
  LaneVerdicts verdicts;
  add_verdicts(program, target, verdicts);
  return verdicts;
}

}  // namespace frit::compiler
