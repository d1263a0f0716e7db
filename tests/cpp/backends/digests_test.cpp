// Every architecture, compiler and engine must give the bits whose digests are in digests.txt.

#include <gtest/gtest.h>

#include <cmath>
#include <fstream>
#include <sstream>

#include "base/hash.h"
#include "base/text.h"
#include "frit/frit.h"
#include "graph/build.h"
#include "random_programs/dice.h"

namespace frit {
namespace {

using Arrays = std::vector<Array>;
using graph::ScalarOp;

// The order in which C++ evaluates arguments differs between architectures, so each array has its
// own seed.
Array input(int seed, DType dtype, const Shape& shape, int special_percent = 0) {
  random_programs::Dice dice(seed);
  std::vector<std::uint64_t> words(element_count(shape));
  for (std::uint64_t& word : words) word = dice.element(dtype, special_percent);
  const Array bits = reshape(asarray(words), shape);
  if (!is_float(dtype)) return bits.astype(dtype);
  const DType word = dtype == DType::Float32 ? DType::UInt32 : DType::UInt64;
  return Array(graph::bitcast(bits.astype(word).node(), dtype));
}

void add_elements(Hasher& hasher, const Array& x) {
  if (!is_float(x.dtype())) {
    for (const std::int64_t each : x.astype(DType::Int64).to_vector<std::int64_t>())
      hasher.add(each);
    return;
  }
  for (const double each : x.astype(DType::Float64).to_vector<double>())
    hasher.add(std::isnan(each) ? 1 : std::bit_cast<std::uint64_t>(each));
}

std::string line(std::string_view name, const Arrays& results) {
  eval(results);
  Hasher hasher;
  for (const Array& each : results) add_elements(hasher, each);
  return concat(hasher.finish().hex(), ' ', name, '\n');
}

constexpr std::array kDTypes = {DType::Float32, DType::Float64, DType::Int8, DType::UInt32,
                                DType::Int64};

Arrays applied(ScalarOp op) {
  Arrays results;
  for (const DType dtype : kDTypes) {
    if (!graph::accepts(graph::info(op).domain, dtype)) continue;
    graph::Nodes operands;
    for (int i = 0; i < graph::info(op).arity; ++i) {
      const bool is_condition = op == ScalarOp::Select && i == 0;
      operands.push_back(input(i, is_condition ? DType::Bool : dtype, {2003}, 40).node());
    }
    results.emplace_back(graph::elementwise(op, std::move(operands)));
  }
  return results;
}

Arrays conversions() {
  Arrays results;
  for (const DType from : kDTypes) {
    for (const DType to : kDTypes) results.push_back(input(1, from, {509}, 60).astype(to));
  }
  return results;
}

std::string programs(DType dtype) {
  const Array x = input(1, dtype, {67, 131});
  const Array rates = 3.7 + (input(2, dtype, {203}) / 10);
  const Array small = input(3, dtype, {37, 4, 4});
  const random::Key key = random::key(5);
  const auto orbit = [](const Array& a) {
    const auto step = [&](const Array& /*counter*/, const Array& y) { return a * y * (1 - y); };
    return fori_loop(0, 40, step, full_like(a, 0.3));
  };
  const auto diffuse = [](const Array& /*counter*/, const Array& u) {
    return u + (0.2 * (roll(u, {1}, 0) + roll(u, {-1}, 1) - (2 * u)));
  };
  const std::initializer_list<std::pair<const char*, Arrays>> all = {
      {"reductions", {sum(x), sum(x, 0), sum(x, 1), var(x), max(x, 0), argmax(x, 1)}},
      {"scans", {cumsum(x), cumsum(x, 0)}},
      {"sorts", {sort(x), argsort(x, 0)}},
      {"loop", {orbit(rates)}},
      {"gradient of a loop", {grad([&](const Array& a) { return sum(orbit(a)); })(rates)}},
      {"stencil", {fori_loop(0, 20, diffuse, x)}},
      {"small matrices", {matmul(small, small), linalg::inv(small), linalg::det(small)}},
      {"draws",
       {random::uniform(key, {1001}, dtype), random::normal(key, {1001}, dtype),
        random::gamma(key, rates), random::poisson(key, 10 * rates)}},
  };
  std::string text;
  for (const auto& [name, results] : all) text += line(concat(name, " in ", dtype), results);
  return text;
}

std::string all_digests() {
  std::string text = line("conversions", conversions());
  for (int i = 0; i < graph::kScalarOpCount; ++i) {
    const auto op = static_cast<ScalarOp>(i);
    if (op != ScalarOp::Convert && op != ScalarOp::Bitcast)
      text += line(graph::info(op).name, applied(op));
  }
  return text + programs(DType::Float32) + programs(DType::Float64);
}

void expect_stored_digests(Engine chosen) {
  const Engine before = engine();
  set_engine(chosen);
  const std::string found = all_digests();
  set_engine(before);
  std::ostringstream stored;
  stored << std::ifstream(FRIT_DIGESTS).rdbuf();
  if (found == stored.str()) return;
  const std::string copy = testing::TempDir() + "frit-digests.txt";
  std::ofstream(copy) << found;
  EXPECT_EQ(found, stored.str()) << "If the change is meant, copy " << copy << " to " FRIT_DIGESTS;
}

TEST(StoredDigests, AreThoseOfTheReferenceEngine) { expect_stored_digests(Engine::Reference); }
TEST(StoredDigests, AreThoseOfCompiledCode) { expect_stored_digests(Engine::Compiled); }

}  // namespace
}  // namespace frit
