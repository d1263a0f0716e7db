#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "backends/reference/journal.h"
#include "backends/reference/value.h"
#include "base/interrupts.h"
#include "graph/program.h"

namespace frit::reference {

/// The values of a running program. Each is dropped after its last use, and the instruction that
/// uses it last may overwrite it. A frame can run many times, as a loop's body does.
class Frame {
 public:
  Frame(const graph::Program& program, Journal& journal);

  void set_input(std::size_t position, Value value);
  /// Runs the instructions that the outputs depend on.
  void run();
  /// Moves the outputs out.
  SmallVector<Value, 2> take_outputs();

 private:
  using Instruction = graph::Instruction;
  using OperandViews = SmallVector<const View*, 4>;

  struct Slot {
    Value value;
    /// The last instruction that reads it; the program's size for an output.
    graph::ValueId last_use = graph::kNoValue;
  };

  Value compute(const Instruction& instruction);
  Value run_elementwise(const Instruction& instruction);
  Value run_update_slice(const Instruction& instruction);
  Value run_scatter(const Instruction& instruction);
  std::vector<Value> run_loop(const Instruction& instruction);
  std::vector<Value> run_if(const Instruction& instruction);
  std::vector<Value> run_call(const Instruction& instruction);
  std::vector<Value> run_library(const Instruction& instruction);

  const View& view(graph::ValueId value) const { return slots_[value].value.view; }
  OperandViews views(const Instruction& instruction, std::size_t first = 0) const;
  bool is_dying(graph::ValueId value) const { return slots_[value].last_use == current_; }
  /// An operand: moved out if nothing will read it again, or else shared.
  Value take(const Instruction& instruction, std::size_t position);
  /// The same, as an input of a body.
  Value take_for_body(const Instruction& instruction, std::size_t position);
  /// The first operand, in dense memory that an update may overwrite.
  Value take_for_update(const Instruction& instruction);
  bool is_small_part_of_temporary(const Instruction& slice) const;
  void copy_views_of(const Value& array);
  bool is_last_allocation() const;
  void drop_dying_operands(const Instruction& instruction);

  const graph::Program& program_;
  Journal& journal_;
  std::vector<Slot> slots_;
  /// The results of operations with several, until their Result instructions have taken them.
  std::map<graph::ValueId, std::vector<Value>> results_;
  graph::ValueId current_ = 0;
  Pacer pacer_;
};

/// Whether the value can be handed to the caller without a copy.
bool is_storable(const Value& value);

}  // namespace frit::reference
