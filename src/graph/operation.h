#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/hash.h"
#include "graph/attributes.h"
#include "graph/scalar_op.h"

namespace frit::graph {

/// The table of primitives. Each comment gives the operands, then the attributes, by their names in
/// `Operation`. Whatever is not given follows from the result's type.
enum class Primitive : std::uint8_t {
  /// () In a graph: stored data, a literal (`bits`) or a trace's parameter (`parameter_name`). In a
  /// program: the input at `position`.
  Input,
  /// () The scalar `bits`.
  Constant,
  /// () 0, 1, 2, ... along one axis, as Int64.
  Iota,
  /// (operands...) `scalar`, perhaps with a `mark`. Each operand has the result's shape, or rank 0.
  Elementwise,
  /// (x) NumPy's broadcasting.
  Broadcast,
  /// (x) The same elements in row-major order.
  Reshape,
  /// (x) Axis i of the result is axis `axes[i]` of x.
  Transpose,
  /// (x) The part of x in `window`.
  Slice,
  /// (parts...) Joined along `axis`.
  Concatenate,
  /// (x, update) x, with `update` in `window`.
  UpdateSlice,
  /// (x, indices...) k Int64 arrays of one shape S index the first k axes, and are clamped into
  /// range. The result's shape is S followed by x's other axes.
  Gather,
  /// (x, updates, indices...) x, with each update brought by `combine` into the place that Gather
  /// reads, in row-major order of S. Updates whose indices are out of range are dropped.
  Scatter,
  /// (x) `combine` over the ascending `axes`, which vanish. See reduction_order.h.
  Reduce,
  /// (x, faults) x. If any of the Int64 `faults` is not kNoFault, the result and whatever depends
  /// on it carry `failure`, made with the greatest of them.
  Check,
  /// (lower, upper, carries..., invariants...) For each Int64 counter in [lower, upper), the
  /// carries become `body`(counter, carries..., invariants...). Its `loop_traits` may stop it
  /// early. The results are the carries.
  Loop,
  /// (condition, carries..., invariants...) If the Bool `condition` is true, the carries become
  /// `body`(condition, carries..., invariants...). The results are the carries. A choice among
  /// several branches is a chain of these, so each can update an array in place.
  ///
  /// A condition with axes is a mask of the members of a batch, and counts as true if any element
  /// is. The body must leave the other members as they are.
  If,
  /// (arguments...) The results are `body`(arguments...). Only derivatives look at its `call_kind`
  /// and `call_rules`, and the compiler inlines it.
  Call,
  /// (operands...) `routine` with its `options`. The results have the `result_types`.
  Library,
  /// (x) The result at `position` of an operation with several, which only Results may use.
  Result,
};

std::string_view name(Primitive primitive);

constexpr bool has_body(Primitive primitive) {
  return primitive >= Primitive::Loop && primitive <= Primitive::Call;
}

constexpr bool has_carries(Primitive primitive) {
  return primitive == Primitive::Loop || primitive == Primitive::If;
}

constexpr bool has_several_results(Primitive primitive) {
  return primitive >= Primitive::Loop && primitive <= Primitive::Library;
}

/// Whether the result is a strided selection of its one operand's elements.
constexpr bool is_view(Primitive primitive) {
  return primitive >= Primitive::Broadcast && primitive <= Primitive::Slice;
}

/// These two are undefined for Replace.
ScalarOp scalar_op(Combine combine);
Bits identity(Combine combine, DType dtype);

/// Whether the order of combining can change the result.
constexpr bool is_ordered(Combine combine, DType dtype) {
  return combine == Combine::Replace ||
         (is_float(dtype) && (combine == Combine::Add || combine == Combine::Multiply));
}

inline constexpr std::int64_t kNoFault = std::numeric_limits<std::int64_t>::min();

/// A primitive with its attributes. Those of one byte, on which code dispatches, are fields. The
/// others are read through the functions below, and only a primitive that has one may be asked.
struct Operation {
  Primitive primitive = Primitive::Input;
  ScalarOp scalar = ScalarOp::Convert;
  Combine combine = Combine::Replace;
  Routine routine = Routine::MatrixProduct;
  /// Where the user asked for it, or 0. See origin.h.
  std::uint32_t origin = 0;
  Attributes attributes;

  const Bits& bits() const { return attributes.get<attribute::Number>().bits; }
  std::size_t position() const { return attributes.get<attribute::Position>().index; }
  int axis() const { return attributes.get<attribute::Axis>().index; }
  const Dims& axes() const { return attributes.get<attribute::Axes>().list; }
  const attribute::Window& window() const { return attributes.get<attribute::Window>(); }
  std::int64_t start(std::size_t axis) const { return window().start(axis); }
  std::int64_t step(std::size_t axis) const { return window().step(axis); }
  const Failure& failure() const { return *attributes.get<std::shared_ptr<const Failure>>(); }
  const RoutineOptions& options() const { return attributes.get<attribute::Library>().options; }
  TangentSide tangent_side() const { return options().tangent_side; }
  const Program& body() const { return *shared_body(); }
  const std::shared_ptr<const Program>& shared_body() const;
  const std::vector<Type>& result_types() const;
  const CallRules& call_rules() const { return *attributes.get<attribute::Call>().rules; }

  // Any operation may be asked for these, and one that has none gives the default.
  std::string_view parameter_name() const;
  attribute::Mark mark() const;
  LoopTraits loop_traits() const;
  bool stops_early() const { return loop_traits().stops_early; }
  CallKind call_kind() const;
};

Operation input_operation(std::size_t position);
Operation literal_operation(Bits bits);
Operation parameter_operation(std::string name);
Operation constant_operation(Bits bits);
Operation marked_operation(ScalarOp scalar, attribute::Mark mark);
Operation transpose_operation(Dims axes);
Operation slice_operation(attribute::Window window);
Operation concatenate_operation(int axis);
Operation update_slice_operation(attribute::Window window);
Operation reduce_operation(Combine combine, Dims axes);
Operation check_operation(Failure failure);
Operation library_operation(Routine routine, std::vector<Type> result_types,
                            RoutineOptions options = {});
Operation result_operation(std::size_t position);

// Each of these takes a sealed program.
Operation loop_operation(std::shared_ptr<const Program> body, LoopTraits traits = {});
Operation if_operation(std::shared_ptr<const Program> body);
Operation call_operation(std::shared_ptr<const Program> body, CallKind kind = CallKind::Plain,
                         std::shared_ptr<const CallRules> rules = nullptr);
/// A Loop, an If or a Call like `model`, with another body and no origin.
Operation with_body(const Operation& model, std::shared_ptr<const Program> body);

/// Where the carries start among a Loop's operands, and among the inputs of the body of a Loop or
/// an If.
inline constexpr std::size_t kFirstCarryOperand = 2;
inline constexpr std::size_t kFirstCarryInput = 1;

/// How the operands of a Loop, an If or a Call line up with the inputs of its body. Both lists end
/// with the carries and the invariants. A Call has no carries, and its arguments are invariants.
struct BodyLayout {
  std::size_t first_operand = 0;
  std::size_t first_input = 0;
  std::size_t carry_count = 0;

  explicit BodyLayout(const Operation& operation);

  /// The operand that an input starts as. For a counter, that is the upper bound.
  std::size_t operand_of(std::size_t input) const { return input + first_operand - first_input; }
};

/// Whether it is a Check, or has one in its body.
bool has_checks(const Operation& operation);

/// Adds everything that tells one operation with one result type from another.
void hash_operation(Hasher& hasher, const Operation& operation, const Type& type);

}  // namespace frit::graph
