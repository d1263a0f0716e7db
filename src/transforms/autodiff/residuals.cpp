#include "transforms/autodiff/residuals.h"

#include <algorithm>

namespace frit::transforms {
namespace {

// A read of at most this share of an array is worth storing in the array's place.
constexpr std::int64_t kNarrowReadRatio = 4;

Residuals needed_among(const Program& program, std::span<const ValueId> wanted,
                       const Mask& candidates) {
  const Mask needed = needed_values(program, wanted, candidates);
  Residuals residuals;
  for (ValueId value = 0; value < program.size(); ++value) {
    if (!needed[value] || !candidates[value]) continue;
    residuals.values.push_back(value);
    residuals.bytes += program.type(value).bytes();
  }
  return residuals;
}

// A part of an array, or a small result of a loop or a branch over a large one, such as its own
// residuals.
bool is_narrow_read(const Program& program, ValueId value) {
  const auto& [operation, type, operands] = program[value];
  const auto is_wide = [size = type.size()](const Type& read) {
    return size <= read.size() / kNarrowReadRatio;
  };
  const auto is_wide_value = [&](ValueId each) { return is_wide(program.type(each)); };
  if (operation.primitive == Primitive::Result) {
    const graph::Instruction& source = program[operands[0]];
    return source.primitive() == Primitive::If
               ? std::ranges::any_of(source.operands, is_wide_value)
               : std::ranges::any_of(source.operation.result_types(), is_wide);
  }
  return (operation.primitive == Primitive::Gather || operation.primitive == Primitive::Slice) &&
         is_wide_value(operands[0]);
}

}  // namespace

Residuals choose_residuals(const Program& step, std::span<const ValueId> wanted, const Mask& state,
                           const Mask& sums) {
  Mask candidates(step.size());
  for (std::size_t i = 0; i < state.size(); ++i) candidates[step.inputs[i]] = state[i];
  Residuals whole = needed_among(step, wanted, candidates);
  const Mask from_state = dependents(step, state);
  const Mask from_sums = dependents(step, sums);
  for (ValueId value = 0; value < step.size(); ++value) {
    if (from_state[value] && !from_sums[value] && is_narrow_read(step, value))
      candidates[value] = true;
  }
  Residuals reads = needed_among(step, wanted, candidates);
  if (reads.bytes >= whole.bytes) return whole;
  reads.saving = whole.bytes / std::max<std::int64_t>(reads.bytes, 1);
  return reads;
}

Mask marked_range(std::size_t first, std::size_t count) {
  Mask mask(first, false);
  mask.resize(first + count, true);
  return mask;
}

}  // namespace frit::transforms
