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

// Compares a running total with its composition.
void expect_same_when_composed(const Array& x, graph::Combine combine) {
  const graph::NodePtr totals = graph::accumulate(combine, x.node(), 0);
  const graph::Operation call = totals->operands[0]->operation;
  const graph::ProgramPtr program = graph::composition(call, x.type());
  EXPECT_TRUE(have_same_bits(Array(graph::replay(*program, {&x.node(), 1})[0]), Array(totals)))
      << to_string(*program);
}

// The order as sequences.h states it, for the group of `size` that starts at `first`.
void sum_group(std::span<float> line, std::size_t first, std::size_t size) {
  const std::size_t member = size / graph::kScanRadix;
  const std::size_t end = std::min(first + size, line.size());
  for (std::size_t start = first; start < end && size > 1; start += member) {
    sum_group(line, start, member);
    for (std::size_t i = start; start > first && i < std::min(start + member, end); ++i)
      line[i] += line[start - 1];
  }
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

TEST_F(Sequences, ComposedTotalsGiveTheBitsOfTheRoutine) {
  using enum graph::Combine;
  set_engine(Engine::Reference);
  for (const Shape& shape : {Shape{7}, {16, 9}, {2000}, {2345, 2}, {2100, 9}}) {
    for (const DType dtype : {DType::Int16, DType::Float32}) {
      const Array x = samples(shape, dtype, shape[0] < 10);
      if (!is_float(dtype) || shape[0] <= graph::kScanRadix) expect_same_when_composed(x, Add);
      expect_same_when_composed(eval(1 + (x / 64)), Multiply);
      expect_same_when_composed(x, Maximum);
      expect_same_when_composed(x, Minimum);
    }
  }
}

TEST_F(Sequences, RunningSumsKeepTheirOrderInEveryLayout) {
  for (const std::int64_t length : {16, 17, 255, 257, 4113, 70'001}) {
    const Array line = samples({length}, DType::Float32, false);
    std::vector<float> expected = line.to_vector<float>();
    sum_group(expected, 0, 1 << 20);
    EXPECT_TRUE(have_same_bits(cumsum(line), asarray(expected))) << length;
    for (const std::int64_t width : {2, 9}) {
      const auto repeated = [&](const Array& x) {
        return eval(broadcast_to(reshape(x, {length, 1}), {length, width}));
      };
      EXPECT_TRUE(have_same_bits(cumsum(repeated(line), 0), repeated(asarray(expected))))
          << length << " by " << width;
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
