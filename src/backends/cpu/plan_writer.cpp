#include "backends/cpu/plan_writer.h"

#include <algorithm>
#include <array>

#include "backends/cpu/nest_writer.h"
#include "backends/cpu/sweep/swept_nest.h"
#include "base/shape_math.h"
#include "loops/interruptible.h"
#include "loops/task_buffers.h"

namespace frit::cpu {
namespace {

using namespace compiler;

// Threads may have small stacks.
constexpr std::int64_t kMaxStackBytes = 64 << 10;
// LLVM's time grows faster than a function's length.
constexpr std::size_t kMaxInlinedStatements = 4000;
constexpr std::string_view kTaskType = "i64 (i8**, i64, i64)*";

void collect_library_steps(const std::vector<Step>& steps, std::vector<LibraryStep>& found) {
  for (const Step& step : steps) {
    if (const auto* library = std::get_if<LibraryStep>(&step)) found.push_back(*library);
    if (const auto* repeat = std::get_if<RepeatStep>(&step))
      collect_library_steps(repeat->body, found);
  }
}

std::string table_entry(FunctionWriter& function, std::string_view table, std::int64_t index) {
  return function.define("getelementptr i8*, i8** ", table, ", i64 ", index);
}

std::string load_pointer(FunctionWriter& function, std::string_view table, std::int64_t index) {
  return function.define("load i8*, i8** ", table_entry(function, table, index));
}

// Keeps vectors aligned, and the workers off each other's cache lines.
std::int64_t padded_bytes(const PlannedBuffer& buffer) { return round_up(buffer.bytes, 128); }

std::int64_t worker_bytes(const Plan& plan, const TaskBuffers& buffers) {
  std::int64_t bytes = 0;
  for (const BufferId id : buffers.own) bytes += padded_bytes(plan.buffers[id]);
  return bytes;
}

// Writes one function: the entry, or the task of a loop whose steps are independent.
class PlanWriter {
 public:
  PlanWriter(const Plan& plan, ModuleWriter& module, const Target& target,
             const std::vector<bool>& is_on_stack)
      : plan_(plan), target_(target), module_(module), launches_(entry_.slot(number(0))) {
    for (const NestStep* step : swept_steps(plan)) swept_.emplace(step, swept_.size());
    for (BufferId id = 0; id < std::ssize(is_on_stack); ++id) {
      if (!is_on_stack[id]) continue;
      const PlannedBuffer& buffer = plan.buffers[id];
      const std::string elements =
          entry_.allocate(buffer.dtype, buffer.bytes / item_size(buffer.dtype));
      on_stack_[id] =
          entry_.define("bitcast ", memory_type(buffer.dtype), "* ", elements, " to i8*");
    }
  }

  std::string write() && {
    const std::size_t committed_from = first_overwrite(plan_);
    write_steps(std::span(plan_.steps).first(committed_from));
    if (committed_from < plan_.steps.size()) {
      const std::array<std::pair<std::string, std::string>, 1> arguments = {{{"i8*", "%call"}}};
      leave_unless_zero(entry_, entry_.call("i64", "@frit_commit", arguments));
    }
    write_steps(std::span(plan_.steps).subspan(committed_from));
    const std::string name = concat('@', kEntryName);
    const std::string last_line = "ret " + entry_.get(launches_).typed();
    module_.require(name, [&] {
      return entry_.finish(concat("i64 ", name, "(i8** noalias %buffers, i8* %call)"), last_line);
    });
    return module_.finish();
  }

  // Its table is its own, and points into the worker's part of the task memory.
  std::string write_task_of(const RepeatStep& step, const TaskBuffers& buffers) && {
    const std::string table_type = concat('[', plan_.buffers.size(), " x i8*]");
    entry_.line("%buffers = bitcast ", table_type, "* ", entry_.allocate(table_type), " to i8**");
    const auto set_address = [&](BufferId id, const std::string& pointer) {
      entry_.line("store i8* ", pointer, ", i8** ", table_entry(entry_, "%buffers", id));
    };
    const auto advanced = [&](const std::string& pointer, const Value& bytes) {
      return entry_.define("getelementptr i8, i8* ", pointer, ", ", bytes.typed());
    };
    for (const BufferId id : buffers.shared) set_address(id, load_pointer(entry_, "%shared", id));
    std::string next =
        advanced(load_pointer(entry_, "%shared", std::ssize(plan_.buffers)),
                 entry_.binary("mul", {"%worker"}, number(worker_bytes(plan_, buffers))));
    for (const BufferId id : buffers.own) {
      set_address(id, next);
      next = advanced(next, number(padded_bytes(plan_.buffers[id])));
    }
    entry_.store(elements(step.counter), {"%task"});
    write_steps(step.body);
    std::string name = module_.fresh_name("members");
    module_.require(name, [&] {
      return entry_.finish(concat("internal i64 ", name, "(i8** %shared, i64 %task, i64 %worker)"),
                           "ret i64 0");
    });
    return name;
  }

