#pragma once

// Turns definitions into ElementLoops. Only the files that instantiate loops include this.

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <utility>

#include "math/definition.h"
#include "math/loop_tables.h"
#include "math/native.h"

#ifdef __x86_64__
#define FRIT_VECTOR_TARGET gnu::target("avx2,fma")
#else
#define FRIT_VECTOR_TARGET
#endif

namespace frit::math {

/// Compilers vectorise loads and stores of bytes, but not of bools.
template <class T>
using Stored = std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T>;

template <class Function, class... Ts>
auto call_native(Stored<Ts>... operands) {
  auto result = Function{}(Value<Native, Ts>::wrap(static_cast<Ts>(operands))...).unwrap();
  return static_cast<Stored<decltype(result)>>(result);
}

template <class Function, class Indices, class... Ts>
struct MapLoops;

/// Loops that apply `Function` to operands of the types Ts.
template <class Function, std::size_t... Is, class... Ts>
struct MapLoops<Function, std::index_sequence<Is...>, Ts...> {
  using Result = decltype(call_native<Function, Ts...>(Stored<Ts>{}...));

  static Result element(const void* const* operands, std::int64_t i) {
    return call_native<Function, Ts...>(static_cast<const Stored<Ts>*>(operands[Is])[i]...);
  }

  [[gnu::cold]] static void portable(void* result, const void* const* operands,
                                     std::int64_t count) {
    for (std::int64_t i = 0; i < count; ++i) static_cast<Result*>(result)[i] = element(operands, i);
  }

  [[gnu::flatten]] [[FRIT_VECTOR_TARGET]] static void vector(void* result,
                                                             const void* const* operands,
                                                             std::int64_t count) {
    // A store of a byte could otherwise change the pointers, as far as the compiler knows.
    const std::array pointers = {operands[Is]...};
#pragma omp simd
    for (std::int64_t i = 0; i < count; ++i)
      static_cast<Result*>(result)[i] = element(pointers.data(), i);
  }

  static constexpr LoopVariants kVariants = {.portable = portable, .vector = vector};
};

template <class Function, class... Ts>
using Map = MapLoops<Function, std::index_sequence_for<Ts...>, Ts...>;

/// Runs the common path over a block, then replaces the rare elements one by one.
template <class Definition, ElementLoop LoopVariants::* Variant, class T, std::size_t... Is>
void patched_loop(void* result, const void* const* operands, std::int64_t count) {
  using IsRare = Map<decltype(Definition::is_rare), Repeated<T, Is>...>;
  using Common = Map<decltype(Definition::common), Repeated<T, Is>...>;
  using Rare = Map<decltype(Definition::rare), Repeated<T, Is>...>;
  constexpr std::int64_t kBlock = 512;  // Its temporaries fit the first-level cache.
  std::array<std::uint8_t, kBlock> is_rare;
  std::array<T, kBlock> values;  // Apart from `result`, which may be an operand.
  for (std::int64_t start = 0; start < count; start += kBlock) {
    const std::int64_t size = count - start < kBlock ? count - start : kBlock;
    const std::array<const void*, sizeof...(Is)> block = {static_cast<const T*>(operands[Is]) +
                                                          start...};
    (IsRare::kVariants.*Variant)(is_rare.data(), block.data(), size);
    (Common::kVariants.*Variant)(values.data(), block.data(), size);
    if (std::memchr(is_rare.data(), 1, size) != nullptr) {
      for (std::int64_t i = 0; i < size; ++i) {
        if (is_rare[i] != 0) values[i] = Rare::element(block.data(), i);
      }
    }
    std::memcpy(static_cast<T*>(result) + start, values.data(), size * sizeof(T));
  }
}

/// Runs over a block each formula that some of its elements need.
template <ScalarOp Op, ElementLoop LoopVariants::* Variant, class T, std::size_t... Is>
void loop_by_cases(void* result, const void* const* operands, std::int64_t count) {
  using Applies = Map<decltype(kSpecialCase<Op>.applies), Repeated<T, Is>...>;
  using Special = Map<decltype(kSpecialCase<Op>.formula), Repeated<T, Is>...>;
  using Common = Map<decltype(common_path<Op>()), Repeated<T, Is>...>;
  constexpr std::int64_t kBlock = 512;
  std::array<std::uint8_t, kBlock> applies;
  std::array<T, kBlock> special;
  for (std::int64_t start = 0; start < count; start += kBlock) {
    const std::int64_t size = count - start < kBlock ? count - start : kBlock;
    const std::array<const void*, sizeof...(Is)> block = {static_cast<const T*>(operands[Is]) +
                                                          start...};
    T* const values = static_cast<T*>(result) + start;
    (Applies::kVariants.*Variant)(applies.data(), block.data(), size);
    if (std::memchr(applies.data(), 0, size) == nullptr) {
      (Special::kVariants.*Variant)(values, block.data(), size);
      continue;
    }
    const bool is_mixed = std::memchr(applies.data(), 1, size) != nullptr;
    if (is_mixed) (Special::kVariants.*Variant)(special.data(), block.data(), size);
    (Common::kVariants.*Variant)(values, block.data(), size);
    for (std::int64_t i = 0; is_mixed && i < size; ++i)
      values[i] = applies[i] != 0 ? special[i] : values[i];
  }
}

template <ScalarOp Op, class T, std::size_t... Is>
constexpr LoopVariants loops_for(std::index_sequence<Is...> /*operands*/) {
  if constexpr (sizeof...(Is) == 0) {
    return {};
  } else if constexpr (HasSpecialCase<Op, Repeated<Value<Native, T>, Is>...>) {
    return {.portable = loop_by_cases<Op, &LoopVariants::portable, T, Is...>,
            .vector = loop_by_cases<Op, &LoopVariants::vector, T, Is...>};
  } else if constexpr (HasRarePath<Op, Repeated<Value<Native, T>, Is>...>) {
    using Definition = decltype(kDefinition<Op>);
    return {.portable = patched_loop<Definition, &LoopVariants::portable, T, Is...>,
            .vector = patched_loop<Definition, &LoopVariants::vector, T, Is...>};
  } else {
    return Map<decltype(common_path<Op>()), Repeated<T, Is>...>::kVariants;
  }
}

template <ScalarOp Op, std::size_t... Ds>
constexpr LoopsByDType loops_by_dtype(std::index_sequence<Ds...> /*dtypes*/) {
  return {loops_for<Op, ElementAt<Ds>>(
      std::make_index_sequence<arity<Op, Value<Native, ElementAt<Ds>>>()>{})...};
}

template <ScalarOp... Ops>
void add_loops(LoopTables& tables) {
  ((tables.operations[static_cast<int>(Ops)] =
        loops_by_dtype<Ops>(std::make_index_sequence<kDTypeCount>{})),
   ...);
}

}  // namespace frit::math
