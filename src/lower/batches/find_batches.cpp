#include "lower/batches/find_batches.h"

#include <algorithm>
#include <numeric>

#include "base/interrupts.h"
#include "base/shape_math.h"
#include "lower/batches/masks.h"

namespace frit::compiler {
namespace {

using namespace graph;
using Kind = Need::Kind;

constexpr Need kWhole{Kind::Whole};
constexpr Need kMaximum{Kind::Maximum};
// A batch is looked for in the largest carries only, so that the search stays linear.
constexpr std::size_t kSearchedShapes = 4;
constexpr int kMostRetries = 16;

// Returns whether `known` has grown.
bool raise(Need& known, const Need& need) {
  if (need.kind == Kind::Nothing || known == need || known == kWhole) return false;
  known = known.kind == Kind::Nothing ? need : kWhole;
  return true;
}

bool is_exact_maximum(const Instruction& instruction) {
  const Operation& operation = instruction.operation;
  return !is_float(instruction.type.dtype) &&
         ((operation.primitive == Primitive::Reduce && operation.combine == Combine::Maximum) ||
          (operation.primitive == Primitive::Elementwise && operation.scalar == ScalarOp::Maximum));
}

// The members lie along reduced axes: those that are known already, or the first that fit.
Need need_of_reduced(const Program& body, const BodyNeeds& needs, ValueId reduce,
                     std::int64_t size) {
  const ValueId operand = body[reduce].operands[0];
  const Shape& shape = body.type(operand).shape;
  const Dims& axes = body[reduce].operation.axes();
  if (const Need& known = needs.values[operand]; known.kind != Kind::Nothing) {
    const auto is_across = [&](std::int64_t axis) {
      return flat_axis(shape, axis).overlaps({size, known.stride});
    };
    const bool fits = known.kind == Kind::Own &&
                      std::ranges::none_of(other_axes(std::ssize(shape), axes), is_across);
    return fits ? known : kWhole;
  }
  if (body.type(reduce).size() == 1 && body.type(operand).size() == size) return Need::along(1);
  const auto* axis = std::ranges::find(axes, size, [&](std::int64_t each) { return shape[each]; });
  return axis == axes.end() ? kWhole : Need::along(flat_axis(shape, *axis).stride);
}

bool can_meet_need(const Program& body, ValueId value, const Need& need, std::int64_t size) {
  if (need.kind == Kind::Own) return operand_strides(body, value, {size, need.stride}).has_value();
  return body[value].primitive() == Primitive::Input || is_exact_maximum(body[value]);
}

// Spreads the needs of a loop's carries through its body. Needs only ever grow.
class NeedFlow {
 public:
  NeedFlow(const Operation& loop, std::int64_t size, BodyNeeds& needs)
      : loop_(loop), body_(loop.body()), size_(size), needs_(needs) {
    needs.values.resize(body_.size());
  }

  Need& carry(std::size_t position) {
    return needs_.values[body_.inputs[kFirstCarryInput + position]];
  }

  void settle() {
    raise_if_interrupted();
    const std::optional<LoopMask> mask = find_mask(loop_);
    if (loop_.stops_early()) raise(carry(0), mask ? kMaximum : kWhole);
    spread();
    if (!mask || carry(0) == kWhole) return;
    needs_.mask = mask->carry;
    if (can_stop_alone(*mask)) return;
    carry(0) = kWhole;
    spread();
  }

 private:
  void spread() {
    for (bool has_grown = true; has_grown;) {
      std::vector<Need> before;
      for (std::size_t i = 0; i < body_.outputs.size(); ++i) {
        before.push_back(carry(i));
        if (i > 0 || !has_own_flag()) raise(needs_.values[body_.outputs[i]], carry(i));
      }
      results_.clear();
      for (ValueId value = body_.size(); value-- > 0;) pass_on(value);
      has_grown = false;
      for (std::size_t i = 0; i < before.size(); ++i) has_grown |= before[i] != carry(i);
    }
    if (!has_own_flag()) needs_.mask.reset();
  }

  bool has_own_flag() { return loop_.stops_early() && carry(0) == kMaximum; }

  void pass_on(ValueId value) {
    const auto& [operation, type, operands] = body_[value];
    Need& need = needs_.values[value];
    if (need.kind == Kind::Nothing) return;
    if (operation.primitive == Primitive::Loop) return pass_into_loop(value);
    if (is_loop_result(body_, value)) {
      results_[operands[0]].push_back(value);
      needs_.values[operands[0]] = kWhole;
      return;
    }
    if (need != kWhole && !can_meet_need(body_, value, need, size_)) need = kWhole;
    const std::vector<Need> asked = operand_needs(body_, needs_, value, size_);
    for (std::size_t i = 0; i < operands.size(); ++i) raise(needs_.values[operands[i]], asked[i]);
  }