 private:
  std::string address(BufferId buffer) {
    const auto local = on_stack_.find(buffer);
    return local != on_stack_.end() ? local->second : load_pointer(entry_, "%buffers", buffer);
  }

  std::string elements(BufferId buffer) {
    return entry_.define("bitcast i8* ", address(buffer), " to ",
                         memory_type(plan_.buffers[buffer].dtype), '*');
  }

  void count_launch() {
    entry_.set(launches_, entry_.binary("add", entry_.get(launches_), number(1)));
  }

  void write_steps(std::span<const Step> steps) {
    write_into_sweep(steps);
    finish_sweep();
  }

  // A sweep notes the addresses of its nests' buffers, so it goes on past a swap of addresses.
  void write_into_sweep(std::span<const Step> steps) {
    for (const Step& step : steps) {
      const auto* swap = std::get_if<SwapStep>(&step);
      const bool goes_on = swap != nullptr ? !plan_.buffers[swap->first].is_small()
                                           : swept_.contains(std::get_if<NestStep>(&step));
      if (!goes_on) finish_sweep();
      std::visit([&](const auto& each) { write_step(each); }, step);
    }
  }

  void finish_sweep() {
    if (!std::exchange(is_sweeping_, false)) return;
    const std::array<std::pair<std::string, std::string>, 1> arguments = {{{"i8*", "%call"}}};
    leave_unless_zero(entry_, entry_.call("i64", "@frit_finish_sweep", arguments));
  }

  void write_step(const NestStep& step) {
    if (step.starts_launch) count_launch();
    if (!step.copies || !plan_.buffers[step.copies->second].may_reuse) {
      write_nest(step);
      return;
    }
    const std::string source = address(step.copies->first);
    const Value differ{entry_.define("icmp ne i8* ", source, ", ", address(step.copies->second)),
                       DType::Bool};
    entry_.when(differ, [&] { write_nest(step); });
  }

  void write_nest(const NestStep& step) {
    const std::vector<BufferId> buffers = buffers_of(step.nest);
    const bool is_task = step.is_parallel || swept_.contains(&step);
    inlined_statements_ += is_task ? 0 : step.nest.statements.size();
    if (is_task || inlined_statements_ > kMaxInlinedStatements) {
      write_task(step, buffers);
      return;
    }
    BufferAddresses addresses;
    for (const BufferId buffer : buffers) addresses[buffer] = address(buffer);
    NestWriter(entry_, step.nest, std::move(addresses)).write_whole();
  }

  void write_task(const NestStep& step, const std::vector<BufferId>& buffers) {
    const std::string table_type = concat('[', buffers.size(), " x i8*]");
    const std::string table =
        entry_.define("bitcast ", table_type, "* ", entry_.allocate(table_type), " to i8**");
    FunctionWriter task(module_);
    BufferAddresses addresses;
    for (int i = 0; i < std::ssize(buffers); ++i) {
      const std::string pointer = address(buffers[i]);
      entry_.line("store i8* ", pointer, ", i8** ", table_entry(entry_, table, i));
      addresses[buffers[i]] = load_pointer(task, "%buffers", i);
    }
    NestWriter writer(task, step.nest, std::move(addresses));
    writer.write_units({"%begin"}, {"%end"});
    const std::string name = module_.fresh_name("task");
    module_.require(name, [&] {
      return task.finish(concat("internal i64 ", name, "(i8** %buffers, i64 %begin, i64 %end)"),
                         "ret i64 0");
    });
    if (swept_.contains(&step)) {
      const std::array<std::pair<std::string, std::string>, 4> arguments = {
          {{"i8*", "%call"},
           {"i64", concat(swept_.at(&step))},
           {std::string(kTaskType), name},
           {"i8**", table}}};
      leave_unless_zero(entry_, entry_.call("i64", "@frit_add_to_sweep", arguments));
      is_sweeping_ = true;
      return;
    }
    const std::array<std::pair<std::string, std::string>, 4> arguments = {
        {{std::string(kTaskType), name},
         {"i8**", table},
         {"i64", concat(writer.units())},
         {"i64", concat(worthwhile_shares(step, target_))}}};
    leave_unless_zero(entry_, entry_.call("i64", "@frit_run_tasks", arguments));
  }

  void write_step(const LibraryStep& /*step*/) {
    count_launch();
    const std::array<std::pair<std::string, std::string>, 3> arguments = {
        {{"i8*", "%call"}, {"i8**", "%buffers"}, {"i64", concat(library_calls_++)}}};
    leave_unless_zero(entry_, entry_.call("i64", "@frit_call_library", arguments));
  }

