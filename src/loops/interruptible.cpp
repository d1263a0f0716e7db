#include "loops/interruptible.h"

#include <algorithm>
#include <limits>

namespace frit::compiler {
namespace {

constexpr double kUnbounded = std::numeric_limits<double>::infinity();
// A fifth of a second if each operation waits for the last, and 10 ms as vector code.
constexpr double kUninterruptedWork = 2e8;
// A pass this light is bound by memory. A fresh buffer would slow it and double its footprint.
constexpr double kLightWorkPerElement = 16;

// As a product, but no trips of unbounded work are no work.
double repeated(double trips, double work) { return trips > 0 ? trips * (work + 1) : 0; }

double most_work(const loops::Nest& nest, const loops::Block& block) {
  double work = 0;
  for (const loops::Id id : block.statements) {
    work += own_cost(nest[id]);
    if (has_body(nest[id].kind))
      work += repeated(most_trips(nest, id), most_work(nest, nest.body(id)));
  }
  return work;
}

double most_work(const Step& step) {
  if (const auto* each = std::get_if<NestStep>(&step))
    return most_work(each->nest, each->nest.blocks[0]);
  const auto* repeat = std::get_if<RepeatStep>(&step);
  if (repeat == nullptr) return 0;
  double work = 0;
  for (const Step& inner : repeat->body) work += most_work(inner);
  return repeated(most_trips(*repeat), work);
}

// Adds the buffers that the step uses and that may be a donated input's. The first use is a write.
void add_reusing_buffers(const Plan& plan, const Step& step, std::vector<BufferId>& found) {
  const auto add = [&](BufferId buffer) {
    if (buffer != kNoBuffer && plan.buffers[buffer].may_reuse) found.push_back(buffer);
  };
  if (const auto* each = std::get_if<NestStep>(&step)) {
    for (const loops::Statement& statement : each->nest.statements) add(statement.buffer);
  } else if (const auto* repeat = std::get_if<RepeatStep>(&step)) {
    for (const Step& inner : repeat->body) add_reusing_buffers(plan, inner, found);
  }
}

}  // namespace

double most_trips(const loops::Nest& nest, loops::Id id) {
  if (nest[id].kind != loops::Kind::Loop) return nest.trips(id);
  const auto lowest = static_cast<double>(nest[nest[id].operands[0]].range.low);
  const auto highest = static_cast<double>(nest[nest[id].operands[1]].range.high);
  constexpr double kBeyondAnyRun = 1e18;
  return highest - lowest > kBeyondAnyRun ? kUnbounded : std::max(highest - lowest, 0.0);
}

double most_trips(const RepeatStep& step) {
  if (step.lower.buffer != kNoBuffer || step.upper.buffer != kNoBuffer) return kUnbounded;
  return std::max(
      static_cast<double>(step.upper.constant) - static_cast<double>(step.lower.constant), 0.0);
}

std::size_t first_overwrite(const Plan& plan) {
  std::vector<BufferId> found;
  for (std::size_t i = 0; i < plan.steps.size(); ++i) {
    add_reusing_buffers(plan, plan.steps[i], found);
    if (!found.empty()) return i;
  }
  return plan.steps.size();
}

void keep_inputs_while_interruptible(Plan& plan) {
  double elements = 0;
  for (const PlannedBuffer& buffer : plan.buffers) {
    if (buffer.may_reuse) elements += static_cast<double>(buffer.bytes) / item_size(buffer.dtype);
  }
  const double allowed = std::max(kUninterruptedWork, kLightWorkPerElement * elements);
  double work_to_come = 0;
  std::vector<BufferId> too_early;
  for (std::size_t i = plan.steps.size(); i-- > 0;) {
    work_to_come += most_work(plan.steps[i]);
    if (work_to_come > allowed) add_reusing_buffers(plan, plan.steps[i], too_early);
  }
  for (const BufferId buffer : too_early) plan.buffers[buffer].may_reuse.reset();
}

}  // namespace frit::compiler
