#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "transforms/dataflow.h"

/// Where a program may have an infinite slope, found before its values are known. Derivative rules
/// tell one kind of zero from another only near those places, since that costs time.
namespace frit::transforms {

enum class Sign : std::uint8_t { Any, NonNegative, Positive };

/// What is known of a value, from the instructions that lead to it.
struct Facts {
  /// Whether it may have a tangent.
  bool moves = false;
  /// Whether it is a differentiated argument itself, or a view of one.
  bool is_argument = false;
  /// Whether a root on the way to it may have made its tangent infinite.
  bool follows_root = false;
  /// Whether it is an exponential, or a sum or a multiple of one.
  bool may_overflow = false;
  /// Underflow is disregarded.
  Sign sign = Sign::Any;
  /// Its every element, where that is known.
  std::optional<double> number;
};

/// What kind of infinite slope an operation has.
enum class Singularity : std::uint8_t {
  None,
  Pole,      ///< The result is infinite too, as with log and 1 / x.
  Root,      ///< The result is finite, as with cbrt and arcsin.
  Distance,  ///< A root of what may be a sum of squares.
};

/// The facts of a node that comes from outside a program.
Facts facts_of(const NodePtr& value, bool moves);

/// The facts of each value, given those of the inputs.
std::vector<Facts> find_facts(const Program& program, std::span<const Facts> inputs);

/// The facts of the inputs of a body at every step, given those of its operation's operands.
std::vector<Facts> facts_in_body(const Operation& operation, std::span<const Facts> operands);

/// That of an instruction's slope in one operand.
Singularity singularity_of(const graph::Instruction& instruction, std::size_t operand,
                           std::span<const Facts> facts);

/// For each value, the singularity after it that may make its cotangent infinite. `outputs` has
/// that of each output, or is empty if there are none.
std::vector<Singularity> find_singularities_ahead(const Program& program,
                                                  std::span<const Facts> facts,
                                                  std::span<const Singularity> outputs);

}  // namespace frit::transforms
