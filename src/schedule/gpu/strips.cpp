#include "schedule/gpu/strips.h"

#include <algorithm>
#include <cmath>

#include "base/shape_math.h"
#include "base/text.h"
#include "loops/step_builder.h"
#include "schedule/gpu/nest_editor.h"
#include "schedule/gpu/nest_shape.h"
#include "schedule/parallelize.h"

namespace frit::gpu {
namespace {

using namespace compiler;
using graph::ScalarOp;

// A compute unit runs this many threads as fast as it runs one.
constexpr double kThreadsAtFullSpeed = 512;
// What a step costs in barriers and branches, however small it is.
constexpr double kStepOverhead = 16;
// Strips take a launch each, and memory for the loop's state, so a loop needs this many.
constexpr double kFewestStrips = 4;
// A queue that holds this many steps keeps the device busy.
constexpr double kMostStepsInBatch = 128;

// Times are in the unit of `strip_work`.

double time_on(double threads, const Nest& nest) {
  const double useful =
      static_cast<double>(runs_of(nest)) * static_cast<double>(useful_threads(nest));
  return kStepOverhead + (estimate_work(nest) / std::clamp(useful, 1.0, threads));
}

double time_on(double threads, const Plan& plan, Steps steps) {
  double time = 1;
  for (const Id step : steps) {
    if (const Kernel* kernel = plan.kernel(step)) time += time_on(threads, kernel->nest);
    if (!has_body(plan.kind(step))) continue;
    const Steps body = plan.body(step);
    time += static_cast<double>(known_trips(plan.control, step).value_or(1)) *
            time_on(is_serial(plan, body) ? std::min(threads, kThreadsAtFullSpeed) : threads, plan,
                    body);
  }
  return time;
}

// A loop's steps, in strips of `length`.
struct Strips {
  std::int64_t lower;
  std::int64_t upper;
  std::int64_t length;

  std::int64_t count() const { return divide_rounding_up(upper - lower, length); }

  // The bounds of strip number `strip`.
  template <class Builder>
  std::pair<Id, Id> bounds(Builder& editor, Id strip) const {
    const auto apply = [&](ScalarOp op, Id left, Id right) {
      return editor.scalar(op, DType::Int64, {left, right});
    };
    const Id first = apply(ScalarOp::Add, editor.number(lower),
                           apply(ScalarOp::Multiply, strip, editor.number(length)));
    const Id left = apply(ScalarOp::Subtract, editor.number(upper), first);
    return {first,
            apply(ScalarOp::Add, first, apply(ScalarOp::Minimum, left, editor.number(length)))};
  }
};

class Cutter {
 public:
  Cutter(Plan& plan, const GpuLimits& limits) : plan_(plan), limits_(limits) {}

  void cut_block(loops::BlockId block) {
    StepBuilder steps(plan_);
    bool follows_cut = false;
    for (const Id step : std::exchange(plan_.control.blocks[block].statements, {})) {
      Kernel* kernel = plan_.kernel(step);
      if (kernel != nullptr && follows_cut) kernel->nest.is_further_piece = false;
      follows_cut = kernel != nullptr ? cut_kernel(steps, step) : cut_step(steps, step);
      if (!follows_cut) steps.keep(step);
    }
    plan_.control.blocks[block].statements = steps.take();
  }

 private:
  double device_threads() const { return limits_.compute_units * kThreadsAtFullSpeed; }

  std::optional<Strips> strips_for(const Nest& nest, Id loop, double time) const {
    const auto trips = static_cast<double>(known_trips(nest, loop).value_or(0));
    const double count = time / limits_.strip_work;
    if (count < kFewestStrips || trips < kFewestStrips || trips > 0x1p62) return std::nullopt;
    return Strips{nest[nest[loop].operands[0]].range.low, nest[nest[loop].operands[1]].range.low,
                  static_cast<std::int64_t>(std::ceil(trips / count))};
  }

  // `write_strip` finds the number of the strip in a buffer.
  void loop_over(StepBuilder& steps, const Strips& strips,
                 FunctionRef<void(StepBuilder&, BufferId counter)> write_strip) {
    StepBuilder body(plan_);
    const Id strip = body.variable(DType::Int64, {0, strips.count() - 1});
    const BufferId counter = plan_.add_buffer(DType::Int64, 1);
    body.store(counter, strip);
    write_strip(body, counter);
    steps.enclose({.kind = Kind::Loop,
                   .poll_interval = 1,
                   .operands = {steps.number(0), steps.number(strips.count())}},
                  {.variables = {strip}, .statements = body.take()});
  }

