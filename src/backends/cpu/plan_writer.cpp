#include "backends/cpu/plan_writer.h"

#include <algorithm>
#include <array>
#include <set>

#include "backends/cpu/alias_tags.h"
#include "backends/cpu/arithmetic.h"
#include "backends/cpu/llvm.h"
#include "backends/cpu/nest_writer.h"
#include "backends/cpu/sweep/swept_nest.h"
#include "base/fail.h"
#include "base/shape_math.h"
#include "loops/queries.h"

namespace frit::cpu {
namespace {

using namespace compiler;
using loops::Id;
using loops::Kind;

// Threads may have small stacks.
constexpr std::int64_t kMaxStackBytes = 64 << 10;
// LLVM's time grows faster than a function's length, and than the number of its exits. Inlining
// gains most in a loop.
constexpr std::size_t kMaxInlinedStatements = 800;
constexpr std::size_t kMaxInlinedInLoops = 4000;
constexpr int kCallsBetweenPolls = 32;
constexpr std::string_view kTaskType = "i64 (i8**, i64, i64)*";

std::string table_entry(FunctionWriter& function, std::string_view table, std::int64_t index) {
  return function.define("getelementptr i8*, i8** ", table, ", i64 ", index);
}

std::string load_pointer(FunctionWriter& function, std::string_view table, std::int64_t index) {
  return function.define("load i8*, i8** ", table_entry(function, table, index), table_tag());
}

void store_pointer(FunctionWriter& function, std::string_view table, std::int64_t index,
                   const std::string& pointer) {
  function.line("store i8* ", pointer, ", i8** ", table_entry(function, table, index), table_tag());
}

// Keeps vectors aligned, and the workers off each other's cache lines.
std::int64_t padded_bytes(const PlannedBuffer& buffer) { return round_up(buffer.bytes, 128); }

std::int64_t worker_bytes(const Plan& plan, Id map) {
  std::int64_t bytes = 0;
  for (const BufferId id : private_buffers(plan, map)) bytes += padded_bytes(plan.buffers[id]);
  return bytes;
}

std::set<BufferId> shared_buffers(const Plan& plan, Id map) {
  std::set<BufferId> buffers;
  visit_uses(plan, plan.body(map), [&](BufferId buffer, bool) { buffers.insert(buffer); });
  for (const BufferId own : private_buffers(plan, map)) buffers.erase(own);
  return buffers;
}

bool is_callback(const LibraryCall& call) {
  return call.operation.routine == graph::Routine::Callback;
}

// Whether a loop that is not in lanes touches a large array.
bool has_scalar_loop(const Plan& plan, const loops::Nest& nest, Steps steps, bool is_in_loop) {
  return std::ranges::any_of(steps, [&](Id id) {
    const loops::Statement& statement = nest[id];
    if (statement.kind == Kind::Load || statement.kind == Kind::Store)
      return is_in_loop && !plan.buffers[statement.buffer].is_small();
    if (statement.kind == Kind::Kernel) {
      const loops::Nest& inner = plan.kernels[statement.number].nest;
      return maps_of(inner).empty() &&
             has_scalar_loop(plan, inner, inner.blocks[0].statements, is_in_loop);
    }
    return has_body(statement.kind) && statement.lanes == 1 &&
           has_scalar_loop(plan, nest, nest.body(id).statements,
                           is_in_loop || statement.kind == Kind::Loop);
  });
}

// Writes one function: the entry, or one run of a Map.
class PlanWriter {
 public:
  PlanWriter(const Plan& plan, const SweptSteps& sweeps, ModuleWriter& module, const Target& target,
             const std::vector<bool>& is_on_stack)
      : plan_(plan),
        sweeps_(sweeps),
        target_(target),
        module_(module),
        launches_(entry_.slot(number(0))) {
    for (const Id step : sweeps.kernels()) swept_.emplace(step, swept_.size());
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
    // A run that has given up is made again, so it must have had no effect.
    may_give_up_ = target_.may_give_up && std::ranges::none_of(plan_.calls, is_callback);
    write_steps(plan_.steps());
    write_outputs_from_stack();
    const std::string name = concat('@', kEntryName);
    const std::string last_line = "ret " + entry_.get(launches_).typed();
    const std::string table =
        concat("i8** noalias align 8 dereferenceable(",
               8 * std::max<std::size_t>(plan_.buffers.size(), 1), ") %buffers");
    module_.require(name, [&] {
      return entry_.finish(concat("i64 ", name, '(', table, ", i8* %call)"), last_line);
    });
    return module_.finish();
  }

