#include "lower/lower_group.h"

#include <algorithm>
#include <bit>

#include "base/function_ref.h"
#include "base/shape_math.h"
#include "graph/reduction_order.h"
#include "lower/views.h"

namespace frit::compiler {
namespace {

using namespace graph;
using loops::Id;
using loops::Ids;
using loops::Index;

// Enough for a stencil on a padded cube. Each piece is another copy of the group's code.
constexpr std::size_t kMaxPieces = 27;
constexpr std::size_t kMaxStatementsInPieces = 1500;
// A reduction with few results is cut into chunks, so that all the workers have a share.
constexpr std::int64_t kFewResultsPerWorker = 128;
constexpr std::int64_t kChunksPerWorker = 8;

// Reductions that share a loop.
struct Reductions {
  ValueIds values;
  ValueIds byproducts;
  std::int64_t chunk_length = 0;
  std::int64_t chunks = 1;
  loops::BufferId first_scratch = -1;
};

class GroupLowering {
 public:
  GroupLowering(const LoweringContext& context, int group, const Target& target)
      : context_(context),
        program_(context.program),
        number_(group),
        group_(context.fusion.groups[group]),
        target_(target) {}

  LoweredGroup run() && {
    if (group_.kind == Group::Kind::Update) {
      lower_update(group_.members[0]);
    } else if (group_.size > 0) {
      lower_map();
    }
    return std::move(lowered_);
  }

 private:
  using Body = FunctionRef<void(ElementLowering&, const Index&)>;

  // Adds a nest for each piece of the domain that `body` asks for.
  void add_nests(std::int64_t size, Body body, bool can_cut = true) {
    std::vector<Domain> pending = {Domain::whole(size)};
    std::size_t cuts = 0;
    std::size_t statements = 0;
    const std::size_t first_nest = lowered_.nests.size();
    while (!pending.empty()) {
      ElementLowering lowering(context_, number_, reduce_domains_);
      try {
        body(lowering, lowering.positions().open_maps(pending.back()));
      } catch (const DomainFactored&) {
        continue;
      } catch (const CutNeeded& cut) {
        // The parts of a value that has the group to itself have nowhere else to go.
        const bool is_own = group_.members.size() == 1 && group_.members[0] == cut.value &&
                            program_[cut.value].primitive() != Primitive::Loop;
        if (!is_own && (!can_cut || ++cuts >= kMaxPieces || statements > kMaxStatementsInPieces)) {
          throw CannotInline{cut.value, "it joins too many pieces"};
        }
        const auto [before, after] = pending.back().cut(cut.axis, cut.at);
        pending.back() = after;
        pending.push_back(before);
        continue;
      }
      lowering.positions().close_maps(pending.back());
      pending.pop_back();
      lowered_.nests.push_back(std::move(lowering.builder()).finish());
      lowered_.nests.back().is_further_piece = lowered_.nests.size() > first_nest + 1;
      statements += lowered_.nests.back().statements.size();
    }
  }

  std::vector<Reductions> find_reductions() const {
    std::map<std::uint64_t, Reductions> by_key;
    for (const ValueId member : group_.members) {
      if (program_[member].primitive() != Primitive::Reduce) continue;
      if (reduced_length(program_, member) <= kUnrolledSize) continue;
      by_key[reduction_key(program_, member)].values.push_back(member);
    }
    for (const auto& [value, reduce] : group_.byproducts) {
      if (context_.fusion.is_stored[value]) {
        by_key[reduction_key(program_, reduce)].byproducts.push_back(value);
      }
    }
    std::vector<Reductions> found;
    found.reserve(by_key.size());
    for (auto& [key, reductions] : by_key) found.push_back(std::move(reductions));
    return found;
  }

  // A GPU's block reads a row of its own at full speed.
  bool has_block_for_each_row(ValueId reduce) const {
    const auto& [operation, type, operands] = program_[reduce];
    return target_.gpu && group_.size >= target_.workers && operation.axes()[0] == type.rank();
  }

  // A chunk is a power of two of blocks, and so a whole branch of the tree that joins the blocks.
  void lower_chunks(Reductions& reductions) {
    const std::int64_t length = reduced_length(program_, reductions.values[0]);
    if (target_.workers == 1 || length <= kBlockLength ||
        group_.size > kFewResultsPerWorker * target_.workers ||
        has_block_for_each_row(reductions.values[0])) {
      return;
    }
    const std::int64_t wanted = kChunksPerWorker * target_.workers;
    const auto blocks =
        static_cast<std::uint64_t>(divide_rounding_up(length, wanted * kBlockLength));
    Reductions chunked = reductions;
    chunked.chunk_length = static_cast<std::int64_t>(std::bit_ceil(blocks)) * kBlockLength;
    chunked.chunks = divide_rounding_up(length, chunked.chunk_length);
    chunked.first_scratch = program_.size() + static_cast<ValueId>(lowered_.scratch.size());

    const std::size_t first_nest = lowered_.nests.size();
    add_nests(chunked.chunks * group_.size, [&](ElementLowering& lowering, const Index& position) {
      loops::NestBuilder& builder = lowering.builder();
      const auto [chunk, result] = lowering.positions().divide(position, group_.size);
      const Chunk part{builder.affine(chunk * chunked.chunk_length), chunked.chunk_length};
      loops::BufferId scratch = chunked.first_scratch;
      for (const Id partial :
           lowering.reductions(chunked.values, result, chunked.byproducts, &part)) {
        builder.store(scratch++, builder.affine(position), partial);
      }
    });
    double work = 0;
    for (const loops::Nest& nest : std::span(lowered_.nests).subspan(first_nest)) {
      work += estimate_work(nest);
    }
    if (work < target_.parallel_work) {
      lowered_.nests.resize(first_nest);
      return;
    }
    for (const ValueId value : chunked.values) {
      lowered_.scratch.push_back({program_.type(value).dtype, {chunked.chunks * group_.size}});
    }
    reductions = std::move(chunked);
  }

