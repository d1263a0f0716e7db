#include "schedule/protect_inputs.h"

#include <algorithm>
#include <limits>
#include <ranges>

#include "loops/queries.h"

namespace frit::compiler {
namespace {

using loops::Id;
using loops::Kind;

// A fifth of a second if each operation waits for the last, and 10 ms as vector code.
constexpr double kUninterruptedWork = 2e8;
// A pass this light is bound by memory. A fresh buffer would slow it and double its footprint.
constexpr double kLightWorkPerElement = 16;

// A library can fail half-way, so nothing that comes before a call is near enough to the end.
double most_work(const Plan& plan, const loops::Nest& nest, std::span<const Id> statements) {
  double work = 0;
  for (const Id id : statements) {
    const loops::Statement& statement = nest[id];
    if (statement.kind == Kind::Call) return std::numeric_limits<double>::infinity();
    work += own_cost(statement);
    if (statement.kind == Kind::Kernel) {
      const loops::Nest& inner = plan.kernels[statement.number].nest;
      work += most_work(plan, inner, inner.blocks[0].statements);
    } else if (has_body(statement.kind) && most_trips(nest, id) > 0) {
      work += most_trips(nest, id) * (most_work(plan, nest, nest.body(id).statements) + 1);
    }
  }
  return work;
}

}  // namespace

void protect_inputs(Plan& plan, const Target& /*target*/) {
  double elements = 0;
  for (const PlannedBuffer& buffer : plan.buffers) {
    if (buffer.may_reuse) elements += static_cast<double>(buffer.bytes) / item_size(buffer.dtype);
  }
  const double allowed = std::max(kUninterruptedWork, kLightWorkPerElement * elements);
  double work_to_come = 0;
  for (const Id& step : std::views::reverse(plan.steps())) {
    work_to_come += most_work(plan, plan.control, {&step, 1});
    if (work_to_come <= allowed) continue;
    visit_uses(plan, {&step, 1},
               [&](BufferId buffer, bool) { plan.buffers[buffer].may_reuse.reset(); });
  }
  // The first use of such a buffer is a write.
  for (const Id& step : std::views::reverse(plan.steps())) {
    visit_uses(plan, {&step, 1}, [&](BufferId buffer, bool) {
      if (plan.buffers[buffer].may_reuse) plan.first_overwrite = step;
    });
  }
}

}  // namespace frit::compiler
