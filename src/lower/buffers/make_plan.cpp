#include "lower/buffers/make_plan.h"

#include <algorithm>
#include <limits>
#include <set>

#include "base/function_ref.h"
#include "base/text.h"
#include "loops/queries.h"
#include "loops/step_builder.h"
#include "lower/buffers/buffer_pool.h"
#include "lower/lower_program.h"
#include "lower/views.h"

namespace frit::compiler {
namespace {

using namespace graph;
using loops::Id;
using loops::Kind;

// What the program and the bodies of its loops share.
struct Planning {
  Target target;
  const LaneVerdicts& verdicts;
  BufferPool pool;
  Plan plan;
};

struct Assignment {
  BufferId buffer = kNoBuffer;
  /// Whether the buffer is free for other uses once the value is dead.
  bool is_owned = false;
};

// Whether each run of the nests reads `read` only where it then writes `written`.
bool can_overwrite(const LoweredGroup& code, ValueId read, ValueId written) {
  for (const loops::Nest& nest : code.nests) {
    const loops::Block* innermost = nest.blocks.data();
    while (!innermost->statements.empty() && nest[innermost->statements.back()].kind == Kind::Map) {
      innermost = &nest.body(innermost->statements.back());
    }
    loops::Ids stored_at;
    for (const Id id : innermost->statements) {
      const loops::Statement& store = nest[id];
      if (store.kind == Kind::Store && store.buffer == written)
        stored_at.push_back(store.operands[0]);
    }
    for (const loops::Statement& load : nest.statements) {
      if (load.kind != Kind::Load || load.buffer != read) continue;
      if (std::ranges::count(stored_at, load.operands[0]) == 0) return false;
    }
  }
  return true;
}

// Such as the border of a grid that is updated in place.
bool changes_nothing(const loops::Nest& nest, FunctionRef<BufferId(BufferId)> renumber) {
  return std::ranges::all_of(nest.statements, [&](const loops::Statement& store) {
    if (store.kind != Kind::Store) return true;
    const loops::Statement& load = nest[store.operands[1]];
    return store.combines[0] == Combine::Replace && load.kind == Kind::Load &&
           load.operands[0] == store.operands[0] && renumber(load.buffer) == renumber(store.buffer);
  });
}

class Planner {
 public:
  Planner(Planning& planning, const Program& program, std::span<const Assignment> inputs,
          const std::map<ValueId, loops::Range>& ranges)
      : planning_(planning),
        program_(program),
        lowered_(lower_program(program, planning.verdicts, planning.target, ranges)),
        assignments_(program.size()),
        last_read_(program.size(), kNoGroup),
        steps_(planning.plan) {
    for (std::size_t i = 0; i < inputs.size(); ++i) assignments_[program.inputs[i]] = inputs[i];
    for (int group = 0; group < std::ssize(lowered_.reads); ++group) {
      for (const ValueId value : lowered_.reads[group]) last_read_[value] = group;
    }
    for (const ValueId output : program.outputs) last_read_[source(output)] = kForEver;
  }

  void plan() {
    for (const Group& group : lowered_.fusion.groups) {
      switch (group.kind) {
        case Group::Kind::Map: plan_map(group); break;
        case Group::Kind::Update: plan_update(group.members[0]); break;
        case Group::Kind::Repeat: plan_repeat(group.members[0]); break;
        case Group::Kind::Library: plan_library(group.members[0]); break;
      }
      for (const ValueId value : lowered_.reads[now_]) {
        if (is_finished(value))
          planning_.pool.give_back(std::exchange(assignments_[value], {}).buffer);
      }
      ++now_;
    }
    report_lane_wise_loops();
  }

  std::vector<Id> take_steps() { return steps_.take(); }

  BufferId buffer(ValueId value) const { return assignments_[source(value)].buffer; }

  // Leaves the outputs of a loop's body in the buffers of its carries.
  void return_to(std::span<const BufferId> carries) {
    std::vector<BufferId> places;
    for (const ValueId output : program_.outputs) {
      Assignment& assigned = assignments_[source(output)];
      places.push_back(std::exchange(assigned.is_owned, false) ? assigned.buffer
                                                               : copy(output, false));
    }
    const std::vector<BufferId> borrowed = places;
    for (std::size_t i = 0; i < carries.size(); ++i) {
      const BufferId place = places[i];
      if (place == carries[i]) continue;
      steps_.swap_buffers(carries[i], place);
      std::ranges::replace(places, carries[i], place);
    }
    for (const BufferId place : borrowed) {
      if (std::ranges::count(carries, place) == 0) planning_.pool.give_back(place);
    }
    for (const BufferId carry : carries) planning_.pool.reclaim(carry);
  }