  void pass_into_loop(ValueId loop) {
    NeedFlow inner(body_[loop].operation, size_, needs_.loops[loop]);
    const auto carry_of = [&](ValueId result) -> Need& {
      return inner.carry(body_[result].operation.position());
    };
    for (const ValueId result : results_[loop]) raise(carry_of(result), needs_.values[result]);
    inner.settle();
    for (const ValueId result : results_[loop]) needs_.values[result] = carry_of(result);
    const std::vector<Need> asked = loop_operand_needs(body_, loop, inner.needs_);
    for (std::size_t i = 0; i < asked.size(); ++i)
      raise(needs_.values[body_[loop].operands[i]], asked[i]);
  }

  // The steps that members skip must not matter. A maximum of what all members share is collected
  // by those that go on longest.
  bool can_stop_alone(const LoopMask& mask) {
    for (std::size_t i = 1; i < body_.outputs.size(); ++i) {
      if (carry(i).kind == Kind::Nothing || mask.is_frozen[i]) continue;
      const Instruction& next = body_[body_.outputs[i]];
      if (carry(i) != kMaximum || next.primitive() != Primitive::Elementwise ||
          !is_exact_maximum(next) || next.operands[0] != body_.inputs[kFirstCarryInput + i] ||
          needs_.values[next.operands[1]] != kWhole) {
        return false;
      }
    }
    return mask.is_frozen[mask.carry] && carry(mask.carry).kind == Kind::Own;
  }

  const Operation& loop_;
  const Program& body_;
  std::int64_t size_;
  BodyNeeds& needs_;
  /// The needed Results of each loop in the body.
  std::map<ValueId, ValueIds> results_;
};

// Grows a batch from one axis of one carry.
class BatchSearch {
 public:
  BatchSearch(const Operation& loop, std::size_t seed, const FlatAxis& axis)
      : loop_(loop), body_(loop.body()), seed_(seed), axis_(axis) {}

  // Carries that the seed does not read, such as totals, are first guessed all at once.
  std::optional<Batch> run() && {
    if (!accepts({{seed_, Need::along(axis_.stride)}})) return std::nullopt;
    Guesses all;
    for (const std::size_t carry : open_carries()) all.emplace_back(carry, guesses(carry)[0]);
    if (all.empty() || accepts(all)) return Batch{axis_.length, std::move(needs_)};
    int retries = 0;
    for (const std::size_t carry : open_carries()) {
      if (needs_.of_carry(body_, carry).kind != Kind::Nothing) continue;
      const auto fits = [&](const Need& need) { return accepts({{carry, need}}); };
      if (++retries > kMostRetries || std::ranges::none_of(guesses(carry), fits))
        return std::nullopt;
    }
    return Batch{axis_.length, std::move(needs_)};
  }

 private:
  using Guesses = std::vector<std::pair<std::size_t, Need>>;

  bool accepts(const Guesses& guesses) {
    BodyNeeds needs = needs_;
    NeedFlow flow(loop_, axis_.length, needs);
    for (const auto& [carry, need] : guesses) raise(flow.carry(carry), need);
    flow.settle();
    if (flow.carry(seed_).kind != Kind::Own) return false;
    needs_ = std::move(needs);
    return true;
  }

  std::vector<std::size_t> open_carries() const {
    std::vector<std::size_t> open;
    for (std::size_t carry = 0; carry < body_.outputs.size(); ++carry) {
      if (needs_.of_carry(body_, carry).kind == Kind::Nothing) open.push_back(carry);
    }
    return open;
  }

  std::vector<Need> guesses(std::size_t carry) const {
    const Shape& shape = loop_.result_types()[carry].shape;
    std::vector<Need> found;
    if (shape == loop_.result_types()[seed_].shape) found.push_back(Need::along(axis_.stride));
    for (std::size_t last = shape.size(); last-- > 0;) {
      std::int64_t length = shape[last];
      for (std::size_t first = last; length > 1 && length < axis_.length && first > 0;)
        length *= shape[--first];
      if (length == axis_.length) found.push_back(Need::along(flat_axis(shape, last).stride));
    }
    if (is_exact_maximum(body_[body_.outputs[carry]])) found.push_back(kMaximum);
    found.push_back(kWhole);
    return found;
  }

