#pragma once

#include <limits>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "backends/gpu/settings.h"
#include "loops/plan.h"

namespace frit::gpu {

using compiler::BufferId;
using compiler::kNoBuffer;

struct ScheduledBuffer : compiler::PlannedBuffer {
  /// Whether it is one element that the host may know, and then passes by value.
  bool may_be_literal = false;
  /// False if nothing uses it, or if it lives inside one kernel.
  bool needs_memory = false;
  /// What its address must be a multiple of, if a kernel loads several elements at once.
  std::int64_t alignment = 1;

  bool is_one_element() const { return bytes == item_size(dtype); }
};

struct Parameter {
  enum class Kind : std::uint8_t {
    Address,  ///< Of `buffer`, or null if that is a literal.
    Literal,  ///< The element of `buffer`, if that is a literal.
    Number,   ///< `bits`.
  };
  Kind kind = Kind::Address;
  BufferId buffer = kNoBuffer;
  Bits bits = 0;
  int bytes = 0;
};

/// The buffers of a launch that is repeated until none of its threads pauses.
struct Strips {
  /// A literal: 0 in the first launch, and 1 in the others.
  BufferId is_resumed = kNoBuffer;
  /// The host clears it, and a thread that pauses sets it.
  BufferId has_paused = kNoBuffer;
  BufferId saved = kNoBuffer;
};

struct Launch {
  /// A buffer for which no parameter is left. It is copied into `pack`, and back if it is written.
  struct Packed {
    BufferId buffer;
    std::int64_t offset;
    bool is_written;
  };

  /// Its position in the plan's `kernel_names`.
  int kernel = 0;
  std::int64_t blocks = 1;
  int threads = 1;
  std::vector<Parameter> parameters;
  BufferId pack = kNoBuffer;
  std::vector<Packed> packed;
  /// Whether it writes a buffer that may be a donated input's.
  bool may_overwrite_input = false;
  /// As in the plan's Kernel.
  std::optional<std::pair<BufferId, BufferId>> copies;
  std::optional<Strips> strips;
};

/// One of the launches that carry out a library call.
struct Stage {
  Launch launch;
  KernelReport report;
};

/// A gate's value until its loop has stopped. After that it holds the first step that did not run.
inline constexpr std::int64_t kOpenGate = std::numeric_limits<std::int64_t>::max();

/// Lets the host queue a loop's steps before it knows the flag. `close` starts each step, and the
/// body's kernels do nothing once the gate is closed.
struct Gate {
  BufferId state = kNoBuffer;
  /// The number of the step, as a literal.
  BufferId step = kNoBuffer;
  Launch close;
};

/// How a loop of the host's can queue several steps as one graph.
struct Replay {
  /// After this many steps, the swaps have brought every buffer back to its place.
  std::int64_t period = 1;
  /// The steps in the graph: a multiple of the period.
  std::int64_t length = 0;
  /// Holds the counter of each of those steps, if the kernels read it.
  BufferId counters = kNoBuffer;
};

/// Whether the step is a loop of the host's that gets a gate.
bool has_gate(const compiler::Plan& plan, loops::Id step);

/// A plan as source code, and what the host does to run it.
struct DevicePlan {
  std::string source;
  std::vector<std::string> kernel_names;
  /// The plan's buffers, then the back end's own.
  std::vector<ScheduledBuffer> buffers;
  /// The plan's, but a loop with a gate does not load its flag.
  loops::Nest control;
  std::vector<compiler::LibraryCall> calls;
  /// By their steps.
  std::map<loops::Id, Launch> launches;
  std::map<loops::Id, Gate> gates;
  std::map<loops::Id, Replay> replays;
  /// For the calls whose kernels the back end writes itself, and the buffers that these share.
  std::map<loops::Id, std::vector<Stage>> stages;
  std::vector<BufferId> scratch;
  BufferId input_count = 0;
  std::vector<BufferId> outputs;

  /// The same for a donated input and the buffer that takes its memory.
  BufferId owner(BufferId buffer) const { return buffers[buffer].may_reuse.value_or(buffer); }

  BufferId add_buffer(DType dtype, std::int64_t bytes) {
    buffers.push_back({{.bytes = bytes, .dtype = dtype}});
    return static_cast<BufferId>(buffers.size()) - 1;
  }
};

/// Only the source depends on `fast_math`. Raises a device error if the device lacks a type.
DevicePlan make_device_plan(const compiler::Plan& plan, const Settings& settings, bool fast_math);

}  // namespace frit::gpu
