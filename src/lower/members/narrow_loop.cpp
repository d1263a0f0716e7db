#include "lower/members/narrow_loop.h"

#include <algorithm>
#include <exception>

#include "graph/program_builder.h"

namespace frit::compiler {
namespace {

using namespace graph;
using Scope = AxisClasses::Scope;

struct MembersMeet : std::exception {};

void require(bool keeps_members_apart) {
  if (!keeps_members_apart) throw MembersMeet();
}

bool is_maximum(const Operation& operation) {
  return operation.primitive == Primitive::Elementwise && operation.scalar == ScalarOp::Maximum;
}

NarrowLoop narrowed(const Operation& loop, const Members& members, Scope scope,
                    std::vector<bool> is_partial);

class BodyNarrower {
 public:
  BodyNarrower(const Program& body, const Members& members, Scope scope)
      : body_(body),
        members_(members),
        scope_(scope),
        values_(body.size()),
        positions_(body.size(), kNoValue),
        is_partial_(body.size()) {}

  /// `partial_operands` has an entry for each carry and each invariant.
  ProgramPtr run(const std::vector<bool>& partial_operands) {
    for (std::size_t i = 0; i < body_.inputs.size(); ++i) {
      values_[body_.inputs[i]] = builder_.input(narrow_type(body_.inputs[i]));
      is_partial_[body_.inputs[i]] = i > 0 && partial_operands[i - kFirstCarryInput];
    }
    first_member_ = builder_.input({.dtype = DType::Int64});
    for (ValueId value = 0; value < body_.size(); ++value) {
      if (body_[value].primitive() != Primitive::Input) values_[value] = add(value);
    }
    return builder_.finish(translated(body_.outputs, values_));
  }

  bool is_partial(ValueId value) const { return is_partial_[value]; }
  bool varies(ValueId value) const { return !members_.axes_of(scope_, body_, value).empty(); }

 private:
  Type narrow_type(ValueId value) const {
    const Dims axes = members_.axes_of(scope_, body_, value);
    require(axes.size() <= 1);
    Type type = body_.type(value);
    if (!axes.empty()) type.shape[axes[0]] = members_.per_task;
    return type;
  }

  ValueId add(ValueId value) {
    const auto& [operation, type, operands] = body_[value];
    Instruction narrow{operation, narrow_type(value), translated(operands, values_)};
    if (operation.primitive == Primitive::Loop) return add_loop(value, std::move(narrow.operands));
    if (operation.primitive == Primitive::Result) {
      const auto loop = partial_results_.find(operands[0]);
      is_partial_[value] = loop != partial_results_.end() && loop->second[operation.position()];
    } else if (operation.primitive == Primitive::Library) {
      narrow.operation = narrow_routine(value);
    } else {
      follow_partial_maxima(value);
    }
    if (operation.primitive == Primitive::Iota && varies(value)) {
      positions_[value] = builder_.add(std::move(narrow));
      return builder_.elementwise(ScalarOp::Add, {positions_[value], first_member_});
    }
    if (is_view(operation.primitive) && positions_[operands[0]] != kNoValue)
      positions_[value] = builder_.add({operation, narrow.type, {positions_[operands[0]]}});
    if (operation.primitive == Primitive::Gather || operation.primitive == Primitive::Scatter)
      index_within_task(value, narrow.operands);
    return builder_.add(std::move(narrow));
  }

  void follow_partial_maxima(ValueId value) {
    const auto& [operation, type, operands] = body_[value];
    const auto is_own = [&](ValueId operand) {
      return is_partial_[operand] || (varies(operand) && !varies(value));
    };
    is_partial_[value] = std::ranges::any_of(operands, is_own);
    if (!is_partial_[value]) return;
    require(!varies(value) && (is_maximum(operation) || (operation.primitive == Primitive::Reduce &&
                                                         operation.combine == Combine::Maximum)));
  }

