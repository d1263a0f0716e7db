#include "ops/core/operands.h"

#include <algorithm>
#include <cmath>

#include "base/fail.h"
#include "frit/elementwise.h"
#include "graph/complex.h"
#include "graph/trace.h"
#include "ops/complex/operations.h"
#include "runtime/lazy/evaluate.h"

namespace frit::ops {
namespace {

using graph::NodePtr;

thread_local bool composing = false;

int kind(DType dtype) {
  if (is_inexact(dtype)) return is_complex(dtype) ? 3 : 2;
  return dtype == DType::Bool ? 0 : 1;
}

NodePtr immediate_like(const graph::Node& node, DType dtype, Bits bits) {
  return node.literal ? graph::literal(dtype, bits) : graph::constant_bits(dtype, bits);
}

void check_float_fits(std::string_view operation, double value, DType dtype) {
  if (std::isnan(value)) fail(ErrorKind::Value, operation, ": cannot convert NaN to ", dtype);
  const double whole = std::trunc(value);
  if (whole < decode<double>(dtype, lowest(dtype)) ||
      whole >= decode<double>(dtype, highest(dtype)) + 1) {
    fail(ErrorKind::Overflow, operation, ": ", value, " is out of bounds for ", dtype);
  }
}

// A traced Python integer must fail as the plain one would.
NodePtr narrow_with_check(std::string_view operation, const Array& x, DType dtype) {
  const Array wide = x.with_weak(false);
  const Array narrow = wide.astype(dtype);
  return checked(narrow, narrow != wide,
                 {ErrorKind::Overflow, concat(operation, ": the integer {} is out of bounds for ",
                                              dtype, ". Convert the array to a wider type")},
                 wide.astype(DType::Int64))
      .node();
}

}  // namespace

bool is_known(const Array& x) {
  const graph::Node& node = *x.node();
  if (!node.is_immediate()) return false;
  if (x.weak() || !node.literal) return true;
  // An array that a traced function closes over may hold another value at the next call.
  const graph::Trace* trace = graph::Trace::current();
  return trace == nullptr || node.serial > trace->id();
}

bool fits(const Array& known, DType dtype) {
  if (is_signed(known.dtype()) && known_value<std::int64_t>(known) < 0) {
    return known_value<std::int64_t>(known) >= decode<std::int64_t>(dtype, lowest(dtype));
  }
  return known_value<std::uint64_t>(known) <= highest(dtype);
}

void Promotion::add(const Array& operand) {
  const DType dtype = operand.dtype();
  if (!operand.weak()) {
    strong_ = strong_ == DType::Bool || strong_ == dtype ? dtype : promote_types(strong_, dtype);
  } else {
    weak_ = std::max(weak_, dtype);
  }
}

DType Promotion::dtype() const {
  if (kind(weak_) <= kind(strong_)) return strong_;
  // A complex number keeps the precision of the floats that it meets.
  return promote_types(strong_, is_float(strong_) ? DType::Complex64 : weak_);
}

DType promote(const Array& x, const Array& y) {
  if (x.node()->dtype() == y.node()->dtype()) return x.node()->dtype();
  Promotion promotion;
  promotion.add(x);
  promotion.add(y);
  return promotion.dtype();
}

NodePtr convert(const Array& x, DType dtype) {
  const DType from = x.dtype();
  if (from == dtype) return x.node();
  if (is_complex(dtype)) {
    const auto convert_part = [&](const NodePtr& part) {
      return convert(Array(part, x.weak()), real_dtype(dtype));
    };
    const NodePtr converted = graph::map_parts(x.node(), convert_part);
    return graph::convert(converted, dtype);
  }
  if (is_half(dtype) && x.node()->primitive() == graph::Primitive::Constant &&
      graph::ExcessPrecision::is_open())
    return graph::convert(x.node(), dtype);
  // Saturation is left to the engines, which define it.
  if (!is_known(x) || (is_float(from) && is_integer(dtype))) return graph::convert(x.node(), dtype);
  Bits bits = 0;
  if (is_float(from)) {
    bits = encode(dtype, known_value<double>(x));
  } else if (is_signed(from)) {
    bits = encode(dtype, known_value<std::int64_t>(x));
  } else {
    bits = encode(dtype, known_value<std::uint64_t>(x));
  }
  return immediate_like(*x.node(), dtype, bits);
}

NodePtr coerce(std::string_view operation, const Array& x, DType dtype) {
  const DType from = x.dtype();
  if (!x.weak() || !is_integer(dtype) || from == dtype || from == DType::Bool || is_complex(from))
    return convert(x, dtype);
  if (!is_known(x))
    return is_float(from) ? convert(x, dtype) : narrow_with_check(operation, x, dtype);
  if (is_float(from)) {
    check_float_fits(operation, known_value<double>(x), dtype);
    return immediate_like(*x.node(), dtype, encode(dtype, std::trunc(known_value<double>(x))));
  }
  if (!fits(x, dtype)) {
    fail(ErrorKind::Overflow, operation, ": the integer ",
         scalar_text(from, x.node()->operation.bits()), " is out of bounds for ", dtype,
         ". Convert the array to a wider type");
  }
  return convert(x, dtype);
}

Shape broadcast_shapes(std::string_view operation, const Shape& first, const Shape& second) {
  const bool first_is_longer = first.size() >= second.size();
  Shape shape = first_is_longer ? first : second;
  const Shape& shorter = first_is_longer ? second : first;
  std::int64_t* length = shape.end() - shorter.size();
  for (const std::int64_t other : shorter) {
    if (*length == 1) *length = other;
    if (other != *length && other != 1) {
      fail(ErrorKind::Value, operation, ": shapes ", first, " and ", second,
           " could not be broadcast together. Counting from the last axis, their lengths must be "
           "equal or 1");
    }
    ++length;
  }
  return shape;
}

bool broadcasts_to(const Shape& from, const Shape& to) {
  return from.size() <= to.size() &&
         std::equal(from.begin(), from.end(), to.end() - from.size(),
                    [](std::int64_t have, std::int64_t want) { return have == want || have == 1; });
}

Array record(std::string_view operation, graph::ScalarOp op, graph::Nodes&& operands) {
  const Shape* seen = nullptr;
  bool agree = true;
  for (const NodePtr& operand : operands) {
    if (operand->shape().empty()) continue;
    agree = agree && (seen == nullptr || *seen == operand->shape());
    seen = &operand->shape();
  }
  if (!agree) {
    Shape shape;
    for (const NodePtr& operand : operands)
      shape = broadcast_shapes(operation, shape, operand->shape());
    for (NodePtr& operand : operands) {
      if (!operand->shape().empty()) operand = graph::broadcast(std::move(operand), shape);
    }
  }
  if (is_complex(operands.back()->dtype())) return record_complex(operation, op, operands);
  return Array(graph::elementwise(op, std::move(operands)));
}

Array record(std::string_view operation, graph::ScalarOp op, DType dtype, const Array& x,
             const Array& y) {
  graph::Nodes operands;
  for (const Array* each : {&x, &y})
    operands.push_back(each->node()->dtype() == dtype ? each->node()
                                                      : coerce(operation, *each, dtype));
  return record(operation, op, std::move(operands));
}

void require_integers(std::string_view operation, std::string_view role, const Array& x) {
  if (is_integer(x.dtype())) return;
  fail(ErrorKind::Type, operation, ": ", role, " must be of an integer type, not ", x.dtype(),
       ". Convert with astype");
}

Array checked(const Array& x, const Array& failed, graph::Failure failure, const Array& detail) {
  const Composition composition;
  const Array faults =
      where(failed, maximum(detail, constant(graph::kNoFault + 1)), constant(graph::kNoFault));
  return composition.finish(Array(graph::check(x.node(), faults.node(), std::move(failure))));
}

Composition::Composition() : nested_(std::exchange(composing, true)) {}
Composition::~Composition() { composing = nested_; }
bool Composition::is_open() { return composing; }

Array Composition::finish(Array result) const {
  if (!nested_) runtime::settle(result.node());
  return result;
}

}  // namespace frit::ops
