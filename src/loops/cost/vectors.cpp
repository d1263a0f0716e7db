#include "loops/cost/vectors.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "base/shape_math.h"
#include "graph/reduction_order.h"
#include "loops/interleaved_groups.h"
#include "loops/lane_strides.h"

namespace frit::loops {
namespace {

using compiler::Target;

constexpr double kImpossible = 1e300;
constexpr double kShuffleCost = 2;
constexpr double kLaneLoadCost = 2;
constexpr double kLaneStoreCost = 3;
// Stores reach the cache a line at a time, so lanes that each have their own line queue up.
constexpr double kLaneLineStoreCost = 7;
constexpr std::int64_t kLineBytes = 64;
constexpr double kFoldCost = 12;
// A partial sum in memory is loaded, added to and stored.
constexpr double kPartialCost = 3;
// They should all stay in the first level of the cache.
constexpr int kPartialsBytes = 32 << 10;
// An ordered Reduce over several axes stages its vectors in memory, where a call then joins them.
constexpr double kStagedVectorCost = 8;
constexpr double kStagedBlockCost = 150;
// Vectors in flight. A chain that feeds itself needs eight to hide the latency of arithmetic, but
// each one takes a register for every carry. The processor overlaps short bodies by itself.
constexpr int kChainsInFlight = 8;
// AVX2 has 16 registers. Eight chains with a temporary each would send one through memory.
constexpr int kChainsInAvx2 = 6;
constexpr int kLongBodiesInFlight = 4;
constexpr int kShortBodiesInFlight = 2;
constexpr int kLongBodyWeight = 16;
constexpr std::size_t kManyFields = 8;
constexpr std::int64_t kMaxLanesOfLoops = 128;
// Interleaving multiplies the code, which is worth compiling only if it then runs for long.
constexpr int kInterleavedWeight = 256;
constexpr int kHotInterleavedWeight = 1600;
constexpr int kHottestInterleavedWeight = 4000;
constexpr int kLaneByLaneWeight = 128;
constexpr int kAroundLoopWeight = 32;
constexpr double kHotWork = 4e6;
constexpr double kHottestWork = 4e9;

// Instructions for all the lanes together, and for each register of them.
struct Issued {
  double shared = 0;
  double each = 0;
};

// Of joining all of one result's elements, when they arrive one by one.
double joining_cost(const Nest& nest, Id reduce, std::size_t result) {
  const graph::Combine combine = nest[reduce].combines[result];
  const double length = nest.trips(reduce);
  if (!is_ordered(combine, nest[nest.body(reduce).yields[result]].dtype))
    return length * info(scalar_op(combine)).cost;
  if (length <= kShortReduction) return length * kPartialCost;
  const double partials = std::min<double>(length, graph::kPartialCount);
  return (length + (2 * partials * std::ceil(length / graph::kBlockLength))) * kPartialCost;
}

// What a body looks like when one variable runs across lanes.
struct Profile {
  int weight = 0;
  int carries = 0;
  /// The most results of one inner Reduce.
  int accumulators = 0;
  /// The most partial sums that one keeps in memory.
  int partials = 0;
  int lane_by_lane_accesses = 0;
  int lane_by_lane_in_loops = 0;
  /// The weight by the width of elements: 1, 2, 4 and 8 bytes.
  std::array<int, 4> weight_by_size{};

  int element_bytes() const {
    if (weight_by_size[3] > weight_by_size[0] + weight_by_size[1] + weight_by_size[2]) return 8;
    if (weight_by_size[2] + weight_by_size[3] > 0) return 4;
    return weight_by_size[1] > 0 ? 2 : 1;
  }
};

class LaneOption {
 public:
  LaneOption(const Nest& nest, Id owner, const Target& target)
      : nest_(nest),
        owner_(owner),
        variable_(nest.body(owner).variables.back()),
        target_(target),
        strides_(lane_strides(nest, variable_)),
        groups_(find_interleaved_groups(nest, strides_)) {
    add_to_profile(nest.body(owner), false);
    register_lanes_ = target.vector_bytes / profile_.element_bytes();
  }

  double cost(int width) const {
    const std::int64_t extent = nest_.extent(variable_);
    const auto results = static_cast<double>(nest_.body(owner_).yields.size());
    const Issued step = issued(nest_.body(owner_));
    const double row =
        (static_cast<double>(divide_rounding_up(extent, width)) * (step.shared + 1)) +
        (static_cast<double>(divide_rounding_up(extent, register_lanes_)) * (step.each + results));
    const double rows = nest_.trips(owner_) / static_cast<double>(extent);
    double joining = kFoldCost * results;
    for (std::size_t i = 0; i < nest_[owner_].combines.size() && rows > 1; ++i) {
      if (!is_ordered(nest_[owner_].combines[i], nest_[nest_.body(owner_).yields[i]].dtype))
        continue;
      joining += kStagedBlockCost +
                 (rows * static_cast<double>(divide_rounding_up(extent, register_lanes_)) *
                  kStagedVectorCost);
    }
    return (rows * row) + joining;
  }

