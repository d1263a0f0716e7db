#include "loops/verify.h"

#include <algorithm>

#include "base/fail.h"
#include "loops/queries.h"

namespace frit::compiler {
namespace {

using loops::Block;
using loops::Id;
using loops::Ids;
using loops::Kind;
using loops::Nest;
using loops::Statement;

class Verifier {
 public:
  /// Without a kernel, it verifies the plan's `control`.
  Verifier(const Plan& plan, const Kernel* kernel)
      : plan_(plan),
        kernel_(kernel),
        nest_(kernel != nullptr ? kernel->nest : plan.control),
        is_seen_(nest_.statements.size()),
        is_visible_(nest_.statements.size()),
        takes_every_value_(nest_.statements.size()),
        launch_of_(nest_.statements.size(), loops::kNoId),
        is_run_(kernel != nullptr ? 0 : plan.kernels.size()) {}

  void run() {
    require(!nest_.blocks.empty() && nest_.blocks[0].variables.empty(), "has no outermost block");
    check_block(nest_.blocks[0], {});
    now_ = loops::kNoId;
    require(std::ranges::count(is_run_, false) == 0, "has a kernel that no step runs");
  }

 private:
  // What stands around a statement.
  struct Context {
    Id launch = loops::kNoId;
    Id map = loops::kNoId;
    bool is_conditional = false;
  };

  void require(bool holds, std::string_view complaint) const {
    if (holds) return;
    internal_error(concat(kernel_ != nullptr ? concat("the kernel '", kernel_->description, '\'')
                                             : std::string("the plan"),
                          now_ == loops::kNoId ? " " : concat(" has a statement v", now_, " that "),
                          complaint));
  }

  void enter(Id id, const Context& context) {
    require(id >= 0 && id < std::ssize(nest_.statements), "lists a statement that does not exist");
    now_ = id;
    require(!is_seen_[id], "is listed twice");
    is_seen_[id] = true;
    launch_of_[id] = context.launch;
  }

  void check_use(Id operand, const Context& context, bool may_have_body = false) const {
    require(operand >= 0 && operand < std::ssize(nest_.statements) && is_visible_[operand],
            "uses a value that is not in scope");
    require(launch_of_[operand] == context.launch, "uses a value from outside its launch");
    require(is_value(nest_[operand].kind) || may_have_body, "uses a statement that has no value");
  }

  void check_block(const Block& block, const Context& context) {
    const Id owner = now_;
    for (const Id variable : block.variables) {
      enter(variable, context);
      require(nest_[variable].kind == Kind::Variable, "is listed as a variable");
      is_visible_[variable] = true;
      takes_every_value_[variable] =
          nest_[owner].kind == Kind::Map ||
          (nest_[owner].kind == Kind::Reduce && nest_[owner].operands.empty());
    }
    for (const Id id : block.statements) {
      enter(id, context);
      check_statement(id, context);
      is_visible_[id] = true;
    }
    now_ = owner;
    for (const Id yield : block.yields) check_use(yield, context);
    for (const Id variable : block.variables) is_visible_[variable] = false;
    for (const Id id : block.statements) is_visible_[id] = false;
  }

  void check_statement(Id id, const Context& context) {
    const Statement& statement = nest_[id];
    for (const Id operand : statement.operands)
      check_use(operand, context, statement.kind == Kind::Result);
    if (has_body(statement.kind)) check_body(id, context);
    const Ids& operands = statement.operands;
    switch (statement.kind) {
      case Kind::Constant: return require(operands.empty(), "has operands");
      case Kind::Variable: return require(false, "is a variable, but is listed as a statement");
      case Kind::Affine:
        return require(operands.size() == statement.coefficients.size() && are_int64(operands),
                       "lacks a coefficient or an Int64 term");
      case Kind::Quotient:
      case Kind::Remainder:
        return require(operands.size() == 1 && are_int64(operands) && statement.number > 0,
                       "is no division of an Int64 by a positive number");
      case Kind::Scalar:
        return require(std::ssize(operands) == info(statement.scalar).arity,
                       "has the wrong number of operands");
      case Kind::Load:
      case Kind::Store: return check_access(statement, context);
      case Kind::Map:
        return require(nest_.body(id).variables.size() == 1 && counts_from_zero(id) &&
                           nest_.body(id).yields.empty() && context.map == loops::kNoId,
                       "is no Map over one variable from 0, or is a step inside another Map");
      case Kind::Reduce:
        return require(kernel_ != nullptr && counts_from_zero(id) &&
                           statement.combines.size() == nest_.body(id).yields.size(),
                       "is no kernel's Reduce from 0 with a way to combine each yield");
      case Kind::Loop: return check_loop(id);
      case Kind::If:
        require(!operands.empty() && nest_[operands[0]].dtype == DType::Bool, "has no condition");
        return require(have_same_types(std::span(operands).subspan(1), nest_.body(id).yields),
                       "yields other types than it passes through");
      case Kind::Result: return check_result(statement);
      case Kind::Launch:
      case Kind::Kernel:
      case Kind::Call:
      case Kind::Swap:
      case Kind::Alloc: return check_step(statement, context);
    }
  }

  void check_body(Id id, Context context) {
    const Statement& owner = nest_[id];
    require(owner.body > 0 && owner.body < std::ssize(nest_.blocks), "has no body");
    if (owner.kind == Kind::Launch) context.launch = id;
    if (owner.kind == Kind::Map && kernel_ == nullptr) context.map = id;
    context.is_conditional |= owner.kind == Kind::If || owner.kind == Kind::Loop;
    check_block(nest_.body(id), context);
  }

  bool are_int64(std::span<const Id> values) const {
    return std::ranges::all_of(values, [&](Id id) { return nest_[id].dtype == DType::Int64; });
  }

