#include "runtime/lazy/direct.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "backends/reference/cursor.h"
#include "backends/reference/kernels.h"
#include "backends/reference/views.h"
#include "base/counters.h"
#include "base/float_mode.h"
#include "base/locks.h"
#include "frit/runtime.h"
#include "math/element_loop.h"

namespace frit::runtime {
namespace {

using namespace graph;
using reference::dense_view;
using reference::View;

// Up to here, generated code could not win back the time that it takes to find it.
constexpr std::int64_t kMostElements = 256;
constexpr std::size_t kMostOperands = 4;
// Enough for arithmetic on positions, such as `(i * n + j) % size`.
constexpr int kMostSteps = 3;

const std::byte* elements(const Node& node) {
  return node.is_immediate() ? reinterpret_cast<const std::byte*>(&node.operation.bits())
                             : node.storage.data();
}

bool is_ready(const NodePtr& operand) {
  return operand->is_immediate() ||
         (operand->is_stored() && operand->storage.is_on_host() && !operand->storage.fault &&
          operand->lent_in == 0 && !is_complex(operand->dtype()));
}

void apply(const Node& node, std::byte* result) {
  const std::int64_t size = node.type.size();
  std::array<reference::Scratch<kMostElements>, kMostOperands> repeated;
  std::array<const void*, kMostOperands> operands{};
  for (std::size_t i = 0; i < node.operands.size(); ++i) {
    const Node& operand = *node.operands[i];
    operands[i] = elements(operand);
    if (operand.type.rank() > 0) continue;
    reference::visit_width(item_size(operand.dtype()), [&]<class Item>(Item item) {
      std::memcpy(&item, operands[i], sizeof item);
      std::fill_n(reinterpret_cast<Item*>(repeated[i].data()), size, item);
    });
    operands[i] = repeated[i].data();
  }
  math::element_loop(node.operation.scalar, node.operands.back()->dtype(), node.dtype())(
      result, operands.data(), size);
}

void compute(const Node& node, std::byte* result) {
  const Operation& operation = node.operation;
  if (operation.primitive == Primitive::Elementwise) return apply(node, result);
  const View x = dense_view(elements(*node.operands[0]), node.operands[0]->type);
  if (operation.primitive == Primitive::Reduce) {
    return reference::reduce(operation.combine, x, operation.axes(), dense_view(result, node.type));
  }
  reference::Cursor(reference::with_axes(x, operation.axes())).read(node.type.size(), result);
}

bool run_steps(Node& node, int steps) {
  if (node.is_stored() || node.is_immediate()) return true;
  if (steps == 0 || node.primitive() != Primitive::Elementwise || node.type.size() > kMostElements)
    return false;
  auto lock = hold(Lock::Graph);
  const Nodes operands = node.operands;
  lock.unlock();
  return std::ranges::all_of(operands,
                             [&](const NodePtr& each) { return run_steps(*each, steps - 1); }) &&
         run_directly(node);
}

}  // namespace

bool run_directly(Node& node) {
  const Primitive primitive = node.primitive();
  const std::int64_t size = node.type.size();
  const bool is_simple = primitive == Primitive::Elementwise || primitive == Primitive::Reduce ||
                         primitive == Primitive::Transpose;
  // An operation with an origin has to be checked for NaN.
  if (!is_simple || size == 0 || size > kMostElements || node.operation.origin != 0 ||
      node.trace != 0 || !node.device.is_cpu() || is_complex(node.dtype()) ||
      engine() != Engine::Auto) {
    return false;
  }
  Nodes garbage;
  const auto lock = hold(Lock::Graph);
  if (node.is_stored()) return true;
  if (!std::ranges::all_of(node.operands, is_ready) ||
      node.operands[0]->type.size() > kMostElements) {
    return false;
  }
  Storage storage = Storage::allocate(size * item_size(node.dtype()));
  const StandardFloatMode mode;
  compute(node, storage.data());
  counters.launches.fetch_add(1, std::memory_order_relaxed);
  garbage = node.store(std::move(storage));
  return true;
}

bool run_steps_directly(Node& node) { return run_steps(node, kMostSteps); }

}  // namespace frit::runtime
