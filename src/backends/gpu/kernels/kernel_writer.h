#pragma once

#include <map>
#include <memory>
#include <string>

#include "backends/gpu/device_plan.h"
#include "backends/gpu/kernels/strip_writer.h"
#include "backends/gpu/source/arithmetic.h"

namespace frit::gpu {

enum class Space : std::uint8_t {
  Global,
  Shared,
  Register,  ///< One element, of which every thread keeps a copy.
};

/// Where a kernel keeps some elements.
struct Place {
  Space space = Space::Global;
  /// A pointer, or for a Register the element itself.
  Value name;
};

/// What a kernel is added to.
struct Destination {
  ModuleWriter& module;
  DevicePlan& device_plan;
  /// If there is one, the kernel does nothing once it is closed.
  BufferId gate;
  bool runs_in_strips = false;
};

/// What each `$name` in a kernel's text stands for.
using Blanks = std::map<std::string, std::string, std::less<>>;

/// A blank that starts a line, and keeps it or leaves it out.
inline const char* only_if(bool condition) { return condition ? "" : "//"; }

/// One kernel: its code, its parameters, and where it finds each buffer. In the code, `thread` is a
/// thread's index in its block, `block` the block's index, and `blocks` their number.
class KernelWriter {
 public:
  KernelWriter(const Destination& destination, int threads);

  ModuleWriter& module() const { return module_; }
  DevicePlan& device_plan() const { return device_plan_; }
  Code& code() { return code_; }
  Arithmetic arithmetic() { return {module_, code_}; }
  int threads() const { return threads_; }
  /// Null unless the kernel runs in strips.
  StripWriter* strips() const { return strips_.get(); }

  /// Adds lines of text. It knows the blanks `$threads`, `$unroll`, and `$barrier` for shared
  /// memory.
  void write(std::string_view text, Blanks blanks);

  /// Before the buffer's first use: names its parameter, so that launches with other buffers can
  /// share the kernel.
  void rename(BufferId buffer, std::string name) { names_[buffer] = std::move(name); }
  /// The buffer's own memory on the device.
  Place home(BufferId buffer, bool is_written);
  /// From now on, the buffer's elements are there instead.
  void move(BufferId buffer, const Place& place) { places_[buffer] = place; }
  Place place(BufferId buffer, bool is_written);

  std::string pointer_type(Space space, DType dtype) const;
  std::string pointer(const Place& place, DType dtype) const;
  std::string element(const Place& place, DType dtype, std::string_view position) const;
  Value load(const Place& place, DType dtype, std::string_view position);
  void store(const Place& place, std::string_view position, const Value& value);
  void combine_atomically(const Place& place, std::string_view position, graph::Combine combine,
                          const Value& value);

  /// Shares the positions below `count` out among the block's threads.
  void for_each_position(std::int64_t count, FunctionRef<void(const Value&)> body);

  Place shared_array(std::int64_t bytes);
  void declare_shared(std::string_view name, DType dtype, std::int64_t count);
  /// Room for an element from each thread. All of the kernel's reductions share these.
  Place fold_row(int row);

  /// A parameter, so that other counts can use the same kernel. In a loop it is a constant, which
  /// makes each step a little faster.
  Value count(std::int64_t value, DType dtype);
  bool is_in_loop() const { return loop_depth_ > 0; }
  void loop(std::string_view head, Code::Body body);

  /// Applies to the next loop. Without `times`, it is unrolled completely.
  void unroll(std::optional<int> times = std::nullopt);
  /// Every thread of the block must reach it.
  void barrier(Space space = Space::Global);

  /// Adds the kernel to the module. Without a number, it has one block whatever its counts are.
  Launch finish(std::optional<std::int64_t> blocks = std::nullopt);

 private:
  std::string name_of(BufferId buffer) const;
  void note_barrier_in_loop();
  void pass_buffers(Launch& launch);
  void pass_buffer(Launch& launch, BufferId buffer, bool is_packed);
  bool may_change(BufferId buffer) const;

  ModuleWriter& module_;
  DevicePlan& device_plan_;
  int threads_;
  Code code_;
  /// What comes before the code.
  Code prologue_;
  std::vector<std::string> declarations_;
  std::vector<Parameter> parameters_;
  /// The buffers whose own memory is used, and whether it is written.
  std::map<BufferId, bool> homes_;
  std::map<BufferId, Place> places_;
  std::map<BufferId, std::string> names_;
  int fold_rows_ = 0;
  int loop_depth_ = 0;
  std::unique_ptr<StripWriter> strips_;
};

}  // namespace frit::gpu
