#include "lower/buffers/make_plan.h"

#include <algorithm>

#include "base/function_ref.h"
#include "base/text.h"
#include "loops/interruptible.h"
#include "loops/launches.h"
#include "lower/buffers/buffer_pool.h"
#include "lower/lower_program.h"
#include "lower/views.h"

namespace frit::compiler {
namespace {

using namespace graph;

// What the program and the bodies of its loops share.
struct Planning {
  Target target;
  const LaneVerdicts& verdicts;
  BufferPool pool;
  std::vector<LoopReport> loops;
  bool calls_library = false;
};

struct Home {
  BufferId buffer = kNoBuffer;
  /// Whether the buffer is free for other uses once the value is dead.
  bool is_owned = false;
};

// Whether each run of the nests reads `read` only where it then writes `written`.
bool can_overwrite(const LoweredGroup& code, ValueId read, ValueId written) {
  for (const loops::Nest& nest : code.nests) {
    const loops::Block* innermost = nest.blocks.data();
    while (!innermost->statements.empty() &&
           nest[innermost->statements.back()].kind == loops::Kind::Map) {
      innermost = &nest.body(innermost->statements.back());
    }
    loops::Ids stored_at;
    for (const loops::Id id : innermost->statements) {
      const loops::Statement& store = nest[id];
      if (store.kind == loops::Kind::Store && store.buffer == written)
        stored_at.push_back(store.operands[0]);
    }
    for (const loops::Statement& load : nest.statements) {
      if (load.kind != loops::Kind::Load || load.buffer != read) continue;
      if (std::ranges::count(stored_at, load.operands[0]) == 0) return false;
    }
  }
  return true;
}

// Such as the border of a grid that is updated in place.
bool changes_nothing(const loops::Nest& nest, FunctionRef<BufferId(BufferId)> renumber) {
  return std::ranges::all_of(nest.statements, [&](const loops::Statement& store) {
    if (store.kind != loops::Kind::Store) return true;
    const loops::Statement& load = nest[store.operands[1]];
    return store.combines[0] == Combine::Replace && load.kind == loops::Kind::Load &&
           load.operands[0] == store.operands[0] && renumber(load.buffer) == renumber(store.buffer);
  });
}

class Planner {
 public:
  Planner(Planning& planning, const Program& program, std::span<const Home> inputs,
          const std::map<ValueId, loops::Range>& ranges)
      : planning_(planning),
        program_(program),
        lowered_(lower_program(program, planning.verdicts, planning.target, ranges)),
        homes_(program.size()),
        last_read_(program.size(), kNoGroup) {
    for (std::size_t i = 0; i < inputs.size(); ++i) homes_[program.inputs[i]] = inputs[i];
    for (int group = 0; group < std::ssize(lowered_.reads); ++group) {
      for (const ValueId value : lowered_.reads[group]) last_read_[value] = group;
    }
    for (const ValueId output : program.outputs) last_read_[source(output)] = kForEver;
  }

  std::vector<Step> plan() {
    for (const Group& group : lowered_.schedule.groups) {
      switch (group.kind) {
        case Group::Kind::Map: plan_map(group); break;
        case Group::Kind::Update: plan_update(group.members[0]); break;
        case Group::Kind::Repeat: plan_repeat(group.members[0]); break;
        case Group::Kind::Library: plan_library(group.members[0]); break;
      }
      for (const ValueId value : lowered_.reads[now_]) {
        if (is_finished(value)) planning_.pool.give_back(std::exchange(homes_[value], {}).buffer);
      }
      ++now_;
    }
    report_lane_wise_loops();
    return std::move(steps_);
  }

  BufferId buffer(ValueId value) const { return homes_[source(value)].buffer; }

  // Leaves the outputs of a loop's body in the buffers of its carries.
  void return_to(std::span<const BufferId> carries, std::vector<Step>& steps) {
    steps_ = std::move(steps);
    std::vector<BufferId> places;
    for (const ValueId output : program_.outputs) {
      Home& home = homes_[source(output)];
      places.push_back(std::exchange(home.is_owned, false) ? home.buffer : copy(output, false));
    }
    const std::vector<BufferId> borrowed = places;
    for (std::size_t i = 0; i < carries.size(); ++i) {
      const BufferId place = places[i];
      if (place == carries[i]) continue;
      steps_.emplace_back(SwapStep{carries[i], place});
      std::ranges::replace(places, carries[i], place);
    }
    for (const BufferId place : borrowed) {
      if (std::ranges::count(carries, place) == 0) planning_.pool.give_back(place);
    }
    for (const BufferId carry : carries) planning_.pool.reclaim(carry);
    steps = std::move(steps_);
  }

 private:
  static constexpr int kForEver = std::numeric_limits<int>::max();

