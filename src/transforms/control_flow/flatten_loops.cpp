#include "transforms/control_flow/flatten_loops.h"

#include <algorithm>
#include <functional>
#include <set>

#include "transforms/dataflow.h"

namespace frit::transforms {
namespace {

// A mutable variable. Those that one block leaves for another become the new loop's carries.
using Slot = std::size_t;
using Slots = std::vector<Slot>;

struct Assignment {
  Slots targets;
  Slots sources;
  std::function<NodeList(const NodeList&)> compute;
};
using Block = std::vector<Assignment>;

bool is_dissolved(const Program& program, ValueId value) {
  const auto& [operation, type, operands] = program[value];
  if (!has_carries(operation.primitive) || operation.loop_traits().is_masked ||
      program.type(operands[0]).rank() > 0)
    return false;
  const auto is_constant = [&](std::size_t i) {
    return program[operands[i]].primitive() == Primitive::Constant;
  };
  if (operation.primitive == Primitive::Loop &&
      (operation.stops_early() || !is_constant(0) || !is_constant(1)) &&
      std::ranges::any_of(operation.result_types(), is_worth_flattening_for))
    return true;
  for (ValueId inner = 0; inner < operation.body().size(); ++inner) {
    if (is_dissolved(operation.body(), inner)) return true;
  }
  return false;
}

std::vector<ValueId> last_uses(const Program& program) {
  std::vector<ValueId> last(program.size());
  for (ValueId value = 0; value < program.size(); ++value) {
    for (const ValueId operand : program[value].operands) last[operand] = value;
  }
  for (const ValueId output : program.outputs) last[output] = program.size();
  return last;
}

class Flattener {
 public:
  NodeList run(const Operation& loop, NodeSpan operands) {
    Slots given;
    for (const NodePtr& operand : operands) given.push_back(fixed(operand));
    const Slots results = add_control(loop, given, Mask(given.size()));
    const auto end = static_cast<std::int64_t>(blocks_.size());
    jump(end);
    const Slots carried = carried_slots(results);
    const auto step = [&](const NodePtr&, NodeSpan carries) {
      NodeList values = values_;
      assign(values, carried, carries.subspan(1));
      for (std::size_t block = 1; block < blocks_.size(); ++block)
        run_if_next(block, carried, values);
      return joined({compute(ScalarOp::Less, values[next_], index_constant(end))},
                    read(values, carried));
    };
    NodeList values = values_;
    run_block(blocks_[0], values);
    const NodeList last =
        make_loop({.stops_early = true}, index_constant(0), index_constant(kUnbounded),
                  joined({graph::constant(DType::Bool, true)}, read(values, carried)), step);
    assign(values, carried, NodeSpan(last).subspan(1));
    return read(values, results);
  }

 private:
  static NodeList read(const NodeList& values, const Slots& slots) {
    NodeList nodes;
    for (const Slot slot : slots) nodes.push_back(values[slot]);
    return nodes;
  }

  static void assign(NodeList& values, const Slots& slots, NodeSpan nodes) {
    for (std::size_t i = 0; i < slots.size(); ++i) values[slots[i]] = nodes[i];
  }

  static void run_block(const Block& block, NodeList& values) {
    for (const auto& [targets, sources, compute] : block)
      assign(values, targets, compute(read(values, sources)));
  }

  void run_if_next(std::size_t block, const Slots& carried, NodeList& values) const {
    std::set<Slot> targets;
    for (const Assignment& each : blocks_[block])
      targets.insert(each.targets.begin(), each.targets.end());
    Slots written;
    std::ranges::set_intersection(carried, targets, std::back_inserter(written));
    const auto body = [&](const NodePtr&, NodeSpan carries) {
      NodeList inner = values;
      assign(inner, written, carries);
      run_block(blocks_[block], inner);
      return read(inner, written);
    };
    const NodePtr is_next = compute(ScalarOp::Equal, values[next_], static_cast<double>(block));
    assign(values, written, make_if(is_next, read(values, written), body));
  }

  // Those that the loop writes, and that a block reads before it has written them.
  Slots carried_slots(const Slots& results) const {
    std::set<Slot> exposed(results.begin(), results.end());
    exposed.insert(next_);
    std::set<Slot> written;
    for (const Block& block : std::span(blocks_).subspan(1)) {
      std::set<Slot> own;
      for (const Assignment& each : block) {
        std::ranges::copy_if(each.sources, std::inserter(exposed, exposed.end()),
                             [&](Slot slot) { return !own.contains(slot); });
        own.insert(each.targets.begin(), each.targets.end());
      }
      written.merge(own);
    }
    Slots carried;
    std::ranges::set_intersection(exposed, written, std::back_inserter(carried));
    return carried;
  }

  Slot fixed(NodePtr value) {
    values_.push_back(std::move(value));
    return values_.size() - 1;
  }
  Slot fresh(const Type& type) { return fixed(graph::zeros(type)); }

  void move(Slots targets, Slots sources) {
    blocks_.back().push_back(
        {std::move(targets), std::move(sources), [](const NodeList& x) { return x; }});
  }

  void jump(std::int64_t block) { move({next_}, {fixed(index_constant(block))}); }

