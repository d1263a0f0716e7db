#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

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

struct NestStep {
  loops::Nest nest;
  /// Whether it has enough independent work to spread over the device.
  bool is_parallel = false;
  /// False if it continues the launch of the step before.
  bool starts_launch = true;
  /// For a plain copy, the source and the target. It is skipped if donation has made them one.
  std::optional<std::pair<BufferId, BufferId>> copies;
  std::string description;
};

struct LibraryStep {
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

/// Exchanges the contents of two buffers of one size. Large ones exchange their addresses.
struct SwapStep {
  BufferId first;
  BufferId second;
};

struct Step;

/// Runs `body` for each value of the Int64 in `counter`, while the Bool in `flag`, if any, holds.
struct RepeatStep {
  struct Bound {
    BufferId buffer = kNoBuffer;
    std::int64_t constant = 0;
  };
  struct Tasks {
    /// The buffers of which each task fills a row.
    std::vector<BufferId> filled;
    /// How many run at once.
    std::int64_t workers = 1;
  };
  Bound lower;
  Bound upper;
  BufferId counter = kNoBuffer;
  BufferId flag = kNoBuffer;
  std::vector<Step> body;
  /// Whether the whole loop is part of one launch, and if so whether it starts that launch.
  bool is_one_kernel = false;
  bool starts_launch = false;
  /// Set if its steps run as independent tasks, in one launch. See task_buffers.h.
  std::optional<Tasks> tasks;
  /// Its entry in the plan's `loops`.
  std::size_t report = 0;

  /// The number of steps, or 1 if that depends on values.
  std::int64_t known_trips() const;
};

struct Step : std::variant<NestStep, LibraryStep, SwapStep, RepeatStep> {
  using variant::variant;
};

/// A program as steps over buffers, for any device. The first buffers are the inputs, which no
/// step writes. All the others can be allocated before the first step runs.
struct Plan {
  std::vector<PlannedBuffer> buffers;
  BufferId input_count = 0;
  std::vector<Step> steps;
  /// Where each output is at the end. It may be an input, or another output's buffer.
  std::vector<BufferId> outputs;
  std::vector<LoopReport> loops;
  /// The program after the passes over graphs.
  graph::ProgramPtr program;
};

/// Everything in a report that does not depend on the device.
Report describe(const Plan& plan);

}  // namespace frit::compiler
