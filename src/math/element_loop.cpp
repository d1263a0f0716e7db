#include "math/element_loop.h"

#include <array>

#include "base/fail.h"
#include "base/float_mode.h"
#include "math/loop_tables.h"

namespace frit::math {
namespace {

LoopTables make_tables() {
  LoopTables tables;
  add_conversion_loops(tables);
  add_basic_loops(tables);
  add_elementary_loops(tables);
  add_special_loops(tables);
  return tables;
}

bool has_vector_instructions() {
#ifdef __x86_64__
  __builtin_cpu_init();
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
#else
  return true;
#endif
}

}  // namespace

LoopVariants loop_variants(graph::ScalarOp op, DType operand, DType result) {
  static const LoopTables tables = make_tables();
  const LoopsByDType& loops = op == graph::ScalarOp::Convert
                                  ? tables.conversions[static_cast<int>(result)]
                                  : tables.operations[static_cast<int>(op)];
  return loops[static_cast<int>(operand)];
}

ElementLoop element_loop(graph::ScalarOp op, DType operand, DType result) {
  static const bool use_vectors = has_vector_instructions();
  if (is_half(operand) || is_half(result)) refuse_half(is_half(operand) ? operand : result);
  const LoopVariants variants = loop_variants(op, operand, result);
  ensure(variants.portable != nullptr, "an operation has no definition for its operands' dtype");
  return use_vectors ? variants.vector : variants.portable;
}

Bits evaluate(graph::ScalarOp op, DType operand, DType result, std::span<const Bits> operands) {
  std::array<const void*, 4> pointers{};
  ensure(operands.size() <= pointers.size(), "an operation has too many operands");
  for (std::size_t i = 0; i < operands.size(); ++i) pointers[i] = &operands[i];
  const StandardFloatMode mode;
  Bits bits = 0;
  element_loop(op, operand, result)(&bits, pointers.data(), 1);
  return bits;
}

}  // namespace frit::math
