#pragma once

#include <memory>

#include "backends/cuda/context.h"
#include "device/driver.h"

namespace frit::cuda {

/// An empty CUDA graph, whose replays go to `stream`. Its nodes are added one by one and not
/// captured, so other threads can use the stream meanwhile.
std::unique_ptr<device::LaunchGraph> make_graph(const Context& context, Handle stream);

}  // namespace frit::cuda
