#include <algorithm>
#include <array>

#include "base/fail.h"
#include "base/function_ref.h"
#include "frit/elementwise.h"
#include "graph/contraction.h"
#include "graph/likeness.h"
#include "transforms/autodiff/custom_call.h"
#include "transforms/control_flow/carries.h"
#include "transforms/control_flow/guarded.h"
#include "transforms/control_flow/loop_parts.h"
#include "transforms/dataflow.h"

namespace frit::flat {
namespace {

using namespace transforms;

// Up to about this many instructions, computing a branch that is not needed costs less than a jump.
constexpr std::int64_t kCheapBranchCost = 512;
// Beyond this, choosing between two versions of an array costs more than a jump.
constexpr std::int64_t kSmallArraySize = 32;
// A store that may not be wanted loads, selects and stores, and the next load waits for it.
constexpr std::int64_t kStoreCost = 64;
// An element at one of several positions, which is seldom read in vain.
constexpr int kPickCost = 32;

struct Branch : Traced {
  /// The operands, then the captures.
  NodeList arguments;

  Branch(const Function& function, ArraySpan operands, std::string_view caller,
         const LeafName& name)
      : Traced(function, operands, caller, name),
        arguments(joined(nodes_of(operands), closure.captures)) {}

  bool has_check_behind(const graph::ValueIds& scatter) const {
    const auto is_checked = [&](ValueId index) {
      return (*closure.program)[index].primitive() == Primitive::Check;
    };
    return std::any_of(scatter.begin() + 2, scatter.end(), is_checked);
  }

  // Whether it is cheap and always ends. The stores that `is_store` marks cost what they write.
  bool is_harmless(const Mask& is_store = {}) const {
    std::int64_t cost = 0;
    for (ValueId value = 0; value < closure.program->size(); ++value) {
      const auto& [operation, type, operands] = (*closure.program)[value];
      const Primitive primitive = operation.primitive;
      if (!is_store.empty() && is_store[value]) {
        // No loop vectorises around a store to a place that has to be checked.
        if (primitive == Primitive::Scatter && type.size() > kSmallArraySize &&
            has_check_behind(operands))
          return false;
        cost += kStoreCost * std::min(closure.program->type(operands[1]).size(), kCheapBranchCost);
        continue;
      }
      if (graph::is_contraction(operation)) {
        const double terms = graph::term_count(closure.program->type(operands[0]).shape,
                                               operation.result_types()[0].shape);
        cost += static_cast<std::int64_t>(std::min<double>(2 * terms, kCheapBranchCost + 1));
        continue;
      }
      if (graph::has_several_results(primitive)) return false;
      if (primitive == Primitive::Scatter && type.size() > kSmallArraySize) return false;
      if (operands.empty() || graph::is_view(primitive) || primitive == Primitive::Check ||
          primitive == Primitive::Result)
        continue;
      const Type& read = primitive == Primitive::Reduce ? closure.program->type(operands[0]) : type;
      int each = primitive == Primitive::Elementwise ? graph::info(operation.scalar).cost : 1;
      if (primitive == Primitive::Gather && closure.program->type(operands[1]).rank() > 0)
        each = kPickCost;
      cost += each * std::min(read.size(), kCheapBranchCost + 1);
    }
    return cost <= kCheapBranchCost;
  }

  NodeList run(NodeSpan nodes, ArraySpan models) const {
    Arrays outputs = arrays_like(results, graph::replay(*closure.program, nodes));
    for (std::size_t i = 0; i < outputs.size(); ++i)
      outputs[i] = *as_type(outputs[i], models[i].type());
    return nodes_of(outputs);
  }

  // Computes the results whatever the flag, but raises only if it is true.
  NodeList run_anyway(const NodePtr& flag, ArraySpan models) const {
    graph::Closure converted;
    {
      const graph::Trace trace;
      converted = trace.close(run(arguments, models));
    }
    return replay_guarded(*converted.program, converted.captures, flag);
  }

