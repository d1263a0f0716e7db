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
bool is_narrow_read(const Program& program, ValueId value, const Mask& from_state) {
  const auto& [operation, type, operands] = program[value];
  const auto is_wide = [&](ValueId each) {
    return is_narrow(program.type(value), program.type(each));
  };
  if (operation.primitive == Primitive::Result) {
    const graph::Instruction& source = program[operands[0]];
    const auto is_wide_result = [&](const Type& each) {
      return is_narrow(program.type(value), each);
    };
    const auto is_wide_state = [&](ValueId each) { return from_state[each] && is_wide(each); };
    return std::ranges::any_of(source.operation.result_types(), is_wide_result) ||
           (has_carries(source.primitive()) && std::ranges::any_of(source.operands, is_wide_state));
  }
  return (operation.primitive == Primitive::Gather || operation.primitive == Primitive::Slice) &&
         is_wide(operands[0]);
}

}  // namespace

bool is_narrow(const Type& part, const Type& whole) {
  return part.size() <= whole.size() / kNarrowReadRatio;
}

Residuals choose_residuals(const TransposedStep& step) {
  const Program& program = step.program();
  const Mask state = marked_range(step.first_kept, step.first_sum - step.first_kept);
  Mask candidates(program.size());
  for (std::size_t i = 0; i < state.size(); ++i) candidates[program.inputs[i]] = state[i];
  Residuals whole = needed_among(program, step.next_sums(), candidates);
  const Mask from_state = dependents(program, state);
  const Mask from_sums = dependents(program, marked_range(step.first_sum, step.sum_count));
  for (ValueId value = 0; value < program.size(); ++value) {
    if (from_state[value] && !from_sums[value] && is_narrow_read(program, value, from_state))
      candidates[value] = true;
  }
  Residuals reads = needed_among(program, step.next_sums(), candidates);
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
