#include "schedule/map_order.h"

#include <algorithm>
#include <set>

#include "loops/queries.h"
#include "loops/rewrite.h"

namespace frit::schedule {
namespace {

using loops::Index;

bool stores_last(const Nest& nest, const loops::Block& block, bool is_in_loop,
                 std::set<loops::BufferId>& stored) {
  return std::ranges::all_of(block.statements, [&](Id id) {
    const loops::Statement& statement = nest[id];
    if (statement.kind == Kind::Reduce || statement.kind == Kind::Loop)
      return stores_last(nest, nest.body(id), is_in_loop || statement.kind == Kind::Loop, stored);
    if (statement.kind == Kind::Load) return !stored.contains(statement.buffer);
    if (statement.kind != Kind::Store) return !has_body(statement.kind);
    stored.insert(statement.buffer);
    return !is_in_loop;
  });
}

// The statements of a block around the Map that ends it.
std::span<const Id> before_map(const loops::Block& block) {
  return std::span(block.statements).first(block.statements.size() - 1);
}

MapOrder order_of(const Nest& nest) {
  MapOrder order;
  for (const Id axis : axes_of(nest)) {
    order.levels.push_back({order.levels.size(), nest.extent(axis)});
    order.starts.push_back(0);
  }
  return order;
}

Nest reordered(const Nest& nest, const MapOrder& order) {
  loops::Rewriter rewriter(nest, loops::kKeepAll);
  loops::NestBuilder& builder = rewriter.builder();
  std::vector<Index> places;
  for (const std::int64_t start : order.starts) places.push_back({.constant = start});
  int open = 0;
  for (const auto& [axis, extent, step] : order.levels) {
    if (extent == 1) continue;
    builder.open_block();
    ++open;
    places[axis] =
        places[axis] + (Index::of(builder.variable(DType::Int64, {0, extent - 1})) * step);
  }
  const loops::Block* block = nest.blocks.data();
  for (std::size_t axis = 0; axis < places.size(); ++axis) {
    rewriter.copy(before_map(*block));
    block = &nest.body(block->statements.back());
    Ids copies = {builder.affine(places[axis])};
    if (order.unrolled && order.unrolled->axis == axis) {
      for (std::int64_t i = 1; i < order.unrolled->extent; ++i)
        copies.push_back(builder.affine(places[axis] + (i * order.unrolled->step)));
    }
    rewriter.fork(block->variables[0], copies);
  }
  rewriter.copy(block->statements);
  for (; open > 0; --open) builder.close_block({.kind = Kind::Map});
  return std::move(rewriter).finish();
}

}  // namespace

bool can_be_reordered(const Nest& nest) {
  if (nest.is_ordered) return false;
  std::set<loops::BufferId> stored;
  const loops::Block* block = nest.blocks.data();
  for (const Id map : maps_of(nest)) {
    const std::span<const Id> around = before_map(*block);
    const loops::Block outer{.statements = {around.begin(), around.end()}};
    if (!stores_last(nest, outer, true, stored)) return false;
    block = &nest.body(map);
  }
  return stores_last(nest, *block, false, stored);
}

Ids axes_of(const Nest& nest) {
  Ids axes;
  for (const Id map : maps_of(nest)) axes.push_back(nest.body(map).variables[0]);
  return axes;
}

Nests in_strips(const Nest& nest, std::size_t axis, std::int64_t width,
                FunctionRef<void(MapOrder&, const MapOrder::Level&)> place) {
  MapOrder strips = order_of(nest);
  MapOrder rest = strips;
  const std::int64_t extent = strips.levels[axis].extent;
  strips.levels[axis] = {axis, extent / width, width};
  place(strips, {axis, width});
  Nests nests = {reordered(nest, strips)};
  if (extent % width == 0) return nests;
  rest.levels[axis].extent = extent % width;
  rest.starts[axis] = extent - (extent % width);
  nests.push_back(reordered(nest, rest));
  nests.back().is_further_piece = true;
  return nests;
}

}  // namespace frit::schedule