  void index_within_task(ValueId value, ValueIds& narrow_operands) const {
    const ValueIds& operands = body_[value].operands;
    const std::size_t first_index = body_[value].primitive() == Primitive::Scatter ? 2 : 1;
    for (const std::int64_t axis : members_.axes_of(scope_, body_, operands[0])) {
      const std::size_t index = first_index + axis;
      if (index < operands.size()) narrow_operands[index] = positions_[operands[index]];
    }
  }

  Operation narrow_routine(ValueId call) const {
    const Operation& operation = body_[call].operation;
    const ValueIds& operands = body_[call].operands;
    require(std::ranges::none_of(operands, [&](ValueId operand) { return is_partial_[operand]; }));
    std::vector<Type> types = operation.result_types();
    for (const std::int64_t axis : members_.axes_of(scope_, body_, operands[0])) {
      for (Type& type : types) type.shape[axis] = members_.per_task;
    }
    return library_operation(operation.routine, std::move(types), operation.options());
  }

  ValueId add_loop(ValueId loop, ValueIds narrow_operands) {
    const ValueIds& operands = body_[loop].operands;
    require(!is_partial_[operands[0]] && !is_partial_[operands[1]]);
    std::vector<bool> partial_operands;
    for (const ValueId operand : std::span(operands).subspan(kFirstCarryOperand))
      partial_operands.push_back(is_partial_[operand]);
    NarrowLoop inner = narrowed(body_[loop].operation, members_,
                                members_.axes.body_of(scope_, loop), std::move(partial_operands));
    partial_results_[loop] = std::move(inner.is_partial);
    narrow_operands.push_back(first_member_);
    return builder_.add({std::move(inner.operation), {}, std::move(narrow_operands)});
  }

  const Program& body_;
  const Members& members_;
  Scope scope_;
  ProgramBuilder builder_;
  ValueId first_member_ = kNoValue;
  std::vector<ValueId> values_;
  /// For the members' numbers and their views: the same, counted from the task's first member.
  std::vector<ValueId> positions_;
  std::vector<bool> is_partial_;
  std::map<ValueId, std::vector<bool>> partial_results_;
};

// A task whose flag is its own stops before the others. That is right only if further steps would
// leave its members as they are, and whatever they share merely collects faults.
NarrowLoop narrowed(const Operation& loop, const Members& members, Scope scope,
                    std::vector<bool> is_partial) {
  const Program& body = loop.body();
  while (true) {
    BodyNarrower narrower(body, members, scope);
    ProgramPtr narrow_body = narrower.run(is_partial);
    const std::vector<bool> before = is_partial;
    const bool stops_alone = loop.stops_early() && is_partial[0];
    require(!stops_alone || loop.loop_traits().is_masked);
    for (std::size_t carry = 0; carry < body.outputs.size(); ++carry) {
      const ValueId output = body.outputs[carry];
      const bool collects = stops_alone && carry > 0 && !narrower.varies(output);
      require(!collects || is_maximum(body[output].operation));
      if (collects || narrower.is_partial(output)) is_partial[carry] = true;
    }
    if (is_partial != before) continue;
    is_partial.resize(body.outputs.size());
    return {with_body(loop, std::move(narrow_body)), std::move(is_partial)};
  }
}

}  // namespace

Dims Members::axes_of(Scope scope, const Program& program, ValueId value) const {
  Dims found;
  for (int axis = 0; axis < program.type(value).rank(); ++axis) {
    if (std::ranges::count(classes, axes.class_of(scope, value, axis)) > 0) found.push_back(axis);
  }
  return found;
}

std::optional<NarrowLoop> narrow_loop(const Operation& loop, const Members& members) {
  try {
    return narrowed(loop, members, AxisClasses::kBody,
                    std::vector<bool>(loop.body().inputs.size() - kFirstCarryInput));
  } catch (const MembersMeet&) {
    return std::nullopt;
  }
}

}  // namespace frit::compiler