  // `test` are an If's condition, or a Loop's counter, its upper bound and perhaps its flag.
  Assignment branch(Slots test, Slot inside, Slot after) const {
    test.insert(test.end(), {inside, after});
    return {{next_}, std::move(test), [](const NodeList& x) {
              NodePtr goes_on = x.size() == 3 ? x[0] : compute(ScalarOp::Less, x[0], x[1]);
              if (x.size() == 5) goes_on = compute(ScalarOp::And, goes_on, x[2]);
              return NodeList{select(goes_on, x[x.size() - 2], x.back())};
            }};
  }

  // An operand that `is_free` has no later use, so its slot may go on as a carry's.
  Slots add_control(const Operation& control, const Slots& operands, const Mask& is_free) {
    const graph::BodyLayout layout(control);
    const bool is_loop = control.primitive == Primitive::Loop;
    Slots inputs = {is_loop ? fresh({.dtype = DType::Int64}) : operands[0]};
    if (is_loop) move({inputs[0]}, {operands[0]});
    for (std::size_t i = layout.first_operand; i < operands.size(); ++i) {
      const bool needs_slot = i < layout.first_operand + layout.carry_count && !is_free[i];
      inputs.push_back(needs_slot ? fresh(values_[operands[i]]->type) : operands[i]);
      if (needs_slot) move({inputs.back()}, {operands[i]});
    }
    Slots test = {inputs[0]};
    if (is_loop) test.push_back(operands[1]);
    if (control.stops_early()) test.push_back(inputs[1]);
    const Slot after = fixed(nullptr);
    const Assignment enter = branch(test, fixed(index_constant(std::ssize(blocks_))), after);
    blocks_.back().push_back(enter);
    blocks_.emplace_back();
    Slots carries(inputs.begin() + 1, inputs.begin() + 1 + std::ssize(control.result_types()));
    Slots outputs = add_body(control.body(), inputs);
    move(carries, std::move(outputs));
    if (is_loop) {
      blocks_.back().push_back(
          {{inputs[0]}, {inputs[0]}, [](const NodeList& x) { return NodeList{x[0] + 1}; }});
      blocks_.back().push_back(enter);
    } else {
      move({next_}, {after});
    }
    values_[after] = index_constant(std::ssize(blocks_));
    blocks_.emplace_back();
    return carries;
  }

  Slots add_body(const Program& body, const Slots& inputs) {
    const std::vector<ValueId> last = last_uses(body);
    const auto is_free = [&](ValueId user, ValueId value) {
      const auto& [operation, type, operands] = body[value];
      const bool is_own =
          operation.primitive == Primitive::Input
              ? operation.position() > 0 && operation.position() <= body.outputs.size()
              : !operands.empty();
      return is_own && last[value] == user && std::ranges::count(body[user].operands, value) == 1;
    };
    const auto add = [&](ValueId value, const Slots& operands) -> Slots {
      const graph::Instruction& instruction = body[value];
      if (instruction.operands.empty() && !has_body(instruction.primitive()))
        return {fixed(graph::record(instruction, {})[0])};
      Mask are_free;
      for (const ValueId operand : instruction.operands)
        are_free.push_back(is_free(value, operand));
      if (is_dissolved(body, value)) return add_control(instruction.operation, operands, are_free);
      Slots results = result_slots(instruction, operands, are_free);
      blocks_.back().push_back({results, operands, [&instruction](const NodeList& x) {
                                  return joined({}, graph::record(instruction, graph::Nodes(x)));
                                }});
      return results;
    };
    return graph::translate_call(body, inputs, add);
  }

  // The versions of an array share a slot, so that it is updated in place.
  Slots result_slots(const graph::Instruction& instruction, const Slots& operands,
                     const Mask& is_free) {
    const Primitive primitive = instruction.primitive();
    if (!has_several_results(primitive)) {
      const bool updates = primitive == Primitive::Scatter || primitive == Primitive::UpdateSlice ||
                           primitive == Primitive::Check;
      return {updates && is_free[0] ? operands[0] : fresh(instruction.type)};
    }
    Slots results;
    for (const Type& type : instruction.operation.result_types()) {
      const std::size_t i =
          has_carries(primitive)
              ? graph::BodyLayout(instruction.operation).first_operand + results.size()
              : 0;
      results.push_back(has_carries(primitive) && is_free[i] ? operands[i] : fresh(type));
    }
    return results;
  }

  /// What each slot holds at the start.
  NodeList values_;
  /// The number of the block that is to run. The first runs once, before the loop.
  Slot next_ = fresh({.dtype = DType::Int64});
  std::vector<Block> blocks_ = {{}};
};

}  // namespace

graph::ProgramPtr flatten_loops(const Operation& loop, std::span<const Type> operand_types) {
  // The loop has tied its checks to its results already.
  const graph::UnkeptChecks unkept;
  graph::Trace trace;
  NodeList operands;
  for (const Type& type : operand_types) operands.push_back(trace.parameter(type));
  return trace.close(Flattener().run(loop, operands), graph::Literals::MakeConstant).program;
}

}  // namespace frit::transforms
