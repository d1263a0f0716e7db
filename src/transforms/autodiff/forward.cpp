#include "transforms/autodiff/forward.h"

#include <algorithm>
#include <limits>
#include <map>
#include <unordered_map>

#include "base/interrupts.h"
#include "graph/origin.h"
#include "graph/sequences.h"
#include "transforms/autodiff/combine_rules.h"
#include "transforms/autodiff/contraction_rules.h"
#include "transforms/autodiff/custom_call.h"
#include "transforms/autodiff/elementwise_terms.h"
#include "transforms/autodiff/fourier_rules.h"
#include "transforms/autodiff/reach_rules.h"
#include "transforms/autodiff/routine_rules.h"
#include "transforms/autodiff/smooth_kinks.h"
#include "transforms/autodiff/smooth_squares.h"
#include "transforms/autodiff/zeros.h"
#include "transforms/control_flow/loop_parts.h"

namespace frit::transforms {
namespace {

using graph::Routine;

// Values, with a tangent and a reach for each. See zeros.h.
struct Flow {
  NodeList values;
  NodeList tangents;
  NodeList reaches;

  Flow at(std::span<const ValueId> ids) const {
    return {look_up(values, ids), look_up(tangents, ids), look_up(reaches, ids)};
  }

  // Inside a program, a tangent that is the same for every element stays a scalar. That lets its
  // transpose scale a sum once, instead of scaling each term.
  Flow in_full_shapes() && {
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (tangents[i]) tangents[i] = in_full(tangents[i], values[i]->type);
      if (reaches[i]) reaches[i] = in_full(reaches[i], values[i]->type);
    }
    return std::move(*this);
  }

  Duals without_reaches() && {
    for (std::size_t i = 0; i < values.size(); ++i)
      tangents[i] = end_reach(tangents[i], reaches[i]);
    return {std::move(values), std::move(tangents)};
  }
};

// For a primitive with one result that is not Elementwise.
NodePtr structural_tangent(const Operation& operation, NodeSpan values, const NodePtr& result,
                           NodeSpan tangents) {
  const auto full = [&](std::size_t i) { return in_full(tangents[i], values[i]->type); };
  // The same operation, on the tangents of its first `count` operands.
  const auto linear = [&](std::size_t count) {
    graph::Nodes nodes(values);
    for (std::size_t i = 0; i < count; ++i) nodes[i] = full(i);
    return graph::make_node(operation, result->type, std::move(nodes));
  };
  switch (operation.primitive) {
    case Primitive::Broadcast:
    case Primitive::Reshape:
    case Primitive::Transpose:
    case Primitive::Slice: return tangents[0]->type.rank() == 0 ? tangents[0] : linear(1);
    case Primitive::Gather:
    case Primitive::Check: return linear(1);
    case Primitive::Concatenate:
    case Primitive::UpdateSlice: return linear(values.size());
    case Primitive::Scatter:
      return scatter_tangent(operation.combine, values, result, full(0), full(1));
    case Primitive::Reduce: return reduce_tangent(operation, values[0], result, full(0));
    case Primitive::Input:
    case Primitive::Constant:
    case Primitive::Iota:
    case Primitive::Elementwise:
    case Primitive::Loop:
    case Primitive::If:
    case Primitive::Call:
    case Primitive::Library:
    case Primitive::Result: break;
  }
  return nullptr;
}

// Every slope of these rules is positive, once a product is taken for a sum.
NodePtr structural_reach(Operation operation, const Flow& operands, const NodePtr& result) {
  if (operation.primitive == Primitive::Check) return operands.reaches[0];
  if (operation.combine == Combine::Multiply) operation.combine = Combine::Add;
  return structural_tangent(operation, operands.values, result, operands.reaches);
}

NodePtr reach_along_axis(Operation call, const Flow& operands, const NodePtr& result) {
  if (call.routine == Routine::Accumulate && combine_of(call) == Combine::Multiply) {
    graph::RoutineOptions options = call.options();
    options.combine = Combine::Add;
    call = graph::library_operation(call.routine, call.result_types(), options);
  }
  return routine_tangents(call, operands.values, {&result, 1}, operands.reaches).tangents[0];
}

NodePtr sparse_reach(const Operation& call, Flow operands, const NodePtr& result) {
  for (NodePtr& value : operands.values) {
    if (is_float(value->dtype())) value = in_full(number_like(value, 1), value->type);
  }
  return routine_tangents(call, operands.values, {&result, 1}, operands.reaches).tangents[0];
}

// The tangents, then the reaches, that `active` marks among some carries.
NodeList marked_linear_parts(const Flow& carries, const Mask& active) {
  const NodeList parts = joined(carries.tangents, carries.reaches);
  NodeList marked;
  for (std::size_t i = 0; i < active.size(); ++i) {
    if (active[i])
      marked.push_back(in_full(parts[i], carries.values[i % carries.values.size()]->type));
  }
  return marked;
}

// The reverse: `nodes` are the values, then the marked parts.
Flow as_carries(NodeSpan nodes, const Mask& active) {
  const std::size_t count = active.size() / 2;
  const NodeList parts = replace_marked(NodeList(active.size()), active, nodes.subspan(count));
  return {joined({}, nodes.first(count)), joined({}, NodeSpan(parts).first(count)),
          joined({}, NodeSpan(parts).last(count))};
}

// What all the programs of one `push_forward` share.
struct Pushing {
  Purpose purpose;
  /// The carries that have turned out to be active, by a loop's body and its active operands.
  /// Without this, each level of nested loops would multiply the work.
  std::unordered_map<Digest, Mask, DigestHash> active_carries;
};

Flow push(const Program& program, const Flow& arguments, std::span<const Facts> of_arguments,
          std::span<const Singularity> ahead_of_outputs, Pushing& pushing);

class ForwardPass {
 public:
  ForwardPass(const Program& program, const Flow& arguments, std::vector<Facts> facts,
              std::span<const Singularity> ahead_of_outputs, Pushing& pushing)
      : program_(program),
        pushing_(pushing),
        table_{bind_inputs(program, arguments.values), bind_inputs(program, arguments.tangents),
               bind_inputs(program, arguments.reaches)},
        facts_(std::move(facts)),
        ahead_(find_singularities_ahead(program, facts_, ahead_of_outputs)) {}