  // The argument that an output is, or is an update of, or null.
  NodePtr updated_argument(std::size_t output) const {
    const graph::Program& program = *closure.program;
    for (graph::ValueId value = program.outputs[output];;) {
      const auto& [operation, type, operands] = program[value];
      if (operation.primitive == Primitive::Input) return arguments[operation.position()];
      if (operation.primitive == Primitive::Reshape || operation.primitive == Primitive::Scatter ||
          operation.primitive == Primitive::Check ||
          operation.primitive == Primitive::UpdateSlice) {
        value = operands[0];
      } else if (operation.primitive == Primitive::Result &&
                 has_carries(program[operands[0]].primitive())) {
        const graph::Instruction& source = program[operands[0]];
        value =
            source
                .operands[graph::BodyLayout(source.operation).first_operand + operation.position()];
      } else {
        return nullptr;
      }
    }
  }

  // The argument of which an output is a version with some elements replaced, or null. Marks the
  // stores that replace them.
  NodePtr stored_argument(std::size_t output, Mask& is_store) const {
    const graph::Program& program = *closure.program;
    for (ValueId value = program.outputs[output];; value = program[value].operands[0]) {
      const Operation& operation = program[value].operation;
      if (operation.primitive == Primitive::Input) return arguments[operation.position()];
      if (operation.primitive == Primitive::Check) continue;
      const bool replaces =
          operation.primitive == Primitive::UpdateSlice ||
          (operation.primitive == Primitive::Scatter && operation.combine == Combine::Replace);
      if (!replaces) return nullptr;
      is_store[value] = true;
    }
  }

