#include "backends/cpu/cpu_backend.h"

#include <algorithm>
#include <cstring>

#include "backends/cpu/host_calls.h"
#include "backends/cpu/llvm.h"
#include "backends/cpu/loaded_object.h"
#include "backends/cpu/plan_writer.h"
#include "backends/cpu/usual_path.h"
#include "base/counters.h"
#include "base/float_mode.h"
#include "base/small_part.h"
#include "base/system_limits.h"
#include "base/text.h"
#include "frit/runtime.h"
#include "schedule/random_schedules.h"

namespace frit::cpu {
namespace {

using compiler::BufferId;
using compiler::Plan;

// About 15 us of vector code on one core. Handing out less gains nothing.
constexpr double kParallelWork = 400e3;

class CpuPlan final : public device::LoadedPlan {
 public:
  CpuPlan(const Plan& plan, std::string_view binary, std::vector<SweptNest> swept_nests)
      : object_(binary, kEntryName, [](std::string_view name) { return host_function(name); }),
        buffers_(plan.buffers),
        outputs_(plan.outputs),
        swept_nests_(std::move(swept_nests)),
        library_calls_(plan.calls),
        task_memory_bytes_(task_memory_bytes(plan)),
        calls_in_loop_(std::ranges::count(plan.steps(), loops::Kind::Call, [&](loops::Id step) {
                         return plan.kind(step);
                       }) < std::ssize(plan.calls)) {
    std::vector<bool> is_on_stack = stack_buffers(plan);
    for (const BufferId output : outputs_) is_on_stack[output] = false;
    for (BufferId id = plan.input_count; id < std::ssize(buffers_); ++id) {
      if (!is_on_stack[id]) allocated_.push_back(id);
    }
  }

  device::Outputs run(std::span<const device::Argument> arguments) const override {
    device::Workspace workspace;
    const bool overwrites_input = allocate(arguments, workspace);
    launch(arguments, workspace, overwrites_input);
    return std::move(workspace.outputs);
  }

  void run_again(std::span<const device::Argument> arguments,
                 device::Workspace& workspace) const override {
    if (workspace.owner != this) {
      workspace = {};
      allocate(arguments, workspace);
    }
    launch(arguments, workspace, false);
  }

 private:
  // Finds memory for all but the arguments, and returns whether a donated one was taken.
  bool allocate(std::span<const device::Argument> arguments, device::Workspace& workspace) const {
    auto& [outputs, owner, storages, addresses] = workspace;
    addresses.resize(buffers_.size());
    bool overwrites_input = false;
    for (const BufferId id : allocated_) {
      const auto& [bytes, dtype, may_reuse] = buffers_[id];
      const bool reuses = may_reuse && arguments[*may_reuse].donated;
      storages.push_back(reuses ? Storage{arguments[*may_reuse].storage->buffer}
                                : Storage::allocate(bytes));
      overwrites_input |= reuses;
      addresses[id] = storages.back().data();
    }
    if (task_memory_bytes_ > 0) {
      storages.push_back(Storage::allocate(task_memory_bytes_));
      addresses.push_back(storages.back().data());
    }
    outputs.resize(outputs_.size());
    owner = this;
    return overwrites_input;
  }

  static Storage passed_through(const device::Argument& argument, std::int64_t bytes) {
    if (argument.storage != nullptr && !argument.storage->buffer->borrowed() &&
        !is_small_part(bytes, *argument.storage->buffer)) {
      return {argument.storage->buffer, argument.storage->offset};
    }
    Storage copy = Storage::allocate(bytes);
    if (bytes > 0) std::memcpy(copy.data(), argument.data, bytes);
    return copy;
  }

  void launch(std::span<const device::Argument> arguments, device::Workspace& workspace,
              bool overwrites_input) const {
    for (std::size_t i = 0; i < arguments.size(); ++i)
      workspace.addresses[i] = const_cast<std::byte*>(arguments[i].data);
    for (std::size_t i = 0; i < outputs_.size(); ++i) {
      const BufferId id = outputs_[i];
      if (id < std::ssize(arguments))
        workspace.outputs[i] = passed_through(arguments[id], buffers_[id].bytes);
    }
    const StandardFloatMode mode;
    std::optional<SteadyLimits> limits;
    if (calls_in_loop_) limits.emplace();
    // Not an aggregate initialiser, which would clear the room for a sweep on every call.
    Call call;
    call.library_calls = library_calls_;
    call.swept_nests = swept_nests_;
    call.overwrites_input = overwrites_input;
    const auto entry = reinterpret_cast<std::int64_t (*)(std::byte**, Call*)>(object_.entry());
    const std::int64_t launches = entry(workspace.addresses.data(), &call);
    if (call.failure) std::rethrow_exception(call.failure);
    if (launches == kGaveUp) throw device::GaveUp();
    if (launches < 0) raise_if_interrupted();
    counters.launches.fetch_add(launches, std::memory_order_relaxed);
    find_outputs(std::ssize(arguments), workspace);
  }

  // A loop's swaps exchange addresses, so only the finished run knows where its results are.
  void find_outputs(BufferId input_count, device::Workspace& workspace) const {
    for (std::size_t i = 0; i < outputs_.size(); ++i) {
      if (outputs_[i] < input_count) continue;
      std::byte* const address = workspace.addresses[outputs_[i]];
      Storage& output = workspace.outputs[i];
      if (!output.buffer || output.data() != address)
        output = *std::ranges::find(workspace.storages, address, &Storage::data);
    }
  }

  LoadedObject object_;
  std::vector<compiler::PlannedBuffer> buffers_;
  std::vector<BufferId> allocated_;
  std::vector<BufferId> outputs_;
  std::vector<SweptNest> swept_nests_;
  std::vector<compiler::LibraryCall> library_calls_;
  std::int64_t task_memory_bytes_;
  bool calls_in_loop_;
};

class CpuBackend final : public device::Backend {
 public:
  explicit CpuBackend(Machine machine) : machine_(std::move(machine)) {}

  std::string description() const override {
    return concat("cpu (", 8 * machine_.vector_bytes, "-bit vectors, ", threads_,
                  threads_ == 1 ? " thread)" : " threads)");
  }

  std::string toolchain() const override {
    return concat("LLVM ", llvm_version(), ' ', machine_.triple, ' ', machine_.cpu, ' ',
                  machine_.features);
  }

  compiler::Target target() const override {
    return {.workers = threads_,
            .parallel_work = kParallelWork,
            .vector_bytes = machine_.vector_bytes,
            .vector_registers = machine_.vector_registers(),
            .schedule_seed = schedule::random_schedule_seed};
  }

  Report describe(const Plan& plan) const override { return compiler::describe(plan); }

  std::string generate(const Plan& plan, const compiler::Target& target) const override {
    return write_plan(plan, machine_, target);
  }

  std::string compile(std::string_view source) const override {
    return run_llvm(source, machine_, Product::Object);
  }

  std::string disassemble(std::string_view source) const override {
    return run_llvm(source, machine_, Product::Assembly);
  }

  std::unique_ptr<device::LoadedPlan> load(const Plan& plan,
                                           std::string_view binary) const override {
    return std::make_unique<CpuPlan>(plan, binary, swept_nests(plan, target()));
  }

 private:
  Machine machine_;
  int threads_ = num_threads();
};

}  // namespace

std::unique_ptr<device::Backend> make_backend(Machine machine) {
  return std::make_unique<CpuBackend>(std::move(machine));
}

}  // namespace frit::cpu
