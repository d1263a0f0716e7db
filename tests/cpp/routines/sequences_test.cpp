#include "graph/sequences.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>
#include <random>

#include "frit/creation.h"
#include "frit/elementwise.h"
#include "frit/manipulation.h"
#include "frit/reductions.h"
#include "frit/runtime.h"
#include "frit/sorting.h"
#include "graph/trace.h"
#include "passes/expand_sequences.h"
#include "routines/quicksort.h"

namespace frit {
namespace {

// Few distinct values, with both zeros and NaN among them if `is_awkward`.
Array samples(const Shape& shape, DType dtype, bool is_awkward) {
  std::mt19937 bits(7);
  std::vector<double> values(element_count(shape));
  for (double& value : values) {
    value = (static_cast<double>(bits() % 21) - 10) / 7;
    if (is_awkward && bits() % 4 == 0) value = std::array{0.0, -0.0, std::nan("")}[bits() % 3];
  }
  return eval(reshape(asarray(values) * (is_float(dtype) ? 1 : 50), shape).astype(dtype));
}

bool have_same_bits(const Array& x, const Array& y) {
  const auto comparable = [](const Array& each) {
    return is_float(each.dtype()) ? where(isnan(each), 99, each) : each;
  };
  return x.type() == y.type() &&
         std::memcmp(comparable(x).data().get(), comparable(y).data().get(), x.type().bytes()) == 0;
}

// Runs `function` as a device without the routines does, and compares it with the host's routine.
void expect_same_when_expanded(const Array& x, FunctionRef<Array(const Array&)> function) {
  graph::ProgramPtr program;
  {
    graph::Trace trace;
    const graph::NodePtr result = function(Array(trace.parameter(x.type()))).node();
    program = trace.close({&result, 1}).program;
  }
  const graph::ProgramPtr expanded =
      compiler::expand_sequences(program, {.expands_sequence_routines = true});
  ASSERT_TRUE(std::ranges::none_of(expanded->instructions, [](const graph::Instruction& each) {
    return each.primitive() == graph::Primitive::Library;
  }));
  EXPECT_TRUE(have_same_bits(Array(graph::replay(*expanded, {&x.node(), 1})[0]), function(x)))
      << to_string(*program);
}

class Sequences : public testing::Test {
 protected:
  void TearDown() override {
    set_engine(engine_);
    set_vector_bytes(vector_bytes_);
  }

 private:
  Engine engine_ = engine();
  int vector_bytes_ = vector_bytes();
};

TEST_F(Sequences, ComposedSortsGiveTheBitsOfTheRoutines) {
  set_engine(Engine::Reference);
  for (const DType dtype : {DType::Bool, DType::Int8, DType::UInt64, DType::Float32}) {
    for (const auto& [shape, axis] :
         {std::pair{Shape{2}, 0}, {{64}, 0}, {{3, 37}, 1}, {{3, 21, 2}, 1}}) {
      for (const bool descending : {false, true}) {
        const Array x = samples(shape, dtype, true);
        expect_same_when_expanded(
            x, [&, axis = axis](const Array& y) { return sort(y, axis, descending); });
        expect_same_when_expanded(
            x, [&, axis = axis](const Array& y) { return argsort(y, axis, descending); });
      }
    }
  }
  set_engine(Engine::Compiled);
  expect_same_when_expanded(samples({3, 1500}, DType::Float64, true),
                            [](const Array& y) { return argsort(y); });
}

TEST_F(Sequences, ComposedTotalsGiveTheBitsOfTheRoutine) {
  set_engine(Engine::Reference);
  for (const Shape& shape : {Shape{7}, {2000}, {2345, 2}, {2100, 9}}) {
    for (const DType dtype : {DType::Int16, DType::Float32}) {
      const Array x = samples(shape, dtype, shape[0] < 10);
      expect_same_when_expanded(x, [](const Array& y) { return cumsum(y, 0); });
      expect_same_when_expanded(eval(1 + (x / 64)), [](const Array& y) { return cumprod(y, 0); });
      expect_same_when_expanded(x, [](const Array& y) { return cummax(y, 0); });
      expect_same_when_expanded(x, [](const Array& y) { return cummin(y, -1); });
    }
  }
}

template <class Key>
void expect_quicksort_sorts(std::int64_t count, int threads) {
  std::mt19937_64 bits(count);
  const auto patterns = std::to_array<std::function<std::int64_t(std::int64_t)>>({
      [&](std::int64_t) { return static_cast<std::int64_t>(bits()); },
      [&](std::int64_t) { return static_cast<std::int64_t>(bits() % 3); },
      [&](std::int64_t i) { return i; },
      [&](std::int64_t i) { return std::min(i, count - i); },
      [&](std::int64_t i) {
        return i % 9 == 0 ? std::numeric_limits<Key>::max() : std::numeric_limits<Key>::min();
      },
  });
  for (const auto& pattern : patterns) {
    std::vector<Key> keys(count);
    for (std::int64_t i = 0; i < count; ++i) keys[i] = static_cast<Key>(pattern(i));
    std::vector<Key> expected = keys;
    std::ranges::sort(expected);
    ASSERT_TRUE(routines::quicksort(keys.data(), count, threads));
    ASSERT_EQ(keys, expected) << count << " keys, pattern " << &pattern - patterns.data();
  }
}

TEST_F(Sequences, QuicksortSortsManyLengthsAndPatterns) {
  for (const int bytes : {16, 32, 64}) {
    set_vector_bytes(bytes);
    for (std::int64_t count = 0; count < 700; count += count < 70 ? 1 : 13) {
      expect_quicksort_sorts<std::int32_t>(count, 1);
      expect_quicksort_sorts<std::int64_t>(count, 1);
    }
  }
  expect_quicksort_sorts<std::int32_t>(routines::kParallelSortLength + 1, 2);
  expect_quicksort_sorts<std::int64_t>(routines::kParallelSortLength + 3, 5);
}

}  // namespace
}  // namespace frit