  Flow run() {
    std::map<ValueId, Flow> results;
    for (ValueId value = 0; value < program_.size(); ++value) {
      const auto& [operation, type, operands] = program_[value];
      const graph::OriginScope origin(operation, graph::OriginScope::Role::Derivative);
      if (operation.primitive == Primitive::Result) {
        const Flow& call = results[operands[0]];
        table_.values[value] = call.values[operation.position()];
        table_.tangents[value] = call.tangents[operation.position()];
        table_.reaches[value] = call.reaches[operation.position()];
      } else if (graph::has_several_results(operation.primitive)) {
        results[value] = through_call(value);
      } else if (operation.primitive != Primitive::Input) {
        through_node(value);
      }
    }
    return table_.at(program_.outputs).in_full_shapes();
  }

 private:
  Motion motion() const { return {program_, facts_, table_.values, table_.tangents}; }

  void through_node(ValueId value) {
    const auto& [operation, type, operand_values] = program_[value];
    const Flow operands = table_.at(operand_values);
    const NodePtr& result = table_.values[value] =
        graph::make_node(operation, type, graph::Nodes(operands.values));
    if (!is_float(type.dtype) || type.size() == 0 || !any(present(operands.tangents))) return;
    if (operation.primitive == Primitive::Elementwise) {
      std::tie(table_.tangents[value], table_.reaches[value]) =
          ElementwiseTerms(motion(), value, ahead_[value], pushing_.purpose)
              .run(operands.values, operands.tangents, operands.reaches);
      return;
    }
    table_.tangents[value] =
        structural_tangent(operation, operands.values, result, operands.tangents);
    if (any(present(operands.reaches)))
      table_.reaches[value] = structural_reach(operation, operands, result);
  }

  Flow through_call(ValueId call) {
    const Operation& operation = program_[call].operation;
    Flow operands = table_.at(program_[call].operands).in_full_shapes();
    const NodeList none(operation.result_types().size());
    if (!any(present(operands.tangents)))
      return {graph::make_results(operation, graph::Nodes(operands.values)), none, none};
    if (operation.primitive == Primitive::Library) return through_routine(call, operands);
    if (operation.primitive == Primitive::Loop) return through_loop(call, operation, operands);
    if (operation.primitive == Primitive::If) return through_if(call, operands);
    const Operation plain =
        pushing_.purpose == Purpose::Compute ? without_shortcut(operation) : operation;
    if (is_transparent(plain)) return through_plain_call(call, plain, operands);
    NodeList reaches = reach_through_function(call, operands);
    Duals results = push_through_custom_call(operation, std::move(operands).without_reaches(),
                                             pushing_.purpose);
    for (std::size_t i = 0; i < reaches.size(); ++i) {
      if (!results.tangents[i]) reaches[i] = nullptr;
    }
    return {std::move(results.values), std::move(results.tangents), std::move(reaches)};
  }

