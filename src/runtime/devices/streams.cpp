#include "runtime/devices/streams.h"

#include <algorithm>
#include <optional>

#include "base/locks.h"
#include "device/allocation.h"
#include "frit/stream.h"
#include "runtime/blocking.h"
#include "runtime/devices/devices.h"
#include "runtime/lazy/evaluate.h"
#include "runtime/lazy/pending.h"
#include "runtime/lazy/weak_nodes.h"

namespace frit {

struct Stream::State {
  Device device;
  /// Null on the CPU.
  std::shared_ptr<device::Queue> queue;
  // Guarded by Lock::Graph.
  runtime::WeakNodes recorded;
};

namespace {

using graph::NodePtr;
using graph::Nodes;

thread_local std::vector<std::pair<const StreamScope*, Stream::State*>> open_scopes;

// The stream's pending nodes that something refers to, other than pending work of the stream.
Nodes take_held(Stream::State& stream) {
  Nodes alive;
  const auto lock = hold(Lock::Graph);
  alive = stream.recorded.take_alive();
  const runtime::PendingGraph pending = runtime::survey_pending(alive, /*references_per_root=*/1);
  Nodes held;
  for (const NodePtr& node : alive) {
    if (runtime::is_pending(*node) && pending.entries[node->slot].is_held) held.push_back(node);
  }
  return held;
}

}  // namespace

Stream::Stream(Device device) : state_(std::make_shared<State>(State{.device = device})) {
  if (!device.is_cpu()) state_->queue = runtime::driver_of(device).make_queue();
}

Device Stream::device() const { return state_->device; }

void Stream::synchronize() const {
  const StreamScope scope(*this);
  runtime::queue_live_work(take_held(*state_), device());
  frit::synchronize(device());
}

std::uintptr_t Stream::handle() const { return state_->queue ? state_->queue->handle() : 0; }

struct StreamScope::Entered {
  explicit Entered(const Stream& entered) : stream(entered), default_device(entered.device()) {}

  Stream stream;
  DefaultDevice default_device;
  std::optional<device::QueueScope> queue;
};

StreamScope::StreamScope(const Stream& stream) : entered_(std::make_unique<Entered>(stream)) {
  Stream::State& state = *stream.state_;
  if (state.queue) entered_->queue.emplace(runtime::driver_of(state.device), state.queue);
  open_scopes.emplace_back(this, &state);
  ++runtime::open_stream_scopes;
}

// Python's generators can close scopes out of order.
StreamScope::~StreamScope() {
  std::erase_if(open_scopes, [&](const auto& open) { return open.first == this; });
  --runtime::open_stream_scopes;
}

void async_eval(std::span<const Array> arrays) {
  Nodes nodes;
  for (const Array& array : arrays) nodes.push_back(array.node());
  runtime::enqueue(nodes);
}

void synchronize(Device device) {
  if (device.is_cpu()) return;
  const runtime::BlockingScope blocking;
  device::current_queue(runtime::driver_of(device))->synchronize();
}

namespace runtime {

void add_to_open_stream(const NodePtr& node) {
  if (node->trace != 0 || !is_pending(*node)) return;
  const auto innermost = std::ranges::find(open_scopes.rbegin(), open_scopes.rend(), node->device,
                                           [](const auto& open) { return open.second->device; });
  if (innermost == open_scopes.rend()) return;
  Stream::State& stream = *innermost->second;
  const auto lock = hold(Lock::Graph);
  stream.recorded.add(node);
}

void queue_live_work(std::span<const NodePtr> nodes, Device device) {
  const std::int64_t memory = device.memory();
  Nodes chosen;
  for (const NodePtr& node : nodes) {
    if (node->device == device && node->primitive() != graph::Primitive::Broadcast &&
        node->type.bytes() <= memory) {
      chosen.push_back(node);
    }
  }
  enqueue(chosen);
}

}  // namespace runtime
}  // namespace frit