 private:
  static constexpr int kForEver = std::numeric_limits<int>::max();

  ValueId source(ValueId value) const { return unreshaped(program_, value); }
  bool is_finished(ValueId value) const {
    return assignments_[value].is_owned && last_read_[value] == now_;
  }

  // Passes the buffer of a finished value on to one that replaces it.
  BufferId inherit(ValueId value) {
    assignments_[value].is_owned = false;
    const BufferId old = assignments_[value].buffer;
    return planning_.pool.is_input(old) ? planning_.pool.take_in_place_of(old) : old;
  }

  // A buffer with the value's elements that may be changed.
  BufferId copy(ValueId value, bool may_consume) {
    const Type& type = program_.type(value);
    const BufferId from = buffer(value);
    const BufferId to = may_consume && is_finished(source(value)) ? inherit(source(value))
                                                                  : planning_.pool.take(type);
    if (to != from && type.size() > 0) {
      const std::array buffers = {from, to};
      add_nest(
          copy_nest(type), [&](BufferId each) { return buffers[each]; }, concat("copy ", type))
          .copies = {from, to};
    }
    return to;
  }

  Kernel& add_nest(loops::Nest nest, FunctionRef<BufferId(BufferId)> renumber,
                   std::string description) {
    for (loops::Statement& statement : nest.statements) {
      if (statement.buffer != kNoBuffer) statement.buffer = renumber(statement.buffer);
    }
    return *planning_.plan.kernel(
        steps_.kernel({.nest = std::move(nest), .description = std::move(description)}));
  }

  void add_code(const std::string& description) {
    LoweredGroup& code = lowered_.code[now_];
    std::vector<BufferId> scratch;
    scratch.reserve(code.scratch.size());
    for (const Type& type : code.scratch) scratch.push_back(planning_.pool.take(type));
    const auto renumber = [&](ValueId value) {
      return value < program_.size() ? assignments_[value].buffer
                                     : scratch[value - program_.size()];
    };
    bool is_first = true;
    bool starts_pass = false;
    for (loops::Nest& nest : code.nests) {
      starts_pass |= !nest.is_further_piece;
      if (changes_nothing(nest, renumber)) continue;
      nest.is_further_piece = !std::exchange(starts_pass, false);
      add_nest(std::move(nest), renumber, description).continues_launch =
          !std::exchange(is_first, false);
    }
    for (const BufferId each : scratch) planning_.pool.give_back(each);
  }

  // For a value that the group's code makes by changing part of `original`.
  void assign_copy(ValueId value, ValueId original) {
    const bool is_read = !can_overwrite(lowered_.code[now_], original, kNoValue);
    assignments_[value] = {copy(original, !is_read), true};
  }

  void assign_buffer(ValueId value) {
    if (!lowered_.fusion.is_stored[value]) return;
    if (const auto initial = lowered_.fusion.initial_values.find(value);
        initial != lowered_.fusion.initial_values.end()) {
      assign_copy(value, initial->second);
      return;
    }
    const Type& type = program_.type(value);
    // Every lane stores a loop's common carries, so those may not overwrite what lanes read.
    const bool is_written_once = !lowered_.fusion.common_results.contains(value);
    for (const ValueId read : lowered_.reads[now_]) {
      const Type& other = program_.type(read);
      if (is_written_once && is_finished(read) && other.dtype == type.dtype &&
          other.size() == type.size() && can_overwrite(lowered_.code[now_], read, value)) {
        assignments_[value] = {inherit(read), true};
        return;
      }
    }
    assignments_[value] = {planning_.pool.take(type), true};
  }

  void plan_map(const Group& group) {
    std::vector<std::string> made;
    const auto add = [&](ValueId value) {
      assign_buffer(value);
      if (lowered_.fusion.is_stored[value]) made.push_back(to_string(program_.type(value)));
    };
    bool reduces = false;
    for (const ValueId member : group.members) {
      add(member);
      for (const ValueId result : lowered_.fusion.results[member]) add(result);
      reduces |= program_[member].primitive() == Primitive::Reduce;
    }
    for (const Group::Byproduct& byproduct : group.byproducts) add(byproduct.value);
    add_code(concat(reduces ? "reduce to " : "map to ", join(made, ", ")));
  }

