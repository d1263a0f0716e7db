#include "runtime/lazy/evaluate.h"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <thread>

#include "base/fail.h"
#include "base/interrupts.h"
#include "base/locks.h"
#include "graph/complex.h"
#include "graph/trace.h"
#include "runtime/blocking.h"
#include "runtime/devices/transfer.h"
#include "runtime/faults.h"
#include "runtime/lazy/capture.h"
#include "runtime/lazy/immediate.h"
#include "runtime/lazy/unread_results.h"

namespace frit::runtime {
namespace {

using namespace graph;

// A loop or a library call runs once for all the results that anyone still holds.
bool add_sibling_results(const PendingGraph& pending, Nodes& roots) {
  Nodes siblings;
  for (const auto& entry : pending.entries) {
    const Node& source = **entry.node;
    for (const std::weak_ptr<Node>& result : source.results) {
      NodePtr node = result.lock();
      if (node && is_pending(*node) && node->visit != source.visit) siblings.push_back(node);
    }
  }
  roots.append(siblings.begin(), siblings.end());
  return !siblings.empty();
}

// Whether another thread is computing the same nodes, in the memory of their arguments.
bool is_being_overwritten(const PendingGraph& pending) {
  const auto* lent = std::ranges::find_if(
      pending.entries, [](const auto& entry) { return (*entry.node)->lent_in != 0; });
  if (lent == pending.entries.end()) return false;
  if ((*lent->node)->lent_in != getpid()) {
    fail(ErrorKind::Value, "another thread was computing this array when the process forked. ",
         "Evaluate it before the fork");
  }
  return true;
}

void wait_a_moment() {
  if (is_handling_signal()) {
    fail(ErrorKind::Value, "a signal handler read an array that is being computed in place. ",
         "Set a flag in the handler, and read the array once it has returned");
  }
  raise_if_interrupted();
  const BlockingScope blocking;
  std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

// The outputs that nobody has asked for, if they are large enough to be worth a second look.
Nodes large_by_products(const PendingGraph& pending, const OutputFlags& is_output) {
  const auto is_by_product = [&](std::size_t slot) {
    return is_output[slot] && !pending.entries[slot].is_root;
  };
  std::int64_t bytes = 0;
  for (std::size_t slot = 0; bytes <= kRetainedBytesBudget && slot < is_output.size(); ++slot)
    bytes += is_by_product(slot) ? pending[slot].type.bytes() : 0;
  Nodes nodes;
  for (std::size_t slot = 0; bytes > kRetainedBytesBudget && slot < is_output.size(); ++slot) {
    if (is_by_product(slot)) nodes.push_back(*pending.entries[slot].node);
  }
  return nodes;
}

// Nodes are dropped only outside the lock: the owner of borrowed memory may run any code.
Capture capture_when_free(Nodes& roots) {
  Nodes garbage;
  for (bool may_finish_others = true;;) {
    auto lock = hold(Lock::Graph);
    PendingGraph pending = find_pending(roots, garbage);
    if (add_sibling_results(pending, roots)) pending = find_pending(roots, garbage);
    if (!garbage.empty()) {
      // It refers to arguments, and would make them look held.
      lock.unlock();
      garbage.clear();
      continue;
    }
    if (is_being_overwritten(pending)) {
      lock.unlock();
      wait_a_moment();
      continue;
    }
    const OutputFlags is_output = choose_outputs(pending);
    if (std::exchange(may_finish_others, false)) {
      // They may be held only by other pending results, which would then keep them alive.
      Nodes by_products = large_by_products(pending, is_output);
      if (!by_products.empty() || has_memory_grown()) {
        lock.unlock();
        finish_unread(std::move(by_products));
        continue;
      }
    }
    Capture captured = capture(pending, is_output);
    for (std::size_t i = 0; i < captured.inputs.size(); ++i) {
      if (captured.arguments[i].donated) captured.inputs[i]->lent_in = getpid();
    }
    return captured;
  }
}

void publish(const Capture& captured, device::Outputs& outputs) {
  Nodes garbage;
  const auto lock = hold(Lock::Graph);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    Node& node = *captured.outputs[i];
    if (node.is_stored()) continue;
    for (NodePtr& operand : node.store(std::move(outputs[i])))
      garbage.push_back(std::move(operand));
  }
  for (std::size_t i = 0; i < captured.inputs.size(); ++i) {
    if (captured.arguments[i].donated) captured.inputs[i]->lent_in = 0;
  }
}

Storage storage_of_immediate(const Node& node) {
  Storage storage = Storage::allocate(node.type.bytes());
  std::memcpy(storage.data(), &node.operation.bits(), node.type.bytes());
  return storage;
}

template <class Float>
void interleave(const Storage& real, const Storage& imag, std::int64_t count, std::byte* result) {
  const auto* reals = reinterpret_cast<const Float*>(real.data());
  const auto* imags = reinterpret_cast<const Float*>(imag.data());
  auto* next = reinterpret_cast<Float*>(result);
  for (std::int64_t i = 0; i < count; ++i) {
    *next++ = reals[i];
    *next++ = imags[i];
  }
}

Storage read_pair(const NodePtr& node) {
  evaluate({&node, 1});
  const Parts both = parts(node);
  const Storage real = read(both.real);
  const Storage imag = read(both.imag);
  Storage storage = Storage::allocate(node->type.bytes());
  const auto copy = node->dtype() == DType::Complex64 ? interleave<float> : interleave<double>;
  copy(real, imag, node->type.size(), storage.data());
  return storage;
}

Storage read_on(Device device, const NodePtr& node) {
  if (node->trace != 0) return read_on(device, without_parameters(node));
  if (is_pair(*node)) return moved(read_pair(node), node->type.bytes(), device);
  if (node->is_immediate()) return moved(storage_of_immediate(*node), node->type.bytes(), device);
  evaluate({&node, 1});
  raise_fault(node);
  return moved(node->storage, node->type.bytes(), device);
}

void run_roots(Nodes& roots, Caller caller) {
  const Device device = roots[0]->device;
  const Capture captured = capture_when_free(roots);
  if (!captured.executable) return;
  device::Outputs outputs;
  try {
    outputs = captured.executable->run(device, {captured.arguments, captured.inputs}, caller);
  } catch (...) {
    publish(captured, outputs);
    throw;
  }
  publish(captured, outputs);
}

void evaluate_for(Caller caller, std::span<const NodePtr> nodes) {
  Nodes roots;
  for (const NodePtr& node : nodes) {
    for (const NodePtr& part : held_by(node)) {
      if (part->trace == 0 && !part->is_stored() && !part->is_immediate()) roots.push_back(part);
    }
  }
  while (!roots.empty()) {
    Nodes elsewhere;
    const Device device = roots[0]->device;
    for (std::size_t i = roots.size(); i-- > 1;) {
      if (roots[i]->device == device) continue;
      elsewhere.push_back(std::exchange(roots[i], roots.back()));
      roots.pop_back();
    }
    run_roots(roots, caller);
    roots = std::move(elsewhere);
  }
}

}  // namespace

void evaluate(std::span<const NodePtr> nodes) {
  if (nodes.size() == 1 && (nodes[0]->is_stored() || run_immediately(nodes[0]))) return;
  evaluate_for(Caller::Lazy, nodes);
}

void enqueue(std::span<const NodePtr> nodes) { evaluate_for(Caller::Queue, nodes); }

void raise_fault(const NodePtr& node) {
  for (const NodePtr& part : held_by(node)) {
    if (!part->is_stored()) continue;
    if (const Fault fault = outcome_of(part->storage.fault)) throw Error(*fault);
  }
}

Storage read(const NodePtr& node) { return read_on(Device(), node); }

Storage read_on_device(const NodePtr& node) { return read_on(node->device, node); }

}  // namespace frit::runtime
