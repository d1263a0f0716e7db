#include "schedule/launches.h"

#include <set>

#include "base/text.h"
#include "loops/queries.h"
#include "loops/step_builder.h"
#include "schedule/gpu/nest_shape.h"
#include "schedule/parallelize.h"

namespace frit::compiler {
namespace {

using loops::Id;
using loops::Kind;

// A GPU compiler's time grows faster than a kernel's length.
constexpr std::size_t kMaxGpuStatements = 3000;
// A buffer can take two parameters, and counts take some too.
constexpr int kParametersPerBuffer = 3;

// Forms the launches of one block.
class LaunchFormer {
 public:
  LaunchFormer(Plan& plan, const Target& target) : plan_(plan), target_(target), block_(plan) {}

  void run(loops::BlockId block) && {
    // A step's operands come right before it, and go where it goes.
    std::vector<Id> unit;
    for (const Id step : std::exchange(plan_.control.blocks[block].statements, {})) {
      unit.push_back(step);
      if (!is_value(plan_.kind(step))) place(std::exchange(unit, {}));
    }
    close_launch();
    for (const Id value : unit) block_.keep(value);
    plan_.control.blocks[block].statements = block_.take();
  }

 private:
  void place(const std::vector<Id>& unit) {
    const Id step = unit.back();
    if (!belongs_in_launch(step)) {
      close_launch();
      if (has_body(plan_.kind(step))) LaunchFormer(plan_, target_).run(plan_.control[step].body);
      for (const Id each : unit) block_.keep(each);
      return;
    }
    count(unit);
    if (!launch_.empty() && (!follows(launch_.back(), step) || is_too_large())) {
      close_launch();
      count(unit);
    }
    launch_.insert(launch_.end(), unit.begin(), unit.end());
  }

  bool belongs_in_launch(Id step) const {
    const Kind kind = plan_.kind(step);
    if (kind == Kind::Kernel || kind == Kind::Map) return true;
    return has_body(kind) && is_serial(plan_, {&step, 1});
  }

  // Whether `step` can join the launch that `last` ends.
  bool follows(Id last, Id step) const {
    if (is_serial(plan_, {&last, 1}) && is_serial(plan_, {&step, 1})) return true;
    const Kernel* before = plan_.kernel(last);
    const Kernel* kernel = plan_.kernel(step);
    if (before == nullptr || kernel == nullptr) return false;
    if (!target_.gpu) return kernel->continues_launch;
    const auto suits_any_block = [](const Kernel& piece) {
      return piece.is_parallel && !piece.nest.is_ordered && gpu::useful_threads(piece.nest) == 1;
    };
    return kernel->nest.is_further_piece && suits_any_block(*before) && suits_any_block(*kernel);
  }

  void count(Steps steps) {
    if (!target_.gpu) return;
    visit_statements(plan_.control, steps, [&](Id step) {
      visit_own_uses(plan_, step, [&](BufferId buffer, bool) { buffers_.insert(buffer); });
      if (const Kernel* kernel = plan_.kernel(step)) statements_ += kernel->nest.statements.size();
    });
  }

  bool is_too_large() const {
    return target_.gpu &&
           (statements_ > kMaxGpuStatements ||
            kParametersPerBuffer * std::ssize(buffers_) > target_.gpu->max_parameters);
  }

  void close_launch() {
    if (launch_.empty()) return;
    block_.enclose({.kind = Kind::Launch}, {.statements = std::exchange(launch_, {})});
    buffers_.clear();
    statements_ = 0;
  }

  Plan& plan_;
  const Target& target_;
  StepBuilder block_;
  /// The launch that is being filled, and its size.
  std::vector<Id> launch_;
  std::set<BufferId> buffers_;
  std::size_t statements_ = 0;
};

void report_forms(Plan& plan, const Target& target) {
  for (const auto& [loop, place] : plan.reports) {
    auto& [form, reason] = plan.loops[place];
    form = is_serial(plan, plan.body(loop)) ? LoopForm::SingleKernel : LoopForm::KernelPerStep;
    if (form == LoopForm::SingleKernel) continue;
    const bool calls = !find_all(plan.control, plan.control.body(loop), Kind::Call).empty();
    append(reason, "; not one ", target.gpu ? "block" : "function", ", because a step ",
           calls        ? "calls a library"
           : target.gpu ? "is worth many blocks"
                        : "is worth several threads");
  }
}

}  // namespace

void form_launches(Plan& plan, const Target& target) {
  report_forms(plan, target);
  LaunchFormer(plan, target).run(0);
}

}  // namespace frit::compiler
