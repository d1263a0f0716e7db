#include "schedule/merge_pieces.h"

#include "loops/queries.h"
#include "loops/rewrite.h"

namespace frit::compiler {
namespace {

using loops::Id;
using loops::Nest;

// A compiler's time grows faster than the length of straight code.
constexpr std::size_t kMostStatements = 200;

// Corners of a large array are few, and a sweep wants each at its own place.
constexpr std::size_t kFewestPieces = 10;

}  // namespace

void merge_pieces(Plan& plan, const Target& /*target*/) {
  // For each step, those whose kernels it takes over.
  std::map<Id, std::vector<Nest>> joined;
  const auto is_straight = [&](Id step) { return plan.kernel(step)->nest.blocks.size() == 1; };
  for (const loops::Block& block : plan.control.blocks) {
    for (Steps rest = block.statements; !rest.empty();) {
      const Steps pieces = rest.first(count_pieces(plan, rest));
      rest = rest.subspan(pieces.size());
      if (pieces.size() < kFewestPieces) continue;
      Id first = loops::kNoId;
      std::size_t statements = 0;
      for (const Id step : pieces) {
        const Nest& nest = plan.kernel(step)->nest;
        statements += nest.statements.size();
        if (first == loops::kNoId || !is_straight(step) || statements > kMostStatements) {
          first = is_straight(step) ? step : loops::kNoId;
          statements = nest.statements.size();
        }
        if (first == loops::kNoId) continue;
        joined[step];
        joined[first].push_back(nest);
      }
    }
  }
  if (joined.empty()) return;
  replace_kernels(plan, [&](Id step, Kernel kernel) -> std::vector<Kernel> {
    const auto found = joined.find(step);
    if (found != joined.end() && found->second.empty()) return {};
    if (found != joined.end()) kernel.nest = loops::in_sequence(found->second);
    return {std::move(kernel)};
  });
}

}  // namespace frit::compiler