  Ids join_chunks(loops::NestBuilder& builder, const Reductions& reductions,
                  const Index& position) const {
    builder.open_block();
    const Id chunk = builder.variable(DType::Int64, {0, reductions.chunks - 1});
    const Id at = builder.affine(position + (Index::of(chunk) * group_.size));
    loops::Statement reduce{.kind = loops::Kind::Reduce, .joins_chunks = true};
    Ids partials;
    loops::BufferId scratch = reductions.first_scratch;
    for (const ValueId value : reductions.values) {
      reduce.combines.push_back(program_[value].operation.combine);
      partials.push_back(builder.load(scratch++, program_.type(value).dtype, at));
    }
    return builder.close_block(std::move(reduce), partials);
  }

  Ids finish_reductions(ElementLowering& lowering, const Reductions& reductions,
                        const Index& position) const {
    if (reductions.chunks == 1) {
      return lowering.reductions(reductions.values, position, reductions.byproducts, nullptr);
    }
    return join_chunks(lowering.builder(), reductions, position);
  }

  void store_members(ElementLowering& lowering, const Index& position) const {
    struct Write {
      ValueId buffer;
      Id position;
      Id value;
    };
    std::vector<Write> writes;
    const Fusion& fusion = context_.fusion;
    for (const ValueId member : group_.members) {
      if (fusion.is_stored[member]) {
        writes.push_back(
            {member, lowering.builder().affine(position), lowering.element(member, position)});
      }
      for (const ValueId result : fusion.results[member]) {
        if (!fusion.is_stored[result]) continue;
        const auto elements = program_[member].primitive() == Primitive::Loop
                                  ? lowering.lane_results(result, position)
                                  : lowering.member_results(result, position);
        for (const auto& [at, value] : elements) {
          writes.push_back({result, at, value});
        }
      }
    }
    // Every load comes first, so that a result can take the place of an operand.
    for (const auto& [buffer, at, value] : writes) lowering.builder().store(buffer, at, value);
  }

  void lower_map() {
    std::vector<Reductions> all = find_reductions();
    for (Reductions& reductions : all) lower_chunks(reductions);
    add_nests(group_.size, [&](ElementLowering& lowering, const Index& position) {
      for (const Reductions& reductions : all) {
        const Ids results = finish_reductions(lowering, reductions, position);
        for (std::size_t i = 0; i < results.size(); ++i) {
          lowering.define(reductions.values[i], position, results[i]);
        }
      }
      store_members(lowering, position);
    });
  }

  void lower_update(ValueId value) {
    const Instruction& update = program_[value];
    if (update.primitive() == Primitive::UpdateSlice) {
      const Strided window = window_of_update(program_, value);
      const Shape& shape = program_.type(update.operands[1]).shape;
      add_nests(group_.size, [&](ElementLowering& lowering, const Index& position) {
        const Index target = lowering.positions().through_strides(position, shape, window.strides);
        lowering.builder().store(value, lowering.builder().affine(target + window.offset),
                                 lowering.element(update.operands[1], position));
      });
      return;
    }
    // Pieces would change the order in which updates of one element arrive.
    const bool has_duplicates = program_.type(update.operands[2]).size() > 1;
    add_nests(
        group_.size,
        [&](ElementLowering& lowering, const Index& position) {
          lowering.scatter(value, position);
        },
        !has_duplicates);
    for (loops::Nest& nest : lowered_.nests) nest.is_ordered = has_duplicates;
  }

  const LoweringContext& context_;
  const Program& program_;
  int number_;
  const Group& group_;
  const Target& target_;
  ReduceDomains reduce_domains_;
  LoweredGroup lowered_;
};

}  // namespace

LoweredGroup lower_group(const LoweringContext& context, int group, const Target& target) {
  return GroupLowering(context, group, target).run();
}

loops::Nest copy_nest(const Type& type) {
  loops::NestBuilder builder;
  Positions positions(builder);
  Domain domain = Domain::whole(type.size());
  const Id position = builder.affine(positions.open_maps(domain));
  builder.store(1, position, builder.load(0, type.dtype, position));
  positions.close_maps(domain);
  return std::move(builder).finish();
}

}  // namespace frit::compiler
