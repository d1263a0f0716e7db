#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "base/function_ref.h"
#include "base/scalar.h"
#include "graph/scalar_op.h"

namespace frit::math {

/// What a back end must provide. Each is about one instruction on every target, and is exact or
/// correctly rounded. Outside the stated conditions the result is an arbitrary value, which
/// definitions discard; only the integer divisions may trap. Signedness follows the dtype.
enum class MachineOp : std::uint8_t {
  Convert,  ///< Between any dtypes, but not to Bool. A float must truncate into an integer's range.
  Bitcast,
  Select,
  Add,  ///< Integers wrap.
  Subtract,
  Multiply,
  Divide,     ///< Integers truncate. Never by 0, and never the lowest value by -1.
  Remainder,  ///< Integers only, under the same conditions.
  Fma,
  Negate,  ///< From here to Sqrt, floats only.
  Abs,
  CopySign,
  Floor,
  Ceil,
  Truncate,
  Round,
  Sqrt,
  Equal,  ///< The comparisons take numbers, not Bool. With a NaN only NotEqual holds.
  NotEqual,
  Less,
  LessEqual,
  And,  ///< Integers and Bool.
  Or,
  Xor,
  ShiftLeft,  ///< By less than the width.
  ShiftRight,
};

/// A value in the code that a back end is generating: one element, or one in each lane.
struct Staged {
  std::uint32_t id = 0;
  DType dtype = DType::Bool;
};

class Emitter;

/// A slow path that is kept out of line, and runs on one element at a time.
struct RareFunction {
  /// With the dtype of the first argument, it identifies the function.
  std::string_view name;
  Staged (*define)(Emitter& emitter, std::span<const Staged> arguments);
};

/// A back end's side of `expand`.
class Emitter {
 public:
  virtual ~Emitter() = default;

  virtual Staged constant(DType dtype, Bits bits) = 0;
  /// The value's bits, if it is a constant.
  virtual const Bits* constant_bits(Staged value) const = 0;
  virtual Staged apply(MachineOp op, DType result, std::span<const Staged> operands) = 0;

  /// `function(arguments)` where `condition` holds, and `otherwise` elsewhere.
  virtual Staged call_if(Staged condition, const RareFunction& function,
                         std::span<const Staged> arguments, Staged otherwise) = 0;

  /// Replaces `state` by `step(state)` while its first entry, a Bool, holds in any lane.
  /// Values made in `step` end with it.
  virtual std::vector<Staged> repeat(
      std::span<const Staged> state,
      FunctionRef<std::vector<Staged>(std::span<const Staged>)> step) = 0;

  /// Only in a rare function: the UInt64 `table[index]`. The table is static, the index in range.
  virtual Staged lookup(std::span<const std::uint64_t> table, Staged index) = 0;
};

/// Emits the one definition of `op`, giving the same bits as `element_loop`.
Staged expand(Emitter& emitter, graph::ScalarOp op, DType result, std::span<const Staged> operands);

}  // namespace frit::math