  bool have_same_types(std::span<const Id> left, std::span<const Id> right) const {
    const auto dtype = [&](Id id) { return nest_[id].dtype; };
    return std::ranges::equal(left, right, {}, dtype, dtype);
  }

  bool counts_from_zero(Id owner) const {
    const Ids& variables = nest_.body(owner).variables;
    return !variables.empty() && are_int64(variables) &&
           std::ranges::all_of(variables, [&](Id id) { return nest_[id].range.low == 0; });
  }

  void check_loop(Id id) const {
    const std::span<const Id> operands = nest_[id].operands;
    const std::span<const Id> variables = nest_.body(id).variables;
    require(operands.size() >= graph::kFirstCarryOperand && !variables.empty() &&
                are_int64(operands.first(graph::kFirstCarryOperand)) &&
                are_int64(variables.first(1)),
            "has no Int64 bounds and counter");
    const std::span<const Id> initial = operands.subspan(graph::kFirstCarryOperand);
    require(have_same_types(initial, variables.subspan(1)) &&
                have_same_types(initial, nest_.body(id).yields),
            "has carries whose types or number change");
    require(nest_[id].number == 0 || (!initial.empty() && nest_[initial[0]].dtype == DType::Bool),
            "stops early, but has no flag");
    require(kernel_ != nullptr || std::ssize(initial) == nest_[id].number,
            "carries more than a flag between kernels");
  }

  void check_result(const Statement& result) const {
    require(result.operands.size() == 1 && has_body(nest_[result.operands[0]].kind),
            "is the result of nothing");
    const Ids& yields = nest_.body(result.operands[0]).yields;
    require(result.number >= 0 && result.number < std::ssize(yields) &&
                nest_[yields[result.number]].dtype == result.dtype,
            "matches no yield");
  }

  void check_buffer(BufferId buffer, bool is_written) const {
    require(buffer >= 0 && buffer < std::ssize(plan_.buffers), "names no buffer");
    require(!is_written || buffer >= plan_.input_count, "writes an input");
  }

  void check_access(const Statement& access, const Context& context) const {
    const bool is_store = access.kind == Kind::Store;
    const Ids& operands = access.operands;
    require(is_store ? operands.size() == 2 || operands.size() == 3 : operands.size() == 1,
            "has the wrong number of operands");
    require(nest_[operands[0]].dtype == DType::Int64, "has no Int64 position");
    check_buffer(access.buffer, is_store);
    if (is_store) {
      require(nest_[operands[1]].dtype == access.dtype && access.combines.size() == 1,
              "stores a value of another type, or in no stated way");
    }
    if (operands.size() == 3)
      return require(nest_[operands[2]].dtype == DType::Bool, "has no Bool condition");
    if (!context.is_conditional) check_position(access);
  }

  // Only then is the position known to reach both ends of its range.
  void check_position(const Statement& access) const {
    const loops::Index position = index_of(nest_, access.operands[0]);
    loops::Range reach{position.constant, position.constant};
    for (const auto& [value, factor] : position.terms) {
      if (!takes_every_value_[value] || nest_.extent(value) == 0) return;
      (factor < 0 ? reach.low : reach.high) += factor * nest_[value].range.high;
    }
    require(reach.is_within(0, (plan_.buffers[access.buffer].bytes / item_size(access.dtype)) - 1),
            "reaches outside its buffer");
  }

  void check_step(const Statement& step, const Context& context) {
    if (kernel_ != nullptr && step.kind == Kind::Alloc) return check_buffer(step.buffer, true);
    require(kernel_ == nullptr, "belongs between kernels");
    if (step.kind == Kind::Launch) {
      require(context.launch == loops::kNoId, "is a launch inside another");
    } else if (step.kind == Kind::Kernel) {
      require(step.number >= 0 && step.number < std::ssize(is_run_) && !is_run_[step.number],
              "runs no kernel of its own");
      is_run_[step.number] = true;
    } else if (step.kind == Kind::Call) {
      require(step.number >= 0 && step.number < std::ssize(plan_.calls), "calls nothing");
      require(context.launch == loops::kNoId && context.map == loops::kNoId,
              "calls a library inside a launch or a Map");
      visit_own_uses(plan_, now_,
                     [&](BufferId buffer, bool is_written) { check_buffer(buffer, is_written); });
    } else if (step.kind == Kind::Alloc) {
      check_buffer(step.buffer, true);
      require(context.map != loops::kNoId, "allocates outside a Map");
    } else {
      check_swap(step, context);
    }
  }

  void check_swap(const Statement& swap, const Context& context) const {
    for (const BufferId buffer : {swap.buffer, swap.other_buffer}) {
      check_buffer(buffer, true);
      require(context.map == loops::kNoId ||
                  std::ranges::count(private_buffers(plan_, context.map), buffer) > 0,
              "swaps a buffer that the runs of a Map share");
    }
    require(plan_.buffers[swap.buffer].bytes == plan_.buffers[swap.other_buffer].bytes,
            "swaps buffers of different sizes");
  }

  const Plan& plan_;
  const Kernel* kernel_;
  const Nest& nest_;
  Id now_ = loops::kNoId;
  std::vector<bool> is_seen_;
  std::vector<bool> is_visible_;
  /// For a variable, whether its body runs for all of its range.
  std::vector<bool> takes_every_value_;
  std::vector<Id> launch_of_;
  std::vector<bool> is_run_;
};

}  // namespace

void verify(const Plan& plan) {
  Verifier(plan, nullptr).run();
  for (const Kernel& kernel : plan.kernels) Verifier(plan, &kernel).run();
}

}  // namespace frit::compiler
