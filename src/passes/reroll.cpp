#include "passes/reroll.h"

#include <algorithm>
#include <optional>
#include <unordered_map>

#include "graph/rewriter.h"

namespace frit::compiler {
namespace {

using namespace graph;

// Shorter stretches fuse better as they are, and compile fast enough.
constexpr int kMinSteps = 6;
constexpr int kMinLength = 48;
// Bounds on the search, which keep it linear in the program's length.
constexpr int kMaxPeriod = 2048;
constexpr int kMaxCandidates = 128;

// `steps` copies of `period` instructions from `start` on. The copy before `start` stays outside
// the loop, and supplies the initial carries.
struct Stretch {
  ValueId start = 0;
  int period = 0;
  int steps = 0;

  ValueId end() const { return start + (period * steps); }
};

bool is_plain_scalar(const Program& program, ValueId value) {
  return program[value].operands.empty() && program.type(value).rank() == 0;
}

class Finder {
 public:
  explicit Finder(const Program& program)
      : program_(program), next_alike_(program.size(), kNoValue), last_use_(program.size(), 0) {
    std::unordered_map<Digest, ValueId, DigestHash> latest;
    for (ValueId value = 0; value < program.size(); ++value) {
      Hasher hasher;
      hash_operation(hasher, program[value].operation, program.type(value));
      hasher.add(program[value].operands.size());
      signatures_.push_back(hasher.finish());
      const auto [earlier, is_new] = latest.try_emplace(signatures_.back(), value);
      if (!is_new) next_alike_[std::exchange(earlier->second, value)] = value;
      for (const ValueId operand : program[value].operands) last_use_[operand] = value;
    }
    for (const ValueId output : program.outputs) last_use_[output] = program.size();
  }

  std::vector<Stretch> find() const {
    std::vector<Stretch> found;
    for (ValueId first = 0; first < program_.size();) {
      int longest_match = 0;
      if (const std::optional<Stretch> stretch = find_from(first, longest_match)) {
        found.push_back(*stretch);
        first = stretch->end();
      } else {
        first += 1 + (longest_match / kMinSteps);
      }
    }
    return found;
  }

 private:
  std::optional<Stretch> find_from(ValueId first, int& longest_match) const {
    ValueId twin = next_alike_[first];
    for (int tried = 0; tried < kMaxCandidates && twin != kNoValue; ++tried) {
      const int period = twin - first;
      if (period > kMaxPeriod) break;
      twin = next_alike_[twin];
      ValueId end = first + period;
      while (end < program_.size() && repeats(first, period, end)) ++end;
      longest_match = std::max(longest_match, end - first - period);
      if (end - first < std::max(kMinLength, (kMinSteps + 2) * period)) continue;
      const Stretch stretch = trimmed(first, period, end);
      if (stretch.steps >= kMinSteps && stretch.steps * period >= kMinLength) return stretch;
    }
    return std::nullopt;
  }

  // Whether `value` does what the instruction one period earlier does.
  bool repeats(ValueId first, int period, ValueId value) const {
    const ValueId earlier = value - period;
    if (signatures_[value] != signatures_[earlier]) return false;
    const ValueId model = first + ((value - first) % period);
    for (std::size_t i = 0; i < program_[value].operands.size(); ++i) {
      const ValueId now = program_[value].operands[i];
      const ValueId before = program_[earlier].operands[i];
      if (program_.type(now) != program_.type(before)) return false;
      const bool advances = program_[model + period].operands[i] >= first;
      const bool matches = advances ? now == before + period && value - now <= period
                                    : now == before || (is_plain_scalar(program_, now) &&
                                                        is_plain_scalar(program_, before));
      if (!matches) return false;
    }
    return true;
  }

  // Starts where the least state crosses from step to step, and ends before the step after any
  // value that is used outside.
  Stretch trimmed(ValueId first, int period, ValueId end) const {
    Stretch best{.period = period};
    std::int64_t least = -1;
    for (ValueId start = first + period; start < first + (2 * period); ++start) {
      std::int64_t state = 0;
      for (ValueId value = start; value < start + period && state >= 0; ++value) {
        if (last_use_[value] < start + period) continue;
        const Primitive primitive = program_[value].primitive();
        // Neither can be a carry: one is no array, and the other would have to be written out.
        const bool is_unfit = has_several_results(primitive) || primitive == Primitive::Broadcast;
        state = is_unfit ? -1 : state + program_.type(value).size();
      }
      if (state < 0 || (least >= 0 && state >= least)) continue;
      least = state;
      best.start = start;
    }
    if (least < 0) return best;
    best.steps = (end - best.start) / period;
    for (ValueId value = best.start; value < best.end(); ++value) {
      if (last_use_[value] > value + period) best.steps = ((value - best.start) / period) + 1;
    }
    return best;
  }

