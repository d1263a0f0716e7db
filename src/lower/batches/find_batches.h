#pragma once

#include <map>
#include <string>
#include <vector>

#include "lower/batches/flat_axis.h"

namespace frit::compiler {

/// What it takes of a value to run a loop for only some members of a batch.
struct Need {
  enum class Kind : std::uint8_t {
    Nothing,
    Own,      ///< The elements of those members, which lie along the axis with `stride`.
    Maximum,  ///< It is a maximum over the batch, and that over those members will do.
    Whole,
  };
  Kind kind = Kind::Nothing;
  std::int64_t stride = 0;

  static Need along(std::int64_t stride) { return {stride > 0 ? Kind::Own : Kind::Whole, stride}; }
  bool operator==(const Need&) const = default;
};

/// The needs in the body of a loop.
struct BodyNeeds {
  std::vector<Need> values;
  /// Those in the bodies of its own loops.
  std::map<graph::ValueId, BodyNeeds> loops;
  /// If members stop on their own: the carry that says which are still running. The flag is then
  /// computed from their own part of it.
  std::optional<std::size_t> mask;

  const Need& of_carry(const graph::Program& body, std::size_t carry) const {
    return values[body.inputs[graph::kFirstCarryInput + carry]];
  }
};

/// An axis of a loop's state whose members never meet, as `vmap` makes one. Any of them can take
/// all their steps without the others.
struct Batch {
  std::int64_t size = 1;
  BodyNeeds needs;
};

/// Finds the batches of a loop. It asks what one member's next state needs, and follows that back
/// through the body until the answer no longer changes. Single axes come first, outermost first,
/// and then each run of adjacent ones as one batch.
std::vector<Batch> find_batches(const graph::Operation& loop);

/// What an instruction asks of its operands. An operand may be needed whole for another reason. The
/// instruction is not a Loop or a Result of one.
std::vector<Need> operand_needs(const graph::Program& body, const BodyNeeds& needs,
                                graph::ValueId value, std::int64_t batch_size);

/// The same for a Loop whose body has these `needs`.
std::vector<Need> loop_operand_needs(const graph::Program& program, graph::ValueId loop,
                                     const BodyNeeds& needs);

bool is_loop_result(const graph::Program& program, graph::ValueId value);

/// For each carry, the Scatter of one row that is the body's only use of it, or null. A scan writes
/// its outputs so.
std::vector<const graph::Instruction*> find_row_writes(const graph::Program& body);

}  // namespace frit::compiler
