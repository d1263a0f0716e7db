#include "ops/core/ieee_exceptions.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "base/locks.h"
#include "frit/elementwise.h"
#include "frit/reductions.h"
#include "graph/complex.h"
#include "graph/origin.h"
#include "graph/walk.h"
#include "ops/core/operands.h"

namespace frit::ops {
namespace {

using graph::Primitive;
using graph::ScalarOp;
using Flag = std::optional<Array>;

// A node with its operands, which another thread's evaluation could otherwise take away.
struct Step {
  graph::Operation operation;
  Array value;
  std::vector<Array> operands;

  bool is(std::initializer_list<ScalarOp> ops) const {
    return operation.primitive == Primitive::Elementwise &&
           std::ranges::count(ops, operation.scalar) > 0;
  }

  // Whether the test holds for all that an element is made from.
  template <class Test>
  Array all_operands(const Test& test) const {
    Array holds = true;
    for (const Array& operand : operands) {
      if (!is_float(operand.dtype())) continue;
      holds &= operation.primitive == Primitive::Elementwise ? test(operand) : all(test(operand));
    }
    return holds;
  }
};

bool rounds_floats(const graph::Operation& operation) {
  using enum ScalarOp;
  if (operation.primitive == Primitive::Library) {
    return operation.routine == graph::Routine::Contraction ||
           operation.routine == graph::Routine::Accumulate;
  }
  if (operation.primitive != Primitive::Elementwise)
    return operation.combine == graph::Combine::Add ||
           operation.combine == graph::Combine::Multiply;
  const ScalarOp op = operation.scalar;
  return op == Convert || (op >= Add && op <= Scale) || op == Sqrt || (op >= Exp && op <= Digamma);
}

std::vector<Step> steps_behind(const Array& result, std::uint64_t since) {
  struct Found {
    graph::NodePtr value;
    graph::NodePtr source;
    graph::Nodes operands;
  };
  std::vector<Found> found;
  {
    const auto is_new = [&](const graph::Node& node) { return node.serial > since; };
    const auto lock = hold(Lock::Graph);
    for (const graph::NodePtr* node : graph::reach(graph::held_by(result.node()), is_new)) {
      if (!is_new(**node) || (*node)->operands.empty() || has_several_results((*node)->primitive()))
        continue;
      const graph::NodePtr& source =
          (*node)->primitive() == Primitive::Result ? (*node)->operands[0] : *node;
      if (rounds_floats(source->operation)) found.push_back({*node, source, source->operands});
    }
  }
  std::vector<Step> steps;
  steps.reserve(found.size());
  for (const auto& [value, source, operands] : found)
    steps.push_back({source->operation, Array(value), {operands.begin(), operands.end()}});
  return steps;
}

Array is_tiny(const Array& x) {
  const bool is_single = real_dtype(x.dtype()) == DType::Float32;
  const double least_normal =
      is_single ? std::numeric_limits<float>::min() : std::numeric_limits<double>::min();
  if (!is_complex(x.dtype())) return abs(x) < constant(least_normal);
  return is_tiny(real(x)) | is_tiny(imag(x));
}

// Where the exact result is infinite.
Flag is_at_pole(const Step& step) {
  using enum ScalarOp;
  if (step.is({Divide, FloorDivide})) return step.operands[1] == constant(0);
  if (step.is({Power})) return step.operands[0] == constant(0);
  if (step.is({Log, Log2, Log10, Log1p, Atanh, Erfinv, Lgamma, Digamma})) return true;
  return std::nullopt;
}

Flag float_signal(const Step& step, IeeeException exception) {
  using enum ScalarOp;
  if (exception == IeeeException::Invalid)
    return isnan(step.value) & step.all_operands([](const Array& x) { return !isnan(x); });
  if (exception == IeeeException::Underflow) {
    if (!step.is({Convert, Multiply, Divide, Power, Exp, Exp2}) ||
        !is_float(step.operands[0].dtype()))
      return std::nullopt;
    const auto is_ordinary = [](const Array& x) { return isfinite(x) & (x != constant(0)); };
    const auto is_normal = [](const Array& x) { return !is_tiny(x); };
    return is_tiny(step.value) & step.all_operands(is_ordinary) &
           ((step.value == constant(0)) | step.all_operands(is_normal));
  }
  const Flag pole = is_at_pole(step);
  if (exception == IeeeException::DivideByZero && !pole) return std::nullopt;
  Array is_new_infinity =
      isinf(step.value) & step.all_operands([](const Array& x) { return isfinite(x); });
  if (!pole) return is_new_infinity;
  return is_new_infinity & (exception == IeeeException::DivideByZero ? *pole : !*pole);
}

// As in NumPy, arrays of integers wrap in silence, and scalars do not.
Flag integer_signal(const Step& step, IeeeException exception) {
  using enum ScalarOp;
  const DType dtype = step.value.dtype();
  const auto real = [](const Array& x) { return x.astype(DType::Float64); };
  if (exception == IeeeException::DivideByZero && step.is({FloorDivide, Remainder}))
    return step.operands[1] == constant(0);
  if (exception == IeeeException::Invalid && step.is({Convert}) &&
      is_float(step.operands[0].dtype())) {
    const Array whole = trunc(real(step.operands[0]));
    return !((whole >= constant(decode<double>(dtype, lowest(dtype)))) &
             (whole < constant(decode<double>(dtype, highest(dtype)) + 1)));
  }
  if (exception != IeeeException::Overflow || step.value.ndim() > 0 ||
      !step.is({Add, Subtract, Multiply}))
    return std::nullopt;
  const Array estimate =
      record("errstate", step.operation.scalar, DType::Float64, step.operands[0], step.operands[1]);
  return abs(estimate - real(step.value)) > constant(std::ldexp(0.5, 8 * item_size(dtype)));
}

Array shows(const Array& result, IeeeException exception) {
  if (exception == IeeeException::Underflow) return is_tiny(result);
  return exception == IeeeException::Invalid ? isnan(result) : !isfinite(result);
}

Flag signal_of(const Step& step, const Array& result, IeeeException exception) {
  const bool is_last = step.value.node() == result.node();
  if (!is_float(step.value.dtype()))
    return is_last && is_integer(result.dtype()) ? integer_signal(step, exception) : std::nullopt;
  if (!is_inexact(result.dtype())) return std::nullopt;
  Flag flag = float_signal(step, exception);
  if (!flag || is_last) return flag;
  const Array seen = shows(result, exception);
  return flag->shape() == seen.shape() ? *flag & seen : any(*flag) & any(seen);
}

}  // namespace

std::vector<Signal> signals_behind(const Array& result, std::uint64_t since,
                                   const std::array<bool, kIeeeExceptionCount>& wanted) {
  const Composition stay_pending;
  const std::vector<Step> steps = steps_behind(result, since);
  std::vector<Signal> signals;
  for (int i = 0; i < kIeeeExceptionCount; ++i) {
    if (!wanted[i]) continue;
    const auto exception = static_cast<IeeeException>(i);
    for (const Step& step : steps) {
      if (Flag flag = signal_of(step, result, exception))
        signals.push_back({exception, graph::display_name(step.operation), *std::move(flag)});
    }
  }
  return signals;
}

}  // namespace frit::ops
