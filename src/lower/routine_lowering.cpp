#include "base/shape_math.h"
#include "lower/element_lowering.h"
#include "math/small_matrices.h"

namespace frit::compiler {

using namespace graph;
using loops::Id;
using loops::Ids;
using loops::Index;
using loops::kNoId;

namespace {

// A value of a nest, whose operators add statements to it.
struct Symbol {
  loops::NestBuilder* builder = nullptr;
  Id id = kNoId;

  Symbol apply(ScalarOp op, const Ids& operands) const {
    const DType dtype = is_comparison(op) ? DType::Bool : (*builder)[id].dtype;
    return {builder, builder->scalar(op, dtype, operands)};
  }

  Symbol operator-() const { return apply(ScalarOp::Negate, {id}); }
  Symbol operator!() const { return apply(ScalarOp::Not, {id}); }
  Symbol operator+(Symbol other) const { return apply(ScalarOp::Add, {id, other.id}); }
  Symbol operator-(Symbol other) const { return apply(ScalarOp::Subtract, {id, other.id}); }
  Symbol operator*(Symbol other) const { return apply(ScalarOp::Multiply, {id, other.id}); }
  Symbol operator/(Symbol other) const { return apply(ScalarOp::Divide, {id, other.id}); }
  Symbol operator<(Symbol other) const { return apply(ScalarOp::Less, {id, other.id}); }
  Symbol operator==(Symbol other) const { return apply(ScalarOp::Equal, {id, other.id}); }
  Symbol operator||(Symbol other) const { return apply(ScalarOp::Or, {id, other.id}); }
};

struct Calculator {
  loops::NestBuilder* builder;
  DType dtype;

  Symbol constant(double value) const {
    return {builder, builder->constant(dtype, encode(dtype, value))};
  }
  static Symbol select(Symbol flag, Symbol if_true, Symbol if_false) {
    return if_true.apply(ScalarOp::Select, {flag.id, if_true.id, if_false.id});
  }
  static void apply_to_all(ScalarOp op, std::span<Symbol> all) {
    for (Symbol& x : all) x = apply(op, x);
  }
  static bool may_hold(Symbol /*flag*/) { return true; }
  static Symbol apply(ScalarOp op, Symbol x) { return x.apply(op, {x.id}); }
};

}  // namespace

const std::vector<Ids>* ElementLowering::run_routine(Scope& scope, ValueId call,
                                                     const Index& member) {
  const Key key{call, builder_.affine(member)};
  if (const auto known = scope.results.find(key); known != scope.results.end())
    return &known->second;
  const auto& [operation, type, operands] = scope.program[call];
  const Type& matrices = scope.program.type(operands[0]);
  const math::SystemShape shape = *math::system_shape(operation, matrices);
  const std::int64_t side = shape.side;
  std::vector<Symbol> elements(shape.room());
  std::vector<math::SmallSystem<Symbol, Calculator>::Exchange> exchanges(side);
  math::SmallSystem<Symbol, Calculator> system({&builder_, matrices.dtype}, shape, elements.data(),
                                               exchanges.data());
  bool has_operands = true;
  for (std::size_t operand = 0; operand < operands.size(); ++operand) {
    const std::int64_t width = operand == 0 ? side : shape.right_sides;
    for (std::int64_t at = 0; at < side * width; ++at) {
      const Id element = need(scope, operands[operand], (member * side * width) + at);
      system.column((operand == 0 ? 0 : side) + (at % width))[at / width] = {&builder_, element};
      has_operands &= element != kNoId;
    }
  }
  if (!has_operands) return nullptr;

  std::vector<Ids>& results = scope.results[key];
  results.resize(operation.result_types().size());
  const Symbol failed = system.run(
      operation, [&](int result, Symbol element) { results[result].push_back(element.id); });
  if (results.back().empty()) {
    results.back() = {builder_.scalar(ScalarOp::Select, DType::Int64,
                                      {failed.id, key.second, builder_.number(kNoFault)})};
  }
  return &results;
}

Id ElementLowering::routine_result(const Request& request) {
  Scope& scope = *request.scope;
  const auto& [operation, type, operands] = scope.program[request.value];
  const ValueId call = operands[0];
  if (!is_inlined_routine(scope.program, call)) {
    throw CannotInline{outermost(scope, call), "its body calls a library"};
  }
  const auto [member, within] =
      positions_.divide(builder_.index(request.position),
                        type.size() / element_count(batch_shape(scope.program, call)));
  if (!within.is_constant()) {
    throw CannotInline{outermost(scope, call),
                       "a matrix is read at positions that are not known in advance"};
  }
  const std::vector<Ids>* results = run_routine(scope, call, member);
  return results == nullptr ? kNoId : (*results)[operation.position()][within.constant];
}

std::vector<std::pair<Id, Id>> ElementLowering::member_results(ValueId result,
                                                               const Index& member) {
  const ValueId call = top_.program[result].operands[0];
  while (run_routine(top_, call, member) == nullptr) lower_requests();
  const Ids& values = (*run_routine(top_, call, member))[top_.program[result].operation.position()];
  std::vector<std::pair<Id, Id>> elements;
  for (const Id value : values) {
    elements.emplace_back(builder_.affine((member * std::ssize(values)) + std::ssize(elements)),
                          value);
  }
  return elements;
}

}  // namespace frit::compiler
