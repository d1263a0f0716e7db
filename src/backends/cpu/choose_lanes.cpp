#include "backends/cpu/choose_lanes.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "backends/cpu/lane_strides.h"
#include "backends/cpu/records.h"
#include "base/shape_math.h"
#include "graph/reduction_order.h"

namespace frit::cpu {
namespace {

using loops::Block;
using loops::Id;
using loops::Kind;
using loops::Nest;
using loops::Statement;

constexpr double kImpossible = 1e300;
constexpr double kShuffleCost = 2;
constexpr double kLaneLoadCost = 2;
constexpr double kLaneStoreCost = 3;
constexpr double kFoldCost = 12;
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

// What a body looks like when one variable runs across lanes.
struct Profile {
  int weight = 0;
  int carries = 0;
  int reductions = 0;
  int lane_by_lane_accesses = 0;
  int lane_by_lane_in_loops = 0;
  /// The weight by the width of elements: 1, 2, 4 and 8 bytes.
  std::array<int, 4> weight_by_size{};

  int element_bytes() const {
    if (2 * weight_by_size[3] > weight) return 8;
    if (weight_by_size[2] + weight_by_size[3] > 0) return 4;
    return weight_by_size[1] > 0 ? 2 : 1;
  }
};

class LaneOption {
 public:
  LaneOption(const Nest& nest, Id owner, int vector_bytes)
      : nest_(nest),
        owner_(owner),
        variable_(nest.body(owner).variables.back()),
        strides_(lane_strides(nest, variable_)),
        records_(find_records(nest, strides_)) {
    add_to_profile(nest.body(owner), false);
    register_lanes_ = vector_bytes / profile_.element_bytes();
  }

  double cost() const {
    const std::int64_t extent = nest_.extent(variable_);
    const double runs = nest_.trips(owner_) / static_cast<double>(extent) *
                        static_cast<double>(divide_rounding_up(extent, register_lanes_));
    return (runs * (block_cost(nest_.body(owner_)) + 1)) + (is_reduce() ? kFoldCost : 0);
  }

  int width() const {
    int in_flight = profile_.weight >= kLongBodyWeight ? kLongBodiesInFlight : kShortBodiesInFlight;
    if (profile_.carries > 0) in_flight = std::max(kChainsInFlight / profile_.carries, in_flight);
    if (profile_.reductions > 0) in_flight = kChainsInFlight;
    if (is_reduce()) {
      in_flight = kChainsInFlight / static_cast<int>(nest_.body(owner_).yields.size());
      if (profile_.weight >= kLongBodyWeight) in_flight = std::min(in_flight, kLongBodiesInFlight);
    }
    const double work = estimate_work(nest_);
    int limit = work >= kHotWork ? kHotInterleavedWeight : kInterleavedWeight;
    if (work >= kHottestWork) limit = kHottestInterleavedWeight;
    // Around a hot loop, they must not keep its chains from being interleaved.
    const int around = profile_.carries > 0 ? kAroundLoopWeight : kLaneByLaneWeight;
    const int weight = profile_.weight + (around * profile_.lane_by_lane_accesses) +
                       (kLaneByLaneWeight * profile_.lane_by_lane_in_loops);
    in_flight = std::max(std::min(in_flight, limit / std::max(weight, 1)), 1);
    // The fields of a record fill the registers by themselves.
    if (profile_.carries == 0 && records_.size() >= kManyFields) in_flight = 1;
    const bool only_loops = profile_.carries > 0 && profile_.reductions == 0 && !is_reduce();
    const std::int64_t most = only_loops ? kMaxLanesOfLoops : graph::kPartialCount;
    const auto wanted =
        static_cast<std::uint64_t>(std::min(std::int64_t{in_flight} * register_lanes_, most));
    const auto extent = static_cast<std::uint64_t>(nest_.extent(variable_));
    const auto width = static_cast<int>(std::min(std::bit_floor(wanted), std::bit_ceil(extent)));
    const bool is_crowded = register_lanes_ * profile_.element_bytes() == 32 &&
                            width == kChainsInFlight * register_lanes_;
    return is_crowded && only_loops && records_.empty() ? kChainsInAvx2 * register_lanes_ : width;
  }

 private:
  bool is_reduce() const { return nest_[owner_].kind == Kind::Reduce; }

  int shuffle_rounds(Id field) const { return std::countr_zero(records_.at(field).size()); }

  void add_to_profile(const Block& block, bool is_in_loop) {
    for (const Id id : block.statements) {
      const Statement& statement = nest_[id];
      if (has_body(statement.kind))
        add_to_profile(nest_.body(id), is_in_loop || statement.kind == Kind::Loop);
      if (statement.kind == Kind::Reduce) ++profile_.reductions;
      if (statement.kind == Kind::Loop) {
        for (const Id carry : nest_.body(id).variables)
          profile_.carries += strides_[carry] == kVarying ? 1 : 0;
      }
      if (records_.contains(id)) {
        profile_.weight += shuffle_rounds(id);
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

  double block_cost(const Block& block) const {
    double cost = 0;
    for (const Id id : block.statements) {
      const Statement& statement = nest_[id];
      if (has_body(statement.kind)) {
        if (!can_run_in_lanes(statement)) return kImpossible;
        cost += nest_.trips(id) *
                (block_cost(nest_.body(id)) + (statement.kind == Kind::Reduce ? 2 : 1));
      } else if (records_.contains(id)) {
        cost += 1 + (kShuffleCost * shuffle_rounds(id));
      } else if (is_lane_by_lane(statement)) {
        cost += (statement.kind == Kind::Load ? kLaneLoadCost : kLaneStoreCost) * register_lanes_;
      } else if (statement.kind == Kind::Load) {
        cost += 1 + (kShuffleCost *
                     std::max(std::fabs(static_cast<double>(strides_[statement.operands[0]])) - 1,
                              0.0));
      } else {
        cost += own_cost(statement);
      }
    }
    return std::min(cost, kImpossible);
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
  std::vector<std::int64_t> strides_;
  std::map<Id, Record> records_;
  Profile profile_;
  int register_lanes_;
};

// The cost of a block that is not itself in lanes, with the best choice for each loop in it.
double choose(const Nest& nest, const Block& block, int vector_bytes, LaneWidths& widths) {
  double total = 0;
  for (const Id id : block.statements) {
    total += own_cost(nest[id]);
    if (!has_body(nest[id].kind)) continue;
    LaneWidths inner;
    const double step = nest[id].kind == Kind::Reduce ? 3 : 1;
    double cost = nest.trips(id) * (choose(nest, nest.body(id), vector_bytes, inner) + step);
    if (nest[id].kind != Kind::Loop) {
      const LaneOption option(nest, id, vector_bytes);
      if (option.cost() < cost) {
        cost = option.cost();
        inner = {{id, option.width()}};
      }
    }
    widths.merge(inner);
    total += cost;
  }
  return total;
}

}  // namespace

LaneWidths choose_lanes(const Nest& nest, int vector_bytes) {
  LaneWidths widths;
  choose(nest, nest.blocks[0], vector_bytes, widths);
  return widths;
}

}  // namespace frit::cpu
