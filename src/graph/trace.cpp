#include "graph/trace.h"

#include <algorithm>
#include <map>

#include "base/fail.h"
#include "base/locks.h"
#include "graph/build.h"
#include "graph/complex.h"
#include "graph/history.h"
#include "graph/integer_facts.h"
#include "graph/rewriter.h"
#include "graph/size_limits.h"
#include "graph/walk.h"

namespace frit::graph {
namespace {

constexpr std::int64_t kLargeArraySize = 4096;

constinit thread_local const Trace* innermost = nullptr;
constinit thread_local Tally thread_tally;

void count(const Node& node) {
  const Primitive primitive = node.primitive();
  if (primitive == Primitive::Check && node.operands[1]->abstract &&
      !node.operation.failure().message.empty())
    ++thread_tally.checks.at(static_cast<int>(node.operation.failure().kind));
  if (is_view(primitive) || node.operands.empty()) return;
  ++thread_tally.operations;
  thread_tally.float32_operations += node.dtype() == DType::Float32 ? 1 : 0;
  if (primitive == Primitive::Elementwise && node.type.size() >= kLargeArraySize)
    ++thread_tally.large_operations;
}

bool is_parameter(const Node& node) {
  return node.primitive() == Primitive::Input && node.trace != 0;
}

// Call under Lock::Graph.
std::vector<NodePtr> find_abstract_parameters(const NodePtr& node) {
  std::vector<NodePtr> parameters;
  for (const NodePtr* reached : reach({&node, 1}, [](const Node& each) { return each.abstract; })) {
    if (is_parameter(**reached) && (*reached)->operands.empty()) parameters.push_back(*reached);
  }
  return parameters;
}

// The node, and the parameters that it comes from, for an error. Call under Lock::Graph.
std::string described(const NodePtr& node) {
  constexpr std::size_t kMostNames = 4;
  std::vector<std::string> names;
  for (const NodePtr& parameter : find_abstract_parameters(node)) {
    const std::string name(parameter->operation.parameter_name());
    if (name.empty() || (has_escaped(*node) && !has_escaped(*parameter))) continue;
    if (std::ranges::count(names, name) == 0) names.push_back(name);
  }
  if (names.size() > kMostNames) {
    names.resize(kMostNames);
    names.emplace_back("others");
  }
  if (names.empty()) return concat("a traced ", node->type);
  return concat("a traced ", node->type, ", which comes from ", join(names, " and "), ",");
}

// Call under Lock::Graph.
[[noreturn]] void fail_escaped(const NodePtr& node) {
  fail(ErrorKind::Tracer, described(node),
       " was used after the function that traced it had returned. Return the value from that "
       "function instead of keeping it in a variable outside");
}

// The pending nodes behind `outputs` that `is_inside` accepts, as a program whose first inputs
// are `parameters`. Call under Lock::Graph.
Closure extract(std::span<const NodePtr> parameters, std::span<const NodePtr> outputs,
                FunctionRef<bool(const Node&)> is_inside, FunctionRef<bool(const Node&)> is_fixed) {
  Nodes roots(parameters);
  roots.append(outputs.begin(), outputs.end());
  const auto nodes = reach(roots, is_inside);

  Program program;
  Closure closure;
  std::vector<ValueId> values(nodes.size(), kNoValue);
  for (const NodePtr& node : parameters) values[node->slot] = program.add_input(node->type);
  std::map<std::pair<DType, Bits>, ValueId> literals;
  const auto capture = [&](const NodePtr& node) {
    closure.captures.push_back(node);
    return program.add_input(node->type);
  };
  for (const NodePtr* pointer : nodes) {
    const Node& node = **pointer;
    ValueId& value = values[node.slot];
    if (value != kNoValue) continue;
    if (is_fixed(node)) {
      value = program.add({constant_operation(node.operation.bits()), node.type});
    } else if (node.literal && is_inside(node)) {
      const auto [known, is_new] = literals.try_emplace({node.dtype(), node.operation.bits()});
      if (is_new) known->second = capture(*pointer);
      value = known->second;
    } else if (!is_inside(node)) {
      value = capture(*pointer);
    } else if (is_parameter(node)) {
      if (node.operands.empty()) fail_escaped(*pointer);
      value = values[node.operands[0]->slot];
    } else {
      ValueIds operands;
      for (const NodePtr& operand : node.operands) operands.push_back(values[operand->slot]);
      value = program.add({node.operation, node.type, std::move(operands)});
    }
  }
  for (const NodePtr& output : outputs) program.outputs.push_back(values[output->slot]);
  closure.program = seal(std::move(program));
  return closure;
}

}  // namespace

Tally& tally() { return thread_tally; }

Trace::Trace(Kind kind)
    : id_(next_serial()), enclosing_(std::exchange(innermost, this)), kind_(kind) {}
Trace::~Trace() { innermost = enclosing_; }
const Trace* Trace::current() { return innermost; }

bool Trace::is_differentiated(const Node& node) {
  const Trace* trace = innermost;
  while (trace != nullptr && trace->id_ != node.trace) trace = trace->enclosing_;
  return trace != nullptr && trace->kind_ == Kind::Derivative;
}

void Trace::note_new(const NodePtr& node) {
  if (innermost == nullptr) return;
  if (++innermost->operation_count_ > kMaxTracedOperations) refuse_size();
  count(*node);
  const Operation& operation = node->operation;
  if (operation.primitive == Primitive::Check ||
      (operation.primitive == Primitive::Result && operation.position() == 0)) {
    innermost->checks_.add(node);
  }
}

void Trace::note_facts(const Node& node, std::shared_ptr<const IntegerFacts> facts) {
  if (innermost != nullptr) innermost->facts_[node.serial] = std::move(facts);
}

std::shared_ptr<const IntegerFacts> Trace::facts_about(const Node& node) {
  for (const Trace* trace = innermost; trace != nullptr; trace = trace->enclosing_) {
    const auto found = trace->facts_.find(node.serial);
    if (found == trace->facts_.end()) continue;
    found->second->were_read = true;
    return found->second;
  }
  return nullptr;
}

void Trace::set_example(const NodePtr& parameter, const NodePtr& value) {
  const std::vector<NodePtr> parameters = split_complex({&parameter, 1});
  const std::vector<NodePtr> values = split_complex({&value, 1});
  for (std::size_t i = 0; i < parameters.size(); ++i) examples_[parameters[i]->serial] = values[i];
}

NodePtr Trace::example_of(const NodePtr& node) {
  if (!node->abstract) return node;
  const std::vector<NodePtr> parameters = abstract_parameters(node);
  std::vector<NodePtr> arguments;
  for (const NodePtr& parameter : parameters) {
    const Trace* owner = innermost;
    while (owner != nullptr && !owner->examples_.contains(parameter->serial))
      owner = owner->enclosing_;
    if (owner == nullptr) return nullptr;
    arguments.push_back(example_of(owner->examples_.at(parameter->serial)));
    if (!arguments.back()) return nullptr;
  }
  const std::vector<NodePtr> parts = split_complex({&node, 1});
  auto lock = hold(Lock::Graph);
  const Closure closure = extract(
      parameters, parts, [](const Node& each) { return each.abstract; },
      [](const Node&) { return false; });
  lock.unlock();
  arguments.insert(arguments.end(), closure.captures.begin(), closure.captures.end());
  const UnkeptChecks only_for_showing;
  const std::vector<NodePtr> results = replay(*closure.program, arguments);
  std::span<const NodePtr> rest = results;
  return take_joined(node->dtype(), rest);
}

NodePtr Trace::parameter(Type type, std::string name) {
  if (!is_complex(type.dtype)) return add_parameter(std::move(type), {}, std::move(name));
  type.dtype = real_dtype(type.dtype);
  NodePtr real = add_parameter(type, {}, name);
  return pair(std::move(real), add_parameter(type, {}, std::move(name)));
}

NodePtr Trace::parameter_for(const NodePtr& value) {
  return map_parts(value, [&](const NodePtr& part) { return add_parameter(part->type, {part}); });
}

NodePtr Trace::add_parameter(Type type, Nodes value, std::string name) {
  Operation input = name.empty() ? Operation() : parameter_operation(std::move(name));
  NodePtr node = std::make_shared<Node>(std::move(input), std::move(type), std::move(value));
  node->trace = id_;
  node->abstract |= node->operands.empty();
  parameters_.push_back(node);
  return node;
}

Closure Trace::close(std::span<const NodePtr> outputs, Literals literals) const {
  const auto is_inside = [&](const Node& node) {
    // An enclosing trace may make a parameter while this one is open.
    const bool is_open_parameter = is_parameter(node) && node.trace <= id_;
    return node.serial > id_ && !is_open_parameter && (node.literal || !node.is_stored());
  };
  const auto is_fixed = [&](const Node& node) {
    if (node.primitive() == Primitive::Constant) return node.serial > id_;
    return node.literal && node.serial > id_ && literals == Literals::MakeConstant;
  };
  std::vector<NodePtr> real_outputs = split_complex(outputs);
  // The caller of a derivative may drop the value, and no enclosing trace would keep its checks.
  const bool ties_all = kind_ == Kind::Derivative && enclosing_ == nullptr;
  if (const NodePtr token = unused_checks(ties_all ? std::span<const NodePtr>() : real_outputs)) {
    const UnkeptChecks already_in_the_log;
    for (NodePtr& output : real_outputs) output = tied(std::move(output), token);
  }
  const auto lock = hold(Lock::Graph);
  Closure closure = extract(parameters_, real_outputs, is_inside, is_fixed);
  for (const NodePtr& capture : closure.captures) {
    if (capture->abstract && has_escaped(*capture)) fail_escaped(capture);
  }
  return closure;
}

NodePtr Trace::unused_checks(std::span<const NodePtr> outputs) const {
  return checks_.token_for_unused(outputs, id_);
}

bool Trace::was_needed(const NodePtr& parameter) const {
  return std::ranges::find(needed_, parameter) != needed_.end();
}

void Trace::note_read(const NodePtr& node) {
  if (node->abstract && node->type == Type{.dtype = DType::Bool}) return;
  const std::vector<NodePtr> needed = abstract_parameters(node);
  for (const Trace* trace = innermost; trace != nullptr; trace = trace->enclosing_) {
    trace->needed_.insert(trace->needed_.end(), needed.begin(), needed.end());
    trace->read_known_values_ |= !node->abstract;
  }
}

bool has_escaped(const Node& node) {
  for (const Trace* trace = innermost; trace != nullptr; trace = trace->enclosing()) {
    if (trace->id() == node.trace) return false;
  }
  return node.trace != 0;
}

std::vector<NodePtr> abstract_parameters(const NodePtr& node) {
  const auto lock = hold(Lock::Graph);
  return find_abstract_parameters(node);
}

Closure history_of(std::span<const NodePtr> nodes) {
  const auto is_computed = [](const Node& node) { return node.trace != 0 && !is_parameter(node); };
  const auto lock = hold(Lock::Graph);
  return extract({}, nodes, is_computed, [](const Node&) { return false; });
}

NodePtr without_parameters(const NodePtr& node) {
  if (node->trace == 0) return node;
  if (is_pair(*node)) return map_parts(node, without_parameters);
  Trace::note_read(node);
  auto lock = hold(Lock::Graph);
  if (node->abstract) {
    if (has_escaped(*node)) fail_escaped(node);
    fail(ErrorKind::Tracer, "the value of ", described(node),
         " is not known until the function runs. To choose use frit.where or frit.cond, to repeat "
         "use frit.fori_loop or frit.while_loop, and to index use a frit array, as in "
         "frit.asarray(x)[i] or x[i + frit.arange(3)]. Or name jit's argument in static_argnums");
  }
  const Closure closure = extract(
      {}, {&node, 1}, [](const Node& each) { return each.trace != 0; },
      [](const Node&) { return false; });
  std::vector<Nodes> reported;
  for (const Trace* trace = innermost; trace != nullptr; trace = trace->enclosing_)
    reported.push_back(trace->checks_.take_visited(node->visit));
  lock.unlock();
  const UnkeptChecks reported_by_the_read;
  return replay(*closure.program, closure.captures)[0];
}

Nodes record(const Instruction& instruction, Nodes operands) {
  if (has_several_results(instruction.primitive()))
    return Nodes(make_results(instruction.operation, std::move(operands)));
  Nodes result;
  result.push_back(make_node(instruction.operation, instruction.type, std::move(operands)));
  return result;
}

std::vector<NodePtr> replay(const Program& program, std::span<const NodePtr> arguments) {
  ensure(arguments.size() == program.inputs.size(), "a program got the wrong number of arguments");
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    ensure(arguments[i]->type == program.type(program.inputs[i]),
           "a program got an argument of the wrong type");
  }
  std::vector<NodePtr> table = bind_inputs(program, arguments);
  translate<Nodes>(program, table, [&](ValueId value, Nodes operands) {
    return record(program[value], std::move(operands));
  });
  return look_up<std::vector<NodePtr>>(table, program.outputs);
}

std::vector<NodePtr> loop(NodePtr lower, NodePtr upper, std::span<const NodePtr> carries,
                          const Closure& body, LoopTraits traits) {
  Nodes operands = {std::move(lower), std::move(upper)};
  for (NodePtr& carry : split_complex(carries)) operands.push_back(std::move(carry));
  operands.append(body.captures.begin(), body.captures.end());
  const std::vector<NodePtr> results =
      make_results(loop_operation(body.program, traits), std::move(operands));
  std::span<const NodePtr> rest = results;
  std::vector<NodePtr> joined;
  for (const NodePtr& carry : carries) joined.push_back(take_joined(carry->dtype(), rest));
  return joined;
}

std::vector<NodePtr> loop(NodePtr lower, NodePtr upper, std::span<const NodePtr> carries,
                          LoopBody body, bool stops_early) {
  Trace trace;
  const NodePtr counter = trace.parameter({.dtype = DType::Int64});
  Nodes parameters;
  for (const NodePtr& carry : carries) parameters.push_back(trace.parameter(carry->type));
  const Closure closure = trace.close(body(counter, parameters));
  return loop(std::move(lower), std::move(upper), carries, closure, {.stops_early = stops_early});
}

}  // namespace frit::graph