  // Its table is its own, and points into the worker's part of the task memory.
  std::string write_run_of(Id map) && {
    const std::string table_type = concat('[', plan_.buffers.size(), " x i8*]");
    entry_.line("%buffers = bitcast ", table_type, "* ", entry_.allocate(table_type), " to i8**");
    const auto advanced = [&](const std::string& pointer, const Value& bytes) {
      return entry_.define("getelementptr i8, i8* ", pointer, ", ", bytes.typed());
    };
    for (const BufferId id : shared_buffers(plan_, map))
      store_pointer(entry_, "%buffers", id, load_pointer(entry_, "%shared", id));
    std::string next =
        advanced(load_pointer(entry_, "%shared", std::ssize(plan_.buffers)),
                 entry_.binary("mul", {"%worker"}, number(worker_bytes(plan_, map))));
    for (const BufferId id : private_buffers(plan_, map)) {
      store_pointer(entry_, "%buffers", id, next);
      next = advanced(next, number(padded_bytes(plan_.buffers[id])));
    }
    values_[plan_.control.body(map).variables[0]] = {"%task"};
    write_steps(plan_.body(map));
    std::string name = module_.fresh_name("run");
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

  BufferAddress tagged(BufferId buffer, std::string pointer) const {
    return {std::move(pointer), tags_[buffer], buffer < plan_.input_count};
  }

  std::string elements(BufferId buffer) {
    return entry_.define("bitcast i8* ", address(buffer), " to ",
                         memory_type(plan_.buffers[buffer].dtype), '*');
  }

  void write_outputs_from_stack() {
    for (const BufferId id : std::set(plan_.outputs.begin(), plan_.outputs.end())) {
      const PlannedBuffer& buffer = plan_.buffers[id];
      if (!on_stack_.contains(id) || buffer.bytes == 0) continue;
      const int count = static_cast<int>(buffer.bytes) / item_size(buffer.dtype);
      const std::string output = entry_.define("bitcast i8* ", load_pointer(entry_, "%buffers", id),
                                               " to ", memory_type(buffer.dtype), '*');
      entry_.store(output, entry_.load(elements(id), buffer.dtype, count));
    }
  }

  void count_launch() {
    entry_.set(launches_, entry_.binary("add", entry_.get(launches_), number(1)));
  }

  void write_steps(Steps steps) {
    write_into_sweep(steps);
    finish_sweep();
  }

  void write_into_sweep(Steps steps) {
    UsualPath path(entry_);
    for (const Id step : steps) {
      const bool is_piece = takes_as_piece(step);
      if (!is_piece) path.close();
      if (step == plan_.first_overwrite) {
        finish_sweep();
        call_host("@frit_commit");
        may_give_up_ = false;
      }
      if (!swept_.contains(step) && !sweeps_.lets_sweep_go_on(step)) finish_sweep();
      if (is_piece) {
        path.add([this, step](UsualPath* usual) { write_piece(step, usual); });
      } else {
        write_step(step);
      }
    }
    path.close();
  }

  // Scalar work in a loop.
  bool takes_as_piece(Id id) {
    if (open_loops_ == 0 || is_sweeping_ || id == plan_.first_overwrite) return false;
    const Kernel* kernel = plan_.kernel(id);
    if (kernel == nullptr) return plan_.kind(id) == Kind::Swap;
    return !kernel->copies && is_straight(kernel->nest, kernel->nest.blocks[0]) && takes_inline(id);
  }

  bool takes_inline(Id id) {
    const Kernel& step = *plan_.kernel(id);
    const std::size_t inlined = inlined_statements_ + step.nest.statements.size();
    const bool is_shared = step.is_parallel && divide_into_units(step.nest).units > 1;
    if (is_shared || swept_.contains(id) ||
        inlined > (open_loops_ > 0 ? kMaxInlinedInLoops : kMaxInlinedStatements))
      return false;
    inlined_statements_ = inlined;
    return true;
  }

  NestWriter inline_writer(const loops::Nest& nest) {
    BufferAddresses addresses;
    for (const BufferId buffer : buffers_of(nest))
      addresses[buffer] = tagged(buffer, address(buffer));
    return {entry_,
            nest,
            std::move(addresses),
            {.is_in_loop = open_loops_ > 0, .may_give_up = may_give_up_}};
  }

  void write_piece(Id id, UsualPath* path) {
    const Kernel* kernel = plan_.kernel(id);
    return kernel != nullptr ? inline_writer(kernel->nest).write_piece(path) : write_step(id);
  }

  void call_host(const std::string& function) {
    const std::array<std::pair<std::string, std::string>, 1> arguments = {{{"i8*", "%call"}}};
    leave_unless_zero(entry_, entry_.call("i64", function, arguments));
  }

  void finish_sweep() {
    if (std::exchange(is_sweeping_, false)) call_host("@frit_finish_sweep");
  }

  void write_step(Id id) {
    const loops::Statement& step = plan_.control[id];
    switch (step.kind) {
      case Kind::Constant: values_[id] = scalar_constant(step.dtype, step.bits); return;
      case Kind::Scalar: values_[id] = write_scalar(step); return;
      case Kind::Load: values_[id] = entry_.load(elements(step.buffer), step.dtype); return;
      case Kind::Store: return entry_.store(elements(step.buffer), values_.at(step.operands[1]));
      case Kind::Map: return write_map(id);
      case Kind::Loop: return write_loop(id);
      case Kind::If:
        return entry_.when(values_.at(step.operands[0]), [&] { write_steps(plan_.body(id)); });
      case Kind::Launch: count_launch(); return write_into_sweep(plan_.body(id));
      case Kind::Kernel: return write_kernel(id);
      case Kind::Call: return write_call(step);
      case Kind::Swap: return write_swap(step);
      case Kind::Alloc: return;
      case Kind::Variable:
      case Kind::Affine:
      case Kind::Quotient:
      case Kind::Remainder:
      case Kind::Reduce:
      case Kind::Result: break;
    }
    internal_error("a plan has a step that belongs in a kernel");
  }

  Value write_scalar(const loops::Statement& step) {
    std::vector<Operand> operands;
    for (const Id operand : step.operands) operands.push_back({values_.at(operand)});
    return write_scalar_op(entry_, step.scalar, step.dtype, operands);
  }

  void write_kernel(Id id) {
    const auto& copies = plan_.kernel(id)->copies;
    if (!copies || !plan_.buffers[copies->second].may_reuse) return write_nest(id);
    const std::string source = address(copies->first);
    const Value differ{entry_.define("icmp ne i8* ", source, ", ", address(copies->second)),
                       DType::Bool};
    entry_.when(differ, [&] { write_nest(id); });
  }

  void write_nest(Id id) {
    const loops::Nest& nest = plan_.kernel(id)->nest;
    return takes_inline(id) ? inline_writer(nest).write_whole() : write_task(id, buffers_of(nest));
  }

  void write_task(Id id, const std::vector<BufferId>& buffers) {
    const Kernel& step = *plan_.kernel(id);
    const std::string table_type = concat('[', buffers.size(), " x i8*]");
    const std::string table =
        entry_.define("bitcast ", table_type, "* ", entry_.allocate(table_type), " to i8**");
    FunctionWriter task(module_);
    BufferAddresses addresses;
    for (int i = 0; i < std::ssize(buffers); ++i) {
      store_pointer(entry_, table, i, address(buffers[i]));
      addresses[buffers[i]] = tagged(buffers[i], load_pointer(task, "%buffers", i));
    }
    NestWriter writer(task, step.nest, std::move(addresses));
    if (step.is_parallel || swept_.contains(id)) {
      writer.write_units({"%begin"}, {"%end"});
    } else {
      writer.write_whole();
    }
    const std::string name = module_.fresh_name("task");
    module_.require(name, [&] {
      return task.finish(concat("internal i64 ", name, "(i8** %buffers, i64 %begin, i64 %end)"),
                         "ret i64 0");
    });
    if (swept_.contains(id)) {
      const std::array<std::pair<std::string, std::string>, 4> arguments = {
          {{"i8*", "%call"},
           {"i64", concat(swept_.at(id))},
           {std::string(kTaskType), name},
           {"i8**", table}}};
      leave_unless_zero(entry_, entry_.call("i64", "@frit_add_to_sweep", arguments));
      is_sweeping_ = true;
      return;
    }
    const auto polls = [](const loops::Statement& each) { return each.poll_interval > 0; };
    if (!step.is_parallel && std::ranges::none_of(step.nest.statements, polls) &&
        ++direct_calls_ % kCallsBetweenPolls != 0) {
      entry_.define("call i64 ", name, "(i8** ", table, ", i64 0, i64 1)");
      return;
    }
    const std::array<std::pair<std::string, std::string>, 4> arguments = {
        {{std::string(kTaskType), name},
         {"i8**", table},
         {"i64", concat(step.is_parallel ? writer.units() : 1)},
         {"i64", concat(worthwhile_shares(step, target_))}}};
    leave_unless_zero(entry_, entry_.call("i64", "@frit_run_tasks", arguments));
  }

  void write_call(const loops::Statement& step) {
    count_launch();
    const std::array<std::pair<std::string, std::string>, 3> arguments = {
        {{"i8*", "%call"}, {"i8**", "%buffers"}, {"i64", concat(step.number)}}};
    leave_unless_zero(entry_, entry_.call("i64", "@frit_call_library", arguments));
  }

  void write_swap(const loops::Statement& step) {
    const PlannedBuffer& buffer = plan_.buffers[step.buffer];
    if (!buffer.is_small()) {
      const std::string first = address(step.buffer);
      const std::string second = address(step.other_buffer);
      store_pointer(entry_, "%buffers", step.other_buffer, first);
      store_pointer(entry_, "%buffers", step.buffer, second);
      return;
    }
    const int count = static_cast<int>(buffer.bytes) / item_size(buffer.dtype);
    const std::string first = elements(step.buffer);
    const std::string second = elements(step.other_buffer);
    const Value held = entry_.load(first, buffer.dtype, count);
    entry_.store(first, entry_.load(second, buffer.dtype, count));
    entry_.store(second, held);
  }

  void write_map(Id map) {
    std::vector<bool> is_on_stack(plan_.buffers.size());
    for (const BufferId id : private_buffers(plan_, map)) is_on_stack[id] = on_stack_.contains(id);
    const std::array<std::pair<std::string, std::string>, 4> arguments = {
        {{std::string(kTaskType),
          PlanWriter(plan_, sweeps_, module_, target_, is_on_stack).write_run_of(map)},
         {"i8**", "%buffers"},
         {"i64", concat(*known_trips(plan_.control, map))},
         {"i64", concat(plan_.control[map].number)}}};
    leave_unless_zero(entry_, entry_.call("i64", "@frit_run_map", arguments));
  }

  void write_loop(Id id) {
    const loops::Statement& loop = plan_.control[id];
    const loops::Block& body = plan_.control.body(id);
    std::optional<Slot> flag;
    if (loop.number == 1) flag = entry_.slot(values_.at(loop.operands[graph::kFirstCarryOperand]));
    const auto step = [&](const Value& counter) {
      values_[body.variables[0]] = counter;
      ++open_loops_;
      write_into_sweep(body.statements);
      --open_loops_;
      if (!sweeps_.spans_steps_of(id)) finish_sweep();
      if (flag) entry_.set(*flag, values_.at(body.yields[0]));
    };
    repeat_polling(
        entry_, loop, values_.at(loop.operands[0]), values_.at(loop.operands[1]),
        [&] { return entry_.get(flag.value()); }, step);
  }

  const Plan& plan_;
  const SweptSteps& sweeps_;
  const Target& target_;
  ModuleWriter& module_;
  FunctionWriter entry_{module_};
  Slot launches_;
  std::vector<std::string> tags_ = alias_tags(plan_);
  std::map<BufferId, std::string> on_stack_;
  std::map<Id, Value> values_;
  /// With their numbers.
  std::map<Id, std::size_t> swept_;
  bool may_give_up_ = false;
  bool is_sweeping_ = false;
  int open_loops_ = 0;
  int direct_calls_ = 0;
  std::size_t inlined_statements_ = 0;
};

}  // namespace

std::string write_plan(const Plan& plan, const Machine& machine, const Target& target) {
  ModuleWriter module(machine, target.fast_math);
  return concat(has_scalar_loop(plan, plan.control, plan.steps(), false) ? kScalarLoopsLine : "",
                PlanWriter(plan, SweptSteps(plan), module, target, stack_buffers(plan)).write());
}

std::int64_t task_memory_bytes(const Plan& plan) {
  std::int64_t bytes = 0;
  for (const Id map : find_all(plan.control, Kind::Map))
    bytes = std::max(bytes, plan.control[map].number * worker_bytes(plan, map));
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
  // Registers gain nothing for an output that no loop carries.
  if (find_all(plan.control, Kind::Loop).empty()) {
    for (const BufferId output : plan.outputs) is_on_stack[output] = false;
  }
  for (const Id map : find_all(plan.control, Kind::Map)) {
    for (const BufferId shared : shared_buffers(plan, map)) is_on_stack[shared] = false;
  }
  for (const LibraryCall& step : plan.calls) {
    for (const LibraryCall::Operand& operand : step.operands) is_on_stack[operand.buffer] = false;
    for (const BufferId result : step.results) is_on_stack[result] = false;
  }
  return is_on_stack;
}

}  // namespace frit::cpu
