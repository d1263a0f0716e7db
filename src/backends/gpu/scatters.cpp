#include "backends/gpu/scatters.h"

#include <algorithm>
#include <map>

#include "backends/gpu/kernels/nest_shape.h"
#include "backends/gpu/nest_editor.h"

namespace frit::gpu {
namespace {

using namespace compiler;
using graph::Combine;
using graph::ScalarOp;

// One thread makes this many updates in the time that it takes to coordinate several.
constexpr std::int64_t kFewUpdates = 16;

bool has_atomics(DType dtype, const Settings& settings) {
  return item_size(dtype) < 8 || settings.has_int64_atomics;
}

DType claim_dtype(const Nest& nest) { return index_dtype(runs_of(nest)); }

enum class Pass : std::uint8_t { Clear, Claim, Store };

// A copy of a scatter, with other statements in place of its Store.
NestStep make_pass(Pass pass, NestStep step, Id store, BufferId claims) {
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

class Rewriter {
 public:
  Rewriter(Plan& plan, const Settings& settings) : plan_(plan), settings_(settings) {}

  void rewrite(std::vector<Step>& steps) {
    for (Step& step : std::exchange(steps, {})) {
      if (auto* loop = std::get_if<RepeatStep>(&step)) rewrite(loop->body);
      const auto* scatter = std::get_if<NestStep>(&step);
      if (scatter == nullptr || !needs_claims(scatter->nest)) {
        steps.push_back(std::move(step));
        continue;
      }
      const Id store = find_all(scatter->nest, Kind::Store)[0];
      const BufferId claims = claims_for(scatter->nest, store);
      for (const Pass pass : {Pass::Clear, Pass::Claim, Pass::Store})
        steps.emplace_back(make_pass(pass, *scatter, store, claims));
    }
  }

 private:
  bool needs_claims(const Nest& nest) const {
    if (!nest.is_ordered || runs_of(nest) <= kFewUpdates) return false;
    const std::vector<Id> stores = find_all(nest, Kind::Store);
    return !stores.empty() && nest[stores[0]].combines[0] == Combine::Replace &&
           has_atomics(claim_dtype(nest), settings_);
  }

  // Scatters of one size share their claims.
  BufferId claims_for(const Nest& nest, Id store) {
    const std::int64_t count =
        plan_.buffers[nest[store].buffer].bytes / item_size(nest[store].dtype);
    const DType dtype = claim_dtype(nest);
    const auto [entry, is_new] = claims_.try_emplace({count, dtype}, plan_.buffers.size());
    if (is_new) plan_.buffers.push_back({.bytes = count * item_size(dtype), .dtype = dtype});
    return entry->second;
  }

  Plan& plan_;
  const Settings& settings_;
  std::map<std::pair<std::int64_t, DType>, BufferId> claims_;
};

}  // namespace

bool runs_in_turn(const Nest& nest, const Settings& settings) {
  if (!nest.is_ordered) return false;
  const auto needs_order = [&](Id store) {
    const Combine combine = nest[store].combines[0];
    const bool is_excused = combine == Combine::Add && !settings.keeps_scatter_order;
    return (is_ordered(combine, nest[store].dtype) && !is_excused) ||
           !has_atomics(nest[store].dtype, settings);
  };
  return runs_of(nest) <= kFewUpdates ||
         std::ranges::any_of(find_all(nest, Kind::Store), needs_order);
}

void settle_by_claims(Plan& plan, const Settings& settings) {
  Rewriter(plan, settings).rewrite(plan.steps);
}

}  // namespace frit::gpu
