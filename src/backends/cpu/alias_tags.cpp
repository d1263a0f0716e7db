#include "backends/cpu/alias_tags.h"

#include <numeric>

#include "base/text.h"
#include "loops/queries.h"

namespace frit::cpu {
namespace {

using compiler::BufferId;

// A type of LLVM's type-based alias analysis.
std::string tag_named(std::string_view name) {
  const std::string type = concat("!{!\"", name, R"(", !{!"frit"}, i64 0})");
  return concat(", !tbaa !{", type, ", ", type, ", i64 0}");
}

}  // namespace

std::vector<std::string> alias_tags(const compiler::Plan& plan) {
  std::vector<BufferId> parents(plan.buffers.size());
  std::iota(parents.begin(), parents.end(), 0);
  const auto root = [&](BufferId id) {
    while (parents[id] != id) id = parents[id] = parents[parents[id]];
    return id;
  };
  const auto join = [&](BufferId one, BufferId other) {
    const BufferId joined = root(other);
    parents[root(one)] = joined;
  };
  for (const loops::Id id : find_all(plan.control, loops::Kind::Swap))
    join(plan.control[id].buffer, plan.control[id].other_buffer);
  for (BufferId id = 0; id < std::ssize(parents); ++id) {
    if (const auto& input = plan.buffers[id].may_reuse) join(id, *input);
  }
  std::vector<std::string> tags;
  tags.reserve(parents.size());
  for (BufferId id = 0; id < std::ssize(parents); ++id) tags.push_back(tag_named(concat(root(id))));
  return tags;
}

std::string table_tag() { return tag_named("table"); }

}  // namespace frit::cpu
