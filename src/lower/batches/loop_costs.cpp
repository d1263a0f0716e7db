#include "lower/batches/loop_costs.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/shape_math.h"
#include "lower/fuse/recompute_cost.h"
#include "lower/views.h"

namespace frit::compiler {
namespace {

using namespace graph;

constexpr double kGuessedTrips = 100;
constexpr double kImpossible = std::numeric_limits<double>::infinity();

// A pass waits for the one before it, through memory.
constexpr double kPassCost = 24;
// Joining the lanes of a vector.
constexpr double kFoldCost = 16;
// An element that is loaded or stored alone.
constexpr double kElementCost = 1.5;
// Arithmetic in a pass shares its instruction slots with addresses and branches.
constexpr double kInPassFactor = 1.25;
// With this many more instructions, code counts as twice as slow. It outgrows the processor's cache
// of decoded instructions, and takes a good part of a second to compile.
constexpr double kLargeCode = 2000;
// A processor issues scalar instructions about this much faster, and their code is smaller.
constexpr double kScalarShare = 0.5;
// Members that stop on their own wait for the slowest of their tile. Each doubling adds this share.
constexpr double kWaitingShare = 0.1;

// On a GPU, the threads of a warp stand for a vector's lanes, and a pass takes a block of warps.
constexpr std::int64_t kWarpLanes = 32;
constexpr std::int64_t kWarpsPerBlock = 8;
constexpr double kThreadRegisters = 128;

bool has_vectors(const Target& target) { return target.vector_bytes > 0; }

double vectors(std::int64_t elements, std::int64_t lanes) {
  return static_cast<double>(divide_rounding_up(elements, lanes));
}

// Loading or storing a vector, by the level of the cache that holds so many bytes.
double access_cost(double bytes) {
  if (bytes <= (24 << 10)) return 1;
  return bytes <= (512 << 10) ? 2 : 5;
}

// Handing out work to the other workers, and waiting for them.
double launch_cost(std::int64_t lanes, const Target& target) {
  return target.parallel_work / static_cast<double>(2 * lanes);
}

double shared_out(double cost, double parts, double workers) {
  return cost * std::ceil(parts / workers) / parts;
}

// A step as passes over arrays: those of the loop itself, or those of one tile.
class ArrayStep {
 public:
  ArrayStep(const Operation& loop, const Target& target, const Batch* batch = nullptr,
            std::int64_t width = 1)
      : lanes_(vector_lanes(loop, target) * (has_vectors(target) ? 1 : kWarpsPerBlock)),
        batch_(batch),
        width_(width) {
    add_body({loop.body(), batch != nullptr ? &batch->needs : nullptr}, 1);
  }

  std::int64_t lanes() const { return lanes_; }
  double passes() const { return passes_; }
  double code() const { return code_; }
  bool calls_library() const { return calls_library_; }
  double work() const { return (kInPassFactor * arithmetic_) + (accesses_ * access_cost(bytes_)); }

 private:
  struct Scope {
    const Program& body;
    const BodyNeeds* needs;
  };

  Shape shape_of(const Scope& scope, ValueId value) const {
    const bool is_call = scope.body[value].primitive() == Primitive::Library;
    const Shape shape = is_call ? batch_shape(scope.body, value) : scope.body.type(value).shape;
    const std::int64_t stride = scope.needs != nullptr ? scope.needs->values[value].stride : 0;
    if (stride == 0) return squeezed(shape);
    return squeezed(concatenated(member_shape(shape, {batch_->size, stride}), {width_}));
  }

  // Vectors run along the last axis, or else are put together element by element.
  double vectors_in(const Shape& shape) const {
    if (shape.empty()) return 1;
    const std::int64_t size = element_count(shape);
    const double rows = static_cast<double>(size) / static_cast<double>(shape.back());
    return std::min(rows * vectors(shape.back(), lanes_),
                    vectors(size, lanes_) * (1 + (kElementCost * static_cast<double>(lanes_) / 4)));
  }

