#include "backends/gpu/kernels/block_kernel.h"

#include <algorithm>

#include "backends/gpu/kernels/element_writer.h"
#include "backends/gpu/kernels/nest_writer.h"
#include "schedule/gpu/scatters.h"
#include "schedule/gpu/strips.h"

namespace frit::gpu {
namespace {

using namespace compiler;

// Blocks beyond those that fill the device may take this much memory for their runs' arrays.
constexpr std::int64_t kMostOwnBytes = 64 << 20;

// Barriers take longer with more warps, so a loop gets no more threads than it can use. Elsewhere
// one size lets more shapes share a kernel.
int choose_threads(const Plan& plan, Steps steps, const Settings& settings) {
  std::int64_t useful = 1;
  bool has_loop = false;
  visit_statements(plan.control, steps, [&](Id step) {
    has_loop |= has_body(plan.kind(step));
    const Kernel* each = plan.kernel(step);
    if (each == nullptr || runs_in_turn(each->nest, settings)) return;
    const std::int64_t runs = std::min<std::int64_t>(runs_of(each->nest), settings.block_threads);
    useful = std::max(useful, runs * useful_threads(each->nest));
  });
  if (useful == 1 || (has_loop && !settings.shares_loops)) return 1;
  const std::int64_t wanted =
      has_loop ? std::max<std::int64_t>(useful, kWarpThreads) : settings.block_threads;
  return static_cast<int>(
      std::min<std::int64_t>(power_of_two_above(wanted), settings.block_threads));
}

std::int64_t choose_blocks(const Nest& control, Id map, const KernelWriter& kernel,
                           std::int64_t own_bytes) {
  const std::int64_t resident =
      resident_threads(kernel.module().settings()) / std::max(kernel.threads(), 2 * kWarpThreads);
  const std::int64_t affordable =
      std::max(kMostOwnBytes / std::max<std::int64_t>(own_bytes, 1), control[map].number);
  return std::max<std::int64_t>(std::min({*known_trips(control, map), resident, affordable}), 1);
}

class StepWriter {
 public:
  StepWriter(KernelWriter& kernel, const Plan& plan, ElementWriter::Store write_effect)
      : kernel_(kernel),
        code_(kernel.code()),
        plan_(plan),
        elements_(kernel, plan.control, {}, write_effect) {}

  void write_launch(Steps steps) {
    if (kernel_.strips() == nullptr || plan_.kind(steps.back()) == Kind::Map) return write(steps);
    // One loop must stand around all the others.
    kernel_.strips()->loop({.counter = code_.variable("run", {"0"}), .end = {"1"}},
                           [&] { write(steps); });
  }

 private:
  // The buffers in memory, by their owners, and whether they are written.
  using Uses = std::map<BufferId, bool>;

  bool can_pause(Id step) const {
    const Kernel* each = plan_.kernel(step);
    return each != nullptr ? has_pauses(each->nest) : plan_.control[step].poll_interval > 0;
  }

  void write(Steps steps) {
    const auto pauses = [&](Id step) { return can_pause(step); };
    if (std::ranges::none_of(steps, pauses)) return write_in_turn(steps);
    while (!steps.empty()) {
      const std::size_t next = std::ranges::find_if(steps, pauses) - steps.begin();
      // The values at the end are the next step's operands, or else the body's yields.
      std::size_t plain = next;
      while (plain > 0 && is_value(plan_.kind(steps[plain - 1]))) --plain;
      const Uses before = unsettled_;
      if (plain > 0) kernel_.strips()->when_running([&] { write_in_turn(steps.first(plain)); });
      remember(before);
      const std::size_t end = std::min(next + 1, steps.size());
      write_in_turn(steps.subspan(plain, end - plain));
      steps = steps.subspan(end);
    }
  }

  void write_in_turn(Steps steps) {
    while (!steps.empty()) {
      const Steps pieces = steps.first(count_pieces(plan_, steps));
      const Id step = steps[0];
      steps = steps.subspan(pieces.size());
      if (plan_.kind(step) == Kind::Swap) {
        write_swap(plan_.control[step]);
        continue;
      }
      const Uses uses = uses_of(pieces);
      if (conflicts_with(uses)) barrier();
      if (has_body(plan_.kind(step))) {
        write_with_body(step, uses);
        continue;
      }
      remember(uses);
      for (const Id piece : pieces) write_plain(piece);
    }
  }

