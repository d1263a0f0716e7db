#include "lower/members/split_members.h"

#include <algorithm>

#include "base/shape_math.h"
#include "graph/program_builder.h"
#include "lower/members/narrow_loop.h"

namespace frit::compiler {
namespace {

using namespace graph;

constexpr double kGuessedTrips = 100;
// Tasks repeat whatever their members share. The whole may grow by this factor.
constexpr double kMostRepeatedWork = 1.5;
// Members with short arrays go together, so that they can fill vectors and hide each other's
// latency.
constexpr std::int64_t kMostMembersPerTask = 16;
constexpr std::int64_t kWantedElements = 1024;
// Each task gives back its own copy of a result that all share, unless the copies would outgrow the
// members' own state by this much.
constexpr std::int64_t kFreeCopiesBytes = 1 << 20;

double trips(const Program& program, ValueId loop) {
  const Operation& lower = program[program[loop].operands[0]].operation;
  const Operation& upper = program[program[loop].operands[1]].operation;
  if (lower.primitive != Primitive::Constant || upper.primitive != Primitive::Constant)
    return kGuessedTrips;
  const double most =
      decode<double>(DType::Int64, upper.bits()) - decode<double>(DType::Int64, lower.bits());
  return program[loop].operation.stops_early() ? std::min(most, kGuessedTrips) : most;
}

// The elements that an instruction touches.
std::int64_t extent(const Program& program, ValueId value) {
  const auto& [operation, type, operands] = program[value];
  const Primitive primitive = operation.primitive;
  if (operands.empty() || is_view(primitive)) return 0;
  if (primitive == Primitive::Result || primitive == Primitive::Loop) return 0;
  if (primitive == Primitive::Scatter || primitive == Primitive::UpdateSlice)
    return program.type(operands[1]).size();
  return primitive == Primitive::Gather ? type.size()
                                        : std::max(type.size(), program.type(operands[0]).size());
}

struct StepWork {
  double total = 0;
  std::int64_t widest = 1;
  bool calls_library = false;

  explicit StepWork(const Program& body) { add(body, 1); }

  void add(const Program& body, double runs) {
    for (ValueId value = 0; value < body.size(); ++value) {
      const Operation& operation = body[value].operation;
      if (operation.primitive == Primitive::Loop) add(operation.body(), runs * trips(body, value));
      calls_library |=
          operation.primitive == Primitive::Library && !is_inlined_routine(body, value);
      total += runs * static_cast<double>(extent(body, value));
      widest = std::max(widest, extent(body, value));
    }
  }
};

std::int64_t members_per_task(std::int64_t count, const StepWork& work, const Target& target) {
  std::int64_t most = std::min({kMostMembersPerTask, count / std::max(target.workers, 2),
                                kWantedElements / divide_rounding_up(work.widest, count)});
  while (most > 1 && count % most != 0) --most;
  return std::max<std::int64_t>(most, 1);
}

// Adds the loop over tasks, and gives the old loop's results.
class TaskLoop {
 public:
  TaskLoop(ProgramBuilder& outer, const Operation& loop, const Members& members, std::int64_t tasks)
      : outer_(outer), loop_(loop), members_(members), tasks_(tasks) {}

  // The maxima that tasks collect can come only from their copies.
  bool has_room_for(const NarrowLoop& narrow) const {
    for (std::size_t carry = 0; carry < narrow.is_partial.size(); ++carry) {
      if (narrow.is_partial[carry] && is_too_large_to_copy(carry)) return false;
    }
    return true;
  }

