#include "backends/gpu/replays.h"

#include <algorithm>

namespace frit::gpu {
namespace {

using loops::Id;
using loops::Kind;

// More steps would make a graph slower to build, and save little more.
constexpr std::int64_t kMostSteps = 32;
// If the host may queue fewer steps than this between polls, each takes far longer than a launch.
constexpr std::int64_t kFewestSteps = 8;

bool can_be_recorded(const DevicePlan& device_plan, Id step, Id counter) {
  const loops::Statement& statement = device_plan.control[step];
  const auto is_plain = [](const Launch& launch) {
    return launch.packed.empty() && !launch.strips;
  };
  if (const auto own = device_plan.stages.find(step); own != device_plan.stages.end())
    return std::ranges::all_of(own->second, is_plain, &Stage::launch);
  if (statement.kind == Kind::Launch) return is_plain(device_plan.launches.at(step));
  if (statement.kind == Kind::Store) return statement.operands[1] == counter;
  return statement.kind == Kind::Constant || statement.kind == Kind::Swap;
}

// It is more than `kMostSteps` if no graph can have it.
std::int64_t period_of_swaps(const loops::Nest& control, const loops::Block& body) {
  std::map<BufferId, BufferId> contents;
  const auto at = [&](BufferId buffer) -> BufferId& {
    return contents.try_emplace(buffer, buffer).first->second;
  };
  std::int64_t period = 0;
  do {
    for (const Id step : body.statements) {
      if (control[step].kind == Kind::Swap)
        std::swap(at(control[step].buffer), at(control[step].other_buffer));
    }
  } while (++period <= kMostSteps && std::ranges::any_of(contents, [](const auto& each) {
    return each.first != each.second;
  }));
  return period;
}

}  // namespace

void plan_replay(DevicePlan& device_plan, Id loop) {
  const loops::Nest& control = device_plan.control;
  const loops::Block& body = control.body(loop);
  Replay replay{.period = period_of_swaps(control, body)};
  replay.length = std::min(kMostSteps, control[loop].poll_interval) / replay.period * replay.period;
  const auto is_recorded = [&](Id step) {
    return can_be_recorded(device_plan, step, body.variables[0]);
  };
  if (replay.length < kFewestSteps || !std::ranges::all_of(body.statements, is_recorded)) return;
  const auto stores = [&](Id step) { return control[step].kind == Kind::Store; };
  if (device_plan.gates.contains(loop) || std::ranges::any_of(body.statements, stores)) {
    replay.counters = device_plan.add_buffer(DType::Int64, replay.length * item_size(DType::Int64));
    device_plan.buffers[replay.counters].needs_memory = true;
  }
  device_plan.replays[loop] = replay;
}

}  // namespace frit::gpu
