#pragma once

#include <optional>
#include <string_view>

#include "frit/array.h"
#include "graph/build.h"
#include "graph/halves.h"

/// What every operation does to its operands before it records a primitive.
namespace frit::ops {

/// A weak number that belongs to an algorithm, and so becomes part of the generated code.
template <class T>
Array constant(T value) {
  const DType dtype = std::is_integral_v<T> ? DType::Int64 : DType::Float64;
  return Array(graph::constant(dtype, value), true);
}

/// Whether `x` is a scalar whose value, in `operation.bits()`, may shape what is recorded.
bool is_known(const Array& x);

template <class T>
T known_value(const Array& x) {
  return decode<T>(x.dtype(), x.node()->operation.bits());
}

/// Whether a known integer is within the range of the integer type `dtype`.
bool fits(const Array& known, DType dtype);

/// Promotes operands one at a time, as NumPy 2 does.
class Promotion {
 public:
  void add(const Array& operand);
  DType dtype() const;

 private:
  DType strong_ = DType::Bool;
  DType weak_ = DType::Bool;
};

DType promote(const Array& x, const Array& y);

/// The narrowest float type that NumPy computes a function of `dtype` in.
inline DType float_dtype(DType dtype) {
  return is_float(dtype) ? dtype : promote_types(dtype, DType::Float32);
}

/// The elements of `x` as `dtype`. Integers wrap.
graph::NodePtr convert(const Array& x, DType dtype);

/// As `convert`, but a plain number that an integer type cannot hold is an error.
graph::NodePtr coerce(std::string_view operation, const Array& x, DType dtype);

Shape broadcast_shapes(std::string_view operation, const Shape& first, const Shape& second);
bool broadcasts_to(const Shape& from, const Shape& to);

/// `op` on operands that have the right dtypes, broadcast against each other.
Array record(std::string_view operation, graph::ScalarOp op, graph::Nodes&& operands);

/// `op` on `x` and `y`, both coerced to `dtype`.
Array record(std::string_view operation, graph::ScalarOp op, DType dtype, const Array& x,
             const Array& y);

/// Raises a type error unless `x` holds integers.
void require_integers(std::string_view operation, std::string_view role, const Array& x);

/// `x`, carrying `failure` if any element of `failed` is true. The int64 `detail` of such an
/// element goes into the message.
Array checked(const Array& x, const Array& failed, graph::Failure failure,
              const Array& detail = constant(0));

/// While it lives, the steps of a composed operation stay pending, even those that read borrowed
/// memory or pass the budget. So they fuse, and a broadcast intermediate is never stored.
class Composition {
 public:
  Composition();
  ~Composition();
  Composition(const Composition&) = delete;
  Composition& operator=(const Composition&) = delete;

  /// Treats `result` as the result of a single operation.
  Array finish(Array result) const;
  static bool is_open();

 private:
  bool nested_;
  graph::ExcessPrecision rounds_once_;
};

}  // namespace frit::ops
