#pragma once

#include <vector>

#include "loops/plan.h"

namespace frit::compiler {

/// Makes a list of steps for a block of a plan's `control`. Unlike NestBuilder it shares and moves
/// nothing, so a step that is made right after its operands can join any launch with them.
class StepBuilder {
 public:
  explicit StepBuilder(Plan& plan) : plan_(plan) {}

  loops::Id add(loops::Statement statement);
  /// Appends a step that the plan already has.
  void keep(loops::Id step) { steps_.push_back(step); }

  loops::Id number(std::int64_t value);
  /// These two are for a buffer of one element.
  loops::Id load(BufferId buffer, DType dtype);
  void store(BufferId buffer, loops::Id value);

  loops::Id kernel(Kernel kernel);
  void call(LibraryCall call);
  void swap_buffers(BufferId first, BufferId second);

  /// A variable for the `body` of `enclose`.
  loops::Id variable(DType dtype, loops::Range range = {});
  /// Appends `owner`, with that body.
  loops::Id enclose(loops::Statement owner, loops::Block body);

  /// The steps so far. The next one starts a new list.
  std::vector<loops::Id> take() { return std::exchange(steps_, {}); }

 private:
  loops::Id define(loops::Statement statement);

  Plan& plan_;
  std::vector<loops::Id> steps_;
};

}  // namespace frit::compiler
