#pragma once

#include "backends/gpu/device_plan.h"

namespace frit::gpu {

/// Adds a loop to the plan's `replays`, if its steps are short and the host only queues their
/// launches. Those must have been written.
void plan_replay(DevicePlan& device_plan, loops::Id loop);

}  // namespace frit::gpu
