#include "runtime/devices/staging.h"

#include "base/locks.h"
#include "runtime/devices/devices.h"
#include "runtime/devices/transfer.h"

namespace frit::runtime {
namespace {

// A table or a key that every step of a loop uses would otherwise cross the bus each time.
Storage replica_on(Device device, graph::Node& node) {
  auto lock = hold(Lock::Graph);
  if (node.replica && device_of(*node.replica) == device) return *node.replica;
  lock.unlock();
  Storage copy = moved(node.storage, node.type.bytes(), device);
  auto kept = std::make_unique<Storage>(copy);
  lock.lock();
  std::swap(node.replica, kept);
  lock.unlock();
  return copy;
}

}  // namespace

bool is_on_host(const device::Argument& argument) {
  return argument.storage == nullptr || argument.storage->is_on_host();
}

StagedArguments::StagedArguments(const graph::Program& program, Inputs inputs, Device device)
    : arguments_(inputs.arguments) {
  for (std::size_t i = 0; i < arguments_.size(); ++i) {
    device::Argument& argument = arguments_[i];
    const Type& type = program.type(program.inputs[i]);
    if (is_on_host(argument) && type.size() == 1) continue;
    if (device_of(*argument.storage) == device) continue;
    const bool is_kept = !inputs.nodes.empty() && !inputs.nodes[i]->is_placed &&
                         !argument.donated && !argument.storage->buffer->borrowed();
    copies_.reserve(arguments_.size());
    const Storage& copy =
        copies_.emplace_back(is_kept ? replica_on(device, *inputs.nodes[i])
                                     : moved(*argument.storage, type.bytes(), device));
    argument = {
        .data = device.is_cpu() ? copy.data() : nullptr, .storage = &copy, .donated = !is_kept};
  }
}

device::Arguments without_donations(std::span<const device::Argument> arguments) {
  device::Arguments kept(arguments);
  for (device::Argument& argument : kept) argument.donated = false;
  return kept;
}

void move_outputs(const graph::Program& program, device::Outputs& outputs, Device device) {
  for (std::size_t i = 0; i < program.outputs.size(); ++i) {
    outputs[i] = moved(outputs[i], program.type(program.outputs[i]).bytes(), device);
  }
}

}  // namespace frit::runtime
