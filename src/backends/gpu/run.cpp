#include "backends/gpu/run.h"

#include <algorithm>
#include <numeric>

#include "backends/gpu/buffer_table.h"
#include "base/counters.h"
#include "base/fail.h"
#include "base/float_mode.h"
#include "base/interrupts.h"
#include "routines/run.h"

namespace frit::gpu {
namespace {

using compiler::LibraryCall;
using loops::Id;
using loops::Kind;

// The steps that are queued before the first look at a gate. Later batches double.
constexpr std::int64_t kFirstGatedSteps = 4;

// Making a graph costs about as much as launching its steps twice, so it must have this many
// replays ahead of it.
constexpr std::int64_t kFewestReplays = 4;

// A loop's graph, during one run of the loop.
struct Recording {
  std::unique_ptr<device::LaunchGraph> graph;
  std::int64_t first_step = 0;
  std::int64_t launches = 0;
};

// Up to `most` of the steps from `step` to `upper`, whose difference may not fit an Int64.
std::int64_t steps_left(std::int64_t step, std::int64_t upper, std::int64_t most) {
  return step >= upper
             ? 0
             : static_cast<std::int64_t>(std::min(to_bits(upper) - to_bits(step), to_bits(most)));
}

class Run {
 public:
  Run(const DevicePlan& device_plan, device::Driver& driver,
      std::span<const device::Kernel* const> kernels, std::span<const device::Argument> arguments)
      : device_plan_(device_plan),
        control_(device_plan.control),
        kernels_(kernels),
        buffers_(device_plan, driver, arguments),
        queue_(buffers_.queue()),
        values_(control_.statements.size()) {}

  device::Outputs finish() && {
    perform(control_.blocks[0]);
    return buffers_.outputs();
  }

 private:
  void perform(const loops::Block& block) {
    for (const Id step : block.statements) perform(step);
  }

  void perform(Id id) {
    const loops::Statement& step = control_[id];
    switch (step.kind) {
      case Kind::Constant: values_[id] = step.bits; return;
      case Kind::Load: values_[id] = buffers_.read(step.buffer); return;
      case Kind::Store: return store(step.buffer, values_[step.operands[1]]);
      case Kind::Loop:
        return device_plan_.gates.contains(id) ? perform_gated(id) : perform_loop(id);
      case Kind::If:
        if (values_[step.operands[0]] != 0) perform(control_.body(id));
        return;
      case Kind::Launch: return perform(device_plan_.launches.at(id));
      case Kind::Call: return perform_call(id);
      case Kind::Swap: return buffers_.swap(step.buffer, step.other_buffer);
      case Kind::Variable:
      case Kind::Affine:
      case Kind::Quotient:
      case Kind::Remainder:
      case Kind::Scalar:
      case Kind::Map:
      case Kind::Reduce:
      case Kind::Result:
      case Kind::Kernel:
      case Kind::Alloc: break;
    }
    internal_error("the host met a step that belongs in a launch");
  }

  // A graph's steps store only their counters, which must change from one replay to the next.
  void store(BufferId buffer, Bits bits) {
    if (recording_ == nullptr) return buffers_.set_literal(buffer, bits);
    const std::int64_t step = from_bits<std::int64_t>(bits) - recording_->first_step;
    buffers_.place_within(buffer, recorded_counters_, step * std::int64_t{sizeof step});
  }

  device::KernelArgument argument(const Parameter& parameter) const {
    if (parameter.kind == Parameter::Kind::Address)
      return {.memory = buffers_.memory(parameter.buffer), .bytes = sizeof(void*)};
    const bool is_literal = parameter.kind == Parameter::Kind::Literal;
    return {.bits = is_literal ? buffers_.literal(parameter.buffer).value_or(0) : parameter.bits,
            .bytes = parameter.bytes};
  }

  void perform(const Launch& launch) {
    if (!launch.strips) return enqueue(launch);
    constexpr std::int32_t kClear = 0;
    for (Bits is_resumed = 0;; is_resumed = 1) {
      buffers_.set_literal(launch.strips->is_resumed, is_resumed);
      queue_.upload(buffers_.address(launch.strips->has_paused),
                    reinterpret_cast<const std::byte*>(&kClear), sizeof kClear);
      enqueue(launch);
      if (buffers_.read(launch.strips->has_paused) == 0) return;
      raise_if_interrupted();
    }
  }