  // These return whether they have added a loop over strips in place of the step.

  bool cut_step(StepBuilder& steps, Id step) {
    const Kind kind = plan_.kind(step);
    if (kind != Kind::Loop && kind != Kind::If) return false;
    if (!is_serial(plan_, plan_.body(step))) {
      cut_block(plan_.control[step].body);
      const double batch = limits_.strip_work / time_on(device_threads(), plan_, plan_.body(step));
      if (kind == Kind::Loop) {
        plan_.control.statements[step].poll_interval =
            static_cast<std::int64_t>(std::clamp(batch, 1.0, kMostStepsInBatch));
      }
      return false;
    }
    const auto strips =
        strips_for(plan_.control, step, time_on(kThreadsAtFullSpeed, plan_, {&step, 1}));
    if (!strips) return false;
    loop_over(steps, *strips, [&](StepBuilder& body, BufferId counter) {
      const auto [first, end] = strips->bounds(body, body.load(counter, DType::Int64));
      plan_.control.statements[step].operands = {first, end};
      body.keep(step);
    });
    append(plan_.loops[plan_.reports.at(step)].reason, "; it runs in ", strips->count(), " strips");
    return true;
  }

  // Each strip does the whole nest again, so that has to be little more than its one loop.
  bool cut_kernel(StepBuilder& steps, Id step) {
    Kernel& kernel = *plan_.kernel(step);
    Nest& nest = kernel.nest;
    if (nest.is_ordered || runs_of(nest) == 0) return false;
    std::vector<Id> loops = nest.blocks[innermost_block(nest)].statements;
    std::erase_if(loops, [&](Id id) { return !has_body(nest[id].kind); });
    if (loops.size() != 1 || nest[loops[0]].kind != Kind::Loop) return false;
    const auto strips = strips_for(nest, loops[0], time_on(device_threads(), nest));
    if (!strips) return false;
    loop_over(steps, *strips, [&](StepBuilder& body, BufferId counter) {
      resume(nest, loops[0], *strips, counter);
      body.keep(step);
    });
    nest.is_further_piece = false;
    append(kernel.description, ", a strip of its loop");
    return true;
  }

  // The carries wait in memory between strips, and only the last strip stores the nest's results.
  void resume(Nest& nest, Id loop, const Strips& strips, BufferId counter) {
    const std::vector<Id> original = nest.blocks[innermost_block(nest)].statements;
    NestEditor start(nest, original.front());
    const Id run = start.run();
    const Id strip = start.load(counter, DType::Int64, start.number(0));
    const auto is_strip = [&](std::int64_t which) {
      return start.scalar(ScalarOp::Equal, DType::Bool, {strip, start.number(which)});
    };
    const Id is_first = is_strip(0);
    const Id is_last = is_strip(strips.count() - 1);
    const auto [first, end] = strips.bounds(start, strip);
    nest.statements[first].range = nest.statements[end].range = {strips.lower, strips.upper};

    NestEditor before(nest, loop);
    NestEditor after(nest);
    loops::Ids operands = {first, end};
    while (operands.size() < nest[loop].operands.size()) {
      const Id initial = nest[loop].operands[operands.size()];
      const DType dtype = nest[initial].dtype;
      const BufferId saved = plan_.add_buffer(dtype, runs_of(nest));
      const auto carry = static_cast<std::int64_t>(operands.size() - graph::kFirstCarryOperand);
      after.store(
          saved, run,
          after.add({.kind = Kind::Result, .dtype = dtype, .number = carry, .operands = {loop}}));
      operands.push_back(before.scalar(ScalarOp::Select, dtype,
                                       {is_first, initial, before.load(saved, dtype, run)}));
    }
    nest.statements[loop].operands = operands;
    for (const Id id : original) {
      if (nest[id].kind != Kind::Store) continue;
      const Id condition = nest[id].operands.size() > 2
                               ? NestEditor(nest, id).scalar(ScalarOp::And, DType::Bool,
                                                             {nest[id].operands[2], is_last})
                               : is_last;
      nest.statements[id].operands = {nest[id].operands[0], nest[id].operands[1], condition};
    }
  }

  Plan& plan_;
  const GpuLimits& limits_;
};

}  // namespace

void poll_between_strips(Plan& plan, const GpuLimits& limits) { Cutter(plan, limits).cut_block(0); }

}  // namespace frit::gpu
