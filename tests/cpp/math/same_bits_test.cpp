// Emitted code, the portable loops and the vector loops must agree on every bit.

#include <gtest/gtest.h>

#include <cmath>
#include <cstring>
#include <random>

#include "math/element_loop.h"
#include "math/interpreter.h"
#include "math/loop_tables.h"

namespace frit::math {
namespace {

using graph::ScalarOp;

struct Signature {
  ScalarOp op;
  DType operand;
  DType result;

  int arity() const { return graph::info(op).arity; }
  DType operand_at(int position) const {
    return op == ScalarOp::Select && position == 0 ? DType::Bool : operand;
  }
};

bool gives(ScalarOp op, DType operand, DType result) {
  if (op == ScalarOp::Convert) return true;
  if (op == ScalarOp::Bitcast)
    return result != DType::Bool && item_size(result) == item_size(operand);
  return result == (graph::is_comparison(op) ? DType::Bool : operand);
}

std::vector<Signature> all_signatures() {
  std::vector<Signature> signatures;
  for (int i = 0; i < graph::kScalarOpCount * kDTypeCount * kDTypeCount; ++i) {
    const auto op = static_cast<ScalarOp>(i / (kDTypeCount * kDTypeCount));
    const auto operand = static_cast<DType>(i / kDTypeCount % kDTypeCount);
    const auto result = static_cast<DType>(i % kDTypeCount);
    if (graph::accepts(graph::info(op).domain, operand) && gives(op, operand, result)) {
      signatures.push_back({op, operand, result});
    }
  }
  return signatures;
}

std::vector<Bits> edge_values(DType dtype) {
  std::vector<Bits> values = {lowest(dtype), highest(dtype)};
  for (const int whole : {0, 1, -1, 2, -2, 3, 7, 16, 32, 64})
    values.push_back(encode(dtype, whole));
  if (is_float(dtype)) {
    for (const double number :
         {-0.0, 0.5, -2.5, 0.9999, 0x1p31, 0x1p63, 0x1p64, -1e30, std::nan("")}) {
      values.push_back(encode(dtype, number));
    }
    values.insert(values.end(), {Bits{1}, highest(dtype) - 1});  // The ends of the finite range.
  }
  return values;
}

Bits random_value(DType dtype, std::mt19937_64& random) {
  if (dtype == DType::Bool) return random() % 2;
  if (random() % 2 == 0) return random() >> (64 - 8 * item_size(dtype));
  const auto small = static_cast<std::int64_t>(random() % 20001) - 10000;
  if (!is_float(dtype)) return encode(dtype, small / 100);
  return encode(dtype, static_cast<double>(small) / (random() % 2 == 0 ? 9999 : 300));
}

using Case = std::vector<Bits>;

/// Every pair of edge values, then random ones. There are enough to cross a patched loop's blocks.
std::vector<Case> make_cases(const Signature& signature) {
  std::mt19937_64 random(1);
  std::vector<Case> cases(signature.op == ScalarOp::Convert ? 101 : 701);
  for (int position = 0; position < signature.arity(); ++position) {
    const DType dtype = signature.operand_at(position);
    const std::vector<Bits> edges = edge_values(dtype);
    const std::size_t count = edges.size();
    for (std::size_t i = 0; i < cases.size(); ++i) {
      const bool is_edge = i < (signature.arity() == 1 ? count : count * count) && position < 2;
      cases[i].push_back(is_edge ? edges[(position == 0 ? i : i / count) % count]
                                 : random_value(dtype, random));
    }
  }
  return cases;
}

/// Where the widths allow it, the result overwrites the first operand.
std::vector<Bits> run_loop(ElementLoop loop, const Signature& signature,
                           const std::vector<Case>& cases) {
  std::vector<std::vector<char>> columns;
  std::vector<const void*> operands;
  for (int position = 0; position < signature.arity(); ++position) {
    const int size = item_size(signature.operand_at(position));
    std::vector<char>& column = columns.emplace_back(cases.size() * size);
    for (std::size_t i = 0; i < cases.size(); ++i)
      std::memcpy(&column[i * size], &cases[i][position], size);
    operands.push_back(column.data());
  }
  const int size = item_size(signature.result);
  std::vector<char> apart(cases.size() * size);
  std::vector<char>& output = size == item_size(signature.operand_at(0)) ? columns[0] : apart;
  loop(output.data(), operands.data(), std::ssize(cases));
  std::vector<Bits> results(cases.size());
  for (std::size_t i = 0; i < cases.size(); ++i) std::memcpy(&results[i], &output[i * size], size);
  return results;
}

/// The operand at `constant_position`, if there is one, is a constant.
Bits run_emitted(const Signature& signature, const Case& values, int constant_position = -1) {
  Interpreter interpreter;
  std::vector<Staged> operands;
  for (int i = 0; i < signature.arity(); ++i) {
    const DType dtype = signature.operand_at(i);
    operands.push_back(i == constant_position ? interpreter.constant(dtype, values[i])
                                              : interpreter.argument(dtype, values[i]));
  }
  const Staged result = expand(interpreter, signature.op, signature.result, operands);
  EXPECT_EQ(result.dtype, signature.result);
  EXPECT_FALSE(interpreter.is_poisoned(result)) << graph::info(signature.op).name;
  return interpreter.bits(result);
}

testing::AssertionResult agree(const Signature& signature, const Case& values, Bits a, Bits b) {
  const auto is_nan = [&](Bits bits) { return std::isnan(decode<double>(signature.result, bits)); };
  if (a == b || (is_nan(a) && is_nan(b))) return testing::AssertionSuccess();
  testing::AssertionResult failure = testing::AssertionFailure();
  failure << graph::info(signature.op).name << " on " << name(signature.operand);
  for (int i = 0; i < signature.arity(); ++i)
    failure << " " << scalar_text(signature.operand_at(i), values[i]);
  return failure << " gives " << scalar_text(signature.result, a) << " and "
                 << scalar_text(signature.result, b);
}

TEST(SameBits, EmittedCodeMatchesBothLoops) {
  for (const Signature& signature : all_signatures()) {
    const auto [op, operand, result] = signature;
    const std::vector<Case> cases = make_cases(signature);
    const auto best = run_loop(element_loop(op, operand, result), signature, cases);
    const auto portable = run_loop(loop_variants(op, operand, result).portable, signature, cases);
    for (std::size_t i = 0; i < cases.size(); ++i) {
      ASSERT_TRUE(agree(signature, cases[i], best[i], portable[i]));
      ASSERT_TRUE(agree(signature, cases[i], best[i], run_emitted(signature, cases[i])));
    }
  }
}

TEST(SameBits, AConstantOperandChangesNothing) {
  for (const Signature& signature : all_signatures()) {
    if (signature.arity() != 2) continue;
    for (const Case& values : make_cases(signature)) {
      const Bits expected = evaluate(signature.op, signature.operand, signature.result, values);
      ASSERT_TRUE(agree(signature, values, expected, run_emitted(signature, values, 0)));
      ASSERT_TRUE(agree(signature, values, expected, run_emitted(signature, values, 1)));
    }
  }
}

TEST(SameBits, EveryShortPowerIsTheSameAsAConstant) {
  for (const DType dtype : {DType::Float32, DType::Float64}) {
    const Signature signature{ScalarOp::Power, dtype, dtype};
    for (Case values : make_cases(signature)) {
      for (int exponent = -16; exponent <= 16; ++exponent) {
        values[1] = encode(dtype, exponent);
        ASSERT_TRUE(agree(signature, values, evaluate(ScalarOp::Power, dtype, dtype, values),
                          run_emitted(signature, values, 1)));
      }
    }
  }
}

int steps_with_constant(ScalarOp op, DType dtype, double constant) {
  Interpreter interpreter;
  const std::vector operands = {interpreter.argument(dtype, encode(dtype, 5)),
                                interpreter.constant(dtype, encode(dtype, constant))};
  expand(interpreter, op, dtype, operands);
  return interpreter.steps();
}

TEST(Expand, AConstantOperandShortensTheCode) {
  EXPECT_EQ(steps_with_constant(ScalarOp::ShiftRight, DType::UInt32, 9), 1);
  EXPECT_EQ(steps_with_constant(ScalarOp::FloorDivide, DType::Int64, 8), 1);
  EXPECT_EQ(steps_with_constant(ScalarOp::Remainder, DType::Int32, 2), 1);
  EXPECT_EQ(steps_with_constant(ScalarOp::Power, DType::Int32, 5), 3);
  EXPECT_EQ(steps_with_constant(ScalarOp::Power, DType::Float32, 2), 1);
  EXPECT_LE(steps_with_constant(ScalarOp::Power, DType::Float64, 3), 12);
  EXPECT_EQ(steps_with_constant(ScalarOp::Maximum, DType::Float64, 0), 2);
}

TEST(Threefry, GivesThePublishedWords) {
  const auto words = [](const std::vector<Bits>& operands) {
    return std::pair(evaluate(ScalarOp::ThreefryFirst, DType::UInt32, DType::UInt32, operands),
                     evaluate(ScalarOp::ThreefrySecond, DType::UInt32, DType::UInt32, operands));
  };
  using Words = std::pair<Bits, Bits>;
  EXPECT_EQ(words({0, 0, 0, 0}), Words(0x6b200159, 0x99ba4efe));
  EXPECT_EQ(words({0x13198a2e, 0x03707344, 0x243f6a88, 0x85a308d3}), Words(0xc4923a9c, 0x483df7a0));
}

}  // namespace
}  // namespace frit::math
