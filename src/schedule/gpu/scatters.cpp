#include "schedule/gpu/scatters.h"

#include <algorithm>
#include <map>

#include "schedule/gpu/nest_editor.h"

namespace frit::gpu {
namespace {

using namespace compiler;
using graph::Combine;
using graph::ScalarOp;

// One thread makes this many updates in the time that it takes to coordinate several.
constexpr std::int64_t kFewUpdates = 16;

bool has_atomics(DType dtype, const GpuLimits& limits) {
  return item_size(dtype) < 8 || limits.has_int64_atomics;
}

DType claim_dtype(const Nest& nest) { return index_dtype(runs_of(nest)); }

enum class Pass : std::uint8_t { Clear, Claim, Store };

// A copy of a scatter, with other statements in place of its Store.
Kernel make_pass(Pass pass, Kernel step, Id store, BufferId claims) {
  const loops::Statement update = step.nest[store];
  const DType dtype = claim_dtype(step.nest);
  step.nest.is_ordered = pass == Pass::Claim;
  step.nest.is_further_piece = false;
  NestEditor editor(step.nest);
  editor.remove(store);
  const Id position = update.operands[0];
  const Id is_inside =
      update.operands.size() > 2 ? update.operands[2] : editor.constant(DType::Bool, 1);
  const Id run = editor.scalar(ScalarOp::Convert, dtype, {editor.run()});
  switch (pass) {
    case Pass::Clear: editor.store(claims, position, editor.constant(dtype, 0), is_inside); break;
    case Pass::Claim: editor.store(claims, position, run, is_inside, Combine::Maximum); break;
    case Pass::Store: {
      const Id in_range =
          editor.scalar(ScalarOp::Select, DType::Int64, {is_inside, position, editor.number(0)});
      const Id wins =
          editor.scalar(ScalarOp::Equal, DType::Bool, {editor.load(claims, dtype, in_range), run});
      editor.store(update.buffer, position, update.operands[1],
                   editor.scalar(ScalarOp::And, DType::Bool, {is_inside, wins}));
    }
  }
  return step;
}

bool needs_claims(const Nest& nest, const GpuLimits& limits) {
  if (!nest.is_ordered || runs_of(nest) <= kFewUpdates) return false;
  const std::vector<Id> stores = find_all(nest, Kind::Store);
  return !stores.empty() && nest[stores[0]].combines[0] == Combine::Replace &&
         has_atomics(claim_dtype(nest), limits);
}

}  // namespace

bool runs_in_turn(const Nest& nest, const GpuLimits& limits) {
  if (!nest.is_ordered) return false;
  const auto needs_order = [&](Id store) {
    const Combine combine = nest[store].combines[0];
    const bool is_excused = combine == Combine::Add && !limits.keeps_scatter_order;
    return (is_ordered(combine, nest[store].dtype) && !is_excused) ||
           !has_atomics(nest[store].dtype, limits);
  };
  return runs_of(nest) <= kFewUpdates ||
         std::ranges::any_of(find_all(nest, Kind::Store), needs_order);
}

void settle_by_claims(Plan& plan, const Target& target) {
  if (!target.gpu) return;
  // Scatters of one size share their claims.
  std::map<std::pair<std::int64_t, DType>, BufferId> claims;
  replace_kernels(plan, [&](Id /*step*/, Kernel scatter) {
    std::vector<Kernel> passes;
    if (!needs_claims(scatter.nest, *target.gpu)) {
      passes.push_back(std::move(scatter));
      return passes;
    }
    const Id store = find_all(scatter.nest, Kind::Store)[0];
    const loops::Statement& update = scatter.nest[store];
    const std::int64_t count = plan.buffers[update.buffer].bytes / item_size(update.dtype);
    const DType dtype = claim_dtype(scatter.nest);
    const auto [entry, is_new] = claims.try_emplace({count, dtype});
    if (is_new) entry->second = plan.add_buffer(dtype, count);
    for (const Pass pass : {Pass::Clear, Pass::Claim, Pass::Store})
      passes.push_back(make_pass(pass, scatter, store, entry->second));
    return passes;
  });
}

}  // namespace frit::gpu