  void add_pass(const Scope& scope, ValueId value, double runs) {
    const Shape shape = shape_of(scope, value);
    // Scalars stay in registers.
    if (shape.empty()) return;
    passes_ += runs;
    accesses_ += 2 * runs * vectors_in(shape);
    bytes_ += static_cast<double>(element_count(shape) * item_size(scope.body.type(value).dtype));
  }

  void add_body(const Scope& scope, double runs) {
    for (ValueId value = 0; value < scope.body.size(); ++value) {
      if (scope.needs == nullptr || scope.needs->values[value].kind != Need::Kind::Nothing)
        add(scope, value, runs);
    }
    for (const ValueId output : scope.body.outputs) {
      const Primitive primitive = scope.body[output].primitive();
      if (primitive == Primitive::Scatter || primitive == Primitive::Result) continue;
      add_pass(scope, output, runs);
    }
  }

  void add(const Scope& scope, ValueId value, double runs) {
    const Program& body = scope.body;
    const auto& [operation, type, operands] = body[value];
    switch (operation.primitive) {
      case Primitive::Loop:
        add_body(
            {operation.body(), scope.needs != nullptr ? &scope.needs->loops.at(value) : nullptr},
            runs * guess_trips(body, value));
        return;
      case Primitive::Library:
        add_pass(scope, operands[0], runs);
        calls_library_ |= !is_inlined_routine(body, value);
        if (!is_inlined_routine(body, value)) return;
        [[fallthrough]];
      case Primitive::Elementwise:
        code_ += own_cost(body, value);
        arithmetic_ += runs * own_cost(body, value) * vectors_in(shape_of(scope, value));
        return;
      case Primitive::Concatenate:
      case Primitive::UpdateSlice: add_pass(scope, operands.back(), runs); return;
      case Primitive::Reduce: add_reduce(scope, value, runs); return;
      case Primitive::Gather: add_indexed(scope, value, operands[1], runs); return;
      case Primitive::Scatter:
        add_pass(scope, operands[1], runs);
        add_indexed(scope, operands[1], operands[2], 2 * runs);
        return;
      default: return;
    }
  }

  void add_reduce(const Scope& scope, ValueId reduce, double runs) {
    const auto& [operation, type, operands] = scope.body[reduce];
    const Shape from = shape_of(scope, operands[0]);
    const Shape to = shape_of(scope, reduce);
    const Shape& whole = scope.body.type(operands[0]).shape;
    const bool has_tile_last = width_ > 1 && scope.needs->values[reduce].stride > 0;
    double cost = vectors_in(from);
    if (!has_tile_last && !operation.axes().empty() &&
        flat_axis(whole, operation.axes().back()).stride == 1) {
      cost = std::min(cost + (kFoldCost * static_cast<double>(element_count(to))),
                      kElementCost * static_cast<double>(element_count(from)));
    }
    arithmetic_ += runs * cost;
    accesses_ += runs * vectors_in(from);
    add_pass(scope, reduce, runs);
    if (to.empty()) passes_ += runs;
  }

  // Where the index varies along the last axis, each element is a load or a store of its own.
  void add_indexed(const Scope& scope, ValueId picked, ValueId index, double runs) {
    const Shape shape = shape_of(scope, picked);
    const Shape index_shape = shape_of(scope, index);
    const bool has_tile_last = width_ > 1 && scope.needs->values[index].stride > 0;
    const bool is_scattered = has_tile_last || (!shape.empty() && index_shape == shape);
    arithmetic_ += runs * (is_scattered ? kElementCost * static_cast<double>(element_count(shape))
                                        : vectors_in(shape));
  }

