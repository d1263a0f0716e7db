#include "transforms/autodiff/known_values.h"

#include "base/locks.h"
#include "graph/build.h"
#include "graph/kept_checks.h"
#include "graph/walk.h"

namespace frit::transforms {

graph::NodePtr KnownValues::find(const graph::NodePtr& node) {
  const auto is_new = [&](const graph::Node& each) {
    return each.trace != 0 && !entries_.contains(each.serial);
  };
  std::vector<std::pair<graph::NodePtr, graph::Nodes>> steps;
  {
    const auto lock = hold(Lock::Graph);
    for (const graph::NodePtr* each : graph::reach({&node, 1}, is_new)) {
      if (is_new(**each)) steps.emplace_back(*each, (*each)->operands);
    }
  }
  // The originals of these checks are kept already.
  const graph::UnkeptChecks unkept;
  for (auto& [traced, operands] : steps) copy(traced, std::move(operands));
  steps.clear();
  graph::NodePtr value = entries_.at(node->serial).value;
  std::erase_if(entries_, [](const auto& each) {
    return each.second.traced.use_count() <= each.second.copied_uses;
  });
  return value;
}

void KnownValues::copy(const graph::NodePtr& traced, graph::Nodes operands) {
  const graph::Primitive primitive = traced->primitive();
  // Results are copied together with their call.
  if (primitive == graph::Primitive::Result) return;
  for (graph::NodePtr& operand : operands) {
    if (operand->trace == 0) continue;
    Entry& entry = entries_.at(operand->serial);
    ++entry.copied_uses;
    operand = entry.value;
  }
  if (primitive == graph::Primitive::Input) {
    entries_[traced->serial] = {traced, operands[0]};
  } else if (!has_several_results(primitive)) {
    entries_[traced->serial] = {
        traced, graph::make_node(traced->operation, traced->type, std::move(operands))};
  } else {
    const auto values = graph::make_results(traced->operation, std::move(operands));
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (const graph::NodePtr result = traced->results[i].lock())
        entries_.try_emplace(result->serial, Entry{result, values[i]});
    }
  }
}

}  // namespace frit::transforms
