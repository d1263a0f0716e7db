#pragma once

#include <cstddef>
#include <cstdint>
#include <tuple>
#include <type_traits>

#include "graph/scalar_op.h"
#include "math/value.h"

namespace frit::math {

using graph::ScalarOp;

/// What an operation computes: a generic lambda over Values, or a WithRarePath. The constraints on
/// its parameters say which dtypes it takes.
template <ScalarOp Op>
inline constexpr auto kDefinition = nullptr;

/// A definition that is `rare(x...)` where `is_rare(x...)` holds and `common(x...)` elsewhere.
/// Only `rare` may loop or read tables; it runs out of line, one element at a time. Dtypes that
/// it does not take have no rare path.
template <class IsRare, class Common, class Rare>
struct WithRarePath {
  IsRare is_rare;
  Common common;
  Rare rare;
};
template <class IsRare, class Common, class Rare>
WithRarePath(IsRare, Common, Rare) -> WithRarePath<IsRare, Common, Rare>;

template <ScalarOp Op, class... Operands>
concept HasRarePath = requires(Operands... operands) { kDefinition<Op>.rare(operands...); };

/// Another formula, which takes the place of the definition where `applies(x...)` holds. Both run
/// in vectors, and a vector skips the one that none of its lanes needs.
template <class Applies, class Formula>
struct SpecialCase {
  Applies applies;
  Formula formula;
};
template <class Applies, class Formula>
SpecialCase(Applies, Formula) -> SpecialCase<Applies, Formula>;

template <ScalarOp Op>
inline constexpr auto kSpecialCase = nullptr;

template <ScalarOp Op, class... Operands>
concept HasSpecialCase = requires(Operands... operands) { kSpecialCase<Op>.formula(operands...); };

template <ScalarOp Op>
constexpr auto common_path() {
  if constexpr (requires { kDefinition<Op>.common; }) {
    return kDefinition<Op>.common;
  } else {
    return kDefinition<Op>;
  }
}

/// How many operands of the type V the definition takes: 0 if V is outside its domain.
template <ScalarOp Op, class V>
constexpr std::size_t arity() {
  using Function = decltype(common_path<Op>());
  if constexpr (std::is_invocable_v<Function, V>) return 1;
  if constexpr (std::is_invocable_v<Function, V, V>) return 2;
  if constexpr (std::is_invocable_v<Function, V, V, V>) return 3;
  return std::is_invocable_v<Function, V, V, V, V> ? 4 : 0;
}

/// The C++ type of the dtype that is numbered `Index`.
template <std::size_t Index>
using ElementAt = std::tuple_element_t<
    Index, std::tuple<bool, std::int8_t, std::int16_t, std::int32_t, std::int64_t, std::uint8_t,
                      std::uint16_t, std::uint32_t, std::uint64_t, float, double>>;

/// T, once for each entry of an index pack.
template <class T, std::size_t>
using Repeated = T;

}  // namespace frit::math
