#pragma once

#include <string>
#include <vector>

#include "backends/gpu/device_plan.h"
#include "backends/gpu/source/code.h"

namespace frit::gpu {

class KernelWriter;

/// A loop that can pause between two steps. The counter and the carries are variables.
struct PausingLoop {
  Value counter;
  Value end;
  std::string stride = "1";
  std::vector<Value> carries;
  /// Whether it also ends when the first carry is false.
  bool stops_early = false;
  /// The steps that fill a strip, or 0 if they cost next to nothing.
  std::int64_t interval = 0;
  /// More than 1 needs a stride of 1, no early stop, and no such loop inside.
  int unrolling = 1;
  /// Whether the block's threads may take different steps. There is then no barrier inside.
  bool diverges = false;
};

/// Lets a kernel pause and resume: see schedule/gpu/strips.h. Each step takes some of a thread's
/// `fuel`. When that runs out, the thread takes no more steps, stores nothing, and saves its loops'
/// state. The next launch starts from the top, computes the other values again, and takes the loops
/// up where they were. No branch passes a barrier, or PoCL's compile time would be exponential.
class StripWriter {
 public:
  explicit StripWriter(KernelWriter& kernel);

  const Value& is_resumed() const { return is_resumed_; }
  /// Every store within its loops needs this condition.
  static const char* is_running() { return "paused_in == 0"; }

  /// A diverging loop inside another needs this at the start of the kernel, before a barrier.
  void allow_divergence();

  /// No other kind of loop may stand around it. Every thread must reach one that is outermost.
  /// `advance` assigns the carries, and is left out of a step that has paused.
  void loop(PausingLoop loop, Code::Body body, Code::Body advance = [] {});
  bool is_in_loop() const { return depth_ > 0; }

  /// For code between such loops. It is left out after a pause, and on the way back to one.
  void when_running(Code::Body body);

  void finish(Launch& launch);

 private:
  struct Saved {
    Value variable;
    /// The bytes that each thread has in the rows before its own.
    std::int64_t offset;
  };

  Saved add_row(const Value& variable);
  std::string element(const Saved& saved);
  void save(const std::vector<Saved>& state);
  void write_steps(const PausingLoop& loop, const std::string& goes_on, Code::Body step);
  void agree_on_fuel(int number);

  KernelWriter& kernel_;
  Code& code_;
  Strips buffers_;
  Value is_resumed_;
  std::int64_t bytes_per_thread_ = 0;
  Saved pause_;
  /// Loops are numbered from 1.
  int loops_ = 0;
  int depth_ = 0;
  /// The state of the loops so far in the innermost body.
  std::vector<Saved> inner_;
};

}  // namespace frit::gpu
