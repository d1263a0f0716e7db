#include "runtime/devices/transfer.h"

#include <cstring>

#include "base/fail.h"
#include "base/locks.h"
#include "device/allocation.h"
#include "graph/build.h"
#include "graph/complex.h"
#include "graph/placement.h"
#include "graph/trace.h"
#include "runtime/blocking.h"
#include "runtime/devices/devices.h"
#include "runtime/faults.h"
#include "runtime/lazy/evaluate.h"

namespace frit::runtime {
namespace {

using namespace graph;

NodePtr marked(NodePtr fresh, Device device) {
  fresh->device = device;
  fresh->is_placed = true;
  return fresh;
}

// A program holds no devices. So inside a trace, a value is tied to a placed scalar from outside,
// which every transformation carries along as it does any captured array.
NodePtr place_in_trace(const NodePtr& node, Device device) {
  if (node->is_placed) {
    fail(ErrorKind::Device, "to_device: a traced function runs on one device, so it cannot move a ",
         node->type, " from ", to_string(node->device), " to ", to_string(device),
         ". Move the array before the call");
  }
  // This is what `.device` answers for a traced value, which has no device until the call.
  if (device == node->device) return node;
  Storage truth = Storage::allocate(1);
  *truth.data() = std::byte{1};
  const NodePtr anchor = placed_storage({.dtype = DType::Bool}, moved(truth, 1, device));
  return elementwise(ScalarOp::Select, {anchor, node, node});
}

// Null if the node has been stored meanwhile.
NodePtr pending_twin(const Node& node) {
  auto lock = hold(Lock::Graph);
  if (node.is_stored()) return nullptr;
  Nodes operands = node.operands;
  lock.unlock();
  NodePtr twin =
      std::make_shared<Node>(Operation(node.operation), Type(node.type), std::move(operands));
  twin->literal = node.literal;
  return twin;
}

}  // namespace

NodePtr placed_storage(Type type, Storage storage) {
  const Device device = device_of(storage);
  return marked(stored(std::move(type), std::move(storage)), device);
}

NodePtr place(NodePtr node, Device device) {
  if (node->is_placed && node->device == device) return node;
  // Shared memory stays whole on the CPU. Anywhere else, the parts are apart.
  if (is_pair(*node) || (is_complex(node->dtype()) && !device.is_cpu()))
    return map_parts(node, [&](const NodePtr& part) { return place(part, device); });
  if (!device.has_float64() && node->dtype() == DType::Float64) {
    fail(ErrorKind::Device, "to_device: ", to_string(device), " (", device.name(),
         ") has no float64, so it cannot hold a ", node->type, ". Use dtype=float32");
  }
  if (node->trace != 0 || (Trace::current() != nullptr && !node->is_placed))
    return place_in_trace(node, device);
  if (node->is_immediate() && !device.is_cpu())
    return placed_storage(node->type, moved(read(node), node->type.bytes(), device));
  if (!node->is_placed) {
    const bool is_ready = !node->is_stored() || device_of(node->storage) == device;
    if (is_ready && node.use_count() == 1 && node->primitive() != Primitive::Result)
      return marked(std::move(node), device);
    if (NodePtr twin = pending_twin(*node)) return marked(std::move(twin), device);
  }
  evaluate({&node, 1});
  return placed_storage(node->type, moved(node->storage, node->type.bytes(), device));
}

NodePtr place_like(NodePtr result, const Node& model) {
  if (result->is_placed || result->trace != 0 || Trace::current() != nullptr) return result;
  if (!model.is_placed && model.device == result->device) return result;
  return place(std::move(result), model.device);
}

Storage moved(const Storage& storage, std::int64_t bytes, Device device) {
  const Device source = device_of(storage);
  if (source == device) return storage;
  const BlockingScope blocking;
  Storage host = source.is_cpu() ? storage : device::to_host(storage, bytes);
  host.fault = outcome_of(host.fault);
  return device.is_cpu() ? host : device::to_device(host, bytes, driver_of(device));
}

Storage duplicate(const Storage& storage, std::int64_t bytes) {
  device::Allocation* source = storage.buffer->allocation();
  Storage copy =
      source == nullptr ? Storage::allocate(bytes) : device::allocate_on(source->driver(), bytes);
  copy.fault = storage.fault;
  if (bytes == 0) return copy;
  if (source == nullptr) {
    std::memcpy(copy.data(), storage.data(), bytes);
    return copy;
  }
  const std::shared_ptr<device::Queue> queue = device::current_queue(source->driver());
  queue->copy({.memory = &copy.buffer->allocation()->use_on(queue)},
              {.memory = &source->use_on(queue), .offset = storage.offset}, bytes);
  return copy;
}

void overwrite(Node& node, std::int64_t offset, std::span<const std::byte> elements) {
  node.replica.reset();
  device::Allocation* allocation = node.storage.buffer->allocation();
  if (allocation == nullptr) {
    std::memcpy(node.storage.data() + offset, elements.data(), elements.size());
    return;
  }
  const std::shared_ptr<device::Queue> queue = device::current_queue(allocation->driver());
  queue->upload({.memory = &allocation->use_on(queue), .offset = node.storage.offset + offset},
                elements.data(), std::ssize(elements));
}

void wait_for(const Storage& storage) {
  device::Allocation* allocation = storage.buffer->allocation();
  if (allocation == nullptr) return;
  const BlockingScope blocking;
  const std::shared_ptr<device::Queue> queue = device::current_queue(allocation->driver());
  allocation->use_on(queue);
  queue->synchronize();
}

}  // namespace frit::runtime
