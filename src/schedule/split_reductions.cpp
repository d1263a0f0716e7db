#include "schedule/split_reductions.h"

#include <algorithm>
#include <bit>

#include "base/shape_math.h"
#include "graph/reduction_order.h"
#include "loops/fold.h"
#include "loops/queries.h"
#include "loops/rewrite.h"

// Folding the partials by halves first joins those whose numbers are equal modulo a power of two.
// So a Reduce of n elements is a Reduce of Q groups, where group q holds the elements q, q + Q, ...
namespace frit::schedule {
namespace {

using graph::kBlockLength;
using graph::kPartialCount;
using graph::ScalarOp;
using loops::Index;

// The most elements to write out in one group, from the fastest code to the shortest.
constexpr std::array<std::int64_t, 3> kGroupLengths = {kPartialCount, 16, 4};
// It bounds the time that a proposal takes.
constexpr std::int64_t kMostStatements = 1500;

bool can_split(const Nest& nest, Id id) {
  const loops::Statement& reduce = nest[id];
  if (reduce.kind != Kind::Reduce || reduce.joins_chunks || !reduce.operands.empty()) return false;
  return std::ranges::none_of(nest.body(id).statements, [&](Id inner) {
    return has_body(nest[inner].kind) || nest[inner].kind == Kind::Store;
  });
}

class Splitter {
 public:
  Splitter(const Nest& nest, Id reduce, loops::Rewriter& rewriter)
      : nest_(nest),
        body_(nest.body(reduce)),
        combines_(nest[reduce].combines),
        length_(nest.reduced_length(reduce)),
        rewriter_(rewriter),
        builder_(rewriter.builder()) {}

  Ids run(std::int64_t group_length) {
    const auto groups = static_cast<std::int64_t>(
        std::bit_ceil(static_cast<std::uint64_t>(divide_rounding_up(length_, group_length))));
    if (groups == 1) {
      Ids results = written_out({}, 1);
      for (std::size_t i = 0; i < results.size(); ++i)
        results[i] = from_identity(builder_, combines_[i], results[i]);
      return results;
    }
    if (groups <= kPartialCount / 2)
      return over_groups(groups, 1, {},
                         [&](const Index& group) { return written_out(group, groups); });
    if (length_ <= kBlockLength) return block({});
    builder_.open_block();
    const Index number = counter(divide_rounding_up(length_, kBlockLength));
    const Ids results = block(number * kBlockLength);
    return builder_.close_block({.kind = Kind::Reduce, .joins_chunks = true, .combines = combines_},
                                results);
  }

 private:
  Index counter(std::int64_t extent) {
    return Index::of(builder_.variable(DType::Int64, {0, extent - 1}));
  }

  Id identity(std::size_t result) {
    const DType dtype = nest_[body_.yields[result]].dtype;
    return builder_.constant(dtype, graph::identity(combines_[result], dtype));
  }

  Ids element(Id position) {
    for (std::size_t i = body_.variables.size(); i-- > 1;) {
      const std::int64_t extent = nest_.extent(body_.variables[i]);
      rewriter_[body_.variables[i]] = builder_.divide(Kind::Remainder, position, extent);
      position = builder_.divide(Kind::Quotient, position, extent);
    }
    rewriter_[body_.variables[0]] = position;
    rewriter_.copy(body_.statements);
    return rewriter_[body_.yields];
  }

  // Nested Reduces, each so short that its elements fold in registers.
  Ids over_groups(std::int64_t groups, std::int64_t step, const Index& first,
                  FunctionRef<Ids(const Index&)> write_group) {
    if (groups == 1) return write_group(first);
    const std::int64_t count = std::min(groups, loops::kShortReduction);
    builder_.open_block();
    const Ids results =
        over_groups(groups / count, step * count, first + (counter(count) * step), write_group);
    return builder_.close_block({.kind = Kind::Reduce, .combines = combines_}, results);
  }

  // The last element of a group may lie past the end, and then counts as the identity.
  Ids written_out(const Index& group, std::int64_t groups) {
    const auto checked_element = [&](std::int64_t i) {
      const Id position = builder_.affine(group + (i * groups));
      const Id last = builder_.number(length_ - 1);
      const Id exists = builder_.scalar(ScalarOp::LessEqual, DType::Bool, {position, last});
      Ids values = element(builder_.scalar(ScalarOp::Minimum, DType::Int64, {position, last}));
      for (std::size_t result = 0; result < values.size(); ++result) {
        values[result] = builder_.scalar(ScalarOp::Select, builder_[values[result]].dtype,
                                         {exists, values[result], identity(result)});
      }
      return values;
    };
    return fold(builder_, combines_, divide_rounding_up(length_, groups), kPartialCount / groups,
                checked_element);
  }

  Ids block(const Index& start) {
    return over_groups(kPartialCount, 1, start, [&](const Index& first) { return partial(first); });
  }

  Ids partial(const Index& first) {
    const Id ahead = builder_.affine((first * -1) + (length_ + kPartialCount - 1));
    const Id steps = builder_.scalar(ScalarOp::Minimum, DType::Int64,
                                     {builder_.divide(Kind::Quotient, ahead, kPartialCount),
                                      builder_.number(kBlockLength / kPartialCount)});
    Ids operands = {builder_.number(0), builder_.affine(builder_.index(steps))};
    for (std::size_t i = 0; i < combines_.size(); ++i) operands.push_back(identity(i));
    builder_.open_block();
    const Index step = counter(builder_[steps].range.high);
    Ids sums;
    for (const Id yield : body_.yields) sums.push_back(builder_.variable(nest_[yield].dtype));
    const Ids values = element(builder_.affine(first + (step * kPartialCount)));
    for (std::size_t i = 0; i < sums.size(); ++i)
      sums[i] =
          builder_.scalar(scalar_op(combines_[i]), builder_[sums[i]].dtype, {sums[i], values[i]});
    return builder_.close_block({.kind = Kind::Loop, .operands = operands}, sums);
  }

  const Nest& nest_;
  const loops::Block& body_;
  SmallVector<graph::Combine, 4> combines_;
  std::int64_t length_;
  loops::Rewriter& rewriter_;
  loops::NestBuilder& builder_;
};

}  // namespace

std::vector<Nests> split_reductions(const Nest& nest, const Target& target, Scratch& /*scratch*/) {
  std::int64_t statements = 0;
  std::int64_t shortest = std::numeric_limits<std::int64_t>::max();
  for (const Id reduce : find_all(nest, Kind::Reduce)) {
    if (!can_split(nest, reduce)) continue;
    statements += std::ssize(nest.body(reduce).statements) + 1;
    shortest = std::min(shortest, nest.reduced_length(reduce));
  }
  if (target.vector_bytes == 0 || statements == 0 || maps_of(nest).empty()) return {};
  std::vector<Nests> proposals;
  for (const std::int64_t length : kGroupLengths) {
    // The longest groups are for writing a whole Reduce out, and only the shortest make loops.
    const std::int64_t reach = length == kPartialCount ? length : length * kPartialCount / 2;
    const bool is_useful = shortest <= reach || length == kGroupLengths.back();
    if (!is_useful || std::min(length, shortest) * statements > kMostStatements) continue;
    proposals.push_back({rewrite(nest, [&](loops::Rewriter& rewriter, Id id) {
      if (!can_split(nest, id)) return false;
      const bool fits = nest.reduced_length(id) <= length;
      rewriter.results(id) =
          Splitter(nest, id, rewriter).run(fits ? length : std::min(length, kGroupLengths[1]));
      return true;
    })});
  }
  return proposals;
}

}  // namespace frit::schedule