  void enqueue(const Launch& launch) {
    if (launch.copies &&
        buffers_.memory(launch.copies->first) == buffers_.memory(launch.copies->second)) {
      return;
    }
    if (launch.may_overwrite_input && buffers_.overwrites_input() && !commitment_)
      commitment_.emplace();
    for (const Launch::Packed& packed : launch.packed) {
      const device::Address place{buffers_.memory(launch.pack), packed.offset};
      const std::int64_t bytes = device_plan_.buffers[packed.buffer].bytes;
      if (const std::optional<Bits>& bits = buffers_.literal(packed.buffer)) {
        queue_.upload(place, reinterpret_cast<const std::byte*>(&*bits), bytes);
      } else {
        queue_.copy(place, buffers_.address(packed.buffer), bytes);
      }
    }
    SmallVector<device::KernelArgument, 16> arguments;
    for (const Parameter& parameter : launch.parameters) arguments.push_back(argument(parameter));
    const device::LaunchShape shape{.grid = {launch.blocks, 1, 1}, .block = {launch.threads, 1, 1}};
    if (recording_ != nullptr) {
      ++recording_->launches;
      return recording_->graph->add(*kernels_[launch.kernel], shape, arguments);
    }
    queue_.launch(*kernels_[launch.kernel], shape, arguments);
    counters.launches.fetch_add(1, std::memory_order_relaxed);
    for (const auto& [buffer, offset, is_written] : launch.packed) {
      if (!is_written) continue;
      queue_.copy(buffers_.address(buffer), {buffers_.memory(launch.pack), offset},
                  device_plan_.buffers[buffer].bytes);
    }
  }

  void perform_call(Id id) {
    const auto own = device_plan_.stages.find(id);
    if (own == device_plan_.stages.end()) return perform(device_plan_.calls[control_[id].number]);
    for (const Stage& stage : own->second) perform(stage.launch);
  }

  void perform(const LibraryCall& step) {
    std::vector<device::DeviceView> operands;
    operands.reserve(step.operands.size());
    for (const auto& [buffer, type, offset, strides] : step.operands) {
      operands.push_back(
          {{buffers_.address(buffer).memory, offset * item_size(type.dtype)}, type, strides});
    }
    SmallVector<device::Address, 4> results;
    for (const BufferId result : step.results) results.push_back(buffers_.address(result));
    if (!queue_.run_library(step.operation, operands, results)) call_on_host(step);
    counters.launches.fetch_add(1, std::memory_order_relaxed);
  }

  void call_on_host(const LibraryCall& step) {
    std::vector<Storage> copies;
    SmallVector<StridedView, 2> operands;
    for (const auto& [buffer, type, offset, strides] : step.operands) {
      const std::int64_t bytes = device_plan_.buffers[buffer].bytes;
      std::byte* copy = copies.emplace_back(Storage::allocate(bytes)).data();
      queue_.download(copy, buffers_.address(buffer), bytes);
      operands.push_back({copy + (offset * item_size(type.dtype)), type, strides});
    }
    const std::vector<Type>& types = step.operation.result_types();
    SmallVector<std::byte*, 4> results;
    for (const Type& type : types)
      results.push_back(copies.emplace_back(Storage::allocate(type.bytes())).data());
    {
      const StandardFloatMode mode;
      routines::run(step.operation, operands, results);
    }
    for (std::size_t i = 0; i < types.size(); ++i)
      queue_.upload(buffers_.address(step.results[i]), results[i], types[i].bytes());
  }

  std::int64_t bound(Id loop, int which) const {
    return from_bits<std::int64_t>(values_[control_[loop].operands[which]]);
  }

  void perform_step(Id loop, std::int64_t step) {
    raise_if_interrupted();
    if (const auto gate = device_plan_.gates.find(loop); gate != device_plan_.gates.end()) {
      store(gate->second.step, to_bits(step));
      perform(gate->second.close);
    }
    values_[control_.body(loop).variables[0]] = to_bits(step);
    perform(control_.body(loop));
  }