  const Operation& loop_;
  const Program& body_;
  std::size_t seed_;
  FlatAxis axis_;
  BodyNeeds needs_;
};

// One carry of each of the largest shapes. Of a scan's outputs, one row counts.
std::vector<std::size_t> seed_carries(const Operation& loop) {
  const std::vector<Type>& types = loop.result_types();
  const std::vector<const Instruction*> writes = find_row_writes(loop.body());
  std::vector<std::size_t> carries(types.size());
  std::iota(carries.begin(), carries.end(), 0);
  std::ranges::stable_sort(carries, std::greater(), [&](std::size_t carry) {
    return types[carry].size() / (writes[carry] != nullptr ? types[carry].shape[0] : 1);
  });
  std::vector<std::size_t> seeds;
  for (const std::size_t carry : carries) {
    const auto is_alike = [&](std::size_t seed) { return types[seed].shape == types[carry].shape; };
    if (seeds.size() < kSearchedShapes && std::ranges::none_of(seeds, is_alike))
      seeds.push_back(carry);
  }
  return seeds;
}

}  // namespace

std::vector<Need> operand_needs(const Program& body, const BodyNeeds& needs, ValueId value,
                                std::int64_t batch_size) {
  const Need& need = needs.values[value];
  if (need == kWhole) return std::vector(body[value].operands.size(), kWhole);
  if (need == kMaximum) {
    if (body[value].primitive() == Primitive::Reduce)
      return {need_of_reduced(body, needs, value, batch_size)};
    return std::vector(body[value].operands.size(), kMaximum);
  }
  const std::optional<Dims> strides = operand_strides(body, value, {batch_size, need.stride});
  std::vector<Need> asked;
  for (const std::int64_t stride : *strides) asked.push_back(Need::along(stride));
  return asked;
}

std::vector<Need> loop_operand_needs(const Program& program, ValueId loop, const BodyNeeds& needs) {
  const auto& [operation, type, operands] = program[loop];
  std::vector<Need> asked(kFirstCarryOperand, kWhole);
  for (const ValueId input : std::span(operation.body().inputs).subspan(kFirstCarryInput))
    asked.push_back(needs.values[input]);
  if (needs.mask)
    asked[kFirstCarryOperand] = starts_with_mask(program, loop, *needs.mask) ? Need{} : kWhole;
  return asked;
}

bool is_loop_result(const Program& program, ValueId value) {
  return program[value].primitive() == Primitive::Result &&
         program[program[value].operands[0]].primitive() == Primitive::Loop;
}

std::vector<Batch> find_batches(const Operation& loop) {
  std::vector<Batch> batches;
  std::vector<Batch> runs;
  const auto finds = [&](std::vector<Batch>& found, std::size_t seed, const FlatAxis& axis) {
    const auto is_same = [&](const Batch& batch) {
      return batch.size == axis.length &&
             batch.needs.of_carry(loop.body(), seed).stride == axis.stride;
    };
    if (std::ranges::any_of(found, is_same)) return true;
    std::optional<Batch> batch = BatchSearch(loop, seed, axis).run();
    if (batch) found.push_back(std::move(*batch));
    return batch.has_value();
  };
  for (const std::size_t seed : seed_carries(loop)) {
    const Shape& shape = loop.result_types()[seed].shape;
    FlatAxis run;
    int axes_in_run = 0;
    for (std::size_t i = 0; i <= shape.size(); ++i) {
      if (i < shape.size() && shape[i] <= 1) continue;
      if (i < shape.size() && finds(batches, seed, flat_axis(shape, i))) {
        run = {run.length * shape[i], flat_axis(shape, i).stride};
        ++axes_in_run;
        continue;
      }
      if (std::exchange(axes_in_run, 0) > 1) finds(runs, seed, run);
      run = {};
    }
  }
  std::ranges::move(runs, std::back_inserter(batches));
  return batches;
}

std::vector<const Instruction*> find_row_writes(const Program& body) {
  std::vector<int> uses(body.size());
  for (const Instruction& instruction : body.instructions) {
    for (const ValueId operand : instruction.operands) ++uses[operand];
  }
  for (const ValueId output : body.outputs) ++uses[output];
  std::vector<const Instruction*> writes;
  for (const ValueId output : body.outputs) {
    const Instruction& last = body[output];
    const ValueId input = body.inputs[kFirstCarryInput + writes.size()];
    const bool writes_row = last.primitive() == Primitive::Scatter && last.operands[0] == input &&
                            body.type(last.operands[2]).size() == 1;
    writes.push_back(writes_row && uses[input] == 1 && uses[output] == 1 ? &last : nullptr);
  }
  return writes;
}

}  // namespace frit::compiler
