#include "schedule/parallelize.h"

#include <algorithm>

#include "loops/queries.h"
#include "schedule/gpu/scatters.h"

namespace frit::compiler {
namespace {

using loops::Id;
using loops::Kind;
using loops::Nest;

// Whether the steps call no library, have no Map, and run only kernels that `accepts`.
bool runs_only(const Plan& plan, Steps steps, FunctionRef<bool(const Kernel&)> accepts) {
  return std::ranges::all_of(steps, [&](Id step) {
    const Kind kind = plan.kind(step);
    if (kind == Kind::Kernel) return accepts(*plan.kernel(step));
    if (kind == Kind::Call || kind == Kind::Map) return false;
    return !has_body(kind) || runs_only(plan, plan.body(step), accepts);
  });
}

void spread_over_cores(Plan& plan, Steps steps, const Target& target) {
  for (const Id step : steps) {
    if (Kernel* kernel = plan.kernel(step)) {
      kernel->is_parallel =
          !kernel->nest.is_ordered && estimate_work(kernel->nest) >= target.parallel_work;
    } else if (has_body(plan.kind(step)) && plan.kind(step) != Kind::Map) {
      spread_over_cores(plan, plan.body(step), target);
    }
  }
}

class BlockSpreader {
 public:
  BlockSpreader(Plan& plan, const GpuLimits& limits) : plan_(plan), limits_(limits) {}

  void spread(Steps steps) {
    // A unit is one step, or all the pieces of a nest. Values go with the step that uses them.
    std::vector<Steps> units;
    while (!steps.empty()) {
      const std::size_t count = count_pieces(plan_, steps);
      if (!is_value(plan_.kind(steps[0]))) units.push_back(steps.first(count));
      steps = steps.subspan(count);
    }
    std::vector<bool> small(units.size() + 1);
    for (std::size_t i = 0; i < units.size(); ++i) small[i] = is_small(units[i]);
    for (std::size_t i = 0; i < units.size(); ++i) {
      const Kind kind = plan_.kind(units[i][0]);
      if (has_body(kind) && kind != Kind::Map && !small[i]) spread(plan_.body(units[i][0]));
      // A kernel that would be alone in its launch may as well use the whole device.
      const bool has_company = small[i + 1] || (i > 0 && small[i - 1]);
      if (kind != Kind::Kernel || (small[i] && has_company)) continue;
      for (const Id piece : units[i]) {
        Kernel& kernel = *plan_.kernel(piece);
        kernel.is_parallel = !gpu::runs_in_turn(kernel.nest, limits_);
      }
    }
  }

 private:
  // Whether more blocks would save less time than their launch takes.
  bool suits_one_block(const Nest& nest) const {
    if (gpu::row_bytes(nest) > 0) return false;
    const std::int64_t runs = runs_of(nest);
    return gpu::block_work(nest) < limits_.launch_work || gpu::runs_in_turn(nest, limits_) ||
           runs <= limits_.block_threads / gpu::useful_threads(nest) || runs == 1;
  }

  bool is_small(Steps unit) const {
    if (plan_.kind(unit[0]) != Kind::Kernel) {
      return has_body(plan_.kind(unit[0])) && runs_only(plan_, unit, [&](const Kernel& kernel) {
               return suits_one_block(kernel.nest);
             });
    }
    double work = 0;
    for (const Id piece : unit) work += gpu::block_work(plan_.kernel(piece)->nest);
    return gpu::kColdSlowdown * work < limits_.launch_work &&
           gpu::row_bytes(plan_.kernel(unit[0])->nest) == 0;
  }

  Plan& plan_;
  const GpuLimits& limits_;
};

}  // namespace

void parallelize(Plan& plan, const Target& target) {
  for (const Id map : find_all(plan.control, Kind::Map)) {
    plan.control.statements[map].number =
        std::min<std::int64_t>(target.workers, *known_trips(plan.control, map));
  }
  if (target.gpu) {
    BlockSpreader(plan, *target.gpu).spread(plan.steps());
  } else {
    spread_over_cores(plan, plan.steps(), target);
  }
}

bool is_serial(const Plan& plan, Steps steps) {
  return runs_only(plan, steps, [](const Kernel& kernel) { return !kernel.is_parallel; });
}

}  // namespace frit::compiler
