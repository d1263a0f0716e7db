#include "runtime/lazy/immediate.h"

#include <algorithm>
#include <array>
#include <optional>

#include "backends/reference/cursor.h"
#include "backends/reference/kernels.h"
#include "backends/reference/views.h"
#include "base/counters.h"
#include "base/float_mode.h"
#include "base/locks.h"
#include "frit/runtime.h"
#include "graph/complex.h"
#include "graph/contraction.h"
#include "graph/placement.h"
#include "graph/trace.h"
#include "passes/choose_library_products.h"
#include "routines/run.h"

namespace frit::runtime {
namespace {

using namespace graph;
using reference::dense_view;
using reference::Value;
using reference::View;

// A longer graph that repeats is quicker as compiled code.
constexpr int kMostSteps = 32;
// The multiplications of a product. They end before its first poll, which must hold no lock.
constexpr double kMostTerms = 1 << 15;

bool is_computed(const Node& node) { return node.is_stored() || node.is_immediate(); }

// Finds out whether all the pending work behind some nodes is small.
class Survey {
 public:
  explicit Survey(bool takes_arrays) : takes_arrays_(takes_arrays) {}

  bool admits_result(Node& node) {
    return (is_computed(node) || is_small(node.type.size())) && admits(node);
  }

 private:
  bool admits(Node& node) {
    if (is_half(node.dtype())) return false;
    if (node.is_immediate()) return true;
    if (node.is_stored()) return takes_arrays_ && is_at_hand(node);
    if (std::exchange(node.visit, visit_) == visit_) return true;
    // An operation with an origin has to be checked for NaN.
    return ++steps_ <= kMostSteps && node.operation.origin == 0 &&
           (node.device.is_cpu() || (!takes_arrays_ && !node.is_placed)) && is_quick(node) &&
           std::ranges::all_of(node.operands, [&](const NodePtr& each) { return admits(*each); });
  }

  bool is_small(std::int64_t elements) const {
    return elements > 0 && elements <= (takes_arrays_ ? kMostImmediateElements : 1);
  }

  bool is_quick(const Node& node) const {
    const std::int64_t size = node.type.size();
    const Primitive primitive = node.primitive();
    if (primitive == Primitive::Elementwise) return is_small(size);
    if (!takes_arrays_) return false;
    switch (primitive) {
      case Primitive::Iota:
      case Primitive::Broadcast:
      case Primitive::Transpose:
      case Primitive::Slice:
      case Primitive::Result: return size > 0;
      case Primitive::Reshape: return node.operands[0]->is_stored() || is_small(size);
      case Primitive::Concatenate:
      case Primitive::UpdateSlice: return is_small(size);
      case Primitive::Gather: return is_small(size);
      case Primitive::Scatter: return is_small(std::max(size, node.operands[1]->type.size()));
      case Primitive::Reduce: return is_small(node.operands[0]->type.size());
      case Primitive::Check: return is_small(node.operands[1]->type.size());
      case Primitive::Library: return is_quick_routine(node);
      default: return false;
    }
  }

  static bool is_quick_routine(const Node& node) {
    const Shape& result = node.operation.result_types()[0].shape;
    if (element_count(result) > kMostImmediateElements) return false;
    if (!is_contraction(node.operation)) return works_along_axis(node.operation.routine);
    const Shape& x = node.operands[0]->shape();
    return term_count(x, result) <= kMostTerms &&
           !compiler::is_library_product(x, node.operands[1]->shape(), result);
  }

  bool takes_arrays_;
  std::uint64_t visit_ = begin_visit();
  int steps_ = 0;
};

// Stores each step that moves elements. Views and checks only pass them on.
class Run {
 public:
  // What the stored nodes let go of is added to `garbage`.
  explicit Run(SmallVector<NodePtr, 16>& garbage) : garbage_(garbage) {}

  bool finish(Node& node) {
    if (is_computed(node)) return true;
    const Value value = value_of(node);
    if (!has_failed_ && !node.is_stored()) store(node, reference::dense_copy(value.view));
    return !has_failed_;
  }