  // Records the steps from `step` on, if the loop has a graph and `expected` more steps repay it.
  void record(Id loop, std::int64_t step, std::int64_t expected, Recording& recording) {
    const auto found = device_plan_.replays.find(loop);
    if (recording.graph || found == device_plan_.replays.end() ||
        expected < kFewestReplays * found->second.length) {
      return;
    }
    recording = {.graph = queue_.make_graph(), .first_step = step};
    if (!recording.graph) return;
    recording_ = &recording;
    recorded_counters_ = found->second.counters;
    for (std::int64_t i = 0; i < found->second.length; ++i) perform_step(loop, step + i);
    recording_ = nullptr;
  }

  void perform_steps(Id loop, std::int64_t step, std::int64_t end, const Recording& recording) {
    const Replay* replay = recording.graph ? &device_plan_.replays.at(loop) : nullptr;
    while (step < end) {
      if (replay == nullptr || end - step < replay->length ||
          (step - recording.first_step) % replay->period != 0) {
        perform_step(loop, step++);
        continue;
      }
      raise_if_interrupted();
      if (replay->counters != kNoBuffer) {
        std::vector<std::int64_t> steps(replay->length);
        std::iota(steps.begin(), steps.end(), step);
        queue_.upload(buffers_.address(replay->counters), std::as_bytes(std::span(steps)).data(),
                      device_plan_.buffers[replay->counters].bytes);
      }
      recording.graph->replay();
      counters.launches.fetch_add(recording.launches, std::memory_order_relaxed);
      step += replay->length;
    }
  }

  // The host stays at most two intervals ahead of the device, so that it can stop soon.
  void perform_loop(Id id) {
    const loops::Statement& loop = control_[id];
    const bool stops_early = loop.number == 1;
    const std::int64_t lower = bound(id, 0);
    const std::int64_t upper = bound(id, 1);
    Recording recording;
    record(id, lower, steps_left(lower, upper, std::numeric_limits<std::int64_t>::max()),
           recording);
    std::shared_ptr<device::Event> last_batch;
    for (std::int64_t step = lower; step < upper;) {
      if (stops_early && values_[step == lower ? loop.operands[graph::kFirstCarryOperand]
                                               : control_.body(id).yields[0]] == 0) {
        return;
      }
      const std::int64_t end = step + steps_left(step, upper, stops_early ? 1 : loop.poll_interval);
      perform_steps(id, std::exchange(step, end), end, recording);
      if ((step - lower) % loop.poll_interval != 0) continue;
      if (const auto before = std::exchange(last_batch, queue_.record())) before->wait();
    }
  }

  // A loop that has taken many steps is expected to take as many again.
  void perform_gated(Id loop) {
    const Gate& gate = device_plan_.gates.at(loop);
    const std::int64_t longest = control_[loop].poll_interval;
    const std::int64_t lower = bound(loop, 0);
    const std::int64_t upper = bound(loop, 1);
    queue_.upload(buffers_.address(gate.state), reinterpret_cast<const std::byte*>(&kOpenGate),
                  sizeof kOpenGate);
    Recording recording;
    std::int64_t step = lower;
    for (std::int64_t batch = std::min(kFirstGatedSteps, longest); step < upper;
         batch = std::min(2 * batch, longest)) {
      record(loop, step, steps_left(step, upper, step - lower + batch), recording);
      const std::int64_t end = step + steps_left(step, upper, batch);
      perform_steps(loop, std::exchange(step, end), end, recording);
      const auto stopped_at = from_bits<std::int64_t>(buffers_.read(gate.state));
      if (stopped_at == kOpenGate) continue;
      for (; step > stopped_at; --step) undo_swaps(control_.body(loop).statements);
      return;
    }
  }

  void undo_swaps(compiler::Steps body) {
    for (std::size_t i = body.size(); i-- > 0;) {
      if (control_[body[i]].kind == Kind::Swap) perform(body[i]);
    }
  }

  const DevicePlan& device_plan_;
  const loops::Nest& control_;
  std::span<const device::Kernel* const> kernels_;
  BufferTable buffers_;
  device::Queue& queue_;
  std::vector<Bits> values_;
  std::optional<Uninterruptible> commitment_;
  /// While it is set, launches go into its graph.
  Recording* recording_ = nullptr;
  BufferId recorded_counters_ = kNoBuffer;
};

}  // namespace

device::Outputs run_device_plan(const DevicePlan& device_plan, device::Driver& driver,
                                std::span<const device::Kernel* const> kernels,
                                std::span<const device::Argument> arguments) {
  return Run(device_plan, driver, kernels, arguments).finish();
}

}  // namespace frit::gpu