  const Program& program_;
  std::vector<Digest> signatures_;
  std::vector<ValueId> next_alike_;
  std::vector<ValueId> last_use_;
};

// Builds the loop for one stretch. `values` translates the program so far.
class Roller {
 public:
  Roller(const Program& program, Stretch stretch, ProgramBuilder& outer,
         std::vector<ValueId>& values)
      : program_(program),
        stretch_(stretch),
        outer_(outer),
        values_(values),
        counter_(body_.input({.dtype = DType::Int64})) {}

  // Every value of a step is a carry here. `simplify` then drops those that need not be.
  void roll() {
    const auto [start, period, steps] = stretch_;
    ValueIds operands = {outer_.index(0), outer_.index(steps)};
    std::vector<ValueId> in_body(2 * static_cast<std::size_t>(period), kNoValue);
    ValueIds carried;
    for (int i = 0; i < period; ++i) {
      if (has_several_results(program_[start + i].primitive())) continue;
      in_body[i] = body_.input(program_.type(start + i));
      operands.push_back(values_[start - period + i]);
      carried.push_back(period + i);
    }
    for (int i = 0; i < period; ++i) {
      Instruction instruction = program_[start + i];
      for (std::size_t j = 0; j < instruction.operands.size(); ++j) {
        ValueId& operand = instruction.operands[j];
        const bool advances = program_[start + period + i].operands[j] == operand + period &&
                              !is_plain_scalar(program_, operand);
        operand = advances ? in_body[operand - start + period] : from_outside(start + i, j);
      }
      in_body[period + i] = body_.add(std::move(instruction));
    }
    operands.append(invariants_.begin(), invariants_.end());
    const ValueId loop =
        outer_.add({loop_operation(body_.finish(translated(carried, in_body))), {}, operands});
    for (std::size_t i = 0; i < carried.size(); ++i) {
      values_[stretch_.end() - (2 * period) + carried[i]] = outer_.result(loop, i);
    }
  }

 private:
  // An operand that is the same at every step, or else a table of scalars with one for each.
  ValueId from_outside(ValueId user, std::size_t position) {
    ValueIds each_step;
    for (ValueId value = user; value < stretch_.end(); value += stretch_.period) {
      each_step.push_back(values_[program_[value].operands[position]]);
    }
    if (std::ranges::count(each_step, each_step[0]) == stretch_.steps) return pass_in(each_step[0]);
    const DType dtype = outer_.type(each_step[0]).dtype;
    for (ValueId& scalar : each_step) scalar = outer_.reshape(scalar, {1});
    const ValueId table =
        outer_.add({concatenate_operation(0), {dtype, {stretch_.steps}}, each_step});
    return body_.add(
        {{.primitive = Primitive::Gather}, {.dtype = dtype}, {pass_in(table), counter_}});
  }

  ValueId pass_in(ValueId outer_value) {
    invariants_.push_back(outer_value);
    return body_.input(outer_.type(outer_value));
  }

  const Program& program_;
  Stretch stretch_;
  ProgramBuilder& outer_;
  std::vector<ValueId>& values_;
  ProgramBuilder body_;
  ValueId counter_;
  ValueIds invariants_;
};

}  // namespace

ProgramPtr reroll(const ProgramPtr& program) {
  if (program->size() < kMinLength) return program;
  const std::vector<Stretch> stretches = Finder(*program).find();
  if (stretches.empty()) return program;
  ProgramBuilder builder;
  std::vector<ValueId> values = bind_inputs(*program, builder.inputs_like(*program));
  // The first instruction of a stretch stands for all of it.
  std::vector<bool> wanted(program->size(), true);
  for (const Stretch& stretch : stretches)
    std::fill(wanted.begin() + stretch.start + 1, wanted.begin() + stretch.end(), false);
  auto next = stretches.begin();
  const auto roll_or_copy = [&](ValueId value, ValueIds operands) -> ValueIds {
    const Instruction& instruction = (*program)[value];
    if (next == stretches.end() || value != next->start)
      return builder.add_results({instruction.operation, instruction.type, std::move(operands)});
    Roller(*program, *next++, builder, values).roll();
    return {kNoValue};
  };
  translate<ValueIds>(*program, values, roll_or_copy, wanted);
  return builder.finish(translated(program->outputs, values));
}

}  // namespace frit::compiler