  // A custom rule does not say which of its zeros are masks, so the function itself is asked. One
  // that loops is not: its rule is there to spare the way back through the loop.
  NodeList reach_through_function(ValueId call, const Flow& operands) {
    const Program& body = program_[call].operation.body();
    if (!any(present(operands.reaches)) || body.depth > 0) return NodeList(body.outputs.size());
    return push(body, operands, operand_facts(call), {}, pushing_).reaches;
  }

  std::vector<Facts> operand_facts(ValueId value) const {
    std::vector<Facts> facts;
    for (const ValueId operand : program_[value].operands) facts.push_back(facts_[operand]);
    return facts;
  }

  Flow through_body(ValueId value, const Flow& arguments) {
    const Program& body = program_[value].operation.body();
    const std::vector<Singularity> ahead(body.outputs.size(), ahead_[value]);
    return push(body, arguments, operand_facts(value), ahead, pushing_);
  }

  Flow through_plain_call(ValueId call, const Operation& model, const Flow& operands) {
    Mask active;
    const NodeList results = branch_like(model, nullptr, {}, [&](const NodePtr&, NodeSpan) {
      const Flow outputs = through_body(call, operands);
      active = present(joined(outputs.tangents, outputs.reaches));
      return joined(outputs.values, marked_linear_parts(outputs, active));
    });
    return as_carries(results, active);
  }

  // The carries are the values, the linear parts that they start with, and then those that they
  // gain. The body does not read the last, so it is traced only once, however deeply Ifs nest.
  Flow through_if(ValueId branch, const Flow& operands) {
    const std::size_t count = program_[branch].operation.result_types().size();
    const auto carried = [&](const NodeList& all) {
      return joined({}, NodeSpan(all).subspan(graph::kFirstCarryInput, count));
    };
    const Flow start{carried(operands.values), carried(operands.tangents),
                     carried(operands.reaches)};
    const Mask given = present(joined(start.tangents, start.reaches));
    const NodeList initial = joined(start.values, marked_linear_parts(start, given));
    Mask gained;
    graph::Closure body;
    {
      graph::Trace trace;
      Flow arguments = operands;
      arguments.values[0] = trace.parameter(operands.values[0]->type);
      const Flow carries = as_carries(parameters_like(trace, initial), given);
      for (const auto part : {&Flow::values, &Flow::tangents, &Flow::reaches})
        std::ranges::copy(carries.*part, (arguments.*part).begin() + graph::kFirstCarryInput);
      const Flow next = through_body(branch, arguments);
      gained = present(
          replace_marked(joined(next.tangents, next.reaches), given, NodeList(given.size())));
      const NodeList new_parts = marked_linear_parts(next, gained);
      parameters_like(trace, new_parts);
      body = trace.close(joined(joined(next.values, marked_linear_parts(next, given)), new_parts));
    }
    const NodeList last =
        make_if(operands.values[0], joined(initial, marked_linear_parts(start, gained)), body);
    NodeList parts = replace_marked(NodeList(2 * count), given, NodeSpan(last).subspan(count));
    parts = replace_marked(std::move(parts), gained, NodeSpan(last).subspan(initial.size()));
    return as_carries(joined(joined({}, NodeSpan(last).first(count)), parts),
                      Mask(2 * count, true));
  }

  Flow through_routine(ValueId call, const Flow& operands) const {
    const Operation& operation = program_[call].operation;
    const NodeList values = graph::make_results(operation, graph::Nodes(operands.values));
    auto [tangents, undefined] =
        routine_tangents(operation, operands.values, values, operands.tangents);
    NodeList reaches(values.size());
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (!tangents[i]) continue;
      if (any(present(operands.reaches))) reaches[i] = routine_reach(call, operands, values[i]);
      if (!undefined[i]) continue;
      const NodePtr term =
          scale(undefined[i], number_like(values[i], std::numeric_limits<double>::infinity()));
      tangents[i] = tangents[i] + term;
      if (pushing_.purpose == Purpose::Transpose)
        reaches[i] = add_tangents(reaches[i], start_reach(term));
    }
    if (operation.routine == Routine::Contraction && ahead_[call] != Singularity::None &&
        pushing_.purpose == Purpose::Transpose) {
      tangents[0] = with_empty_lines_absorbing(operands.values, operands.tangents, tangents[0]);
    }
    return {values, tangents, reaches};
  }