  void plan_update(ValueId update) {
    assign_copy(update, source(program_[update].operands[0]));
    add_code(concat(name(program_[update].primitive()), " into ", program_.type(update)));
  }

  void assign_results(ValueId value, std::span<const BufferId> buffers) {
    std::vector<bool> is_used(buffers.size());
    for (const ValueId result : lowered_.fusion.results[value]) {
      const std::size_t position = program_[result].operation.position();
      assignments_[result] = {buffers[position], true};
      is_used[position] = true;
    }
    for (std::size_t i = 0; i < buffers.size(); ++i) {
      if (!is_used[i]) planning_.pool.give_back(buffers[i]);
    }
  }

  void plan_library(ValueId call) {
    LibraryCall step{.operation = program_[call].operation};
    for (const ValueId operand : program_[call].operands) {
      const auto [stored, offset, strides] = strided_source(program_, operand);
      step.operands.push_back({buffer(stored), program_.type(operand), offset, strides});
    }
    for (const Type& type : step.operation.result_types())
      step.results.push_back(planning_.pool.take(type));
    assign_results(call, step.results);
    steps_.call(std::move(step));
  }

  std::optional<std::int64_t> constant(ValueId value) const {
    const Operation& operation = program_[value].operation;
    if (operation.primitive != Primitive::Constant) return std::nullopt;
    return from_bits<std::int64_t>(operation.bits());
  }

  loops::Range range(ValueId value) const {
    if (const auto number = constant(value); number && program_.type(value).dtype == DType::Int64)
      return {*number, *number};
    const auto known = lowered_.ranges.find(source(value));
    return known == lowered_.ranges.end() ? loops::Range{} : known->second;
  }

  // Where a loop's body finds its inputs.
  struct BodyBuffers {
    BufferId counter;
    std::vector<BufferId> carries;
    std::vector<Assignment> inputs;
    std::map<ValueId, loops::Range> ranges;
  };

  BodyBuffers enter_body(ValueId loop) {
    const auto& [operation, type, operands] = program_[loop];
    BodyBuffers buffers{.counter = planning_.pool.take({.dtype = DType::Int64})};
    buffers.inputs = {{buffers.counter}};
    for (const ValueId operand : std::span(operands).subspan(kFirstCarryOperand)) {
      if (buffers.carries.size() == operation.body().outputs.size()) {
        buffers.ranges[operation.body().inputs[buffers.inputs.size()]] = range(operand);
        buffers.inputs.push_back({buffer(operand)});
        continue;
      }
      const auto is_same = [&](ValueId other) { return source(other) == source(operand); };
      buffers.carries.push_back(copy(operand, std::ranges::count_if(operands, is_same) == 1));
      buffers.inputs.push_back({buffers.carries.back(), true});
    }
    return buffers;
  }

  // The kernels find the counter in a buffer.
  std::vector<Id> plan_body(const Program& body, const BodyBuffers& buffers, Id counter) {
    Plan& plan = planning_.plan;
    std::map<ValueId, loops::Range> ranges = buffers.ranges;
    ranges[body.inputs[0]] = plan.control[counter].range;
    Planner inner(planning_, body, buffers.inputs, ranges);
    inner.plan();
    inner.return_to(buffers.carries);
    const std::vector<Id> planned = inner.take_steps();
    bool reads_counter = false;
    visit_uses(plan, planned,
               [&](BufferId used, bool) { reads_counter |= used == buffers.counter; });
    StepBuilder steps(plan);
    if (reads_counter) steps.store(buffers.counter, counter);
    for (const Id step : planned) steps.keep(step);
    return steps.take();
  }

  // Each run fills a row of the carries. Whatever else it writes is its own.
  void plan_independent_steps(ValueId loop, const BodyBuffers& buffers) {
    const auto& [operation, type, operands] = program_[loop];
    Plan& plan = planning_.plan;
    const std::int64_t runs = *constant(operands[1]);
    const Id counter = steps_.variable(DType::Int64, {0, runs - 1});
    const std::size_t report = plan.loops.size();
    const Target whole = std::exchange(planning_.target, within_map(planning_.target));
    const std::vector<Id> planned = plan_body(operation.body(), buffers, counter);
    planning_.target = whole;
    std::set<BufferId> own;
    visit_uses(plan, planned, [&](BufferId used, bool is_written) {
      if (is_written && std::ranges::count(buffers.carries, used) == 0) own.insert(used);
    });
    StepBuilder body(plan);
    for (const BufferId each : own) body.add({.kind = Kind::Alloc, .buffer = each});
    for (const Id step : planned) body.keep(step);
    steps_.enclose({.kind = Kind::Map}, {.variables = {counter}, .statements = body.take()});
    if (report < plan.loops.size())
      append(plan.loops[report].reason, "; its members run as ", runs, " independent tasks");
  }

