#include "frit/array.h"

#include <cstring>

#include "base/fail.h"
#include "frit/indexing.h"
#include "frit/manipulation.h"
#include "frit/reductions.h"
#include "graph/complex.h"
#include "graph/trace.h"
#include "ops/core/operands.h"
#include "runtime/devices/transfer.h"
#include "runtime/lazy/evaluate.h"

namespace frit {

Array::Array(std::shared_ptr<graph::Node> node, bool weak) : node_(std::move(node)), weak_(weak) {
  if (!ops::Composition::is_open()) runtime::settle(node_);
}

Array Array::from_number(DType dtype, const void* number) {
  if (is_complex(dtype)) {
    const auto part = [&](int index) {
      const auto* address = static_cast<const std::byte*>(number) + (index * item_size(dtype) / 2);
      return from_number(real_dtype(dtype), address).node();
    };
    return Array(graph::pair(part(0), part(1)), true);
  }
  Bits bits = 0;
  std::memcpy(&bits, number, item_size(dtype));
  if (dtype == DType::Float32) {
    bits = to_bits(decode<double>(dtype, bits));
    dtype = DType::Float64;
  } else if (is_integer(dtype) && (dtype != DType::UInt64 || bits <= highest(DType::Int64))) {
    bits = to_bits(decode<std::int64_t>(dtype, bits));
    dtype = DType::Int64;
  }
  return Array(graph::literal(dtype, bits), true);
}

const Type& Array::type() const { return node_->type; }

Array Array::with_weak(bool weak) const {
  Array copy = *this;
  copy.weak_ = weak;
  return copy;
}

Device Array::device() const { return node_->device; }

Array Array::to_device(Device device) const { return Array(runtime::place(node_, device), weak_); }

std::shared_ptr<const void> Array::data() const {
  const Storage storage = runtime::read(node_);
  return {storage.buffer, storage.data()};
}

void Array::read_item(DType dtype, void* item) const {
  if (size() != 1) {
    fail(ErrorKind::Value,
         "item: only an array of size 1 converts to a scalar, and this one has shape ", shape());
  }
  if (is_complex(dtype) || is_complex(this->dtype())) {
    std::memcpy(item, eval(*this).astype(dtype).data().get(), item_size(dtype));
    return;
  }
  // Reading first stores this array itself, and not only its conversion.
  Bits bits = 0;
  if (node_->is_immediate()) {
    bits = node_->operation.bits();
  } else {
    std::memcpy(&bits, runtime::read(node_).data(), item_size(this->dtype()));
  }
  if (dtype == this->dtype()) {
    std::memcpy(item, &bits, item_size(dtype));
    return;
  }
  const graph::NodePtr converted = ops::convert(Array(graph::literal(this->dtype(), bits)), dtype);
  if (converted->is_immediate()) {
    std::memcpy(item, &converted->operation.bits(), item_size(dtype));
  } else {
    std::memcpy(item, runtime::read(converted).data(), item_size(dtype));
  }
}

Array Array::astype(DType dtype) const { return Array(ops::convert(*this, dtype)); }
Array Array::reshape(Shape shape) const { return frit::reshape(*this, std::move(shape)); }
Array Array::transpose() const { return frit::transpose(*this); }
Array Array::sum(const Axes& axes, bool keepdims) const { return frit::sum(*this, axes, keepdims); }
Array Array::mean(const Axes& axes, bool keepdims) const {
  return frit::mean(*this, axes, keepdims);
}
Array Array::min(const Axes& axes, bool keepdims) const { return frit::min(*this, axes, keepdims); }
Array Array::max(const Axes& axes, bool keepdims) const { return frit::max(*this, axes, keepdims); }
Array Array::operator[](const Index& index) const { return frit::index(*this, {index}); }
Array Array::operator[](std::initializer_list<Index> indices) const {
  return index(*this, indices);
}

void eval(std::span<const Array> arrays) {
  // Loops over small arrays come here at every step.
  if (arrays.size() == 1) {
    const graph::NodePtr& node = arrays[0].node();
    runtime::evaluate({&node, 1});
    if (node->is_immediate()) return;
    if (node->is_stored() && node->storage.is_on_host() && !node->storage.fault) return;
  }
  graph::Nodes nodes;
  for (const Array& array : arrays) {
    for (const graph::NodePtr& node : graph::held_by(array.node())) {
      // A value that is being traced has nothing to compute, and one that has escaped raises.
      if (node->trace == 0 || graph::has_escaped(*node))
        nodes.push_back(graph::without_parameters(node));
    }
  }
  runtime::evaluate(nodes);
  for (const graph::NodePtr& node : nodes) {
    if (node->is_stored()) runtime::wait_for(node->storage);
    runtime::raise_fault(node);
  }
}

}  // namespace frit