  std::int64_t lanes_;
  const Batch* batch_;
  std::int64_t width_;
  double arithmetic_ = 0;
  double accesses_ = 0;
  double passes_ = 0;
  double bytes_ = 0;
  double code_ = 0;
  bool calls_library_ = false;
};

// The steps that some members take by themselves, as a share of those that all take together.
double share_of_steps(bool stops_alone, std::int64_t some, std::int64_t all) {
  const auto steps = [](std::int64_t members) {
    return 1 + (kWaitingShare * std::log2(static_cast<double>(members)));
  };
  return stops_alone ? steps(some) / steps(all) : 1;
}

}  // namespace

double guess_trips(const Program& program, ValueId loop) {
  const Operation& lower = program[program[loop].operands[0]].operation;
  const Operation& upper = program[program[loop].operands[1]].operation;
  if (lower.primitive != Primitive::Constant || upper.primitive != Primitive::Constant)
    return kGuessedTrips;
  const double most = std::max(
      decode<double>(DType::Int64, upper.bits()) - decode<double>(DType::Int64, lower.bits()), 1.0);
  return program[loop].operation.stops_early() ? std::min(most, kGuessedTrips) : most;
}

std::int64_t vector_lanes(const Operation& loop, const Target& target) {
  if (!has_vectors(target)) return kWarpLanes;
  const auto largest = std::ranges::max_element(loop.result_types(), {}, &Type::bytes);
  return target.vector_bytes / std::max(item_size(largest->dtype), 4);
}

double cost_in_registers(const Operation& loop, const LaneCandidate& candidate,
                         const Target& target) {
  if (!candidate.verdict.layout) return kImpossible;
  const std::int64_t members = candidate.verdict.layout->lanes();
  const std::int64_t lanes = vector_lanes(loop, target);
  const double registers = has_vectors(target) ? target.vector_registers : kThreadRegisters;
  const double spills = 2 * std::max(candidate.state - registers, 0.0);
  const double more_code = std::max(candidate.code - ArrayStep(loop, target).code(), 0.0);
  const bool stops_alone = candidate.verdict.layout->mask.has_value();
  const bool is_scalar = has_vectors(target) && members == 1 && !candidate.has_long_reduction;
  const double share = is_scalar ? kScalarShare : 1;
  const double each = share * (candidate.work + spills) * (1 + (share * more_code / kLargeCode)) *
                      share_of_steps(stops_alone, std::min(lanes, members), members);
  const double workers = target.workers * (has_vectors(target) ? 1.0 : kWarpsPerBlock);
  if (candidate.has_long_reduction && members < lanes) {
    const auto parts = static_cast<double>(members);
    return shared_out(each * parts / static_cast<double>(lanes), parts, workers);
  }
  return shared_out(each * vectors(members, lanes), vectors(members, lanes), workers);
}

double cost_in_arrays(const Operation& loop, const Target& target) {
  const ArrayStep step(loop, target);
  const double alone = step.work() + (step.passes() * kPassCost);
  if (target.workers == 1) return alone;
  return std::min(alone, (step.work() / target.workers) +
                             (step.passes() * (kPassCost + launch_cost(step.lanes(), target))));
}

double cost_in_tiles(const Operation& loop, const Batch& batch, std::int64_t width, double trips,
                     const Target& target) {
  const ArrayStep step(loop, target, &batch, width);
  if (step.calls_library()) return kImpossible;
  // Each tile copies its members' operands in and their results out.
  const Program& body = loop.body();
  double copies = 0;
  for (std::size_t i = kFirstCarryInput; i < body.inputs.size(); ++i) {
    if (batch.needs.values[body.inputs[i]].kind != Need::Kind::Own) continue;
    const std::int64_t elements = body.type(body.inputs[i]).size() / batch.size * width;
    const bool is_by_element = width > 1 && has_vectors(target);
    copies += (i <= body.outputs.size() ? 3 : 1) *
              (kPassCost + (is_by_element ? static_cast<double>(elements)
                                          : 2 * vectors(elements, step.lanes())));
  }
  const double share = share_of_steps(batch.needs.mask.has_value(), width, batch.size);
  const double each = (share * (step.work() + (step.passes() * kPassCost))) + (copies / trips);
  const double tiles = vectors(batch.size, width);
  const double launch = tiles > 1 && target.workers > 1 ? launch_cost(step.lanes(), target) : 0;
  return shared_out(each * tiles, tiles, target.workers) + (launch / trips);
}

}  // namespace frit::compiler