  void add_use(Uses& uses, BufferId buffer, bool is_written) const {
    if (kernel_.place(buffer, is_written).space != Space::Register)
      uses[kernel_.device_plan().owner(buffer)] |= is_written;
  }
  Uses uses_of(Steps steps) const {
    Uses uses;
    visit_uses(plan_, steps,
               [&](BufferId buffer, bool is_written) { add_use(uses, buffer, is_written); });
    return uses;
  }
  bool conflicts_with(const Uses& uses) const {
    return std::ranges::any_of(uses, [&](const auto& use) {
      const auto earlier = unsettled_.find(use.first);
      return earlier != unsettled_.end() && (earlier->second || use.second);
    });
  }
  void remember(const Uses& uses) {
    for (const auto& [buffer, is_written] : uses) unsettled_[buffer] |= is_written;
  }
  void barrier() {
    kernel_.barrier();
    unsettled_.clear();
  }

  void write_kernel(const Nest& nest) {
    const int threads = kernel_.threads();
    const Spread spread = choose_teams(nest, {.runs = std::max<std::int64_t>(runs_of(nest), 1),
                                              .block_threads = threads,
                                              .threads = threads});
    const bool is_one_turn = blocks_needed(nest, spread, threads) == 1 && kernel_.is_in_loop();
    write_nest(kernel_, nest, spread, {.count = is_one_turn ? "" : "1"});
  }

  void write_swap(const loops::Statement& step) {
    const Place first = kernel_.place(step.buffer, true);
    const Place second = kernel_.place(step.other_buffer, true);
    const std::string held = code_.fresh_name("held");
    code_.line(first.space == Space::Register ? std::string(value_type(first.name.dtype))
                                              : kernel_.pointer_type(first.space, first.name.dtype),
               ' ', held, " = ", first.name, ';');
    code_.assign(first.name, second.name);
    code_.assign(second.name, {held});
    const BufferId one = kernel_.device_plan().owner(step.buffer);
    const BufferId other = kernel_.device_plan().owner(step.other_buffer);
    Uses swapped;
    for (const auto& [buffer, is_written] : unsettled_)
      swapped[buffer == one ? other : buffer == other ? one : buffer] = is_written;
    unsettled_ = std::move(swapped);
  }

  void write_plain(Id step) {
    if (const Kernel* each = plan_.kernel(step)) return write_kernel(each->nest);
    elements_.write_statement(step);
  }

  // Nothing that the body uses is unsettled when it begins or ends, so all its runs are alike.
  void write_with_body(Id step, const Uses& uses) {
    const Uses before = unsettled_;
    const auto write_body = [&] {
      write(plan_.body(step));
      if (conflicts_with(uses)) barrier();
    };
    if (plan_.kind(step) == Kind::Loop) {
      elements_.write_loop(step, 1, write_body);
    } else if (plan_.kind(step) == Kind::If) {
      elements_.write_if(step, write_body);
    } else {
      write_map(step, write_body);
    }
    remember(before);
  }

  void write_map(Id map, Code::Body write_body) {
    const Value run = code_.variable("run", {"block", DType::Int64});
    const Value end{concat(*known_trips(plan_.control, map)), DType::Int64};
    elements_.set(variable_of(plan_.control, map), run);
    if (StripWriter* strips = kernel_.strips()) {
      return strips->loop({.counter = run,
                           .end = end,
                           .stride = "blocks",
                           .interval = plan_.control[map].poll_interval},
                          write_body);
    }
    kernel_.unroll(1);
    kernel_.loop(concat("for (; ", run, " < ", end, "; ", run, " += blocks)"), write_body);
  }

  KernelWriter& kernel_;
  Code& code_;
  const Plan& plan_;
  ElementWriter elements_;
  /// What some thread may have used since the last barrier.
  Uses unsettled_;
};

}  // namespace

Launch write_block_kernel(const Destination& destination, const Plan& plan, Steps steps,
                          const Liveness& liveness) {
  KernelWriter kernel(destination, choose_threads(plan, steps, destination.module.settings()));
  BlockMemory memory(kernel, plan, steps, liveness);
  const std::int64_t blocks =
      plan.kind(steps.back()) == Kind::Map
          ? choose_blocks(plan.control, steps.back(), kernel, memory.own_bytes())
          : 1;
  if (StripWriter* strips = kernel.strips()) strips->allow_divergence();
  memory.move_in(blocks);
  // Every thread stores a counter, in a register of its own.
  const auto store = [&](ElementWriter& elements, Id step) {
    const loops::Statement& statement = plan.control[step];
    if (statement.kind == Kind::Store)
      kernel.store(kernel.place(statement.buffer, true), "0",
                   elements.value(statement.operands[1]));
  };
  StepWriter(kernel, plan, store).write_launch(steps);
  memory.move_out();
  return blocks == 1 ? kernel.finish() : kernel.finish(blocks);
}

}  // namespace frit::gpu