 private:
  Value value_of(Node& node) {
    if (node.is_immediate())
      return {dense_view(reinterpret_cast<const std::byte*>(&node.operation.bits()), node.type)};
    if (node.is_stored()) return {dense_view(node.storage.data(), node.type)};
    if (node.primitive() == Primitive::Iota) return {dense_view(nullptr, node.type)};
    if (is_view(node.primitive())) return rearranged(node, value_of(*node.operands[0]));
    if (node.primitive() == Primitive::Check) {
      has_failed_ |= has_fault(value_of(*node.operands[1]).view);
      return value_of(*node.operands[0]);
    }
    const Node& step = node.primitive() == Primitive::Result ? *node.operands[0] : node;
    SmallVector<Value, 3> operands;
    for (const NodePtr& operand : step.operands) {
      if (!has_failed_) operands.push_back(value_of(*operand));
    }
    Value result = reference::allocate(node.type);
    if (has_failed_) return result;
    compute(step.operation, operands, result.view);
    counters.launches.fetch_add(1, std::memory_order_relaxed);
    store(node, result);
    return result;
  }

  static Value rearranged(const Node& node, Value x) {
    switch (node.primitive()) {
      case Primitive::Broadcast: x.view = reference::broadcast(x.view, node.shape()); return x;
      case Primitive::Transpose:
        x.view = reference::with_axes(x.view, node.operation.axes());
        return x;
      case Primitive::Slice:
        x.view = reference::window(x.view, node.operation, node.shape());
        return x;
      default: return reference::reshape(std::move(x), node.shape());
    }
  }

  static bool has_fault(const View& faults) {
    const Value copy = reference::dense_copy(faults);
    const auto* first = reinterpret_cast<const std::int64_t*>(copy.view.data());
    return std::any_of(first, first + faults.type.size(),
                       [](std::int64_t fault) { return fault != kNoFault; });
  }

  static void compute(const Operation& operation, std::span<Value> operands, const View& result) {
    SmallVector<const View*, 4> list;
    for (const Value& operand : operands) list.push_back(&operand.view);
    const reference::Views views(list);
    switch (operation.primitive) {
      case Primitive::Elementwise: return reference::elementwise(operation.scalar, views, result);
      case Primitive::Reduce:
        return reference::reduce(operation.combine, *views[0], operation.axes(), result);
      case Primitive::Concatenate: return reference::concatenate(views, operation.axis(), result);
      case Primitive::Gather: return reference::gather(*views[0], views.subspan(1), result);
      case Primitive::UpdateSlice:
        reference::copy_elements(*views[0], result);
        return reference::copy_elements(*views[1],
                                        reference::window(result, operation, views[1]->type.shape));
      case Primitive::Scatter:
        reference::copy_elements(*views[0], result);
        return reference::scatter(operation.combine, *views[1], views.subspan(2), result);
      default:
        return reference::run_library(operation, operands, std::array{result.writable_data()});
    }
  }

  void store(Node& node, const Value& value) {
    for (NodePtr& operand : node.store({.buffer = value.buffer}))
      garbage_.push_back(std::move(operand));
  }

  SmallVector<NodePtr, 16>& garbage_;
  bool has_failed_ = false;
};

}  // namespace

bool may_run_immediately() {
  return Trace::current() == nullptr && engine() == Engine::Auto && home().is_cpu();
}

bool run_immediately(const NodePtr& node) {
  const std::span<const NodePtr> parts = held_by(node);
  if (std::ranges::all_of(parts, [](const NodePtr& part) { return is_computed(*part); }))
    return true;
  const bool is_far = parts[0]->backlog.depth.load(std::memory_order_relaxed) > kMostSteps;
  if (node->trace != 0 || Trace::current() != nullptr || is_far) return false;
  const bool takes_arrays = may_run_immediately();
  SmallVector<NodePtr, 16> garbage;
  const auto lock = hold(Lock::Graph);
  Survey survey(takes_arrays);
  if (!std::ranges::all_of(parts, [&](const NodePtr& x) { return survey.admits_result(*x); }))
    return false;
  const StandardFloatMode mode;
  Run run(garbage);
  return std::ranges::all_of(parts, [&](const NodePtr& part) { return run.finish(*part); });
}

}  // namespace frit::runtime
