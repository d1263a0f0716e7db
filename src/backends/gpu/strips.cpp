#include "backends/gpu/strips.h"

#include <algorithm>
#include <cmath>

#include "backends/gpu/kernels/spread.h"
#include "backends/gpu/nest_editor.h"
#include "base/shape_math.h"
#include "base/text.h"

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
// The `report` of a loop over strips, which is no loop of the program's.
constexpr std::size_t kOverStrips = std::numeric_limits<std::size_t>::max();

// Times are in the unit of `strip_work`.

double time_on(double threads, const Nest& nest) {
  const double useful =
      static_cast<double>(runs_of(nest)) * static_cast<double>(useful_threads(nest));
  return kStepOverhead + (estimate_work(nest) / std::clamp(useful, 1.0, threads));
}

double time_on(double threads, std::span<const Step> steps) {
  double time = 1;
  for (const Step& step : steps) {
    if (const auto* each = std::get_if<NestStep>(&step)) time += time_on(threads, each->nest);
    if (const auto* loop = std::get_if<RepeatStep>(&step)) {
      time += static_cast<double>(std::max<std::int64_t>(loop->known_trips(), 0)) *
              time_on(loop->is_one_kernel ? std::min(threads, kThreadsAtFullSpeed) : threads,
                      loop->body);
    }
  }
  return time;
}

double device_threads(const Settings& settings) {
  return settings.compute_units * kThreadsAtFullSpeed;
}

// A loop's steps, in strips of `length`.
struct Strips {
  std::int64_t lower;
  std::int64_t upper;
  std::int64_t length;

  std::int64_t count() const { return divide_rounding_up(upper - lower, length); }

  // The bounds of strip number `strip`.
  std::pair<Id, Id> bounds(NestEditor& editor, Id strip) const {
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
  Cutter(Plan& plan, const Settings& settings) : plan_(plan), settings_(settings) {}

  void cut(std::vector<Step>& steps) {
    for (std::size_t i = 0; i < steps.size(); ++i) {
      std::optional<RepeatStep> outer;
      if (auto* each = std::get_if<NestStep>(&steps[i])) outer = cut(*each);
      if (auto* loop = std::get_if<RepeatStep>(&steps[i])) outer = cut(*loop);
      if (!outer) continue;
      outer->body.push_back(std::move(steps[i]));
      steps[i] = std::move(*outer);
      if (auto* next = i + 1 < steps.size() ? std::get_if<NestStep>(&steps[i + 1]) : nullptr)
        next->nest.is_further_piece = false;
    }
  }

 private:
  BufferId add_buffer(DType dtype, std::int64_t count) {
    plan_.buffers.push_back({.bytes = count * item_size(dtype), .dtype = dtype});
    return static_cast<BufferId>(plan_.buffers.size()) - 1;
  }

  std::optional<Strips> strips_for(std::int64_t lower, std::int64_t upper, double time) const {
    const double trips = static_cast<double>(upper) - static_cast<double>(lower);
    const double count = time / settings_.strip_work;
    if (count < kFewestStrips || trips < kFewestStrips || trips > 0x1p62) return std::nullopt;
    return Strips{lower, upper, static_cast<std::int64_t>(std::ceil(trips / count))};
  }

  RepeatStep loop_over(const Strips& strips) {
    return {.upper = {.constant = strips.count()},
            .counter = add_buffer(DType::Int64, 1),
            .report = kOverStrips};
  }

  // These return the loop that the step must go into, if any.

  std::optional<RepeatStep> cut(RepeatStep& loop) {
    if (loop.tasks) return std::nullopt;
    if (!loop.is_one_kernel) {
      cut(loop.body);
      return std::nullopt;
    }
    const auto strips = strips_for(
        loop.lower.constant, loop.upper.constant,
        static_cast<double>(loop.known_trips()) * time_on(kThreadsAtFullSpeed, loop.body));
    if (!strips || loop.known_trips() == 1) return std::nullopt;
    RepeatStep outer = loop_over(*strips);
    loop.lower = {add_buffer(DType::Int64, 1)};
    loop.upper = {add_buffer(DType::Int64, 1)};
    NestStep bounds{.nest = {.blocks = {{}}}, .description = "find a strip's bounds"};
    NestEditor editor(bounds.nest);
    const Id only = editor.number(0);
    const auto [first, end] =
        strips->bounds(editor, editor.load(outer.counter, DType::Int64, only));
    editor.store(loop.lower.buffer, only, first);
    editor.store(loop.upper.buffer, only, end);
    outer.body.emplace_back(std::move(bounds));
    append(plan_.loops[loop.report].reason, "; it runs in ", strips->count(), " strips");
    return outer;
  }

  // Each strip does the whole nest again, so that has to be little more than its one loop.
  std::optional<RepeatStep> cut(NestStep& step) {
    Nest& nest = step.nest;
    if (nest.is_ordered || runs_of(nest) == 0) return std::nullopt;
    const loops::Block& block = nest.blocks[innermost_block(nest)];
    std::vector<Id> loops = block.statements;
    std::erase_if(loops, [&](Id id) { return !has_body(nest[id].kind); });
    if (loops.size() != 1 || nest[loops[0]].kind != Kind::Loop) return std::nullopt;
    const Id loop = loops[0];
    const loops::Range lower = nest[nest[loop].operands[0]].range;
    const loops::Range upper = nest[nest[loop].operands[1]].range;
    if (lower.low != lower.high || upper.low != upper.high || nest[loop].number == 1)
      return std::nullopt;
    const auto strips = strips_for(lower.low, upper.low, time_on(device_threads(settings_), nest));
    if (!strips) return std::nullopt;
    RepeatStep outer = loop_over(*strips);
    resume(nest, loop, *strips, outer.counter);
    nest.is_further_piece = false;
    append(step.description, ", a strip of its loop");
    return outer;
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
      const BufferId saved = add_buffer(dtype, runs_of(nest));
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
  const Settings& settings_;
};

}  // namespace

void cut_into_strips(Plan& plan, const Settings& settings) {
  Cutter(plan, settings).cut(plan.steps);
}

std::int64_t steps_in_batch(const RepeatStep& loop, const Settings& settings) {
  if (loop.report == kOverStrips) return 1;
  const double steps = settings.strip_work / time_on(device_threads(settings), loop.body);
  return static_cast<std::int64_t>(std::clamp(steps, 1.0, kMostStepsInBatch));
}

}  // namespace frit::gpu
