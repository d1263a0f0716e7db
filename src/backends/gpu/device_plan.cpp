#include "backends/gpu/device_plan.h"

#include <algorithm>

#include "backends/gpu/kernels/block_kernel.h"
#include "backends/gpu/kernels/grid_kernel.h"
#include "backends/gpu/replays.h"
#include "backends/gpu/sequences/sequence_call.h"
#include "schedule/gpu/nest_shape.h"

namespace frit::gpu {
namespace {

using namespace compiler;

bool is_sequence_call(const Plan& plan, Id step) {
  return plan.kind(step) == Kind::Call &&
         works_along_axis(plan.calls[plan.control[step].number].operation.routine);
}

class DevicePlanner {
 public:
  DevicePlanner(const Plan& plan, const Settings& settings, bool fast_math)
      : plan_(plan),
        module_(settings, fast_math),
        device_plan_{.control = plan.control,
                     .calls = plan.calls,
                     .input_count = plan.input_count,
                     .outputs = plan.outputs},
        has_been_used_(plan.buffers.size()),
        uses_left_(plan.buffers.size()) {
    for (const PlannedBuffer& buffer : plan.buffers) device_plan_.buffers.push_back({buffer});
    for (BufferId input = 0; input < plan.input_count; ++input) {
      device_plan_.buffers[input].may_be_literal = device_plan_.buffers[input].is_one_element();
      has_been_used_[input] = true;
    }
    visit_uses(plan, plan.steps(), [&](BufferId buffer, bool) { ++uses_left_[buffer]; });
    for (const BufferId output : plan.outputs) {
      ++uses_left_[output];
      device_plan_.buffers[output].needs_memory = true;
    }
  }

  DevicePlan run() && {
    device_plan(plan_.steps(), {.gate = kNoBuffer, .is_in_loop = false});
    device_plan_.source = module_.finish();
    for (int kernel = 0; kernel < module_.kernel_count(); ++kernel)
      device_plan_.kernel_names.push_back(ModuleWriter::kernel_name(kernel));
    return std::move(device_plan_);
  }

 private:
  struct Context {
    BufferId gate;
    bool is_in_loop;
  };

  void device_plan(Steps steps, const Context& context) {
    for (const Id step : steps) {
      if (plan_.kind(step) == Kind::Launch) {
        device_plan_.launches[step] = write_launch(step, context);
        continue;
      }
      leave_to_host(step, context);
      if (is_sequence_call(plan_, step)) {
        device_plan_.stages[step] = write_sequence_call({module_, device_plan_, context.gate},
                                                        plan_.calls[plan_.control[step].number]);
      }
    }
  }

  Launch write_launch(Id launch, const Context& context) {
    const Steps steps = plan_.body(launch);
    const Destination destination{module_, device_plan_, context.gate,
                                  plan_.control[launch].poll_interval > 0};
    const Liveness liveness = pass_over(steps, context.is_in_loop);
    const Kernel* last = plan_.kernel(steps.back());
    if (last != nullptr && last->is_parallel) return write_grid_kernel(destination, plan_, steps);
    return write_block_kernel(destination, plan_, steps, liveness);
  }

  // In a loop, the steps before a kernel also come after it.
  Liveness pass_over(Steps steps, bool is_in_loop) {
    std::set<BufferId> used;
    visit_uses(plan_, steps, [&](BufferId buffer, bool is_written) {
      // What it reads first may be its own work of the step before.
      if (used.insert(buffer).second && !is_written) has_been_used_[buffer] = true;
      --uses_left_[buffer];
    });
    Liveness liveness;
    for (const BufferId buffer : used) {
      const bool before = has_been_used_[buffer];
      const bool after = uses_left_[buffer] > 0;
      if (before || (is_in_loop && after)) liveness.before.insert(buffer);
      if (after || (is_in_loop && before)) liveness.after.insert(buffer);
      has_been_used_[buffer] = true;
    }
    return liveness;
  }

  void leave_to_host(Id step, Context context) {
    const Kind kind = plan_.kind(step);
    visit_own_uses(plan_, step, [&](BufferId buffer, bool) {
      has_been_used_[buffer] = device_plan_.buffers[buffer].needs_memory = true;
      device_plan_.buffers[buffer].may_be_literal |= kind == Kind::Store;
      --uses_left_[buffer];
    });
    if (!has_body(kind)) return;
    context.is_in_loop |= kind == Kind::Loop;
    if (has_gate(plan_, step)) context.gate = add_gate(step);
    device_plan(plan_.body(step), context);
    if (kind == Kind::Loop) plan_replay(device_plan_, step);
  }

  BufferId add_gate(Id loop) {
    Gate& gate = device_plan_.gates[loop];
    gate.state = device_plan_.add_buffer(DType::Int64, sizeof kOpenGate);
    gate.step = device_plan_.add_buffer(DType::Int64, sizeof kOpenGate);
    device_plan_.buffers[gate.step].may_be_literal = true;

    const Id first_flag = plan_.control[loop].operands[graph::kFirstCarryOperand];
    KernelWriter kernel({module_, device_plan_, gate.state}, 1);
    const Value flag =
        kernel.load(kernel.home(plan_.control[first_flag].buffer, false), DType::Bool, "0");
    kernel.code().when(concat('!', flag), [&] {
      kernel.store(kernel.home(gate.state, true), "0", kernel.place(gate.step, false).name);
    });
    gate.close = kernel.finish();
    // A load would make the host wait for the device.
    for (const Id load : {first_flag, plan_.control.body(loop).yields[0]})
      device_plan_.control.statements[load] = {.dtype = DType::Bool, .bits = 1};
    return gate.state;
  }

  const Plan& plan_;
  ModuleWriter module_;
  DevicePlan device_plan_;
  std::vector<bool> has_been_used_;
  std::vector<int> uses_left_;
};

}  // namespace

bool has_gate(const Plan& plan, Id step) {
  const auto can_be_skipped = [&](Id inner) {
    const Kind kind = plan.kind(inner);
    return is_sequence_call(plan, inner) ||
           (kind != Kind::Call && kind != Kind::Loop && kind != Kind::If);
  };
  return plan.kind(step) == Kind::Loop && plan.control[step].number == 1 &&
         std::ranges::all_of(plan.body(step), can_be_skipped);
}

DevicePlan make_device_plan(const Plan& plan, const Settings& settings, bool fast_math) {
  return DevicePlanner(plan, settings, fast_math).run();
}

}  // namespace frit::gpu
