#include "lower/pack_operands.h"

#include <algorithm>
#include <map>

#include "base/shape_math.h"

namespace frit::compiler {
namespace {

using loops::Block;
using loops::Id;
using loops::Kind;
using loops::Nest;
using loops::Statement;

constexpr std::int64_t kMinExtent = 8;
constexpr double kMinRepeats = 16;
// Below this, the extra nest takes longer to compile than it saves.
constexpr double kMinLoads = 4096;
constexpr std::int64_t kRowAlignment = 16;

// An odd number of vectors, so that the rows fall into different sets of the cache.
std::int64_t row_pitch(std::int64_t extent) {
  return (divide_rounding_up(extent, kRowAlignment) | 1) * kRowAlignment;
}

class Packer {
 public:
  Packer(LoweredGroup& group, loops::BufferId first_scratch)
      : group_(group), first_scratch_(first_scratch) {
    for (const Nest& nest : group.nests) {
      for (const Statement& statement : nest.statements) {
        if (statement.kind == Kind::Store) stored_.push_back(statement.buffer);
      }
    }
  }

  void run() && {
    for (Nest& nest : group_.nests) visit(nest, nest.blocks[0], 1);
    group_.nests.insert(group_.nests.begin(), copies_.begin(), copies_.end());
  }

 private:
  void visit(Nest& nest, const Block& block, double repeats) {
    for (const Id id : block.statements) {
      if (!has_body(nest[id].kind)) continue;
      const Block& body = nest.body(id);
      visit(nest, body, repeats * nest.trips(id));
      const bool is_innermost = std::ranges::none_of(
          body.statements, [&](Id inner) { return has_body(nest[inner].kind); });
      if (!is_innermost || nest[id].kind == Kind::Loop) continue;
      const double loads = repeats * nest.trips(id);
      const std::int64_t extent = nest.extent(body.variables.back());
      if (extent >= kMinExtent &&
          loads >= std::max(kMinLoads, kMinRepeats * static_cast<double>(extent)))
        pack(nest, body);
    }
  }

  // The loads at a position that strides with `variable` alone, unless it has other uses too.
  std::vector<Id> strided_loads(const Nest& nest, const Block& body, Id position) const {
    const Statement& sum = nest[position];
    if (sum.kind != Kind::Affine || sum.operands != loops::Ids{body.variables.back()} ||
        std::abs(sum.coefficients[0]) == 1 || std::ranges::count(body.yields, position) > 0) {
      return {};
    }
    std::vector<Id> loads;
    for (const Id id : body.statements) {
      if (std::ranges::count(nest[id].operands, position) == 0) continue;
      if (nest[id].kind != Kind::Load || std::ranges::count(stored_, nest[id].buffer) > 0)
        return {};
      loads.push_back(id);
    }
    return loads;
  }

  void pack(Nest& nest, const Block& body) {
    const std::int64_t extent = nest.extent(body.variables.back());
    loops::NestBuilder builder;
    builder.open_block();
    const auto element = loops::Index::of(builder.variable(DType::Int64, {0, extent - 1}));
    std::map<loops::BufferId, std::size_t> scratch_of;
    std::int64_t row = 0;
    for (const Id position : body.statements) {
      const std::vector<Id> loads = strided_loads(nest, body, position);
      if (loads.empty()) continue;
      Statement& sum = nest.statements[position];
      const Id from = builder.affine((element * sum.coefficients[0]) + sum.number);
      for (const Id id : loads) {
        Statement& load = nest.statements[id];
        const auto [scratch, is_new] = scratch_of.try_emplace(load.buffer, group_.scratch.size());
        if (is_new) group_.scratch.push_back({.dtype = load.dtype});
        group_.scratch[scratch->second].shape = {row + extent};
        const Id value = builder.load(load.buffer, load.dtype, from);
        load.buffer = first_scratch_ + static_cast<loops::BufferId>(scratch->second);
        builder.store(load.buffer, builder.affine(element + row), value);
      }
      sum.coefficients = {1};
      sum.number = row;
      sum.range = {row, row + extent - 1};
      row += row_pitch(extent);
    }
    if (row == 0) return;
    builder.close_block({.kind = Kind::Map});
    copies_.push_back(std::move(builder).finish());
  }

  LoweredGroup& group_;
  loops::BufferId first_scratch_;
  std::vector<loops::BufferId> stored_;
  std::vector<Nest> copies_;
};

}  // namespace

void pack_operands(LoweredGroup& group, loops::BufferId first_scratch) {
  Packer(group, first_scratch).run();
}

}  // namespace frit::compiler
