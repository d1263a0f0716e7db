#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/hash.h"
#include "base/scalar.h"
#include "frit/error.h"
#include "frit/shape.h"
#include "graph/routine.h"
#include "graph/scalar_op.h"

namespace frit::graph {

struct Program;

/// The table of primitives. Each comment gives the operands, then the fields of `Operation` that
/// the primitive uses. Whatever is not given follows from the result's type.
enum class Primitive : std::uint8_t {
  /// () In a graph: stored data, a literal (`bits`) or a trace's parameter. In a program: the
  /// input at position `bits`.
  Input,
  /// () The scalar `bits`.
  Constant,
  /// () 0, 1, 2, ... along one axis, as Int64.
  Iota,
  /// (operands...) `scalar`. Each operand has the result's shape, or rank 0.
  Elementwise,
  /// (x) NumPy's broadcasting.
  Broadcast,
  /// (x) The same elements in row-major order.
  Reshape,
  /// (x) Axis i of the result is axis `dims[i]` of x.
  Transpose,
  /// (x) `dims` is the starts, then the steps. Element i along an axis is x's start + i * step.
  Slice,
  /// (parts...) Joined along axis `dims[0]`.
  Concatenate,
  /// (x, update) x, with `update` in the place that a Slice with these `dims` reads.
  UpdateSlice,
  /// (x, indices...) k Int64 arrays of one shape S index the first k axes, and are clamped into
  /// range. The result's shape is S followed by x's other axes.
  Gather,
  /// (x, updates, indices...) x, with each update brought by `combine` into the place that Gather
  /// reads, in row-major order of S. Updates whose indices are out of range are dropped.
  Scatter,
  /// (x) `combine` over the ascending axes `dims`, which vanish. See reduction_order.h.
  Reduce,
  /// (x, faults) x. If any of the Int64 `faults` is not kNoFault, the result and whatever depends
  /// on it carry `failure`, made with the greatest of them.
  Check,
  /// (lower, upper, carries..., invariants...) For each Int64 counter in [lower, upper), the
  /// carries become `body`(counter, carries..., invariants...). If `bits` is 1, the first carry is
  /// a Bool scalar, and the loop also ends as soon as it is false. The results are the carries.
  Loop,
  /// (operands...) `routine`, with its options in `dims` and its results' types in `result_types`.
  Library,
  /// (x) Result number `bits` of a Loop or a Library call, which only Results may use.
  Result,
};

std::string_view name(Primitive primitive);

constexpr bool has_several_results(Primitive primitive) {
  return primitive == Primitive::Loop || primitive == Primitive::Library;
}

/// Whether the result is a strided selection of its one operand's elements.
constexpr bool is_view(Primitive primitive) {
  return primitive >= Primitive::Broadcast && primitive <= Primitive::Slice;
}

/// How a reduction or a scatter joins two elements. Minimum and Maximum serve Bool as and and or.
enum class Combine : std::uint8_t { Replace, Add, Multiply, Minimum, Maximum };

/// These two are undefined for Replace.
ScalarOp scalar_op(Combine combine);
Bits identity(Combine combine, DType dtype);

/// Whether the order of combining can change the result.
constexpr bool is_ordered(Combine combine, DType dtype) {
  return combine == Combine::Replace ||
         (is_float(dtype) && (combine == Combine::Add || combine == Combine::Multiply));
}

inline constexpr std::int64_t kNoFault = std::numeric_limits<std::int64_t>::min();

/// The error of a Check. The fault's value replaces "{}" in the message.
struct Failure {
  ErrorKind kind = ErrorKind::Value;
  std::string message;
  /// Whether it only says that the checked value is unusable. Any other check is kept by its trace
  /// even if nothing uses the value.
  bool only_if_used = false;

  Error error(std::int64_t fault) const;
};

/// The fields that few operations have, kept apart so that nodes stay small.
struct Details {
  std::shared_ptr<const Program> body;
  Failure failure;
  std::vector<Type> result_types;
};

/// A primitive with its static settings.
struct Operation {
  Primitive primitive = Primitive::Input;
  ScalarOp scalar = ScalarOp::Convert;
  Combine combine = Combine::Replace;
  Routine routine = Routine::MatrixProduct;
  /// Where the user asked for it, or 0. See origin.h.
  std::uint32_t origin = 0;
  Bits bits = 0;
  Dims dims;
  std::shared_ptr<const Details> details;

  const Program& body() const { return *details->body; }
  const Failure& failure() const { return details->failure; }
  /// The types of a Loop's or a Library call's results.
  const std::vector<Type>& result_types() const { return details->result_types; }
  bool stops_early() const { return bits == 1; }
  TangentSide tangent_side() const {
    return dims.empty() ? TangentSide::Neither : static_cast<TangentSide>(dims[0]);
  }
  std::int64_t start(std::size_t axis) const { return dims[axis]; }
  std::int64_t step(std::size_t axis) const { return dims[(dims.size() / 2) + axis]; }
};

/// A Loop over the sealed program `body`.
Operation loop_operation(std::shared_ptr<const Program> body, bool stops_early);

/// A Loop's operands and its body's inputs: where the carries start.
inline constexpr std::size_t kFirstCarryOperand = 2;
inline constexpr std::size_t kFirstCarryInput = 1;

/// Adds everything that tells one operation with one result type from another.
void hash_operation(Hasher& hasher, const Operation& operation, const Type& type);

}  // namespace frit::graph
