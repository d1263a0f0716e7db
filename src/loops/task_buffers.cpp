#include "loops/task_buffers.h"

#include <algorithm>
#include <map>

#include "base/fail.h"

namespace frit::compiler {
namespace {

using IsWritten = std::map<BufferId, bool>;

void note_uses(const RepeatStep& loop, const std::vector<BufferId>& filled, IsWritten& is_written) {
  for (const BufferId read : {loop.lower.buffer, loop.upper.buffer, loop.flag})
    is_written.try_emplace(read);
  is_written[loop.counter] = true;
  for (const Step& step : loop.body) {
    if (const auto* each = std::get_if<NestStep>(&step)) {
      for (const loops::Statement& statement : each->nest.statements)
        is_written[statement.buffer] |= statement.kind == loops::Kind::Store;
    } else if (const auto* repeat = std::get_if<RepeatStep>(&step)) {
      note_uses(*repeat, filled, is_written);
    } else {
      const auto* swap = std::get_if<SwapStep>(&step);
      ensure(swap != nullptr, "a task calls a library");
      for (const BufferId buffer : {swap->first, swap->second}) {
        ensure(std::ranges::count(filled, buffer) == 0, "a task swaps a buffer that all fill");
        is_written[buffer] = true;
      }
    }
  }
}

void collect(const std::vector<Step>& steps, std::vector<const RepeatStep*>& found) {
  for (const Step& step : steps) {
    const auto* repeat = std::get_if<RepeatStep>(&step);
    if (repeat != nullptr && repeat->tasks) found.push_back(repeat);
    if (repeat != nullptr) collect(repeat->body, found);
  }
}

}  // namespace

TaskBuffers task_buffers(const RepeatStep& step) {
  const std::vector<BufferId>& filled = step.tasks->filled;
  IsWritten uses;
  note_uses(step, filled, uses);
  uses.erase(kNoBuffer);
  TaskBuffers buffers;
  for (const auto& [buffer, is_written] : uses) {
    const bool is_own = is_written && std::ranges::count(filled, buffer) == 0;
    (is_own ? buffers.own : buffers.shared).push_back(buffer);
  }
  return buffers;
}

std::vector<const RepeatStep*> task_loops(const Plan& plan) {
  std::vector<const RepeatStep*> found;
  collect(plan.steps, found);
  return found;
}

}  // namespace frit::compiler
