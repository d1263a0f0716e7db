#include "schedule/distribute.h"

#include <algorithm>

#include "loops/lane_strides.h"
#include "loops/queries.h"
#include "loops/rewrite.h"
#include "schedule/map_order.h"

namespace frit::schedule {
namespace {

using loops::Index;
using loops::Rewriter;

// With less work than this left over, a second nest cannot pay for the trip through memory.
constexpr int kLeastRemainingCost = 8;

// The Reduces of the innermost Map whose loads are not side by side from run to run.
std::vector<Id> row_reductions(const Nest& nest, const loops::Block& innermost) {
  const std::vector<std::int64_t> strides = lane_strides(nest, innermost.variables[0]);
  const auto runs_across = [&](Id load) {
    const std::int64_t stride = strides[nest[load].operands[0]];
    return stride == 1 || stride == -1;
  };
  std::vector<Id> found;
  for (const Id id : innermost.statements) {
    if (nest[id].kind == Kind::Reduce &&
        std::ranges::none_of(find_all(nest, nest.body(id), Kind::Load), runs_across)) {
      found.push_back(id);
    }
  }
  return found;
}

Id position_in_axes(const Nest& nest, Rewriter& rewriter) {
  Index position;
  for (const Id axis : axes_of(nest))
    position = (position * nest.extent(axis)) + Index::of(rewriter[axis]);
  return rewriter.builder().affine(position);
}

}  // namespace

std::vector<Nests> distribute(const Nest& nest, const Target& target, Scratch& scratch) {
  if (target.vector_bytes == 0 || maps_of(nest).empty() || find_all(nest, Kind::Reduce).empty())
    return {};
  const loops::Block& innermost = nest.blocks[innermost_block(nest)];
  const std::vector<Id> moved = row_reductions(nest, innermost);
  std::map<Id, std::vector<loops::BufferId>> buffers;
  std::vector<Id> moved_stores;
  for (const Id reduce : moved) {
    for (const Id yield : nest.body(reduce).yields)
      buffers[reduce].push_back(scratch.add(nest[yield].dtype, runs_of(nest)));
    std::ranges::copy(find_all(nest, nest.body(reduce), Kind::Store),
                      std::back_inserter(moved_stores));
  }
  int remaining = 0;
  for (const Id id : innermost.statements) {
    if (!buffers.contains(id))
      remaining += has_body(nest[id].kind) ? kLeastRemainingCost : own_cost(nest[id]);
  }
  if (moved.empty() || remaining < kLeastRemainingCost) return {};

  const Nest first = rewrite(nest, [&](Rewriter& rewriter, Id id) {
    const loops::Statement& statement = nest[id];
    if (statement.kind == Kind::Result && buffers.contains(statement.operands[0])) {
      const Id reduce = statement.operands[0];
      rewriter.builder().store(buffers[reduce][statement.number], position_in_axes(nest, rewriter),
                               rewriter.results(reduce)[statement.number]);
    }
    return statement.kind == Kind::Store && std::ranges::count(moved_stores, id) == 0;
  });
  Nest second = rewrite(nest, [&](Rewriter& rewriter, Id id) {
    if (!buffers.contains(id)) return false;
    for (const loops::BufferId buffer : buffers[id]) {
      const DType dtype = scratch.types[buffer - scratch.first].dtype;
      rewriter.results(id).push_back(
          rewriter.builder().load(buffer, dtype, position_in_axes(nest, rewriter)));
    }
    return true;
  });
  second.is_further_piece = false;
  // A copy leaves out the statements that have died.
  Nests nests = {rewrite(first, loops::kKeepAll), rewrite(second, loops::kKeepAll)};
  nests[0].is_further_piece = false;
  return {nests};
}

}  // namespace frit::schedule
