#include <gtest/gtest.h>

#include <cmath>

#include "loops/cost/caches.h"
#include "loops/cost/vectors.h"
#include "loops/nest_builder.h"
#include "loops/queries.h"
#include "schedule/distribute.h"
#include "schedule/map_order.h"
#include "schedule/pack.h"
#include "schedule/run_nest.h"
#include "schedule/split_reductions.h"
#include "schedule/tile.h"
#include "schedule/unroll.h"

namespace frit::schedule {
namespace {

using graph::ScalarOp;
using loops::Index;

constexpr DType kFloat = DType::Float32;
constexpr loops::BufferId kOutput = 2;
constexpr std::int64_t kBufferSize = 1 << 15;
constexpr Target kAvx2 = {.vector_bytes = 32, .vector_registers = 16};

// Writes a kernel that reads the buffers 0 and 1.
struct Sketch {
  loops::NestBuilder builder;
  int maps = 0;

  Index open(std::int64_t extent) {
    builder.open_block();
    return Index::of(builder.variable(DType::Int64, {0, extent - 1}));
  }
  Index map(std::int64_t extent) {
    ++maps;
    return open(extent);
  }
  Id load(loops::BufferId buffer, const Index& at) {
    return builder.load(buffer, kFloat, builder.affine(at));
  }
  Id sum(Id element) {
    return builder.close_block({.kind = Kind::Reduce, .combines = {graph::Combine::Add}},
                               {element})[0];
  }
  Nest store(const Index& at, Id value) {
    builder.store(kOutput, builder.affine(at), value);
    for (; maps > 0; --maps) builder.close_block({.kind = Kind::Map});
    return std::move(builder).finish();
  }
};

Nest product(std::int64_t rows, std::int64_t length, std::int64_t columns, bool by_rows = false) {
  Sketch sketch;
  const Index i = sketch.map(rows);
  const Index j = sketch.map(columns);
  const Index k = sketch.open(length);
  const Ids factors = {sketch.load(0, (i * length) + k),
                       sketch.load(1, by_rows ? (j * length) + k : (k * columns) + j)};
  const Id total = sketch.sum(sketch.builder.scalar(ScalarOp::Multiply, kFloat, factors));
  return sketch.store((i * columns) + j, total);
}

Nest transpose(std::int64_t rows, std::int64_t columns) {
  Sketch sketch;
  const Index i = sketch.map(rows);
  const Index j = sketch.map(columns);
  return sketch.store((i * columns) + j, sketch.load(0, (j * rows) + i));
}

Nest row_plus_column_sums(std::int64_t side) {
  Sketch sketch;
  const Index i = sketch.map(side);
  const Id row = sketch.sum(sketch.load(0, (i * side) + sketch.open(side)));
  const Id column = sketch.sum(sketch.load(0, (sketch.open(side) * side) + i));
  return sketch.store(i, sketch.builder.scalar(ScalarOp::Add, kFloat, {row, column}));
}

std::vector<Bits> output_of(const Nests& nests, const Scratch& scratch) {
  static const loops::Memory inputs = [] {
    loops::Memory made = {{kOutput, std::vector<Bits>(kBufferSize)}};
    for (int i = 0; i < 2 * kBufferSize; ++i) made[i % 2].push_back(encode(kFloat, std::sin(i)));
    return made;
  }();
  loops::Memory memory = inputs;
  for (int i = 0; i < std::ssize(scratch.types); ++i)
    memory[scratch.first + i].resize(scratch.types[i].size());
  for (const Nest& nest : nests) run_nest(nest, memory);
  return memory[kOutput];
}

// The pass's proposals, once each has given the bits of the nest.
std::vector<Nests> checked(KernelPass pass, const Nest& nest, const Target& target = kAvx2) {
  EXPECT_TRUE(can_be_reordered(nest));
  Scratch scratch{.first = kOutput + 1};
  const std::vector<Nests> proposals = pass(nest, target, scratch);
  const std::vector<Bits> expected = output_of({nest}, scratch);
  for (const Nests& proposal : proposals)
    EXPECT_TRUE(output_of(proposal, scratch) == expected) << loops::to_string(proposal.back());
  return proposals;
}

Dims extents(const Nest& nest) {
  Dims found;
  for (const Id axis : axes_of(nest)) found.push_back(nest.extent(axis));
  return found;
}

double instructions(const Nest& nest) { return cheapest_vectorization(nest, kAvx2).instructions; }
double misses(const Nest& nest) {
  return cache_cost(nest, cheapest_vectorization(nest, kAvx2).lanes);
}

TEST(Tile, MovesStripsOutwardsAndLeavesARemainder) {
  for (const Nest& nest : {transpose(21, 70), product(5, 20, 70)}) {
    const Nests nests = checked(tile, nest).at(0);
    ASSERT_EQ(nests.size(), 2);
    EXPECT_EQ(extents(nests[0]).front(), 2);
    EXPECT_EQ(extents(nests[0]).back(), 32);
    EXPECT_EQ(extents(nests[1]).back(), 6);
    EXPECT_TRUE(nests[1].is_further_piece);
  }
}

TEST(Tile, SavesMissesOnALargeTranspose) {
  Scratch scratch;
  const Nest nest = transpose(1024, 1024);
  EXPECT_LT(misses(tile(nest, kAvx2, scratch).at(0).at(0)), misses(nest) / 2);
}

TEST(Unroll, SharesTheLoopOfAShortAxis) {
  const Nest nest = checked(unroll, product(20, 30, 3)).at(0).at(0);
  EXPECT_EQ(extents(nest), Dims{20});
  EXPECT_EQ(find_all(nest, Kind::Reduce).size(), 1);
  EXPECT_EQ(find_all(nest, Kind::Load).size(), 1 + 3);
  EXPECT_FALSE(checked(unroll, product(20, 30, 3), {}).empty());
  EXPECT_TRUE(checked(unroll, product(20, 30, 17)).empty());
}

TEST(UnrollAndJam, TakesFourRowsAndThenTheRest) {
  const Nests nests = checked(unroll_and_jam, product(11, 20, 9)).at(0);
  ASSERT_EQ(nests.size(), 2);
  EXPECT_EQ(extents(nests[0]), (Dims{2, 9}));
  EXPECT_EQ(find_all(nests[0], Kind::Load).size(), 4 + 1);
  EXPECT_EQ(extents(nests[1]), (Dims{3, 9}));
}

TEST(UnrollAndJam, TransposesInRegisters) {
  const Nest nest = transpose(40, 32);
  EXPECT_LT(instructions(checked(unroll_and_jam, nest).at(0).at(0)), instructions(nest) / 2);
}

TEST(Pack, PutsTheLanesSideBySide) {
  const Nests nests = checked(pack, product(6, 19, 21, true)).at(0);
  ASSERT_EQ(nests.size(), 2);
  const Id load = find_all(nests[1], Kind::Load).back();
  EXPECT_GT(nests[1][load].buffer, kOutput);
  EXPECT_EQ(coefficient(position_of(nests[1], load), axes_of(nests[1]).back()), 1);
}

TEST(Pack, LeavesWhatIsReadOnce) { EXPECT_TRUE(checked(pack, row_plus_column_sums(30)).empty()); }

TEST(SplitReductions, KeepsTheOrderAtEveryLength) {
  for (const std::int64_t length : {17, 31, 32, 33, 64, 65, 127, 129, 512, 513, 4096, 4097, 12'345})
    EXPECT_FALSE(checked(split_reductions, product(2, length, 2)).empty()) << length;
}

TEST(SplitReductions, PreparesATileInRegisters) {
  const Nest nest = product(8, 600, 16);
  const Nest split = checked(split_reductions, nest).at(0).at(0);
  const Nest jammed = checked(unroll_and_jam, split).at(0).at(0);
  EXPECT_EQ(find_all(jammed, Kind::Loop).size(), 1);
  EXPECT_LT(instructions(jammed), instructions(nest) * 0.6);
}

TEST(Distribute, PartsRowSumsFromColumnSums) {
  const Nest nest = row_plus_column_sums(130);
  const Nests nests = checked(distribute, nest).at(0);
  ASSERT_EQ(nests.size(), 2);
  for (const Nest& each : nests) EXPECT_EQ(find_all(each, Kind::Reduce).size(), 1);
  EXPECT_LT(instructions(nests[0]) + instructions(nests[1]), instructions(nest) / 2);
}

TEST(Vectorize, RunsLanesAlongMemory) {
  const Nest by_columns = product(2, 300, 64);
  EXPECT_TRUE(cheapest_vectorization(by_columns, kAvx2).lanes.contains(maps_of(by_columns).back()));
  const Nest by_rows = product(2, 300, 64, true);
  EXPECT_TRUE(
      cheapest_vectorization(by_rows, kAvx2).lanes.contains(find_all(by_rows, Kind::Reduce)[0]));
}

}  // namespace
}  // namespace frit::schedule