  ValueIds add(const NarrowLoop& narrow, const ValueIds& operands) {
    const ValueId task = inner_.input({.dtype = DType::Int64});
    ValueIds outer_operands = {outer_.index(0), outer_.index(tasks_)};
    ValueIds stacks;
    for (const Type& type : narrow.operation.result_types()) {
      const Type stack{.dtype = type.dtype, .shape = concatenated({tasks_}, type.shape)};
      stacks.push_back(inner_.input(stack));
      outer_operands.push_back(outer_.filled(stack, 0));
    }
    ValueIds own;
    for (std::size_t i = 0; i < operands.size(); ++i) {
      const Dims axes = i < kFirstCarryOperand ? Dims() : axes_of(i - kFirstCarryOperand);
      outer_operands.push_back(axes.empty() ? operands[i] : by_task(operands[i], axes[0]));
      const Type type = outer_.type(outer_operands.back());
      own.push_back(inner_.input(type));
      if (axes.empty()) continue;
      own.back() = inner_.add({{.primitive = Primitive::Gather},
                               {type.dtype, drop_leading(type.shape, 1)},
                               {own.back(), task}});
    }
    if (starts_with_any_member(operands)) {
      own[kFirstCarryOperand] = inner_.reduce_all(Combine::Maximum, own[kFirstCarryOperand + 1]);
    }
    own.push_back(inner_.elementwise(ScalarOp::Multiply, {task, inner_.index(members_.per_task)}));
    const ValueId run = inner_.add({narrow.operation, {}, std::move(own)});
    for (std::size_t i = 0; i < stacks.size(); ++i) {
      const ValueId row = inner_.result(run, i);
      stacks[i] = inner_.add(
          {{.primitive = Primitive::Scatter}, inner_.type(stacks[i]), {stacks[i], row, task}});
    }
    Operation all = loop_operation(inner_.finish(stacks), {.has_independent_steps = true});
    const ValueId source = outer_.add({std::move(all), {}, std::move(outer_operands)});
    ValueIds results;
    // Simplifying drops the unused carries of both loops, so this one keeps only what is shared.
    const ValueId whole = outer_.add({loop_, {}, operands});
    for (std::size_t i = 0; i < stacks.size(); ++i) {
      results.push_back(is_too_large_to_copy(i)
                            ? outer_.result(whole, i)
                            : joined(outer_.result(source, i), i, narrow.is_partial[i]));
    }
    return results;
  }

 private:
  // `position` counts the carries, then the invariants.
  Dims axes_of(std::size_t position) const {
    const Program& body = loop_.body();
    return members_.axes_of(AxisClasses::kBody, body, body.inputs[kFirstCarryInput + position]);
  }

  bool is_too_large_to_copy(std::size_t carry) const {
    if (!axes_of(carry).empty()) return false;
    const auto& types = loop_.result_types();
    std::int64_t room = kFreeCopiesBytes;
    for (std::size_t i = 0; i < types.size(); ++i)
      room += axes_of(i).empty() ? 0 : types[i].bytes();
    return types[carry].bytes() > room / tasks_;
  }

  bool starts_with_any_member(const ValueIds& operands) const {
    if (!loop_.loop_traits().is_masked || loop_.result_types().size() < 2) return false;
    const Instruction& flag = outer_[operands[kFirstCarryOperand]];
    const Program& body = loop_.body();
    return flag.primitive() == Primitive::Reduce && !axes_of(1).empty() &&
           flag.operands[0] == operands[kFirstCarryOperand + 1] &&
           body[body.outputs[0]].primitive() == Primitive::Reduce;
  }

  ValueId with_axis_moved(ValueId x, std::int64_t from, std::int64_t to) {
    if (from == to) return x;
    const Type type = outer_.type(x);
    Dims order = other_axes(type.rank(), {from});
    order.insert(order.begin() + to, from);
    return outer_.add(
        {transpose_operation(order), {type.dtype, select_axes(type.shape, order)}, {x}});
  }

  // A view with a row for each task.
  ValueId by_task(ValueId x, std::int64_t axis) {
    Shape shape = outer_.type(x).shape;
    shape[axis] = members_.per_task;
    shape.insert(shape.begin() + axis, tasks_);
    return with_axis_moved(outer_.reshape(x, shape), axis, 0);
  }

  ValueId joined(ValueId rows, std::size_t carry, bool is_partial) {
    const Type& type = loop_.result_types()[carry];
    if (const Dims axes = axes_of(carry); !axes.empty())
      return outer_.reshape(with_axis_moved(rows, 0, axes[0]), type.shape);
    if (!is_partial)
      return outer_.add({{.primitive = Primitive::Gather}, type, {rows, outer_.index(0)}});
    return outer_.add({reduce_operation(Combine::Maximum, {0}), type, {rows}});
  }

