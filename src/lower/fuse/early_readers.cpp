#include "lower/fuse/early_readers.h"

#include <algorithm>
#include <limits>

namespace frit::compiler {
namespace {

using namespace graph;

// Reading early takes a pass of its own, which is worth it only to save this much in all.
constexpr double kWaitingBytesBudget = 64 << 20;
// A value is small beside an operand that is this many times its size.
constexpr std::int64_t kSmallerBy = 4;
constexpr int kNever = std::numeric_limits<int>::max();

std::int64_t bytes_of(const Instruction& instruction) {
  if (!has_several_results(instruction.primitive())) return instruction.type.bytes();
  std::int64_t largest = 0;
  for (const Type& type : instruction.operation.result_types())
    largest = std::max(largest, type.bytes());
  return largest;
}

bool is_small_beside(const Program& program, ValueId value, ValueId operand) {
  return program[value].primitive() != Primitive::Result &&
         bytes_of(program[value]) <= program.type(operand).bytes() / kSmallerBy;
}

// For each value, the last stage that needs it for something other than a small result.
std::vector<int> last_large_uses(const Program& program, const Fusion& fusion,
                                 std::span<const int> stages) {
  std::vector<int> last(program.size(), kNever);
  for (const ValueId output : program.outputs) last[output] = 0;
  for (ValueId value = program.size(); value-- > 0;) {
    const int stage = fusion.is_stored[value] ? stages[value] : last[value];
    for (const ValueId operand : program[value].operands) {
      if (!is_small_beside(program, value, operand)) last[operand] = std::min(last[operand], stage);
    }
  }
  return last;
}

// The stored arrays that computing a value reads.
struct Sources {
  /// The stage of the largest one's last other use, or `ready` if that is later.
  int stage = kNever;
  std::int64_t largest_bytes = 0;
  /// The first stage in which they all exist.
  int ready = kNever;

  void add(const Sources& other) {
    if (other.largest_bytes > largest_bytes) stage = other.stage;
    largest_bytes = std::max(largest_bytes, other.largest_bytes);
    ready = std::min(ready, other.ready);
    stage = std::min(stage, ready);
  }
};

}  // namespace

std::vector<int> stages_for_early_readers(const Program& program, const Fusion& fusion,
                                          std::span<const int> stages) {
  const std::vector<int> last_uses = last_large_uses(program, fusion, stages);
  std::vector<Sources> sources(program.size());
  std::vector<int> deadlines(program.size());
  double waiting_bytes = 0;
  for (ValueId value = 0; value < program.size(); ++value) {
    if (program[value].primitive() == Primitive::Input) continue;
    Sources& own = sources[value];
    bool is_small = false;
    for (const ValueId operand : program[value].operands) {
      own.add(sources[operand]);
      is_small |= is_small_beside(program, value, operand);
    }
    if (is_small && own.largest_bytes > bytes_of(program[value]) && own.stage > stages[value] + 1) {
      deadlines[value] = own.stage;
      waiting_bytes += static_cast<double>(own.largest_bytes);
      own = {.ready = own.stage - 1};
    }
    if (!fusion.is_stored[value]) continue;
    const int ready = std::max(stages[value], deadlines[value]) - 1;
    own = {.stage = std::min(ready, last_uses[value]),
           .largest_bytes = program.type(value).bytes(),
           .ready = ready};
  }
  if (waiting_bytes <= kWaitingBytesBudget) deadlines.clear();
  return deadlines;
}

}  // namespace frit::compiler
