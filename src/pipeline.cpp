#include "pipeline.h"

#include <array>

#include "graph/verify.h"
#include "loops/verify.h"
#include "lower/batches/choose_forms.h"
#include "lower/buffers/make_plan.h"
#include "passes/branches_to_loops.h"
#include "passes/choose_library_products.h"
#include "passes/expand_contractions.h"
#include "passes/expand_sequences.h"
#include "passes/find_extremes_in_one_pass.h"
#include "passes/follow_nans.h"
#include "passes/halves_to_bits.h"
#include "passes/reroll.h"
#include "passes/share_rolls.h"
#include "passes/simplify.h"
#include "passes/sort_scattered_products.h"
#include "schedule/distribute.h"
#include "schedule/gpu/fuse_rows.h"
#include "schedule/gpu/scatters.h"
#include "schedule/launches.h"
#include "schedule/merge_pieces.h"
#include "schedule/pack.h"
#include "schedule/parallelize.h"
#include "schedule/poll.h"
#include "schedule/protect_inputs.h"
#include "schedule/search.h"
#include "schedule/split_reductions.h"
#include "schedule/tile.h"
#include "schedule/unroll.h"
#include "schedule/vectorize.h"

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

template <auto kPass>
graph::ProgramPtr for_any_target(const graph::ProgramPtr& program, const Target& /*target*/) {
  return kPass(program);
}

// From graph to graph, in this order. What a pass changes is simplified again.
constexpr std::array<graph::ProgramPtr (*)(const graph::ProgramPtr&, const Target&), 8>
    kGraphPasses = {
        for_any_target<expand_contractions>,  //
        for_any_target<reroll>,               //
        for_any_target<share_rolls>,          //
        find_extremes_in_one_pass,            //
        sort_scattered_products,              //
        expand_sequences,                     //
        for_any_target<branches_to_loops>,    //
        tile_batches,
};

// Each proposes other orders for the work of one kernel, and the cost model chooses among them.
constexpr std::array<schedule::NamedPass, 6> kKernelPasses = {{
    {"distribute", schedule::distribute},
    {"unroll", schedule::unroll},
    {"tile", schedule::tile},
    {"pack", schedule::pack},
    {"split reductions", schedule::split_reductions},
    {"unroll and jam", schedule::unroll_and_jam},
}};

void reorder_kernels(Plan& plan, const Target& target) {
  schedule::schedule_kernels(plan, target, kKernelPasses);
}

// From loops to loops, in this order.
constexpr std::array kPlanPasses = {
    merge_pieces,           //
    reorder_kernels,        //
    gpu::fuse_rows,         //
    gpu::settle_by_claims,  //
    schedule::vectorize,    //
    parallelize,            //
    protect_inputs,         //
    form_launches,          //
    add_polls,
};

}  // namespace

PreparedProgram::PreparedProgram(const graph::ProgramPtr& recorded)
    : program(choose_library_products(follow_nans(halves_to_bits(recorded)))),
      checked(lift_checks(program)) {}

Plan compile(const graph::Program& program, const Target& target) {
  const graph::ProgramPtr with_halves = multiply_halves_as_stored(program, target);
  graph::ProgramPtr current = simplify_fully(with_halves ? *with_halves : program);
  for (const auto pass : kGraphPasses) {
    if (const graph::ProgramPtr changed = pass(current, target); changed != current)
      current = simplify_fully(*changed);
  }
  verify(*current);
  Plan plan = make_plan(current, choose_lane_layouts(*current, target), target);
  verify(plan);
  for (const auto pass : kPlanPasses) {
    pass(plan, target);
    verify(plan);
  }
  return plan;
}

}  // namespace frit::compiler