  ProgramBuilder& outer_;
  ProgramBuilder inner_;
  const Operation& loop_;
  const Members& members_;
  std::int64_t tasks_;
};

// The classes of the carries' axes that could run over members, by their length. Those of one
// length are taken together, but two of one carry cannot be.
std::vector<std::pair<std::int64_t, std::vector<int>>> find_batches(const Program& body,
                                                                    const AxisClasses& axes) {
  std::vector<std::pair<std::int64_t, std::vector<int>>> batches;
  for (const ValueId carry : body.outputs) {
    const Shape& shape = body.type(carry).shape;
    for (int axis = 0; axis < std::ssize(shape); ++axis) {
      const int found = axes.class_of(AxisClasses::kBody, carry, axis);
      if (axes.is_mixed(found)) continue;
      auto batch = std::ranges::find(batches, shape[axis], [](auto& each) { return each.first; });
      if (batch == batches.end()) batch = batches.insert(batch, {shape[axis], {}});
      if (Members{axes, batch->second}.axes_of(AxisClasses::kBody, body, carry).empty())
        batch->second.push_back(found);
    }
  }
  return batches;
}

std::optional<ValueIds> add_split_loop(ProgramBuilder& builder, const Program& program,
                                       ValueId loop, const ValueIds& operands,
                                       const Target& target) {
  const Operation& operation = program[loop].operation;
  const StepWork work(operation.body());
  if (work.calls_library || work.total * trips(program, loop) < target.task_work) return {};
  const AxisClasses axes(operation);
  for (auto& [count, classes] : find_batches(operation.body(), axes)) {
    // A member whose step is worth several threads keeps them, unless there are enough members.
    if (count < target.workers && work.total / static_cast<double>(count) > target.parallel_work)
      continue;
    const Members members{axes, std::move(classes), members_per_task(count, work, target)};
    const std::int64_t tasks = count / members.per_task;
    const std::optional<NarrowLoop> narrow = narrow_loop(operation, members);
    TaskLoop task_loop(builder, operation, members, tasks);
    if (narrow && task_loop.has_room_for(*narrow) &&
        StepWork(narrow->operation.body()).total * static_cast<double>(tasks) <=
            kMostRepeatedWork * work.total) {
      return task_loop.add(*narrow, operands);
    }
  }
  return {};
}

}  // namespace

ProgramPtr split_members(const ProgramPtr& program, const LaneVerdicts& verdicts,
                         const Target& target) {
  const auto may_split = [&](const Instruction& each) {
    return each.primitive() == Primitive::Loop && !verdicts.at(loop_key(each.operation)).layout;
  };
  if (target.task_work == 0 || std::ranges::none_of(program->instructions, may_split))
    return program;
  ProgramBuilder builder;
  std::vector<ValueId> values(program->size());
  for (const ValueId input : program->inputs) values[input] = builder.input(program->type(input));
  std::map<ValueId, ValueIds> results;
  bool has_changed = false;
  for (ValueId value = 0; value < program->size(); ++value) {
    auto [operation, type, old_operands] = (*program)[value];
    const ValueIds operands = translated(old_operands, values);
    if (operation.primitive == Primitive::Input) continue;
    if (operation.primitive == Primitive::Result && results.contains(old_operands[0])) {
      values[value] = results[old_operands[0]][operation.position()];
      continue;
    }
    if (may_split((*program)[value])) {
      if (auto split = add_split_loop(builder, *program, value, operands, target)) {
        results[value] = std::move(*split);
        has_changed = true;
        continue;
      }
      ProgramPtr body = split_members(operation.shared_body(), verdicts, target);
      has_changed |= body != operation.shared_body();
      operation = with_body(operation, std::move(body));
    }
    values[value] = builder.add({std::move(operation), std::move(type), operands});
  }
  return has_changed ? builder.finish(translated(program->outputs, values)) : program;
}

}  // namespace frit::compiler