  void plan_serial_steps(ValueId loop, const BodyBuffers& buffers) {
    const auto& [operation, type, operands] = program_[loop];
    Plan& plan = planning_.plan;
    const std::array limits = {constant(operands[0]), constant(operands[1])};
    loops::Statement owner{.kind = Kind::Loop, .number = operation.stops_early() ? 1 : 0};
    for (std::size_t i = 0; i < limits.size(); ++i) {
      owner.operands.push_back(limits[i] ? steps_.number(*limits[i])
                                         : steps_.load(buffer(operands[i]), DType::Int64));
    }
    const Id counter =
        steps_.variable(DType::Int64, loops::counter_range(range(operands[0]), range(operands[1])));
    const std::size_t report = plan.loops.size();
    plan.loops.push_back({.reason = "not lane-wise, because " + obstacle_to_lanes(loop)});
    StepBuilder steps(plan);
    for (const Id step : plan_body(operation.body(), buffers, counter)) steps.keep(step);
    loops::Block body{.variables = {counter}};
    if (operation.stops_early()) {
      owner.operands.push_back(steps_.load(buffers.carries[0], DType::Bool));
      body.variables.push_back(steps.variable(DType::Bool));
      body.yields = {steps.load(buffers.carries[0], DType::Bool)};
    }
    body.statements = steps.take();
    plan.reports[steps_.enclose(std::move(owner), std::move(body))] = report;
  }

  void plan_repeat(ValueId loop) {
    const BodyBuffers buffers = enter_body(loop);
    if (program_[loop].operation.loop_traits().has_independent_steps) {
      plan_independent_steps(loop, buffers);
    } else {
      plan_serial_steps(loop, buffers);
    }
    assign_results(loop, buffers.carries);
  }

  std::string obstacle_to_lanes(ValueId loop) const {
    const auto failure = lowered_.constraints.repeated.find(loop);
    return failure != lowered_.constraints.repeated.end()
               ? failure->second
               : planning_.verdicts.at(loop_key(program_[loop].operation)).obstacle;
  }

  void report_lane_wise(const LaneLayout& layout) {
    const std::int64_t lanes = layout.lanes();
    planning_.plan.loops.push_back(
        lanes == 1
            ? LoopReport{LoopForm::SingleKernel, "its state fits in registers"}
            : LoopReport{LoopForm::LaneWise, concat("each of ", lanes, " elements evolves alone")});
    for (const auto& [loop, inner] : layout.loops) report_lane_wise(inner);
  }

  void report_lane_wise_loops() {
    for (ValueId value = 0; value < program_.size(); ++value) {
      if (program_[value].primitive() != Primitive::Loop) continue;
      const int group = lowered_.fusion.group_of[value];
      if (group != kNoGroup && lowered_.fusion.groups[group].kind == Group::Kind::Repeat) continue;
      report_lane_wise(*planning_.verdicts.at(loop_key(program_[value].operation)).layout);
    }
  }

  Planning& planning_;
  const Program& program_;
  LoweredProgram lowered_;
  std::vector<Assignment> assignments_;
  /// For each value, the last group that reads it.
  std::vector<int> last_read_;
  int now_ = 0;
  StepBuilder steps_;
};

}  // namespace

Plan make_plan(const ProgramPtr& program, const LaneVerdicts& verdicts, const Target& target) {
  Planning planning{.target = target, .verdicts = verdicts};
  std::vector<Assignment> inputs;
  for (const ValueId input : program->inputs) {
    inputs.push_back({planning.pool.add_input(program->type(input)), true});
  }
  Planner planner(planning, *program, inputs, {});
  planner.plan();
  Plan& plan = planning.plan;
  plan.control.blocks[0].statements = planner.take_steps();
  plan.program = program;
  for (const ValueId output : program->outputs) plan.outputs.push_back(planner.buffer(output));
  std::move(planning.pool).finish(plan);
  return std::move(plan);
}

}  // namespace frit::compiler