  ValueId source(ValueId value) const { return unreshaped(program_, value); }
  bool is_finished(ValueId value) const {
    return homes_[value].is_owned && last_read_[value] == now_;
  }

  // Passes the buffer of a finished value on to one that replaces it.
  BufferId inherit(ValueId value) {
    homes_[value].is_owned = false;
    const BufferId old = homes_[value].buffer;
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

  NestStep& add_nest(loops::Nest nest, FunctionRef<BufferId(BufferId)> renumber,
                     std::string description) {
    for (loops::Statement& statement : nest.statements) {
      if (statement.buffer != kNoBuffer) statement.buffer = renumber(statement.buffer);
    }
    const bool is_parallel =
        !nest.is_ordered && estimate_work(nest) >= planning_.target.parallel_work;
    return std::get<NestStep>(steps_.emplace_back(NestStep{.nest = std::move(nest),
                                                           .is_parallel = is_parallel,
                                                           .description = std::move(description)}));
  }

  void add_code(const std::string& description) {
    LoweredGroup& code = lowered_.code[now_];
    std::vector<BufferId> scratch;
    scratch.reserve(code.scratch.size());
    for (const Type& type : code.scratch) scratch.push_back(planning_.pool.take(type));
    const auto renumber = [&](ValueId value) {
      return value < program_.size() ? homes_[value].buffer : scratch[value - program_.size()];
    };
    bool is_first = true;
    bool starts_pass = false;
    for (loops::Nest& nest : code.nests) {
      starts_pass |= !nest.is_further_piece;
      if (changes_nothing(nest, renumber)) continue;
      nest.is_further_piece = !std::exchange(starts_pass, false);
      add_nest(std::move(nest), renumber, description).starts_launch =
          std::exchange(is_first, false);
    }
    for (const BufferId each : scratch) planning_.pool.give_back(each);
  }

  // For a value that the group's code makes by changing part of `original`.
  void house_as_copy(ValueId value, ValueId original) {
    const bool is_read = !can_overwrite(lowered_.code[now_], original, kNoValue);
    homes_[value] = {copy(original, !is_read), true};
  }

  void house(ValueId value) {
    if (!lowered_.schedule.is_stored[value]) return;
    if (const auto initial = lowered_.schedule.initial_values.find(value);
        initial != lowered_.schedule.initial_values.end()) {
      house_as_copy(value, initial->second);
      return;
    }
    const Type& type = program_.type(value);
    // Every lane stores a loop's common carries, so those may not overwrite what lanes read.
    const bool is_written_once = !lowered_.schedule.common_results.contains(value);
    for (const ValueId read : lowered_.reads[now_]) {
      const Type& other = program_.type(read);
      if (is_written_once && is_finished(read) && other.dtype == type.dtype &&
          other.size() == type.size() && can_overwrite(lowered_.code[now_], read, value)) {
        homes_[value] = {inherit(read), true};
        return;
      }
    }
    homes_[value] = {planning_.pool.take(type), true};
  }

  void plan_map(const Group& group) {
    std::vector<std::string> made;
    const auto add = [&](ValueId value) {
      house(value);
      if (lowered_.schedule.is_stored[value]) made.push_back(to_string(program_.type(value)));
    };
    bool reduces = false;
    for (const ValueId member : group.members) {
      add(member);
      for (const ValueId result : lowered_.schedule.results[member]) add(result);
      reduces |= program_[member].primitive() == Primitive::Reduce;
    }
    for (const Group::Passenger& passenger : group.passengers) add(passenger.value);
    add_code(concat(reduces ? "reduce to " : "map to ", join(made, ", ")));
  }

  void plan_update(ValueId update) {
    house_as_copy(update, source(program_[update].operands[0]));
    add_code(concat(name(program_[update].primitive()), " into ", program_.type(update)));
  }

  void house_results(ValueId value, std::span<const BufferId> buffers) {
    std::vector<bool> is_used(buffers.size());
    for (const ValueId result : lowered_.schedule.results[value]) {
      const std::size_t position = program_[result].operation.position();
      homes_[result] = {buffers[position], true};
      is_used[position] = true;
    }
    for (std::size_t i = 0; i < buffers.size(); ++i) {
      if (!is_used[i]) planning_.pool.give_back(buffers[i]);
    }
  }

  void plan_library(ValueId call) {
    planning_.calls_library = true;
    LibraryStep step{.operation = program_[call].operation};
    for (const ValueId operand : program_[call].operands) {
      const auto [stored, offset, strides] = strided_source(program_, operand);
      step.operands.push_back({buffer(stored), program_.type(operand), offset, strides});
    }
    for (const Type& type : step.operation.result_types())
      step.results.push_back(planning_.pool.take(type));
    house_results(call, step.results);
    steps_.emplace_back(std::move(step));
  }

  RepeatStep::Bound bound(ValueId value) const {
    const Operation& operation = program_[value].operation;
    if (operation.primitive != Primitive::Constant) return {.buffer = buffer(value)};
    return {.constant = from_bits<std::int64_t>(operation.bits())};
  }

  void plan_repeat(ValueId loop) {
    const auto& [operation, type, operands] = program_[loop];
    const Program& body = operation.body();
    RepeatStep step{.lower = bound(operands[0]),
                    .upper = bound(operands[1]),
                    .counter = planning_.pool.take({.dtype = DType::Int64})};
    std::vector<Home> inputs = {{step.counter}};
    std::vector<BufferId> carries;
    for (const ValueId operand : std::span(operands).subspan(kFirstCarryOperand)) {
      if (carries.size() == body.outputs.size()) {
        inputs.push_back({buffer(operand)});
        continue;
      }
      const auto is_same = [&](ValueId other) { return source(other) == source(operand); };
      carries.push_back(copy(operand, std::ranges::count_if(operands, is_same) == 1));
      inputs.push_back({carries.back(), true});
    }
    if (operation.stops_early()) step.flag = carries[0];

    std::map<ValueId, loops::Range> ranges;
    if (step.lower.buffer == kNoBuffer && step.upper.buffer == kNoBuffer) {
      ranges[body.inputs[0]] = {step.lower.constant, step.upper.constant - 1};
    }
    step.report = planning_.loops.size();
    const Target whole = planning_.target;
    if (operation.loop_traits().has_independent_steps) {
      step.tasks = {carries, std::min<std::int64_t>(whole.workers, step.known_trips())};
      planning_.target = within_task(whole);
    } else {
      planning_.loops.emplace_back();
    }
    Planner inner(planning_, body, inputs, ranges);
    step.body = inner.plan();
    inner.return_to(carries, step.body);
    step.is_one_kernel = fits_in_one_kernel(step.body, planning_.target);
    planning_.target = whole;
    if (!step.tasks) {
      planning_.loops[step.report] = report_repeat(loop, step);
    } else if (step.report < planning_.loops.size()) {
      append(planning_.loops[step.report].reason, "; its members run as ", step.upper.constant,
             " independent tasks");
    }
    house_results(loop, carries);
    steps_.emplace_back(std::move(step));
  }

  LoopReport report_repeat(ValueId loop, const RepeatStep& step) const {
    const auto failure = lowered_.constraints.repeated.find(loop);
    const std::string reason =
        concat("not lane-wise, because ",
               failure != lowered_.constraints.repeated.end()
                   ? failure->second
                   : planning_.verdicts.at(loop_key(program_[loop].operation)).obstacle);
    if (step.is_one_kernel) return {LoopForm::SingleKernel, reason};
    return {
        LoopForm::KernelPerStep,
        reason + "; not one function, because a step calls a library or is worth several threads"};
  }

  void report_lane_wise(const LaneLayout& layout) {
    const std::int64_t lanes = layout.lanes();
    planning_.loops.push_back(
        lanes == 1
            ? LoopReport{LoopForm::SingleKernel, "its state fits in registers"}
            : LoopReport{LoopForm::LaneWise, concat("each of ", lanes, " elements evolves alone")});
    for (const auto& [loop, inner] : layout.loops) report_lane_wise(inner);
  }

  void report_lane_wise_loops() {
    for (ValueId value = 0; value < program_.size(); ++value) {
      if (program_[value].primitive() != Primitive::Loop) continue;
      const int group = lowered_.schedule.group_of[value];
      if (group != kNoGroup && lowered_.schedule.groups[group].kind == Group::Kind::Repeat)
        continue;
      report_lane_wise(*planning_.verdicts.at(loop_key(program_[value].operation)).layout);
    }
  }

  Planning& planning_;
  const Program& program_;
  LoweredProgram lowered_;
  std::vector<Home> homes_;
  /// For each value, the last group that reads it.
  std::vector<int> last_read_;
  int now_ = 0;
  std::vector<Step> steps_;
};

}  // namespace

Plan make_plan(const ProgramPtr& program, const LaneVerdicts& verdicts, const Target& target) {
  Planning planning{.target = target, .verdicts = verdicts};
  std::vector<Home> inputs;
  for (const ValueId input : program->inputs) {
    inputs.push_back({planning.pool.add_input(program->type(input)), true});
  }
  Planner planner(planning, *program, inputs, {});
  Plan plan{.steps = planner.plan(), .program = program};
  for (const ValueId output : program->outputs) plan.outputs.push_back(planner.buffer(output));
  plan.loops = std::move(planning.loops);
  // A library can fail half-way, and the inputs must then still be whole.
  std::move(planning.pool).finish(plan, !planning.calls_library);
  keep_inputs_while_interruptible(plan);
  merge_small_launches(plan.steps, target);
  return plan;
}

}  // namespace frit::compiler