  // If this branch is taken, no other branch has been, so `otherwise` still
  // equals `start`. Where that is an argument, the branch reads the carry instead, and so can
  // update it in place.
  NodeList run_if(const NodePtr& flag, NodeSpan otherwise, NodeSpan start, ArraySpan models) const {
    const auto body = [&](const NodePtr&, NodeSpan carries) {
      NodeList nodes = arguments;
      for (std::size_t i = 0; i < otherwise.size(); ++i)
        std::ranges::replace(nodes, start[i], carries[i]);
      return run(nodes, models);
    };
    return make_if(flag, otherwise, body);
  }
};

using BranchName = FunctionRef<std::string(std::size_t)>;

Arrays common_types(std::string_view caller, std::span<const Branch> branches,
                    BranchName branch_name, const LeafName& name) {
  Arrays models;
  for (std::size_t i = 0; i < branches[0].results.size(); ++i) {
    std::size_t chosen = 0;
    for (std::size_t next = 1; next < branches.size(); ++next) {
      const Array& first = branches[chosen].results[i];
      const Array& second = branches[next].results[i];
      const bool first_yields = first.weak() && absorbs(second.dtype(), first.dtype());
      const bool second_yields = second.weak() && absorbs(first.dtype(), second.dtype());
      if (first.shape() != second.shape() ||
          (first.dtype() != second.dtype() && !first_yields && !second_yields)) {
        fail(ErrorKind::Type, caller, ": ", name(i), " is ", first.type(), " in ",
             branch_name(chosen), " and ", second.type(), " in ", branch_name(next),
             ". Give both one type and shape");
      }
      const bool keeps_unsigned = second.weak() && is_wider_number(first, second);
      if (first_yields && !keeps_unsigned) chosen = next;
    }
    models.push_back(branches[chosen].results[i]);
  }
  return models;
}

// What the results start as, if a branch is sure to replace them.
NodeList arrays_to_update(std::span<const Branch> branches, ArraySpan models) {
  const NodeList wanted = nodes_of(models);
  NodeList start;
  for (const NodePtr& model : wanted) {
    NodePtr chosen = graph::zeros(model->type);
    for (const Branch& branch : branches) {
      if (branch.closure.program->outputs.size() != wanted.size()) continue;
      NodePtr argument = branch.updated_argument(start.size());
      if (argument && argument->type == model->type) chosen = std::move(argument);
    }
    start.push_back(std::move(chosen));
  }
  return start;
}

// Whether each branch's one change to the array is a last store of an element or a row.
bool ends_in_one_store(std::span<const Branch> branches, std::size_t output) {
  return std::ranges::all_of(branches, [&](const Branch& branch) {
    const graph::Program& program = *branch.closure.program;
    const ValueId store = program.outputs[output];
    const graph::ValueIds& operands = program[store].operands;
    const auto uses_it = [&](const graph::Instruction& each) {
      return std::ranges::count(each.operands, store) > 0;
    };
    return program[store].primitive() == Primitive::Scatter &&
           program[operands[0]].primitive() == Primitive::Input &&
           program.type(operands[2]).rank() == 0 &&
           std::ranges::count(program.outputs, store) == 1 &&
           std::ranges::none_of(program.instructions, uses_it);
  });
}

// As in a table of which every branch fills the same cell. There is then one store of a select.
std::optional<NodeList> run_with_one_store(std::span<const Branch> branches, NodeSpan flags,
                                           NodeSpan targets) {
  for (std::size_t k = 0; k < targets.size(); ++k) {
    if (targets[k] && !ends_in_one_store(branches, k)) return std::nullopt;
  }
  std::vector<NodeList> sides;
  sides.reserve(branches.size());
  for (std::size_t i = 0; i < branches.size(); ++i)
    sides.push_back(replay_guarded(*branches[i].closure.program, branches[i].arguments, flags[i]));
  NodeList results = sides[0];
  for (std::size_t k = 0; k < results.size(); ++k) {
    if (targets[k] && sides[0][k]->operands.empty()) return std::nullopt;
    const auto value_in = [&](const NodeList& side) {
      return targets[k] ? side[k]->operands[1] : side[k];
    };
    const auto place_in = [&](const NodeList& side) {
      return NodeSpan(side[k]->operands).subspan(2);
    };
    const auto is_same = [](const NodePtr& x, const NodePtr& y) { return graph::is_alike(*x, *y); };
    results[k] = value_in(sides[0]);
    for (std::size_t i = 1; i < sides.size(); ++i) {
      if (targets[k] && (sides[i][k]->operands.empty() ||
                         !std::ranges::equal(place_in(sides[0]), place_in(sides[i]), is_same)))
        return std::nullopt;
      results[k] = select(flags[i], value_in(sides[i]), results[k]);
    }
    if (targets[k])
      results[k] = graph::scatter(Combine::Replace, targets[k], results[k],
                                  graph::Nodes(place_in(sides[0])));
  }
  return results;
}

// For each output, the argument that all the branches only store into, or null. Marks those stores.
NodeList stored_arguments(std::span<const Branch> branches, std::vector<Mask>& stores) {
  NodeList targets;
  for (std::size_t output = 0; output < branches[0].closure.program->outputs.size(); ++output) {
    std::vector<Mask> more = stores;
    NodePtr target = branches[0].stored_argument(output, more[0]);
    for (std::size_t i = 1; i < branches.size(); ++i) {
      if (branches[i].stored_argument(output, more[i]) != target) target = nullptr;
    }
    if (more == stores || std::ranges::count(targets, target) > 0) target = nullptr;
    if (target) stores = std::move(more);
    targets.push_back(std::move(target));
  }
  return targets;
}

// If-conversion. Cheap branches that store a few elements all run, one after the other on the same
// array, and those that are not taken store what was there. A loop around them can then vectorise.
std::optional<NodeList> run_with_masked_stores(std::span<const Branch> branches, NodeSpan flags,
                                               ArraySpan models) {
  std::vector<Mask> stores;
  for (const Branch& branch : branches) {
    if (types_of(nodes_of(branch.results)) != types_of(nodes_of(models))) return std::nullopt;
    stores.emplace_back(branch.closure.program->size());
  }
  const NodeList targets = stored_arguments(branches, stores);
  if (!any(present(targets))) return std::nullopt;
  for (std::size_t i = 0; i < branches.size(); ++i) {
    if (!branches[i].is_harmless(stores[i])) return std::nullopt;
  }
  if (graph::Trace::current() != nullptr) {
    if (std::optional<NodeList> results = run_with_one_store(branches, flags, targets))
      return results;
  }
  NodeList results = targets;
  for (std::size_t i = 0; i < branches.size(); ++i) {
    NodeList arguments = branches[i].arguments;
    for (std::size_t k = 0; k < targets.size(); ++k) {
      if (targets[k]) std::ranges::replace(arguments, targets[k], results[k]);
    }
    const NodeList own =
        replay_guarded(*branches[i].closure.program, arguments, flags[i], stores[i]);
    for (std::size_t k = 0; k < own.size(); ++k)
      results[k] = targets[k] || i == 0 ? own[k] : select(flags[i], own[k], results[k]);
  }
  return results;
}

// The results of the one branch whose flag is true.
Arrays take_branch(std::span<const Branch> branches, NodeSpan flags, ArraySpan models) {
  if (const auto masked = run_with_masked_stores(branches, flags, models))
    return arrays_like(models, *masked);
  std::optional<NodeList> results;
  std::vector<std::size_t> guarded;
  for (std::size_t i = branches.size(); i-- > 0;) {
    if (!branches[i].is_harmless()) {
      guarded.insert(guarded.begin(), i);
      continue;
    }
    NodeList own = branches[i].run_anyway(flags[i], models);
    for (std::size_t k = 0; results && k < own.size(); ++k)
      own[k] = select(flags[i], own[k], (*results)[k]);
    results = std::move(own);
  }
  if (!results) results = arrays_to_update(branches, models);
  const NodeList start = *results;
  for (const std::size_t i : guarded)
    results = branches[i].run_if(flags[i], *results, start, models);
  return arrays_like(models, *results);
}

// Traces the functions in order, and gives the results of the one whose flag is true.
Arrays choose_among(std::string_view caller, std::span<const Function> functions, NodeSpan flags,
                    ArraySpan operands, BranchName branch_name, const LeafName& result_name,
                    const LeafName& operand_name) {
  BranchRanges ranges;
  bool has_results = true;
  std::vector<Branch> branches;
  for (const Function& function : functions) {
    const auto traced = [&](ArraySpan parameters) {
      BranchRanges::pass(operands, parameters);
      Arrays results = function(parameters);
      has_results = !results.empty();
      if (!has_results) results.emplace_back(graph::empty_token());
      ranges.add(results);
      return results;
    };
    branches.emplace_back(traced, operands, caller, operand_name);
  }
  Arrays results =
      take_branch(branches, flags, common_types(caller, branches, branch_name, result_name));
  ranges.describe(results);
  if (has_results) return results;
  raise_unless_traced(results[0].node());
  return {};
}

}  // namespace

Arrays cond(const Array& predicate, const Function& if_true, const Function& if_false,
            ArraySpan operands, const LeafName& result_name, const LeafName& operand_name) {
  const NodePtr flag = as_flag("cond: the predicate", predicate);
  const auto name = [](std::size_t i) {
    return concat(i == 0 ? "the true" : "the false", " branch");
  };
  return choose_among("cond", std::array<Function, 2>{std::cref(if_true), std::cref(if_false)},
                      NodeList{flag, compute(ScalarOp::Not, flag)}, operands, name, result_name,
                      operand_name);
}

Arrays switch_on(const Array& index, std::span<const Function> branches, ArraySpan operands,
                 const LeafName& result_name, const LeafName& operand_name) {
  if (branches.empty()) fail(ErrorKind::Value, "switch: there must be at least one branch");
  if (index.ndim() != 0 || !is_integer(index.dtype())) {
    fail(ErrorKind::Type, "switch: the index is ", index.type(), ", but must be an integer scalar");
  }
  // A float keeps the order of every integer type's values.
  const Array chosen = clip(index.astype(DType::Float64), 0, std::ssize(branches) - 1);
  NodeList flags;
  while (flags.size() < branches.size())
    flags.push_back(compute(ScalarOp::Equal, chosen.node(), static_cast<double>(flags.size())));
  const auto name = [](std::size_t i) { return concat("branch ", i); };
  return choose_among("switch", branches, flags, operands, name, result_name, operand_name);
}

}  // namespace frit::flat
