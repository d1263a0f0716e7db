#include "math/expand.h"

#include <array>
#include <utility>

#include "base/fail.h"
#include "math/basic.h"
#include "math/division.h"
#include "math/power.h"
#include "math/shortcuts.h"
#include "math/special.h"
#include "math/staging.h"
#include "math/threefry.h"

namespace frit::math {
namespace {

using Operands = std::span<const Staged>;
using Expansion = Staged (*)(Operands);

template <ScalarOp Op, class V, std::size_t... Is>
Staged define_rare_path(Emitter& emitter, Operands operands) {
  const Staging::Scope scope(emitter);
  return kDefinition<Op>.rare(V::wrap(operands[Is])...).unwrap();
}

// A loop of at most one step is a branch that every emitter has.
template <class Condition, class V, class Compute>
void assign_if(Condition condition, V& result, Compute compute) {
  Staging::repeat_while([&] { return condition; },
                        [&] {
                          result = select(condition, compute(), result);
                          condition = Condition(false);
                        },
                        condition, result);
}

template <ScalarOp Op, class V, std::size_t... Is>
Staged expand_cases(Operands operands) {
  const auto applies = kSpecialCase<Op>.applies(V::wrap(operands[Is])...);
  V result = 0;
  assign_if(applies, result, [&] { return kSpecialCase<Op>.formula(V::wrap(operands[Is])...); });
  assign_if(~applies, result, [&] { return common_path<Op>()(V::wrap(operands[Is])...); });
  return result.unwrap();
}

template <ScalarOp Op, class V, std::size_t... Is>
Staged expand_definition(Operands operands) {
  const Staged common = common_path<Op>()(V::wrap(operands[Is])...).unwrap();
  if constexpr (HasRarePath<Op, Repeated<V, Is>...>) {
    static const RareFunction rare = {graph::info(Op).name, define_rare_path<Op, V, Is...>};
    const Staged is_rare = kDefinition<Op>.is_rare(V::wrap(operands[Is])...).unwrap();
    return Staging::emitter().call_if(is_rare, rare, operands, common);
  }
  return common;
}

template <ScalarOp Op, class V, std::size_t... Is>
constexpr Expansion expansion(std::index_sequence<Is...> /*operands*/) {
  if constexpr (sizeof...(Is) == 0) {
    return nullptr;
  } else if constexpr (HasSpecialCase<Op, Repeated<V, Is>...>) {
    return expand_cases<Op, V, Is...>;
  } else {
    return expand_definition<Op, V, Is...>;
  }
}

template <ScalarOp Op, class... Vs>
constexpr std::array<Expansion, kDTypeCount> expansions_by_dtype() {
  return {expansion<Op, Vs>(std::make_index_sequence<arity<Op, Vs>()>{})...};
}

template <std::size_t... Ops, std::size_t... Ds>
constexpr auto make_expansions(std::index_sequence<Ops...> /*operations*/,
                               std::index_sequence<Ds...> /*dtypes*/) {
  return std::array{
      expansions_by_dtype<static_cast<ScalarOp>(Ops), Value<Staging, ElementAt<Ds>>...>()...};
}

constexpr auto kExpansions = make_expansions(std::make_index_sequence<graph::kScalarOpCount>{},
                                             std::make_index_sequence<kDTypeCount>{});

Staged expand_convert(Staged x, DType result) {
  return visit_dtype(x.dtype, [&]<class T>(T) {
    return visit_dtype(result, [&]<class Result>(Result) {
      return convert_saturating<Result>(Value<Staging, T>::wrap(x)).unwrap();
    });
  });
}

}  // namespace

Staged expand(Emitter& emitter, ScalarOp op, DType result, Operands operands) {
  const Staging::Scope scope(emitter);
  if (op == ScalarOp::Convert) return expand_convert(operands[0], result);
  if (op == ScalarOp::Select) return emitter.apply(MachineOp::Select, result, operands);
  if (op == ScalarOp::Bitcast) {
    if (operands[0].dtype == result) return operands[0];
    return emitter.apply(MachineOp::Bitcast, result, operands);
  }
  if (const auto shorter = expand_with_constant(op, operands)) return *shorter;
  const Expansion expansion =
      kExpansions[static_cast<int>(op)][static_cast<int>(operands[0].dtype)];
  ensure(expansion != nullptr, "an operation has no definition for its operands' dtype");
  return expansion(operands);
}

}  // namespace frit::math
