#include "schedule/gpu/strips.h"

#include <algorithm>

#include "base/text.h"
#include "schedule/gpu/nest_shape.h"
#include "schedule/gpu/scatters.h"

namespace frit::gpu {
namespace {

using namespace compiler;

// What a kernel costs in barriers and branches, however small it is.
constexpr double kKernelOverhead = 16;
// Strips take a wait each, and memory for the loops' state, so a launch needs this many.
constexpr double kFewestStrips = 4;
// A loop that takes less than this part of a strip never pauses.
constexpr double kShortLoopShare = 1.0 / 16;
// Such a loop counts as all the steps that it may take, which must not be far too many.
constexpr double kMostUncountedSteps = 32;
// A queue that holds this many steps keeps the device busy.
constexpr double kMostStepsInBatch = 128;

// In the unit of `strip_work`.
struct Time {
  double most = 1;
  /// What is left of that without the statements that can pause.
  double unbroken = 1;
  bool can_pause = false;

  static Time of(double work) { return {work, work}; }
  Time operator+(const Time& other) const {
    return {most + other.most, unbroken + other.unbroken, can_pause || other.can_pause};
  }
};

// A resumed run starts again from the top, so it must not have stored anything before its pause.
void put_stores_last(Nest& nest) {
  for (loops::Block& block : nest.blocks)
    std::ranges::stable_partition(block.statements,
                                  [&](Id id) { return nest[id].kind != Kind::Store; });
}

class LaunchCutter {
 public:
  LaunchCutter(Plan& plan, Id launch, const GpuLimits& limits)
      : plan_(plan), launch_(launch), limits_(limits) {}

  /// Returns how long the host may go on after the launch without waiting for it.
  double run() && {
    const Time time = time_of(plan_.control, plan_.body(launch_), 1);
    if (!time.can_pause || time.most < kFewestStrips * limits_.strip_work) return time.most;
    plan_.control.statements[launch_].poll_interval = 1;
    for (const auto& [statement, interval] : intervals_) statement->poll_interval = interval;
    visit_statements(plan_.control, plan_.body(launch_), [&](Id step) {
      if (plan_.reports.contains(step) && plan_.control[step].poll_interval > 0)
        append(plan_.loops[plan_.reports.at(step)].reason, "; a long run is cut into strips");
      Kernel* kernel = plan_.kernel(step);
      if (kernel == nullptr || !has_pauses(kernel->nest)) return;
      put_stores_last(kernel->nest);
      append(kernel->description, ", in strips");
    });
    // The run may be stopped after any strip, and its inputs must then be as they were.
    visit_uses(plan_, plan_.body(launch_),
               [&](BufferId buffer, bool) { plan_.buffers[buffer].may_reuse.reset(); });
    return 0;
  }

 private:
  double device_threads() const { return limits_.compute_units * double{kThreadsAtFullSpeed}; }

  Time repeated(loops::Statement& owner, double trips, const Time& step, bool must_pause) {
    const double most = std::max(trips, 1.0) * step.most;
    if (!must_pause && !step.can_pause && most < kShortLoopShare * limits_.strip_work)
      return Time::of(most);
    intervals_.emplace_back(&owner, std::max(limits_.strip_work / step.unbroken, 1.0));
    return {.most = most, .can_pause = true};
  }

  // `team` threads share each reduction.
  Time time_of(Nest& nest, Steps statements, double team) {
    Time time;
    for (const Id id : statements) time = time + time_of(nest, id, team);
    return time;
  }

  Time time_of(Nest& nest, Id id, double team) {
    loops::Statement& statement = nest.statements[id];
    if (statement.kind == Kind::Kernel) return time_of(plan_.kernels[statement.number]);
    if (statement.kind == Kind::Reduce) {
      return Time::of(nest.trips(id) * (cost_of(nest, nest.body(id)) + 1) /
                      std::min(team, static_cast<double>(useful_threads(nest, id))));
    }
    if (statement.kind != Kind::Loop && statement.kind != Kind::Map)
      return Time::of(own_cost(statement));
    const Time step = time_of(nest, nest.body(id).statements, team);
    const double trips = most_trips(nest, id);
    const bool is_in_kernel = &nest != &plan_.control;
    if (statement.kind == Kind::Map) {
      const double blocks = device_threads() / limits_.block_threads;
      return is_in_kernel ? step : repeated(statement, trips / blocks, step, false);
    }
    // A resumed run would repeat a loop that cannot pause, and with it its stores.
    const bool stores = is_in_kernel && !find_all(nest, nest.body(id), Kind::Store).empty();
    return repeated(statement, trips, step,
                    stores || (!known_trips(nest, id) && trips > kMostUncountedSteps));
  }

  Time time_of(Kernel& kernel) {
    Nest& nest = kernel.nest;
    const auto runs = static_cast<double>(runs_of(nest));
    if (runs == 0) return {};
    const double threads = kernel.is_parallel            ? device_threads()
                           : runs_in_turn(nest, limits_) ? 1
                                                         : limits_.block_threads;
    const double team = std::clamp(threads / runs, 1.0, static_cast<double>(useful_threads(nest)));
    const Time run = time_of(nest, nest.blocks[0].statements, team);
    const double turns = std::max(runs * team / threads, 1.0);
    const std::vector<Id> maps = maps_of(nest);
    const Time overhead = Time::of(kKernelOverhead);
    if (maps.empty()) return overhead + run;
    if (find_all(nest, Kind::Loop).empty()) return overhead + Time::of(turns * run.most);
    return overhead + repeated(nest.statements[maps[0]], turns, run, false);
  }

  Plan& plan_;
  Id launch_;
  const GpuLimits& limits_;
  /// They apply only if the whole launch turns out to be long.
  std::vector<std::pair<loops::Statement*, std::int64_t>> intervals_;
};

// Returns the time of the work that the steps leave in the queue.
double poll_on_host(Plan& plan, Steps steps, const GpuLimits& limits) {
  double time = 1;
  for (const Id step : steps) {
    if (plan.kind(step) == Kind::Launch) {
      time += LaunchCutter(plan, step, limits).run();
    } else if (has_body(plan.kind(step))) {
      const double body = poll_on_host(plan, plan.body(step), limits);
      plan.control.statements[step].poll_interval =
          static_cast<std::int64_t>(std::clamp(limits.strip_work / body, 1.0, kMostStepsInBatch));
      time += static_cast<double>(known_trips(plan.control, step).value_or(1)) * body;
    }
  }
  return time;
}

}  // namespace

void poll_between_strips(Plan& plan, const GpuLimits& limits) {
  poll_on_host(plan, plan.steps(), limits);
}

bool has_pauses(const Nest& nest) {
  return std::ranges::any_of(nest.statements,
                             [](const loops::Statement& each) { return each.poll_interval > 0; });
}

}  // namespace frit::gpu