  void write_step(const SwapStep& step) {
    const PlannedBuffer& buffer = plan_.buffers[step.first];
    if (!buffer.is_small()) {
      const std::string first = address(step.first);
      const std::string second = address(step.second);
      entry_.line("store i8* ", first, ", i8** ", table_entry(entry_, "%buffers", step.second));
      entry_.line("store i8* ", second, ", i8** ", table_entry(entry_, "%buffers", step.first));
      return;
    }
    const int count = static_cast<int>(buffer.bytes) / item_size(buffer.dtype);
    const std::string first = elements(step.first);
    const std::string second = elements(step.second);
    const Value held = entry_.load(first, buffer.dtype, count);
    entry_.store(first, entry_.load(second, buffer.dtype, count));
    entry_.store(second, held);
  }

  void write_tasks(const RepeatStep& step) {
    const TaskBuffers buffers = task_buffers(step);
    std::vector<bool> is_on_stack(plan_.buffers.size());
    for (const BufferId id : buffers.own) is_on_stack[id] = on_stack_.contains(id);
    const std::array<std::pair<std::string, std::string>, 4> arguments = {
        {{std::string(kTaskType),
          PlanWriter(plan_, module_, target_, is_on_stack).write_task_of(step, buffers)},
         {"i8**", "%buffers"},
         {"i64", concat(step.known_trips())},
         {"i64", concat(step.tasks->workers)}}};
    leave_unless_zero(entry_, entry_.call("i64", "@frit_run_members", arguments));
  }

  void write_step(const RepeatStep& step) {
    if (step.starts_launch) count_launch();
    if (step.tasks) return write_tasks(step);
    const auto bound = [&](const RepeatStep::Bound& which) {
      return which.buffer == kNoBuffer ? number(which.constant)
                                       : entry_.load(elements(which.buffer), DType::Int64);
    };
    const Slot counter = entry_.slot(bound(step.lower));
    const Value upper = bound(step.upper);
    const auto goes_on = [&](const Value& limit) {
      Value has_steps = entry_.binary("icmp slt", entry_.get(counter), limit);
      if (step.flag == kNoBuffer) return has_steps;
      return entry_.binary("and", has_steps, entry_.load(elements(step.flag), DType::Bool));
    };
    repeat_polling(entry_, counter, upper, pace_of(step), goes_on, [&] {
      const Value now = entry_.get(counter);
      entry_.store(elements(step.counter), now);
      write_into_sweep(step.body);
      if (!is_swept_across_steps(plan_, step)) finish_sweep();
      entry_.set(counter, entry_.binary("add nsw", now, number(1)));
    });
  }

  const Plan& plan_;
  const Target& target_;
  ModuleWriter& module_;
  FunctionWriter entry_{module_};
  Slot launches_;
  BufferAddresses on_stack_;
  /// With their numbers.
  std::map<const NestStep*, std::size_t> swept_;
  bool is_sweeping_ = false;
  std::size_t inlined_statements_ = 0;
  int library_calls_ = 0;
};

}  // namespace

std::string write_plan(const Plan& plan, const Machine& machine, const Target& target) {
  ModuleWriter module(machine, target.fast_math);
  return PlanWriter(plan, module, target, stack_buffers(plan)).write();
}

std::int64_t task_memory_bytes(const Plan& plan) {
  std::int64_t bytes = 0;
  for (const RepeatStep* loop : task_loops(plan))
    bytes = std::max(bytes, loop->tasks->workers * worker_bytes(plan, task_buffers(*loop)));
  return bytes;
}

std::vector<bool> stack_buffers(const Plan& plan) {
  std::vector<bool> is_on_stack(plan.buffers.size());
  std::int64_t bytes = 0;
  for (BufferId id = plan.input_count; id < std::ssize(plan.buffers) && bytes < kMaxStackBytes;
       ++id) {
    is_on_stack[id] = plan.buffers[id].is_small();
    if (is_on_stack[id]) bytes += plan.buffers[id].bytes;
  }
  for (const BufferId output : plan.outputs) is_on_stack[output] = false;
  for (const RepeatStep* loop : task_loops(plan)) {
    for (const BufferId shared : task_buffers(*loop).shared) is_on_stack[shared] = false;
  }
  for (const LibraryStep& step : library_steps(plan)) {
    for (const LibraryStep::Operand& operand : step.operands) is_on_stack[operand.buffer] = false;
    for (const BufferId result : step.results) is_on_stack[result] = false;
  }
  return is_on_stack;
}

std::vector<LibraryStep> library_steps(const Plan& plan) {
  std::vector<LibraryStep> found;
  collect_library_steps(plan.steps, found);
  return found;
}

}  // namespace frit::cpu