  NodePtr routine_reach(ValueId call, const Flow& operands, const NodePtr& result) const {
    const auto& [operation, type, ids] = program_[call];
    if (graph::works_along_axis(operation.routine))
      return reach_along_axis(operation, operands, result);
    if (graph::is_fourier(operation.routine)) return fourier_reach(operation, operands.reaches);
    if (operation.routine == Routine::SparseProduct)
      return sparse_reach(operation, operands, result);
    if (operation.routine != Routine::Contraction)
      return matrix_reach(result->type, operands.reaches);
    NodeList is_held;
    for (const ValueId id : ids) {
      const NodePtr mask = motion().is_held(id);
      is_held.push_back(mask ? graph::broadcast(mask, program_.type(id).shape) : nullptr);
    }
    return contraction_reach(result->type, operands.reaches, is_held);
  }

  // One loop carries the values and their tangents. A carry that starts without a tangent may gain
  // one in the body, so the body is traced again until no more do.
  Flow through_loop(ValueId call, const Operation& loop, const Flow& operands) {
    const auto& ids = program_[call].operands;
    const LoopOperands values = split_operands(loop, operands.values);
    const LoopOperands tangents = split_operands(loop, operands.tangents);
    const LoopOperands reaches = split_operands(loop, operands.reaches);
    const Flow start{values.carries, tangents.carries, reaches.carries};
    const std::vector<Facts> facts = facts_in_body(loop, operand_facts(call));
    std::vector<Singularity> ahead;
    for (const ValueId id : std::span(ids).subspan(graph::kFirstCarryOperand, start.values.size()))
      ahead.push_back(std::max(ahead_[call], ahead_[id]));

    const Digest key = digest_of(loop.body(), present(joined(operands.tangents, operands.reaches)));
    Mask& active =
        pushing_.active_carries.try_emplace(key, present(joined(start.tangents, start.reaches)))
            .first->second;
    while (true) {
      const NodeList initial = joined(start.values, marked_linear_parts(start, active));
      graph::Trace trace;
      const NodePtr counter = trace.parameter({.dtype = DType::Int64});
      const Flow carries = as_carries(parameters_like(trace, initial), active);
      const Flow next = push(loop.body(),
                             {body_arguments(counter, carries.values, values.invariants),
                              body_arguments(nullptr, carries.tangents, tangents.invariants),
                              body_arguments(nullptr, carries.reaches, reaches.invariants)},
                             facts, ahead, pushing_);
      const Mask before = active;
      const NodeList parts = joined(next.tangents, next.reaches);
      for (std::size_t i = 0; i < parts.size(); ++i) active[i] = active[i] || parts[i];
      if (active != before) continue;
      const graph::Closure body =
          trace.close(joined(next.values, marked_linear_parts(next, active)));
      return as_carries(make_loop(loop.loop_traits(), values.lower, values.upper, initial, body),
                        active);
    }
  }

  const Program& program_;
  Pushing& pushing_;
  Flow table_;
  std::vector<Facts> facts_;
  std::vector<Singularity> ahead_;
};

Flow push(const Program& program, const Flow& arguments, std::span<const Facts> of_arguments,
          std::span<const Singularity> ahead_of_outputs, Pushing& pushing) {
  raise_if_interrupted();
  std::vector<Facts> facts = find_facts(program, of_arguments);
  graph::ProgramPtr smooth = with_singular_contractions_expanded(program, facts, ahead_of_outputs);
  if (smooth) facts = find_facts(*smooth, of_arguments);
  for (const auto rewrite : {with_smooth_kinks, with_smooth_squares}) {
    graph::ProgramPtr rewritten = rewrite(smooth ? *smooth : program, facts);
    if (!rewritten) continue;
    smooth = std::move(rewritten);
    facts = find_facts(*smooth, of_arguments);
  }
  return ForwardPass(smooth ? *smooth : program, arguments, std::move(facts), ahead_of_outputs,
                     pushing)
      .run();
}

}  // namespace

Duals push_forward(const Program& program, const Duals& arguments, Purpose purpose) {
  std::vector<Facts> facts;
  facts.reserve(arguments.values.size());
  for (std::size_t i = 0; i < arguments.values.size(); ++i)
    facts.push_back(facts_of(arguments.values[i], arguments.tangents[i] != nullptr));
  Pushing pushing{purpose};
  return push(program, {arguments.values, arguments.tangents, NodeList(facts.size())}, facts, {},
              pushing)
      .without_reaches();
}

}  // namespace frit::transforms
