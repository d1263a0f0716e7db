#include "schedule/poll.h"

#include <algorithm>
#include <cmath>

#include "loops/queries.h"
#include "schedule/gpu/strips.h"

namespace frit::compiler {
namespace {

using loops::Id;
using loops::Kind;
using loops::Nest;

// About 0.3 ms of vector code, 10 ms of dependent arithmetic, and 0.2 s of missing the cache.
constexpr double kWorkBetweenPolls = 8e6;
// Values end an open loop, and often soon. The loop around it must assume that it runs for a whole
// interval, and polls accordingly. Shorter intervals keep those polls rare.
constexpr double kOpenWorkBetweenPolls = 64e3;
constexpr double kFewestOpenSteps = 32;

// Returns the most work in one run of the block that can pass without a poll.
double poll_in_block(Plan& plan, Nest& nest, const loops::Block& block) {
  double work = 1;
  for (const Id id : block.statements) {
    loops::Statement& statement = nest.statements[id];
    work += own_cost(statement);
    if (statement.kind == Kind::Kernel) {
      Nest& inner = plan.kernels[statement.number].nest;
      work += poll_in_block(plan, inner, inner.blocks[0]);
    }
    if (!has_body(statement.kind)) continue;
    const double step_work = poll_in_block(plan, nest, nest.body(id));
    const double trips = most_trips(nest, id);
    double interval = std::ceil(kWorkBetweenPolls / step_work);
    if (std::isinf(trips) || (statement.kind == Kind::Loop && statement.number == 1))
      interval = std::min(interval, std::max(kOpenWorkBetweenPolls / step_work, kFewestOpenSteps));
    if (trips > interval) statement.poll_interval = static_cast<std::int64_t>(interval);
    work += std::min(trips, interval) * step_work;
  }
  return work;
}

}  // namespace

void add_polls(Plan& plan, const Target& target) {
  if (target.gpu) {
    gpu::poll_between_strips(plan, *target.gpu);
  } else {
    poll_in_block(plan, plan.control, plan.control.blocks[0]);
  }
}

}  // namespace frit::compiler
