#include "pipeline.h"

#include <array>

#include "graph/verify.h"
#include "loops/verify.h"
#include "lower/batches/choose_forms.h"
#include "lower/buffers/make_plan.h"
#include "passes/branches_to_loops.h"
#include "passes/expand_contractions.h"
#include "passes/expand_sequences.h"
#include "passes/reroll.h"
#include "passes/simplify.h"
#include "passes/split_components.h"
#include "schedule/gpu/scatters.h"
#include "schedule/launches.h"
#include "schedule/parallelize.h"
#include "schedule/poll.h"
#include "schedule/protect_inputs.h"

namespace frit::compiler {
namespace {

// One round can uncover work for the next: a dropped carry frees an invariant, and so on.
graph::ProgramPtr simplify_fully(const graph::Program& program) {
  constexpr int kMaxRounds = 8;
  graph::ProgramPtr simpler = simplify(program);
  Digest before = program.digest;
  for (int round = 1; round < kMaxRounds && simpler->digest != before; ++round) {
    before = simpler->digest;
    simpler = simplify(*simpler);
  }
  return simpler;
}

// From loops to loops, in this order.
constexpr std::array kSchedulePasses = {
    gpu::settle_by_claims,  //
    parallelize,            //
    protect_inputs,         //
    add_polls,              //
    form_launches,
};

}  // namespace

Plan compile(const graph::Program& program, const Target& target) {
  graph::ProgramPtr current = simplify_fully(program);
  if (const graph::ProgramPtr expanded = expand_contractions(current); expanded != current) {
    current = simplify_fully(*expanded);
  }
  if (const graph::ProgramPtr rolled = reroll(current); rolled != current) {
    current = simplify_fully(*rolled);
  }
  if (const graph::ProgramPtr expanded = expand_sequences(current, target); expanded != current) {
    current = simplify_fully(*expanded);
  }
  if (const graph::ProgramPtr split = split_components(current); split != current) {
    current = simplify_fully(*split);
  }
  current = branches_to_loops(current);
  if (const graph::ProgramPtr tiled = tile_batches(current, target); tiled != current) {
    current = simplify_fully(*tiled);
  }
  verify(*current);
  Plan plan = make_plan(current, choose_lane_layouts(*current, target), target);
  verify(plan);
  for (const auto pass : kSchedulePasses) {
    pass(plan, target);
    verify(plan);
  }
  return plan;
}

}  // namespace frit::compiler