  int width(double work) const {
    int limit = work >= kHotWork ? kHotInterleavedWeight : kInterleavedWeight;
    if (work >= kHottestWork) limit = kHottestInterleavedWeight;
    // Around a hot loop, they must not keep its chains from being interleaved.
    const int around = profile_.carries > 0 ? kAroundLoopWeight : kLaneByLaneWeight;
    const int weight = profile_.weight + (around * profile_.lane_by_lane_accesses) +
                       (kLaneByLaneWeight * profile_.lane_by_lane_in_loops);
    const int in_flight = std::max(std::min(wanted_in_flight(), limit / std::max(weight, 1)), 1);
    const bool only_loops = profile_.carries > 0 && profile_.accumulators == 0 && !is_reduce();
    const std::int64_t most = only_loops ? kMaxLanesOfLoops : graph::kPartialCount;
    const auto wanted =
        static_cast<std::uint64_t>(std::min(std::int64_t{in_flight} * register_lanes_, most));
    const auto extent = static_cast<std::uint64_t>(nest_.extent(variable_));
    const auto width = static_cast<int>(std::min(std::bit_floor(wanted), std::bit_ceil(extent)));
    const bool is_crowded =
        target_.vector_bytes == 32 && width == kChainsInFlight * register_lanes_;
    return is_crowded && only_loops && groups_.empty() ? kChainsInAvx2 * register_lanes_ : width;
  }

 private:
  bool is_reduce() const { return nest_[owner_].kind == Kind::Reduce; }

  int wanted_in_flight() const {
    // The fields of a row fill the registers by themselves.
    if (profile_.carries == 0 && groups_.size() >= kManyFields) return 1;
    const bool is_long = profile_.weight >= kLongBodyWeight;
    if (is_reduce()) {
      const int results = static_cast<int>(nest_.body(owner_).yields.size());
      return std::min(kChainsInFlight / results, is_long ? kLongBodiesInFlight : kChainsInFlight);
    }
    if (profile_.accumulators > 0) {
      const int in_cache = kPartialsBytes / target_.vector_bytes / std::max(profile_.partials, 1);
      return std::min(
          {target_.vector_registers / 2 / profile_.accumulators, in_cache, kChainsInFlight});
    }
    return std::max(profile_.carries > 0 ? kChainsInFlight / profile_.carries : 0,
                    is_long ? kLongBodiesInFlight : kShortBodiesInFlight);
  }

  // Of the groups that take place at the access, for one register of each field.
  double groups_cost(Id access) const {
    const int bytes = item_size(nest_[access].dtype);
    const int lanes = target_.vector_bytes / bytes;
    double cost = 0;
    for (const InterleavedGroup& group : groups_.at(access)) {
      const auto fields = static_cast<double>(group.size());
      cost += fields * bytes == kSegmentBytes ? lanes + (fields * std::log2(fields))
                                              : fields * (1 + (kShuffleCost * (fields - 1)));
    }
    return cost;
  }

  void add_accumulators(Id reduce) {
    const auto& combines = nest_[reduce].combines;
    profile_.accumulators = std::max(profile_.accumulators, static_cast<int>(combines.size()));
    int partials = 0;
    for (std::size_t i = 0; i < combines.size(); ++i) {
      if (is_ordered(combines[i], nest_[nest_.body(reduce).yields[i]].dtype))
        partials += static_cast<int>(std::min(nest_.reduced_length(reduce), graph::kPartialCount));
    }
    profile_.partials = std::max(profile_.partials, partials);
  }

  void add_to_profile(const Block& block, bool is_in_loop) {
    for (const Id id : block.statements) {
      const Statement& statement = nest_[id];
      if (has_body(statement.kind))
        add_to_profile(nest_.body(id), is_in_loop || statement.kind == Kind::Loop);
      if (statement.kind == Kind::Reduce) add_accumulators(id);
      if (statement.kind == Kind::Loop) {
        for (const Id carry : nest_.body(id).variables)
          profile_.carries += strides_[carry] == kVarying ? 1 : 0;
      }
      if (groups_.contains(id)) {
        profile_.weight += static_cast<int>(groups_cost(id));
      } else if (is_lane_by_lane(statement)) {
        ++(is_in_loop ? profile_.lane_by_lane_in_loops : profile_.lane_by_lane_accesses);
      }
      if (strides_[id] != kVarying) continue;
      // A comparison works on its operands' lanes.
      const bool compares = statement.kind == Kind::Scalar && statement.dtype == DType::Bool;
      const DType dtype = compares ? nest_[statement.operands[0]].dtype : statement.dtype;
      const int weight = own_cost(statement);
      profile_.weight += weight;
      profile_.weight_by_size[std::countr_zero(static_cast<unsigned>(item_size(dtype)))] += weight;
    }
  }

