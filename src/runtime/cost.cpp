#include "runtime/cost.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <optional>

#include "base/shape_math.h"
#include "graph/contraction.h"
#include "math/small_matrices.h"

namespace frit::runtime {
namespace {

using namespace graph;

// The reference engine: dispatching one operation, moving a byte, and one unit of a scalar
// operation's cost on one byte.
constexpr double kOperationSeconds = 80e-9;
constexpr double kByteSeconds = 0.1e-9;
constexpr double kArithmeticSeconds = 0.015e-9;
constexpr double kFreshByteSeconds = 0.4e-9;
constexpr double kStreamedByteSeconds = 0.04e-9;
constexpr double kIndexedElementSeconds = 3e-9;
constexpr double kSmallRoutineElementSeconds = 1e-9;
constexpr double kContractionTermSeconds = 0.25e-9;
// LLVM: any module, and one unit of a scalar operation's cost.
constexpr double kModuleSeconds = 6e-3;
constexpr double kCompileUnitSeconds = 100e-6;
constexpr double kLoopNestUnits = 20;
// A loop of unknown length could run for minutes, which compiling it cannot.
constexpr double kUnknownTrips = 1e5;

int arithmetic(const Instruction& instruction) {
  const bool is_elementwise = instruction.primitive() == Primitive::Elementwise;
  return is_elementwise ? info(instruction.operation.scalar).cost : 1;
}

// Whether the reference engine has to write out what a Reshape reads, however little of it is used.
bool copies(const Program& program, const Instruction& reshape) {
  const Instruction& source = program[reshape.operands[0]];
  return is_view(source.primitive()) && source.primitive() != Primitive::Reshape &&
         !only_moves_unit_axes(source.type.shape, reshape.type.shape);
}

double run_seconds(const Program& program, double unknown_trips);

double run_seconds(const Program& program, const Instruction& instruction, double unknown_trips) {
  const auto& [operation, type, operands] = instruction;
  const auto bytes = [&](std::size_t operand) {
    return static_cast<double>(program.type(operands[operand]).bytes());
  };
  const auto elements = [&](std::size_t operand) {
    return static_cast<double>(program.type(operands[operand]).size());
  };
  switch (operation.primitive) {
    case Primitive::Input:
    case Primitive::Constant:
    case Primitive::Result: return 0;
    case Primitive::Reshape:
      return kOperationSeconds + (copies(program, instruction) ? bytes(0) * kFreshByteSeconds : 0);
    case Primitive::Broadcast:
    case Primitive::Transpose:
    case Primitive::Slice:
    case Primitive::Check: return kOperationSeconds;
    case Primitive::Iota:
    case Primitive::Elementwise:
    case Primitive::Concatenate:
      return kOperationSeconds +
             (static_cast<double>(type.size()) * std::max(item_size(type.dtype), 4) *
              (kByteSeconds + (arithmetic(instruction) * kArithmeticSeconds)));
    case Primitive::UpdateSlice: return kOperationSeconds + (bytes(1) * kByteSeconds);
    case Primitive::Gather:
      return kOperationSeconds + (elements(1) * kIndexedElementSeconds) +
             (static_cast<double>(type.bytes()) * kByteSeconds);
    case Primitive::Scatter:
      return kOperationSeconds + (elements(2) * kIndexedElementSeconds) + (bytes(1) * kByteSeconds);
    case Primitive::Library:
      if (is_contraction(operation)) {
        const Shape& first = program.type(operands[0]).shape;
        return kOperationSeconds +
               (term_count(first, operation.result_types()[0].shape) * kContractionTermSeconds);
      }
      if (math::is_small_routine(operation, program.type(operands[0]))) {
        return kOperationSeconds + (elements(0) * kSmallRoutineElementSeconds);
      }
      [[fallthrough]];
    case Primitive::Reduce: return kOperationSeconds + (bytes(0) * kByteSeconds);
    case Primitive::If:
    case Primitive::Call: return run_seconds(operation.body(), unknown_trips);
    case Primitive::Loop: break;
  }
  const Operation& lower = program[operands[0]].operation;
  const Operation& upper = program[operands[1]].operation;
  double trips = unknown_trips;
  if (lower.primitive == Primitive::Constant && upper.primitive == Primitive::Constant) {
    trips = decode<double>(DType::Int64, upper.bits()) - decode<double>(DType::Int64, lower.bits());
  }
  if (operation.stops_early()) trips = std::min(trips, unknown_trips);
  return std::max(trips, 0.0) * run_seconds(operation.body(), unknown_trips);
}

double run_seconds(const Program& program, double unknown_trips) {
  double seconds = kOperationSeconds;
  for (const Instruction& each : program.instructions)
    seconds += run_seconds(program, each, unknown_trips);
  return seconds;
}

double compile_units(const Program& program) {
  double units = 0;
  for (const Instruction& instruction : program.instructions) {
    const Primitive primitive = instruction.primitive();
    if (has_body(primitive)) {
      units += compile_units(instruction.operation.body());
    } else if (is_contraction(instruction.operation)) {
      units += kLoopNestUnits;
    } else if (primitive == Primitive::Library) {
      const Type& matrices = program.type(instruction.operands[0]);
      if (math::is_small_routine(instruction.operation, matrices)) {
        units += 4 * std::pow(matrices.shape.back(), 3);
      }
    } else if (primitive == Primitive::Elementwise) {
      units += arithmetic(instruction);
    } else if (primitive >= Primitive::Concatenate && primitive <= Primitive::Reduce) {
      const bool has_parts = primitive == Primitive::Concatenate;
      units += kLoopNestUnits * (has_parts ? static_cast<double>(instruction.operands.size()) : 1);
    }
  }
  return units;
}

bool has_library_call(const Program& program) {
  return std::ranges::any_of(program.instructions, [&](const Instruction& each) {
    if (has_body(each.primitive())) return has_library_call(each.operation.body());
    return each.primitive() == Primitive::Library && !is_contraction(each.operation) &&
           !math::is_small_routine(each.operation, program.type(each.operands[0]));
  });
}

}  // namespace

Cost::Cost(const Program& program) : calls_library_(has_library_call(program)) {
  const double units = compile_units(program);
  compile_seconds_ = kModuleSeconds + (units * kCompileUnitSeconds);
  gains_from_compiling_ = units > 0 || program.contains(Primitive::Loop);

  for (const Instruction& each : program.instructions) {
    if (each.primitive() != Primitive::Reduce && !is_contraction(each.operation)) continue;
    for (ValueId source : each.operands) {
      const auto bytes = static_cast<double>(program.type(source).bytes());
      while (is_view(program[source].primitive()) &&
             program[source].primitive() != Primitive::Broadcast)
        source = program[source].operands[0];
      if (program[source].primitive() == Primitive::Input)
        traffic_seconds_ += bytes * kStreamedByteSeconds;
    }
  }

  const auto bound = [&](ValueId value) -> std::optional<Bound> {
    const Operation& operation = program[value].operation;
    if (operation.primitive == Primitive::Input) {
      return Bound{.argument = static_cast<int>(operation.position())};
    }
    if (operation.primitive != Primitive::Constant) return std::nullopt;
    return Bound{.constant = from_bits<std::int64_t>(operation.bits())};
  };
  for (const Instruction& instruction : program.instructions) {
    if (instruction.primitive() == Primitive::Loop) {
      const auto lower = bound(instruction.operands[0]);
      const auto upper = bound(instruction.operands[1]);
      if (lower && upper) {
        const Program& body = instruction.operation.body();
        open_loops_.push_back({*lower,
                               *upper,
                               {run_seconds(body, 1), run_seconds(body, kUnknownTrips)},
                               instruction.operation.stops_early()});
        continue;
      }
    }
    fixed_.least += run_seconds(program, instruction, 1);
    fixed_.most += run_seconds(program, instruction, kUnknownTrips);
  }
  // A view that is an output has to be written out.
  for (const ValueId output : program.outputs) {
    const Primitive primitive = program[output].primitive();
    if (!is_view(primitive) || primitive == Primitive::Reshape) continue;
    const double seconds = static_cast<double>(program.type(output).bytes()) * kByteSeconds;
    fixed_.least += seconds;
    fixed_.most += seconds;
    gains_from_compiling_ = true;
  }
}

Cost::Seconds Cost::reference_seconds(std::span<const device::Argument> arguments) const {
  const auto value = [&](const Bound& bound) {
    std::int64_t number = bound.constant;
    if (bound.argument >= 0) std::memcpy(&number, arguments[bound.argument].data, sizeof number);
    return static_cast<double>(number);
  };
  const auto is_known = [&](const Bound& bound) {
    return bound.argument < 0 || arguments[bound.argument].data != nullptr;
  };
  Seconds seconds = fixed_;
  for (const auto& [lower, upper, step, stops_early] : open_loops_) {
    const bool has_length = is_known(lower) && is_known(upper);
    const double trips = has_length ? std::max(value(upper) - value(lower), 0.0) : kUnknownTrips;
    seconds.least += (has_length && !stops_early ? trips : std::min(trips, 1.0)) * step.least;
    seconds.most += trips * step.most;
  }
  return seconds;
}

}  // namespace frit::runtime
