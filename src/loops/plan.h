#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/function_ref.h"
#include "frit/report.h"
#include "graph/program.h"
#include "loops/nest.h"

namespace frit::compiler {

using loops::BufferId;
inline constexpr BufferId kNoBuffer = -1;

/// Buffers up to this size hold one array for good, and a back end may keep them in registers.
inline constexpr std::int64_t kSmallBufferBytes = 256;

struct PlannedBuffer {
  std::int64_t bytes = 0;
  /// The elements of the first array in it.
  DType dtype = DType::Float64;
  /// An input that is dead before this buffer is written, and so may lend its memory if donated.
  std::optional<BufferId> may_reuse;

  bool is_small() const { return bytes <= kSmallBufferBytes; }
};

/// What a Kernel statement runs. It exchanges values with the rest of the plan through buffers.
struct Kernel {
  loops::Nest nest;
  /// Whether its Maps are spread over the device. See schedule/parallelize.h.
  bool is_parallel = false;
  /// Whether it is a later part of the work of the kernel before. A CPU counts them as one launch.
  bool continues_launch = false;
  /// For a plain copy, the source and the target. It is skipped if donation has made them one.
  std::optional<std::pair<BufferId, BufferId>> copies;
  std::string description;
  /// The names of the schedule passes that have changed it.
  std::string passes;
};

/// What a Call statement runs.
struct LibraryCall {
  struct Operand {
    BufferId buffer;
    Type type;
    std::int64_t offset;
    Dims strides;
  };
  graph::Operation operation;
  std::vector<Operand> operands;
  std::vector<BufferId> results;
};

/// Consecutive statements of a plan's `control`.
using Steps = std::span<const loops::Id>;

/// A program as loops over buffers, for any device. The first buffers are the inputs, which nothing
/// writes. All the others can be allocated before the plan runs.
struct Plan {
  std::vector<PlannedBuffer> buffers;
  BufferId input_count = 0;
  /// The loops and branches around the kernels. Its statements are called steps. It loads and
  /// stores only scalars, and its only carries are the flags of loops that stop early.
  loops::Nest control{.blocks = {{}}};
  /// One step runs each of these.
  std::vector<Kernel> kernels;
  std::vector<LibraryCall> calls;
  /// Where each output is at the end. It may be an input, or another output's buffer.
  std::vector<BufferId> outputs;
  /// The first step that may write into a donated input. From there on, a run with such an input
  /// must not be stopped.
  loops::Id first_overwrite = loops::kNoId;
  std::vector<LoopReport> loops;
  /// For each step that is a loop of the program's, its place in `loops`.
  std::map<loops::Id, std::size_t> reports;
  /// The program after the passes over graphs.
  graph::ProgramPtr program;

  Steps steps() const { return control.blocks[0].statements; }
  Steps body(loops::Id step) const { return control.body(step).statements; }
  loops::Kind kind(loops::Id step) const { return control[step].kind; }
  /// Null if the step is no Kernel.
  const Kernel* kernel(loops::Id step) const {
    return kind(step) == loops::Kind::Kernel ? &kernels[control[step].number] : nullptr;
  }
  Kernel* kernel(loops::Id step) {
    return kind(step) == loops::Kind::Kernel ? &kernels[control[step].number] : nullptr;
  }

  BufferId add_buffer(DType dtype, std::int64_t count);
};

using UseVisitor = FunctionRef<void(BufferId, bool is_written)>;

/// Visits each place where the step reads or writes a buffer, leaving out its body.
void visit_own_uses(const Plan& plan, loops::Id step, UseVisitor visit);
/// The same with the bodies.
void visit_uses(const Plan& plan, Steps steps, UseVisitor visit);

/// The buffers of which each run of a Map has a copy of its own.
std::vector<BufferId> private_buffers(const Plan& plan, loops::Id map);

/// How many steps at the front are pieces of one nest, which are independent. It is at least 1.
std::size_t count_pieces(const Plan& plan, Steps steps);

/// Makes the kernels that take the place of a step's. It may add buffers.
using KernelReplacer = FunctionRef<std::vector<Kernel>(loops::Id step, Kernel)>;
void replace_kernels(Plan& plan, KernelReplacer replace);

/// Everything in a report that does not depend on the device.
Report describe(const Plan& plan);

}  // namespace frit::compiler