  bool is_lane_by_lane(const Statement& statement) const {
    if (statement.kind != Kind::Load && statement.kind != Kind::Store) return false;
    const std::int64_t stride = strides_[statement.operands[0]];
    if (stride == kVarying) return true;
    if (statement.kind == Kind::Load) return std::abs(stride) > kMaxShuffledStride;
    const bool is_masked =
        statement.operands.size() > 2 && strides_[statement.operands[2]] != kUniform;
    return is_masked || std::abs(stride) > 1;
  }

  double register_cost(Id id) const {
    const Statement& statement = nest_[id];
    if (groups_.contains(id)) return groups_cost(id);
    if (is_lane_by_lane(statement)) {
      if (statement.kind == Kind::Load) return kLaneLoadCost * register_lanes_;
      const std::int64_t stride = strides_[statement.operands[0]];
      const bool is_apart =
          stride != kVarying && std::abs(stride) >= kLineBytes / item_size(statement.dtype);
      return (is_apart ? kLaneLineStoreCost : kLaneStoreCost) * register_lanes_;
    }
    if (statement.kind != Kind::Load) return own_cost(statement);
    return 1 +
           (kShuffleCost * (std::fabs(static_cast<double>(strides_[statement.operands[0]])) - 1));
  }

  Issued issued(const Block& block) const {
    Issued total;
    for (const Id id : block.statements) {
      const Statement& statement = nest_[id];
      if (!has_body(statement.kind)) {
        if (strides_[id] == kVarying) {
          total.each += register_cost(id);
        } else {
          total.shared += own_cost(statement);
        }
        continue;
      }
      if (!can_run_in_lanes(statement)) return {kImpossible};
      const Issued step = issued(nest_.body(id));
      if (step.shared >= kImpossible) return {kImpossible};
      total.shared += nest_.trips(id) * (step.shared + 1);
      total.each += nest_.trips(id) * step.each;
      for (std::size_t i = 0; i < statement.combines.size(); ++i)
        total.each += joining_cost(nest_, id, i);
    }
    return total;
  }

  // All lanes must take the same steps, and ordered stores must stay in order.
  bool can_run_in_lanes(const Statement& inner) const {
    if (inner.kind == Kind::Map) return !nest_.is_ordered;
    const std::size_t bounds = std::min(inner.operands.size(), graph::kFirstCarryOperand);
    return std::all_of(inner.operands.begin(), inner.operands.begin() + bounds,
                       [&](Id bound) { return strides_[bound] == kUniform; });
  }

  const Nest& nest_;
  Id owner_;
  Id variable_;
  const Target& target_;
  std::vector<std::int64_t> strides_;
  InterleavedGroups groups_;
  Profile profile_;
  int register_lanes_;
};

// For a block that is not itself in lanes.
Vectorization choose(const Nest& nest, const Block& block, const Target& target, double work) {
  Vectorization total;
  for (const Id id : block.statements) {
    const Statement& statement = nest[id];
    total.instructions += own_cost(statement);
    if (!has_body(statement.kind)) continue;
    Vectorization best = choose(nest, nest.body(id), target, work);
    best.instructions = nest.trips(id) * (best.instructions + 1);
    for (std::size_t i = 0; i < statement.combines.size(); ++i)
      best.instructions += joining_cost(nest, id, i);
    const bool is_independent =
        statement.kind == Kind::Map || (statement.kind == Kind::Reduce && !statement.joins_chunks);
    if (is_independent && target.vector_bytes > 0) {
      const LaneOption option(nest, id, target);
      const int width = option.width(work);
      if (const double cost = option.cost(width); cost < best.instructions)
        best = {{{id, width}}, cost};
    }
    total.lanes.merge(best.lanes);
    total.instructions += best.instructions;
  }
  return total;
}

}  // namespace

Vectorization cheapest_vectorization(const Nest& nest, const Target& target) {
  return choose(nest, nest.blocks[0], target, estimate_work(nest));
}

}  // namespace frit::loops
